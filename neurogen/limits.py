"""Limits on models, training and options. They stand apart so that `--help` needs no numpy."""

MAX_CLASSES = 200
"""Up to here, the best class is sure to get a larger probability code than any worse one."""
MAX_INPUTS, MAX_NEURONS, MAX_LAYERS, MAX_WEIGHTS = 4096, 1024, 8, 500_000
MAX_IMPORTED_LAYERS, MAX_STORED_WEIGHTS = 60, 2_000_000
MAX_OPERATORS, MAX_TERMS, MAX_ELEMENTS = 200, 50_000_000, 1 << 19
"""Of a graph: its operators, their multiply-adds, and the values in any one tensor."""
MAX_VALUES = 200_000_000
"""Over all the rows that are trained on."""
MAX_DEGREE = 8
MAX_LAGS, MIN_WINDOW, MAX_WINDOW = 1024, 4, 16_384
MAX_RECORDING, FAMILIES = 1 << 22, ("stats", "shape", "spectrum", "kernels")
MAX_HORIZON = 4096
MIN_RATE, MAX_RATE = 1e-6, 500.0
MAX_POINTS = 40
"""Of a calibration curve. More are enough to train a network."""
