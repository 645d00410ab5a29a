"""What a model's inputs go through. Importing a stage's module here registers its kind."""

from neurogen.stages import (  # noqa: F401
    autoranging,
    biquad,
    boxes,
    cascade,
    class_means,
    curve,
    dense,
    ellipsoids,
    features,
    fir,
    frame,
    graph,
    hum,
    lags,
    polynomial,
    product_unit,
    prototypes,
    recordings,
    recurrent,
    windows,
)
