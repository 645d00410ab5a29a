"""Find a float network's weights."""
