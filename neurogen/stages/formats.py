"""What a layer is told when it is quantised."""

from dataclasses import dataclass

from neurogen.fixed import Integer, Reals


@dataclass(frozen=True)
class Width:
    weights: int
    activations: int
    reach: float
    """How far formats extend: in spans beyond the data for 8 bits, else in spreads."""
    stretch: float = 0
    """How many spreads they go beyond that, at most, to take in what is plausible."""

    @property
    def headroom(self) -> float:
        """How many times its largest training value a hidden neuron can give."""
        return 1 + self.reach if self.activations == 8 else self.reach / 4 + 1


NARROW, WIDE = Width(16, 16, 32), Width(32, 32, 32)
FAR, NEAR = 256, 32
"""In spreads. Where 16 bits cannot both go far and keep a sensor's precision, near will do."""


@dataclass(frozen=True)
class Encoded:
    """How values are held. The float network's is `unit` * the fixed-point one + `zero`."""

    integer: Integer
    frac_bits: int
    unit: Reals
    zero: Reals | float = 0.0


@dataclass(frozen=True)
class Calibration:
    """Values have a column per case."""

    width: Width
    x: Encoded
    inputs: Reals
    outputs: Reals
    far_outputs: Reals
    """Those for readings at the sensors' limits, which must not saturate."""
    frac_bits: int
    """For the outputs, unless they need more room."""
    is_hidden: bool
    is_trainable: bool
    y: Encoded | None
    """How the outputs must be held, if they are quantities."""
