"""From the last layer to an answer. Importing a head's module here registers its kind."""

from neurogen.heads import anomaly, nearest, quantities, signal, softmax, threshold  # noqa: F401
