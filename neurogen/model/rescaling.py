"""Carry learned weights over to a model that scales the same columns otherwise."""

import numpy as np
from pydantic import ValidationError

from neurogen.fixed import INT32, Array, Codes, Reals, to_reals
from neurogen.ir.interpreter import Interpreter
from neurogen.model.probing import plausible_codes
from neurogen.model.spec import ModelSpec
from neurogen.model.state import identity
from neurogen.stages.dense import Dense
from neurogen.stages.layer import Layer
from neurogen.stages.prototypes import Prototypes
from neurogen.stages.rounding import guard_bits_for, stored_weights
from neurogen.tensors import TensorSpec

_PROBES = 2000
_TOO_LARGE = "they are too large for its formats"
_TOLERANCE = 0.01
"""A share of a value's spread. Rounding two copies of a network apart stays below it."""

Affine = tuple[Reals, Reals]
"""Weights and a bias, or each column's gain and offset."""


class UnconvertibleError(ValueError):
    """The message is the cause."""


def rescaled(source: ModelSpec, target: ModelSpec) -> ModelSpec:
    """Return a model with `target`'s identity, that answers as `source` does in sensor units."""
    if identity(source) == identity(target):
        return source
    _check_alike(source, target)
    try:
        return _converted(source, target)
    except ValidationError as error:  # Its sums could overflow.
        raise UnconvertibleError(_TOO_LARGE) from error


def _converted(source: ModelSpec, target: ModelSpec) -> ModelSpec:
    assert target.rule
    if isinstance(points := source.layers[-1], Prototypes):
        return target.replace(layers=[_moved_prototypes(points, source, target)])
    both = (it.layers[_first(it) :] for it in (source, target))
    theirs, ours = ([it for it in layers if isinstance(it, Dense)] for layers in both)
    if not ours:
        raise UnconvertibleError("the frozen parts differ")

    old, new = _features(source, target)
    layers = [_in_reals(source, layer) for layer in theirs]
    layers[-1] = _for_outputs(layers[-1], ours[-1], source, target)
    if target.rule.adapt == "bias":
        converted = target.with_rule(offsets=_offsets(layers[0], ours[0], old, new, target))
    else:
        layers[0] = _for_features(layers[0], old, new)
        stored = (_stored(target, *it) for it in zip(ours, layers, strict=True))
        converted = target.replace(layers=[*target.layers[: _first(target)], *stored])
    _check_answers(source, converted)
    return converted


def _first(spec: ModelSpec) -> int:
    assert spec.rule
    return spec.rule.first_trainable(spec.layers)


def _check_alike(source: ModelSpec, target: ModelSpec) -> None:
    def traits(spec: ModelSpec) -> dict[str, object]:
        layers = [it.words for it in spec.layers]
        return {
            "filters": [it.title for it in layers if it.title],
            "labels": spec.labels,
            "horizons": spec.horizon,
            "lags or windows": spec.frontend and spec.frontend.likeness(spec.sensors),
            "columns": (spec.inputs.names, spec.targets),
            "layers": (layers, spec.shape, spec.head.identity(), len(spec.outputs.columns)),
            "layers that learn": _first(spec),
        }

    if not (source.rule and target.rule):
        raise UnconvertibleError("only a learner's weights can be converted")
    theirs = traits(source)
    for name, trait in traits(target).items():
        if trait != theirs[name]:
            raise UnconvertibleError(f"the {name} differ")


def _scaling(tensor: TensorSpec) -> Affine:
    """From a column's value to the real number that the network sees."""
    origins, gains = np.transpose([(it.origin, it.gain) for it in tensor.columns])
    return np.ldexp(gains, -tensor.frac_bits), np.ldexp(-origins * gains, -tensor.frac_bits)


def _between(old: Affine, new: Affine) -> Affine:
    gain = new[0] / old[0]
    return gain, new[1] - gain * old[1]


def _input_scaling(spec: ModelSpec) -> Affine:
    gain, offset = _scaling(spec.inputs)
    gains, offsets = spec.frontend.units(spec.sensors) if spec.frontend else (1, 0)
    return gain * gains, offset + gain * offsets


def _as_inputs_of(target: ModelSpec, inputs: Reals, source: ModelSpec) -> Reals:
    gain, offset = _between(_input_scaling(source), _input_scaling(target))
    return np.asarray(gain * inputs + offset)


def _features(source: ModelSpec, target: ModelSpec) -> tuple[Reals, Reals]:
    """What each model's first learning layer gets for the same readings."""
    features = [it.program.probes["features"] for it in (source, target)]
    rows = _PROBES + 2 * max(len(source.inputs.columns), features[0].result.size)
    inputs = to_reals(plausible_codes(source, rows), source.inputs.frac_bits)
    both = inputs, _as_inputs_of(target, inputs, source)
    old, new = map(Interpreter(real=True).call, features, both)
    limit = min(layer.output_limit for layer in source.layers)
    unclipped = np.abs(np.c_[old, new]).max(axis=1) < limit - 1
    if unclipped.sum() < 2 * new.shape[1]:
        raise UnconvertibleError("the scalings are too far apart for its powers and products")
    return old[unclipped], new[unclipped]


def _in_reals(spec: ModelSpec, layer: Dense) -> Affine:
    (weights, bias), guard_bits = layer.arrays(), guard_bits_for(spec.inputs.bits)
    bias = bias + np.array(getattr(spec.rule, "offsets", None) or 0)
    weights = weights >> guard_bits << guard_bits  # The low bits only collect updates.
    return to_reals(weights, layer.weight_frac_bits), to_reals(bias, layer.bias_frac_bits)


def _for_outputs(last: Affine, layer: Dense, source: ModelSpec, target: ModelSpec) -> Affine:
    """Classes have the same scaling in any model."""
    gain, offset = _between(_scaling(source.outputs), _scaling(target.outputs))
    slope = layer.function.steepest  # Only a linear neuron's outputs are scaled.
    return gain[:, None] * last[0], gain * last[1] + offset / slope


def _for_features(first: Affine, old: Reals, new: Reals) -> Affine:
    """If only the scaling differs, the old features are a linear function of the new."""
    basis = np.c_[new, np.ones(len(new))]
    mapping = np.linalg.lstsq(basis, old, rcond=1e-9)[0]
    _check_frozen(basis @ mapping - old, old)
    weights, bias = first
    return weights @ mapping[:-1].T, bias + weights @ mapping[-1]


def _offsets(last: Affine, layer: Dense, old: Reals, new: Reals, target: ModelSpec) -> list[int]:
    wanted = old @ last[0].T + last[1]
    bias = to_reals(layer.arrays()[1], layer.bias_frac_bits)
    gaps = wanted - (new @ _in_reals(target, layer)[0].T + bias)
    _check_frozen(gaps - gaps.mean(axis=0), wanted)
    return list(_fitted(np.ldexp(gaps.mean(axis=0), layer.bias_frac_bits)).tolist())


def _check_frozen(errors: Reals, values: Reals) -> None:
    if np.mean(errors**2) > _TOLERANCE**2 * values.var(axis=0).mean() + 1e-12:
        raise UnconvertibleError("the frozen weights differ")


def _fitted(codes: Array) -> Codes:
    if np.abs(codes).max() > INT32.high - (1 << 16):
        raise UnconvertibleError(_TOO_LARGE)
    return np.asarray(np.round(codes), np.int64)


def _stored(spec: ModelSpec, layer: Dense, reals: Affine) -> Dense:
    _fitted(np.ldexp(reals[0], layer.weight_frac_bits))
    weights = stored_weights(reals[0], layer.weight_frac_bits, spec.inputs.bits)
    bias = _fitted(np.ldexp(reals[1], layer.bias_frac_bits))
    return layer.model_copy(update={"weights": weights.tolist(), "bias": bias.tolist()})


def _moved_prototypes(theirs: Prototypes, source: ModelSpec, target: ModelSpec) -> Layer:
    """The same points in sensor units. Distances between them take the new scaling."""
    moved = _as_inputs_of(target, to_reals(np.array(theirs.means), theirs.frac_bits), source)
    ours = target.layers[-1]
    assert isinstance(ours, Prototypes)
    codes = _fitted(np.ldexp(moved * (np.array(theirs.counts) != 0)[:, None], ours.frac_bits))
    if not ours.integer.holds(int(codes.min()), int(codes.max())):
        raise UnconvertibleError(_TOO_LARGE)
    return ours.replace(means=codes.tolist(), counts=theirs.counts)


def _check_answers(source: ModelSpec, converted: ModelSpec) -> None:
    """In fixed point, where a hidden neuron or an output may saturate sooner than it did."""
    tensor, codes = converted.inputs, plausible_codes(source, _PROBES)
    inputs = _as_inputs_of(converted, to_reals(codes, source.inputs.frac_bits), source)
    moved = np.ldexp(inputs, tensor.frac_bits).round()
    inside = ((tensor.low <= moved) & (moved <= tensor.high)).all(axis=1)
    if not inside.any():
        raise UnconvertibleError("they were learned on readings beyond its limits")
    old, new = (
        spec.outputs.decode(Interpreter().call(spec.program.functions["predict"], it[inside]))
        for spec, it in ((source, codes), (converted, moved.astype(np.int64)))
    )
    spread = source.head.spread(old)
    allowed = 5 * _TOLERANCE * spread + 4 * (source.outputs.steps + converted.outputs.steps)
    # Made-up rows reach further than real ones, and a step's output flips at its edge.
    if np.mean(np.abs(new - old) > allowed, axis=0).max() > 0.05:
        raise UnconvertibleError("its formats cannot hold the same answers")
