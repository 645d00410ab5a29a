"""What is said of a model, in words and charts."""
