"""Which rows to train on, and which to test on."""
