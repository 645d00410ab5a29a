"""From the last layer to an answer."""
