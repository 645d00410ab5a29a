"""A trained model as plain data, and what it computes."""
