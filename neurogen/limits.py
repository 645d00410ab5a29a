"""Limits that a model and its options share. They stand apart so that `--help` needs no numpy."""

MAX_CLASSES = 200
"""Up to here, the best class is sure to get a larger probability code than any worse one."""
MAX_DEGREE = 8
MAX_LAGS, MIN_WINDOW, MAX_WINDOW = 1024, 4, 16_384
MIN_RATE, MAX_RATE = 1e-6, 500.0
