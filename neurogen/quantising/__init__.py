"""From a float network to fixed point: calibration, the width search and rounding."""
