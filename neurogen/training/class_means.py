"""Put class means beside a frozen classifier, in as many dimensions as its boards can save."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurogen.boards import DEFAULT_BOARD, find_board
from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.fixed import INT16, Array, Codes, Reals, to_codes
from neurogen.heads.nearest import NetworkOrNearest
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Node
from neurogen.ir.points import RowDistances
from neurogen.model.reference import frozen
from neurogen.model.spec import ModelSpec
from neurogen.rules.means import WIN
from neurogen.stages.class_means import (
    MAX_COUNT,
    PRODUCT_SHIFT,
    ClassMeans,
    Features,
    Projection,
    excess_bits,
    knee_bits,
)
from neurogen.stages.dense import Dense
from neurogen.stages.layer import Layer
from neurogen.stages.prototypes import REACH_BITS
from neurogen.tensors import TensorSpec
from neurogen.training.evaluation.folds import strata_of
from neurogen.training.options import Options

MAX_INPUTS = 128
"""Any more are taken only as a hidden layer sums them up."""
_MIN_DIMENSIONS, _ENOUGH_DIMENSIONS, _MAX_DIMENSIONS = 2, 16, 48
_MAX_UNPLACED, _SCORE_SCATTER = 64, 2.0
"""With no data: the most dimensions, and how a class's scores are taken to scatter, in nats."""
_MEASURED_ROWS, _PARTS = 5000, 4
_MIN_SHRINKAGE = 0.03
_FINEST = 1 / 32
"""The least scatter that a feature counts as having, as a share of its span."""
_LOG_GAIN = 0.1
"""How much likelier a logarithm must make an input, in nats a row."""
_CLOSE = 5
"""In points of accuracy: so small a lead is not worth a slower change to the means."""
_MIN_WINS, _MAX_WINS = 3, 30
"""The means take over after more wins than the least, and one more for each further point."""
_TRAINED_COUNT = 1
"""The network is what lasts, so a trained mean counts for only one sample."""


def with_class_means(spec: ModelSpec, data: Dataset, options: Options) -> ModelSpec:
    """`spec` has no rule, and was trained on `data`."""
    given = data[sample(len(data), _MEASURED_ROWS, strata_of(data))]
    data = given.to_fit()
    copies = len(data) // len(given)
    codes, classes = spec.inputs.encode(data.inputs)[0], data.targets[:, 0].astype(np.int64)
    *hidden, last = spec.layers
    assert isinstance(last, Dense)
    probe, count = spec.program.probes["features"], len(spec.labels)
    rows = _Rows(probe, codes, classes)

    def fitted(features: Features) -> _Fit:
        return rows.fitted(features, count + len(options.add_labels), options)

    if hidden and (codes.shape[1] > MAX_INPUTS or not hidden[0].is_trained_here):
        fit = fitted(Features(hidden=True))
    else:
        fit = fitted(inputs := _with_logarithms(spec.inputs, probe.parameters[0], codes, classes))
        # Hidden neurons were trained on the sensors as they were, so they must earn their place.
        # They always help to keep an added class from the trained ones.
        both = fitted(inputs.replace(hidden=True)) if hidden else fit
        fit = both if options.add_labels or both.accuracy > fit.accuracy + _CLOSE else fit
    lead = 100 * np.mean(frozen(spec, codes)[:, 0] == classes) - fit.accuracy
    least_trust = -WIN * round(np.clip(_MIN_WINS + lead - _CLOSE, _MIN_WINS, _MAX_WINS))
    squares = (_residuals(fit.points, classes) ** 2).sum(axis=1).mean()
    squares *= _optimism(
        fit, classes, np.random.default_rng(0).permutation(len(given)).repeat(copies)
    )
    # Where the means also say what is familiar, one wrong label must not move them.
    max_count = MAX_COUNT if options.unsure else _TRAINED_COUNT
    layer = ClassMeans(
        network=last,
        neurons=list(range(count)),
        projection=fit.projection,
        means=to_codes(_means(fit.points, classes, count), 0).tolist(),
        counts=np.bincount(classes[::copies], minlength=count).clip(max=max_count).tolist(),
        reach=int(np.ldexp(squares, REACH_BITS - RowDistances.product_shift)),
        trust=least_trust,
        least_trust=least_trust,
    )
    return _learning(spec, [*hidden, layer], options)


def with_unplaced_means(spec: ModelSpec, options: Options) -> ModelSpec:
    """For added classes, where there is no data. The inputs of its last layer share one scale.

    Distances are taken as they are, first in the directions that the trained classes care for.
    """
    *hidden, last = spec.layers
    assert isinstance(last, Dense)
    x, count = spec.program.probes["features"].result, len(spec.labels)
    weights = np.ldexp(last.arrays()[0], -last.weight_frac_bits - x.frac_bits)
    weights -= weights.mean(axis=0)
    others = np.random.default_rng(0).normal(size=(_MAX_UNPLACED, x.size))
    size = _dimensions(x.size, count + len(options.add_labels), options, _MAX_UNPLACED)
    directions, triangle = np.linalg.qr(np.vstack([weights[1:], others])[:size].T)
    gain = np.sqrt((weights**2).sum(axis=1).mean()) / _SCORE_SCATTER
    matrix = gain * (directions * np.sign(triangle.diagonal())).T
    layer = ClassMeans(
        network=last,
        neurons=list(range(count)),
        projection=_quantised(Features(hidden=True), matrix, np.zeros((1, x.size), np.int64)),
        means=[[0] * size] * count,
        counts=[0] * count,
        reach=0,
        trust=0,
        least_trust=0,
        unplaced=True,
    )
    return _learning(spec, [*hidden, layer], options)


def _learning(spec: ModelSpec, layers: list[Layer], options: Options) -> ModelSpec:
    head = NetworkOrNearest(**dict(spec.head))
    return spec.replace(layers=layers, head=head, rule=options.learning())


class _Fit(NamedTuple):
    projection: Projection
    rows: Codes
    """What it projects."""
    points: Codes
    accuracy: float
    """Of the nearest mean, in percent."""


@dataclass(frozen=True)
class _Rows:
    probe: Function
    """Gives what the last layer gets."""
    codes: Codes
    classes: Codes

    def through(self, result: Node) -> Codes:
        return Interpreter().call(Function("rows", self.probe.parameters, result), self.codes)

    def fitted(self, features: Features, count: int, options: Options) -> _Fit:
        source, hidden = self.probe.parameters[0], self.probe.result
        rows = self.through(features.lower(source, hidden))
        matrix = _whitening(rows, self.classes)[: _dimensions(rows.shape[1], count, options)]
        projection = _quantised(features, matrix, rows)
        points = self.through(projection.lower(source, hidden, 0))
        means = _means(points, self.classes)
        nearest = (2 * points @ means.T - (means**2).sum(axis=1)).argmax(axis=1)
        return _Fit(projection, rows, points, 100 * float(np.mean(nearest == self.classes)))


def _optimism(fit: _Fit, classes: Codes, numbers: Array) -> float:
    """How much further from its mean, squared, a row lies that the projection was not fitted to.

    Rows of the same one of `numbers` are held out together.
    """

    def squares(kept: Array, tested: Array) -> Reals:
        points = fit.rows @ _whitening(fit.rows[kept], classes[kept])[: fit.points.shape[1]].T
        tested = tested & np.isin(classes, classes[kept])
        means = _means(points[kept], classes[kept])
        return np.asarray(((points[tested] - means[classes[tested]]) ** 2).sum(axis=1))

    parts, every = numbers % _PARTS, np.ones(len(classes), bool)
    unseen = np.concatenate([squares(parts != it, parts == it) for it in set(parts)])
    seen = squares(every, every).mean()
    return max(float(unseen.mean() / seen), 1) if seen and len(unseen) else 1


def _dimensions(features: int, classes: int, options: Options, most: int = 0) -> int:
    """The means must fit the storage, and the projection a quarter of the flash."""
    most = most or min(max(_ENOUGH_DIMENSIONS, classes), _MAX_DIMENSIONS)
    for board in map(find_board, options.boards or [DEFAULT_BOARD]):
        most = min(most, board.flash // 4 // (INT16.bytes * features))
        if board.storage and options.save:  # Beside a count for each class, the reach and trust.
            most = min(most, (board.storage.room - 6) // (INT16.bytes * classes) - 1)
    return min(max(most, _MIN_DIMENSIONS), features)


def _means(rows: Array, classes: Codes, count: int = 0) -> Reals:
    members = classes == np.arange(max(count, classes.max() + 1))[:, None]
    return np.asarray(members @ rows.astype(float) / members.sum(axis=1).clip(1)[:, None])


def _residuals(rows: Array, classes: Codes) -> Reals:
    return np.asarray(rows - _means(rows, classes)[classes])


def _with_logarithms(tensor: TensorSpec, source: Node, codes: Codes, classes: Codes) -> Features:
    """Take the logarithm of each input whose scatter grows with its size, as an amplitude's does.

    This is Box and Cox's test, on the inputs that are never negative.
    """
    plain = codes >> excess_bits(source)
    zeros = np.ldexp([-it.origin * it.gain for it in tensor.columns], -excess_bits(source))
    zeros = to_codes(zeros.clip(INT16.low, INT16.high), 0)
    logs = np.log(np.abs(plain - zeros) + (1 << knee_bits(source)))
    straight, bent = (_residuals(it, classes).std(axis=0) for it in (plain, logs))
    better = bent * np.exp(logs.mean(axis=0) + _LOG_GAIN) < straight
    chosen = better & (plain >= zeros - 1).all(axis=0)
    return Features(
        zeros=[int(it) if is_log else None for it, is_log in zip(zeros, chosen, strict=True)]
    )


def _whitening(rows: Codes, classes: Codes) -> Reals:
    """A row for each direction, those that part the classes first, scaled to a class's scatter.

    With few rows the pooled covariance is shrunk to its diagonal.
    """
    from scipy.linalg import eigh

    residuals, centred = _residuals(rows, classes), rows - rows.mean(axis=0)
    within, total = (it.T @ it / len(rows) for it in (residuals, centred))
    shrinkage = max(rows.shape[1] / sum(rows.shape), _MIN_SHRINKAGE)
    variances = np.maximum(within.diagonal(), (_FINEST * np.ptp(rows, axis=0)) ** 2).clip(1)
    pooled = (1 - shrinkage) * within
    np.fill_diagonal(pooled, variances)
    directions = eigh(total, pooled)[1].T[::-1] * (total.diagonal() > 0)
    # An eigenvector's sign is arbitrary, and must not differ from machine to machine.
    return np.asarray(directions * np.sign(directions @ np.sqrt(variances))[:, None])


def _quantised(features: Features, matrix: Reals, rows: Codes) -> Projection:
    frac_bits = int(np.log2((INT16.high - 1) / max(np.abs(matrix).max(), 1e-6)))
    weights = to_codes(matrix, frac_bits)
    bias = to_codes(-weights @ rows.mean(axis=0), -PRODUCT_SHIFT)
    return Projection(
        features=features, weights=weights.tolist(), bias=bias.tolist(), frac_bits=frac_bits
    )
