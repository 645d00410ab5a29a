"""Choose a network's size, and a learner's rate."""
