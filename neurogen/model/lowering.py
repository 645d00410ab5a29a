"""From a pipeline to the program that the C, the reference and the proof all share."""

from dataclasses import replace
from typing import TYPE_CHECKING

from neurogen.heads.regions import Familiarity
from neurogen.ir.elementwise import variable
from neurogen.ir.function import Call, Function, define, ordered, writing
from neurogen.ir.node import Node, Parameter, StateField
from neurogen.ir.program import EntryPoint, Program
from neurogen.model.interface import INIT, RECALIBRATE, STORAGE, UNITS
from neurogen.rules.rule import Learner

if TYPE_CHECKING:
    from neurogen.model.spec import ModelSpec


def lower(spec: "ModelSpec") -> Program:
    inputs, layers, head, rule = spec.inputs, spec.layers, spec.head, spec.rule
    source = Parameter("in", len(inputs.columns), inputs.frac_bits, inputs.integer)
    first = rule.first_trainable(layers) if rule else len(layers) - 1
    inner: Node = source
    for number, layer in enumerate(layers[:first], 1):
        inner = layer.lower(inner, number)
    x = (
        Call(define("hidden_layers", "The hidden layers.", source, inner), source)
        if first
        else inner
    )

    familiarity = head.familiarity(source)
    if rule:
        learner = rule.lower(source, x, layers, head)
        learner = _with_regions(learner, familiarity) if familiarity else learner
        frozen, state = learner.frozen, sorted(learner.state, key=lambda it: it.role.value)
        _check_unpadded(state)
        own = head.learner_entry_points(learner.live, _update(source, learner))
        learning = [INIT, *own, *learner.entry_points, *_recalibrate(learner), *STORAGE]
    else:
        (frozen,) = head.lower(layers[-1], inputs.bits, [layers[-1].net(x, len(layers))])
        if familiarity:
            frozen = replace(frozen, label=familiarity.unless_strange(frozen.label))
        state, learning = [], []
    output, wanted = frozen.output, head.outputs
    given = output.size, output.storage, output.frac_bits
    if given != (len(wanted.columns), wanted.integer, wanted.frac_bits):
        raise ValueError("the outputs' number or format is not the last layer's")

    streaming = spec.frontend.lower(spec.sensors, source, x, output) if spec.frontend else []
    streaming += spec.frontend.learner_entry_points() if spec.frontend and spec.rule else []
    units = *UNITS, *(spec.singly.entry_points if spec.singly else ())
    entry_points = *units, *streaming, *head.entry_points(source, frozen), *learning
    named = {node.name: node for node in ordered(inner, frozen.net)}
    probes = {name: node for name, node in named.items() if name.startswith("net_")}
    deep = first < len(layers) - 1
    probes |= {"features": x, "last_inputs": named[f"hidden_{len(layers) - 1}"] if deep else x}
    return Program(
        {it.name: it.function for it in entry_points if it.function},
        tuple(state),
        {it.name: it for it in entry_points},
        {name: Function(name, (source,), node) for name, node in probes.items()},
    )


def _check_unpadded(state: list[StateField]) -> None:
    """Saved state is the struct's bytes, so every compiler must lay it out alike."""
    offset = 0
    for field in state:
        if offset % field.storage.bytes:
            raise ValueError(f"a C compiler would put padding before {field.name}")
        offset += field.bytes


def _recalibrate(learner: Learner) -> list[EntryPoint]:
    if not learner.recalibration:
        return []
    return [replace(RECALIBRATE, function=writing(RECALIBRATE.name, *learner.recalibration))]


def _with_regions(learner: Learner, familiarity: Familiarity) -> Learner:
    frozen, live = learner.frozen, learner.live
    return replace(
        learner,
        frozen=replace(frozen, label=familiarity.unless_strange(frozen.label)),
        live=replace(live, label=familiarity.unless_strange(live.label, learned=True)),
        writes=[*learner.writes, familiarity.learn(learner.target)],
        state=[familiarity.field, *learner.state],  # Before any narrower field, to need no padding.
    )


def _update(source: Parameter, learner: Learner) -> Function:
    output, label = learner.live.output, learner.live.label
    result = variable(output, "out", "the prediction, written last so that it may be `target`")
    effects = output, *([label] if label else []), *learner.writes
    return Function("learner_update", (source, learner.target), result, effects, return_value=label)
