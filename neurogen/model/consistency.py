"""Whether the parts of a model file belong together. Each check may rely on those before it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from neurogen.limits import MAX_CLASSES
from neurogen.model.streams import AnyStream, Lags, Recurrent
from neurogen.rules.rule import BY_DISTANCE, THROUGH_EVERY_LAYER
from neurogen.stages.polynomial import count_terms

if TYPE_CHECKING:
    from neurogen.model.spec import ModelSpec

_MAX_LOADED_WEIGHTS = 2_000_000


def faults(spec: "ModelSpec") -> Iterator[str]:
    if spec.filter:
        yield from _of_filter(spec, spec.filter.most_rate)
        return
    yield from _of_layers(spec)
    yield from _of_answers(spec)
    if spec.stream:
        yield from _of_stream(spec, spec.stream)


def _of_filter(spec: "ModelSpec", most: float) -> Iterator[str]:
    classes = spec.classes_of, spec.labels, spec.softmax, spec.anomaly, spec.unsure
    tensors = {(it.bits, it.frac_bits, len(it.columns)) for it in (spec.inputs, spec.outputs)}
    if spec.layers or spec.stream or spec.degree or any(classes) or tensors != {(16, 0, 1)}:
        yield "a filter has one 16-bit input and output, and no layers or classes"
    if not spec.learning or spec.learning.rule not in ("lms", "nlms") or spec.learning.rate > most:
        yield f"this filter learns by lms or nlms, at a rate of at most {most:.3g}"


def _of_layers(spec: "ModelSpec") -> Iterator[str]:
    layers, learning = spec.layers, spec.learning
    if not layers:
        yield "it has no layers"
    feeding = [count_terms(len(spec.inputs.columns), spec.degree or 1)]
    feeding += [
        *(layer.outputs for layer in layers[:-1]),
        1 if spec.anomaly else layers[-1].outputs,
    ]
    taking = [*(len(layer.weights[0]) for layer in layers), len(spec.outputs.columns)]
    if feeding != taking or any(layer.unit != "sum" for layer in layers[1:]):
        yield "the layers do not join the inputs to the outputs"
    if spec.terms > _MAX_LOADED_WEIGHTS:
        yield f"it has {spec.terms:,} weights, and the limit is {_MAX_LOADED_WEIGHTS:,}"
    through = learning and learning.rule in THROUGH_EVERY_LAYER
    if learning and through and learning.adapt == "bias":
        yield f"{learning.rule} cannot adapt the bias alone"
    if (layers[0].unit == "distance") != bool(learning and learning.rule in BY_DISTANCE):
        yield "distance units go with the prototype and competitive rules"
    if any(layer.keeps_inputs for layer in layers[0 if through else -1 :]):
        yield "only a frozen hidden layer can keep its inputs"
    if spec.degree and (spec.inputs.bits == 8 or layers[0].unit != "sum"):
        yield "powers and products need inputs of 16 bits or more, and summing units"


def _of_answers(spec: "ModelSpec") -> Iterator[str]:
    learning, outputs, classes = spec.learning, len(spec.outputs.columns), len(spec.labels)
    if spec.classifies != bool(classes) or spec.softmax > spec.classifies:
        yield "classes_of, labels and softmax disagree"
    lone = outputs == 1 and not spec.softmax
    if spec.classifies and (not 2 <= classes <= MAX_CLASSES or (2 if lone else outputs) != classes):
        yield f"a classifier has an output for each of 2 to {MAX_CLASSES} classes"
    if spec.unsure and not spec.answers_by_class:
        yield "only a classifier can be unsure"
    if spec.anomaly and (classes != 2 or spec.inputs.bits > 16):
        yield "an anomaly model has two labels, and inputs of at most 16 bits"
    if spec.anomaly and learning and (learning.rule, learning.adapt) != ("lms", "bias"):
        yield "an anomaly model learns only its bias, by lms"


def _of_stream(spec: "ModelSpec", stream: AnyStream) -> Iterator[str]:
    inputs, channels = spec.inputs, stream.channels
    if len(stream.names) != len(inputs.columns):
        yield "the stream does not fill the inputs"
    if isinstance(stream, Lags | Recurrent):
        own = channels.model_dump()
        repeated = own | {"columns": own["columns"] * stream.length}
        if inputs.first(channels.names * stream.length).model_dump() != repeated:
            yield "the inputs are not in the format of their channels"
    if isinstance(stream, Lags) and stream.forecasts and not {*spec.targets} <= {*channels.names}:
        yield "a forecast's targets are among its channels"
    if isinstance(stream, Recurrent):
        last = stream.feedback == "output"
        learns = spec.learning and (last or spec.learning.rule in THROUGH_EVERY_LAYER)
        if (
            len(spec.layers) != 2
            or learns
            or spec.anomaly
            or spec.layers[last].outputs != stream.size
        ):
            yield "a context comes from a frozen layer, of a network of two"
