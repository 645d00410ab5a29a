"""The supervised rules. Each finds an error for some neurons: change = rate * error * input.

The host trains by these same definitions, read in real numbers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from neurogen.errors import InputError
from neurogen.fixed import INT32
from neurogen.heads.head import Activated, Head, Novelty, Softmax
from neurogen.ir.elementwise import Add, Multiply, Select, Subtract, fit, times, variable
from neurogen.ir.node import Node, number
from neurogen.ir.reductions import Largest, Ratio
from neurogen.limits import MAX_RATE, MIN_RATE
from neurogen.records import Record
from neurogen.stages.activations import LINEAR, Activation, Ramp, Step
from neurogen.stages.trainable import TrainableLayer

DeviceRule = Literal[
    "lms",
    "nlms",
    "delta",
    "perceptron",
    "backprop",
    "madaline",
    "prototype",
    "competitive",
    "reward",
]
THROUGH_EVERY_LAYER = ("backprop", "madaline")
NORMALISED = ("nlms", "madaline", "reward")
BY_DISTANCE = ("prototype", "competitive")


class Learning(Record):
    rule: DeviceRule
    rate: float = Field(default=1.0, ge=MIN_RATE, le=MAX_RATE)
    adapt: Literal["all", "bias", "weights"] = "all"
    offsets: list[int] | None = None
    """What a device that adapts only the last layer's bias has learned to add to it."""
    seed: int | None = Field(default=None, ge=0)
    max_rate: float | None = Field(default=None, gt=0)
    """The highest rate that was found not to diverge on the training rows."""
    save: Literal[False] | None = None
    """False if the user accepts a board that cannot save what is learned."""


def check_rule(rule: str, activations: Sequence[Activation], softmax: bool) -> None:
    """Refuse a rule that cannot work with these layers, and name one that can."""
    *hidden, last = activations
    steps = [isinstance(activation, Step) for activation in activations]
    if rule in ("lms", "nlms", "solve") and not (last == LINEAR or isinstance(last, Step | Ramp)):
        problem = f"takes the error before the activation, so it cannot train a {last} neuron"
        way_out = "Use delta, or a step, a ramp or a linear activation of slope 1"
    elif (rule == "delta" and steps[-1]) or (rule == "backprop" and any(steps)):
        problem = "needs the activation's slope, and a step has none"
        way_out = f"Use {'madaline' if hidden else 'perceptron or lms'}, or a sigmoid activation"
    elif rule == "perceptron" and not (steps[-1] or softmax):
        problem = f"corrects a neuron that decides between classes, not a {last} one"
        way_out = "Use a step activation and classes, or lms or delta"
    elif rule == "reward" and not softmax:
        problem = "chooses among classes by their probabilities"
        way_out = "Use a classifier, with no other --rule"
    elif rule == "madaline" and not (all(steps) and len(hidden) == 1):
        problem = "needs one hidden layer and a step activation"
        way_out = "Use --hidden 2 --activation step, or backprop"
    else:
        return
    raise InputError(f"{rule} {problem}. {way_out}.")


@dataclass(frozen=True)
class Pass:
    """What one layer took and gave."""

    layer: TrainableLayer
    x: Node
    net: Node
    output: Node

    def narrowed(self, value: Node, name: str, note: str, frac_bits: int) -> Node:
        """Make a step that can multiply this layer's weights and inputs."""
        integer = self.layer.integer
        return variable(fit(value, frac_bits, integer), name + self.layer.tag, note, integer)


Errors = list[tuple[Pass, Node]]
"""The layers that learn, last first, each with its neurons' errors."""


def _output_error(last: Pass, target: Node) -> Node:
    difference = Subtract(target, last.output)
    return last.narrowed(difference, "error", f"target - {last.output.name}", target.frac_bits)


def _towards_normal(last: Pass, head: Novelty, target: Node) -> Node:
    """Pull the residuals to zero on a row that is taught as normal, or is untaught and seems so."""
    residuals, one = head.residuals(last.net), number(1, target.frac_bits)
    pull, none = times(residuals, -1), number(0, residuals.frac_bits)
    doubt = Largest(target).named("doubt", "0 if normal, 2 if an anomaly, 1 if nobody knows")
    score = Largest(last.output).named("level", "the score")
    by_itself = Select(Subtract(score, one), none, Select(Subtract(one, doubt), pull, none))
    error = Select(Subtract(doubt, one), by_itself, pull)
    return last.narrowed(error, "error", "-residuals, or 0 on an anomaly", residuals.frac_bits)


def _widrow_hoff(passes: Sequence[Pass], head: Head, target: Node) -> Errors:
    last = passes[-1]
    if isinstance(head, Novelty):
        return [(last, _towards_normal(last, head, target))]
    if isinstance(head, Softmax) or head.activation == LINEAR:
        return [(last, _output_error(last, target))]
    frac_bits, note = last.layer.integer.bits - 6, f"target - {last.net.name}"
    if isinstance(head.activation, Step):
        # With targets of 0 and 1 rather than -1 and 1, AND would come out as OR.
        target = Select(head.above_midway(target), number(1, frac_bits), number(-1, frac_bits))
        note = f"the target as 1 or -1, less {last.net.name}"
    difference = Subtract(fit(target, frac_bits, INT32), fit(last.net, frac_bits, INT32))
    return [(last, last.narrowed(difference, "error", note, frac_bits))]


def _perceptron(passes: Sequence[Pass], head: Head, target: Node) -> Errors:
    last = passes[-1]
    if isinstance(head, Activated):
        return [(last, _output_error(last, target))]
    lead = Subtract(last.net, Largest(last.net).named("highest", "the best score"))
    wins = Select(lead, number(1, target.frac_bits), number(0, target.frac_bits))
    note = "target, less 1 for the winner"
    return [(last, last.narrowed(Subtract(target, wins), "error", note, target.frac_bits))]


def _times_slope(at: Pass, error: Node) -> Node:
    activation, bits = at.layer.layer.function, at.layer.integer.bits
    if activation == LINEAR:
        return error
    frac_bits = min(bits - 2, 24) - max(math.ceil(math.log2(activation.steepest)), 0)
    slope = activation.derivative(at.net, at.output)
    if slope.shape:
        slope = at.narrowed(slope, "slope", f"{activation}'({at.net.name})", frac_bits)
    return at.narrowed(Multiply(error, slope), "delta", f"{error.name} * slope", error.frac_bits)


def _backprop(passes: Sequence[Pass], head: Head, target: Node) -> Errors:
    """The delta rule, through as many layers as there are passes."""
    error = _output_error(passes[-1], target)
    errors = [(passes[-1], _times_slope(passes[-1], error))]
    frac_bits = min(error.frac_bits, 13) if passes[-1].layer.guard_bits else 24
    for below in reversed(passes[:-1]):
        above, delta = errors[-1]
        blame = above.layer.back(delta)
        error = below.narrowed(blame, "error", f"{blame.name}, rounded", frac_bits)
        errors.append((below, _times_slope(below, error)))
    return errors


def _madaline(passes: Sequence[Pass], head: Head, target: Node) -> Errors:
    """Rule I: of the hidden neurons that voted for a mistake, turn the least convinced."""
    hidden, last = passes
    blame = last.layer.back(_output_error(last, target))
    frac_bits = hidden.layer.integer.bits - 6
    net = hidden.narrowed(hidden.net, "level", f"{hidden.net.name}, rounded", frac_bits)
    sign = Select(hidden.net, number(1, 0), number(-1, 0))
    never = number(-(2.0 ** (30 - frac_bits)), frac_bits)
    doubt = Select(Multiply(sign, blame), never, times(Multiply(sign, net), -1))
    doubt.named("doubt", "-|net| for each neuron that is to blame")
    most = Largest(doubt).named("most", "the greatest doubt")
    zero = number(0, frac_bits)
    turn = times(Add(Select(hidden.net, number(1, frac_bits), number(-1, frac_bits)), net), -1)
    error = Select(Multiply(sign, blame), zero, Select(Subtract(doubt, most), turn, zero))
    note = "for that neuron alone, the other of 1 and -1, less its net input"
    return [(hidden, hidden.narrowed(error, "error", note, frac_bits))]


ERRORS: dict[str, Callable[[Sequence[Pass], Head, Node], Errors]] = {
    "lms": _widrow_hoff,
    "nlms": _widrow_hoff,
    "delta": _backprop,
    "backprop": _backprop,
    "perceptron": _perceptron,
    "madaline": _madaline,
}


def writes(rule: str, errors: Errors, rate: Node) -> list[Node]:
    """Build the updates, first layer first: its errors come through the later layers' weights."""
    found = []
    for at, error in reversed(errors):
        if rule in NORMALISED and at.layer.adapts_weights:
            change: Node = Ratio(error, rate, at.layer.energy(at.x))
            change.named("scaled", f"{error.name} * rate / energy")
        else:
            change = Multiply(error, rate)
        found += at.layer.adjust(at.x, change)
    return found
