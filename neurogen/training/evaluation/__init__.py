"""Score a model, and set it against float and against chance."""
