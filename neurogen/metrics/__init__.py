"""How answers are scored: classes by their accuracy, and quantities by their error."""
