"""From a float network to fixed point: calibration and rounding."""
