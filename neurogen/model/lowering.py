"""Layers and a rule, composed into the functions that the emitter and the reference share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from neurogen.fixed import INT16, Integer
from neurogen.heads.head import Activated, Head, Novelty, Softmax, unless_unsure
from neurogen.ir.elementwise import fit, variable
from neurogen.ir.function import Call, Function, define
from neurogen.ir.node import Load, Node, Parameter, StateField
from neurogen.ir.program import Program as Base
from neurogen.rules import reward
from neurogen.rules import rule as rules
from neurogen.rules.rate import Rate, Surprise
from neurogen.rules.rule import Learning, Pass
from neurogen.stages import polynomial as links
from neurogen.stages.dense import Layer, activate, hidden_layer, net_input
from neurogen.stages.fir import Filter, Taps
from neurogen.stages.hum import Hum, canceller
from neurogen.stages.prototypes import Prototypes
from neurogen.stages.trainable import TrainableLayer


@dataclass(frozen=True, eq=False, kw_only=True)
class Program(Base):
    """A model as integer functions, by their names in the C API."""

    input: Parameter
    output: Parameter
    levels: tuple[float, float]
    """The outputs that stand for yes and for no, in a classifier."""
    probes: dict[str, Function]
    """Inner values, for training: `features`, each layer's `net_N`, and a learner's `error`."""
    rate: Rate | None = None

    @property
    def padded(self) -> bool:
        """Whether the struct needs a spare field to fill its last word."""
        return sum(field.bytes for field in self.state) % 4 > 0

    @property
    def learned(self) -> tuple[StateField, ...]:
        """The fields that are saved. Any after the rate only carry one sample over to the next."""
        return self.state[: self.state.index(self.rate.field)] if self.rate else self.state


def _program(*values: Any) -> Program:
    names = "input", "output", "functions", "levels", "probes", "state", "rate"
    return Program(**dict(zip(names, values, strict=False)))


@dataclass(frozen=True)
class Blueprint:
    source: Parameter
    layers: Sequence[Layer]
    classifies: bool
    softmax: bool
    learning: Learning | None
    anomaly: bool = False
    unsure: int | None = None
    degree: int = 1
    feedback: Literal["hidden", "output"] | None = None

    @property
    def bits(self) -> int:
        return self.source.storage.bits

    @property
    def output(self) -> Integer:
        return INT16 if self.classifies else Integer(max(self.bits, 16))

    def head(self, *nets: Node) -> Head:
        last = self.layers[-1]
        if self.anomaly:
            return Novelty()
        if self.softmax:
            return Softmax(nets)
        return Activated(last.function, self.output, last.output_frac_bits)

    def decide(self, head: Head, net: Node, output: Node) -> Node:
        best = head.decide(net, output)
        return unless_unsure(best, output, head.levels, self.unsure) if self.unsure else best

    def target(self, output: Node) -> Parameter:
        return Parameter("target", output.size, output.frac_bits, self.output)


def compose(plan: Blueprint) -> Program:
    program = _compose(plan)
    if plan.feedback:
        fed = (
            program.probes["features"]
            if plan.feedback == "hidden"
            else program.functions["predict"]
        )
        context = fit(fed.result, plan.source.frac_bits, plan.source.storage)
        context = variable(context, "context", f"{fed.result.name}, as inputs", plan.source.storage)
        program.functions["context"] = Function("context", (plan.source,), context)
    return program


def _compose(plan: Blueprint) -> Program:
    learning = plan.learning
    if learning and learning.rule in rules.BY_DISTANCE:
        return _with_prototypes(plan, learning)
    fixed = 0 if learning and learning.rule in rules.THROUGH_EVERY_LAYER else len(plan.layers) - 1
    nets: list[Node] = []
    x = links.expand(plan.source, plan.degree) if plan.degree > 1 else plan.source
    for number, layer in enumerate(plan.layers[:fixed], 1):
        net, x = hidden_layer(x, layer, number, plan.bits)
        nets.append(net)
    if x is not plan.source:
        x = Call(define("hidden_layers", "The hidden layers.", plan.source, x), plan.source)
    if learning:
        return _with_rule(plan, learning, nets, x)
    net = net_input(x, plan.layers[-1], len(plan.layers))
    head = plan.head(net)
    output = head.output(net)
    functions = _answers(plan, "", output, plan.decide(head, net, output))
    return _program(
        plan.source, plan.target(output), functions, head.levels, _probes(plan, x, [*nets, net])
    )


def _answers(plan: Blueprint, prefix: str, output: Node, best: Node) -> dict[str, Function]:
    results = {f"{prefix}predict": output} | (
        {f"{prefix}classify": best} if plan.classifies else {}
    )
    return {name: Function(name, (plan.source,), result) for name, result in results.items()}


def _probes(plan: Blueprint, features: Node, nets: Sequence[Node]) -> dict[str, Function]:
    nodes = {"features": features} | {f"net_{n}": net for n, net in enumerate(nets, 1)}
    return {name: Function(name, (plan.source,), node) for name, node in nodes.items()}


def _update(
    plan: Blueprint, target: Parameter, output: Node, best: Node, writes: list[Node]
) -> Function:
    result = variable(output, "out", "the prediction, written last so that it may be `target`")
    verdict = best if plan.classifies else None
    before = (output, best) if verdict else (output,)
    return Function(
        "learner_update", (plan.source, target), result, (*before, *writes), verdict=verdict
    )


def _forward(
    plan: Blueprint, layers: Sequence[TrainableLayer], x: Node, *, starting: bool
) -> list[Pass]:
    """Go through the layers that learn. The last pass has its net input in place of an output."""
    passes = []
    for layer in layers:
        net = layer.starting_net(x) if starting else layer.net(x)
        output = net if layer is layers[-1] else activate(net, layer.layer, layer.number, plan.bits)
        passes.append(Pass(layer, x, net, output))
        x = output
    return passes


def _with_rule(plan: Blueprint, learning: Learning, nets: list[Node], x: Node) -> Program:
    rules.check_rule(learning.rule, [layer.function for layer in plan.layers], plan.softmax)
    several = len(plan.layers) - len(nets) > 1
    layers = [
        TrainableLayer(
            layer, number, plan.bits, learning.adapt, f"_{number}" * several, learning.offsets
        )
        for number, layer in list(enumerate(plan.layers, 1))[len(nets) :]
    ]
    frozen, passes = (_forward(plan, layers, x, starting=starting) for starting in (True, False))
    head = plan.head(frozen[-1].net, passes[-1].net)
    functions: dict[str, Function] = {}
    for prefix, net in (("", frozen[-1].net), ("learner_", passes[-1].net)):
        output = head.output(net)
        best = plan.decide(head, net, output)
        functions |= _answers(plan, prefix, output, best)

    target = plan.target(output)
    passes[-1] = replace(passes[-1], output=output)
    surprise = Surprise() if plan.softmax and learning.rule in ("lms", "nlms", "delta") else None
    rate = Rate.starting_at(learning.rate, boosted=bool(surprise))
    state = [field for layer in layers for field in layer.state]
    if learning.rule == "reward":
        chance = reward.Rng(learning.seed or 0)
        functions |= _by_reward(plan, chance, passes[-1], best, target, rate)
        state.append(chance.field)
    else:
        errors = rules.ERRORS[learning.rule](passes, head, target)
        pace = surprise.boost(Load(rate.field)) if surprise else Load(rate.field)
        writes = rules.writes(learning.rule, errors, pace)
        if surprise:
            writes.append(surprise.track(errors[0][1]))
            state.append(surprise.field)
        functions["learner_update"] = _update(plan, target, output, best, writes)

    probes = _probes(plan, frozen[-1].x, [*nets, *(each.net for each in frozen)])
    error = next(n for n in functions["learner_update"].nodes if n.name == f"error{layers[-1].tag}")
    probes["error"] = Function("error", (plan.source, target), error)
    return _program(plan.source, target, functions, head.levels, probes, (*state, rate.field), rate)


def _by_reward(
    plan: Blueprint, chance: reward.Rng, last: Pass, best: Node, target: Parameter, rate: Rate
) -> dict[str, Function]:
    """`update` is a whole trial, whose right choice is known. The other two are its halves."""
    drawn = chance.choose(last.output)
    trial = rules.writes(
        "reward", reward.reinforced(last, drawn, reward.by_label(drawn, target)), Load(rate.field)
    )
    action, percent = (Parameter(name, None, 0, INT16) for name in ("action", "percent"))
    given = rules.writes(
        "reward", reward.reinforced(last, action, reward.in_percent(percent)), Load(rate.field)
    )
    functions = (
        _update(plan, target, last.output, best, [*trial, chance.advance]),
        Function("learner_act", (plan.source,), drawn, (drawn, chance.advance)),
        Function("learner_reward", (plan.source, action, percent), best, (best, *given)),
    )
    return {function.name: function for function in functions}


def _with_prototypes(plan: Blueprint, learning: Learning) -> Program:
    (layer,) = plan.layers
    prototypes = Prototypes(layer, plan.source)
    scores = prototypes.scores()
    head = Softmax([scores])
    output = head.output(scores)
    best, target = prototypes.or_none(plan.decide(head, scores, output)), plan.target(output)
    functions = _answers(plan, "", output, best) | _answers(plan, "learner_", output, best)
    state: tuple[StateField, ...] = prototypes.state
    if learning.rule == "competitive":
        rate = Rate.starting_at(learning.rate, boosted=False)
        writes, state = (
            prototypes.compete(plan.source, target, Load(rate.field)),
            (*state, rate.field),
        )
    else:
        rate, writes = None, prototypes.learn(plan.source, target)
    functions["learner_update"] = _update(plan, target, output, best, writes)
    probes = _probes(plan, plan.source, [])
    return _program(plan.source, target, functions, head.levels, probes, state, rate)


def compose_filter(design: Taps | Hum, learning: Learning) -> Program:
    """A filter has only `learner_update`, which takes one sample."""
    source, target = (Parameter(name, 1, 0, INT16) for name in ("in", "target"))
    rate = Rate.starting_at(learning.rate, boosted=False)
    if isinstance(design, Hum):
        cleaned, writes, state = canceller(design, rate, source)
        result, effects = variable(cleaned, "out", "the cleaned sample"), (cleaned, *writes)
    else:
        result = taps = Filter(design, learning.rule == "nlms", rate, source, target)
        effects, state = (taps,), taps.state
    update = Function("learner_update", (source, target), result, effects)
    return _program(source, target, {update.name: update}, (1, 0), {}, state, rate)
