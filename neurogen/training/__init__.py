"""From a dataset to a model: fit in floats, choose formats, choose a learning rate."""
