"""From the last layer to an answer. Importing a head's module here registers its kind."""

from neurogen.heads import (  # noqa: F401
    anomaly,
    graph,
    nearest,
    quantities,
    signal,
    softmax,
    threshold,
)
