"""How a model goes on learning on the device. Importing a rule's module here registers it.

The host trains by these same definitions, read in real numbers.
"""

from neurogen.rules import (  # noqa: F401
    backprop,
    baseline,
    drift,
    filtering,
    madaline,
    means,
    perceptron,
    prototype,
    reward,
    rls,
    warm_up,
    widrow_hoff,
)
