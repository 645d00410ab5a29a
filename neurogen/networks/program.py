"""Layers and a rule, composed into the functions that the emitter and the reference share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from neurogen.fixed import INT16, Integer
from neurogen.graph.elementwise import fit, step
from neurogen.graph.function import Call, Function, define, like
from neurogen.graph.node import Node, Parameter, State
from neurogen.graph.reductions import Argmax
from neurogen.networks.activations import softmax
from neurogen.networks.dense import Layer, hidden_layer, net_input
from neurogen.networks.widrow_hoff import Adaline, Learning, Rate


@dataclass(frozen=True)
class Program:
    """A model as integer functions, by their names in the C API."""

    input: Parameter
    output: Parameter
    functions: dict[str, Function]
    features: Function
    """What the last layer sees."""
    state: tuple[State, ...] = ()
    rate: Rate | None = None


def compose(
    source: Parameter,
    layers: Sequence[Layer],
    bits: int,
    classifies: bool,
    learning: Learning | None,
) -> Program:
    *hidden, last = layers
    x = _features(source, hidden, bits)
    output = INT16 if classifies else Integer(max(bits, 16))
    adaline = Adaline(x, last, len(layers), learning, classifies) if learning else None

    nets: dict[str, Node] = {}
    if adaline:
        nets[""] = adaline.starting_net(x)
        learned = like(x, "x")
        net = adaline.net(learned)
        nets["learner_"] = Call(define("learned_layer", "The last layer.", learned, net), x)
    else:
        nets[""] = net_input(x, last, len(layers))

    finish = _probabilities(nets) if classifies else _quantities(last.output_fraction, output)
    functions = []
    for prefix, net in nets.items():
        functions.append(Function(f"{prefix}predict", (source,), finish(net)))
        if classifies:
            best = Argmax(net).named("best", "the class with the highest score")
            functions.append(Function(f"{prefix}classify", (source,), best))

    target = Parameter("target", len(last.bias), functions[0].result.fraction, output)
    if adaline:
        prediction = finish(nets["learner_"])
        writes = adaline.learn(x, target, prediction)
        result = step(prediction, "out", "the prediction, written last so that it may be `target`")
        functions.append(Function("learner_update", (source, target), result, writes))
    learner = (adaline.state, adaline.rate) if adaline else ((), None)
    features = Function("features", (source,), x)
    return Program(source, target, {f.name: f for f in functions}, features, *learner)


def _features(source: Parameter, hidden: Sequence[Layer], bits: int) -> Node:
    x: Node = source
    for number, layer in enumerate(hidden, 1):
        x = hidden_layer(x, layer, number, bits)
    return Call(define("hidden_layers", "The hidden layers.", source, x), source) if hidden else x


def _quantities(fraction: int, output: Integer) -> Callable[[Node], Node]:
    note = "the net input in the output's format"
    return lambda net: step(fit(net, fraction, output), "prediction", note, output)


def _probabilities(nets: dict[str, Node]) -> Callable[[Node], Node]:
    """Define softmax once for the scores of the frozen model and of the learner."""
    bounds = min(net.low for net in nets.values()), max(net.high for net in nets.values())
    first = nets[""]
    scores = Parameter("scores", first.size, first.fraction, first.storage, bounds)
    function = define("softmax", "Class scores to probabilities.", scores, softmax(scores))
    return lambda net: Call(function, net)
