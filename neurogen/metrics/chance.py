"""How likely answers are to follow the truth as well as they do, were the two unrelated.

Neighbours in a log are alike, so a thousand rows may be worth a handful: two random walks often
correlate at 0.9. Rows are therefore counted by Bartlett's formula, and slow signals get a second
hearing by their changes, which are far less alike.
"""

import numpy as np

from neurogen.fixed import Reals

TOO_LIKELY = 0.01
_EXACT, _APART = 0.05, 0.12
"""However slow the signal, it is no accident if a quantity's error, or the wandering of a class's
scores, is under this share of the whole deviation."""
_LAGS, _MIN_CHANGES = (1, 4, 16, 64, 256), 16
_CAUTION_FOR_QUANTITIES, _CAUTION_FOR_CLASSES = 30, 5
"""A signal that is slow for its length looks quicker than it is. These make up for that, in
simulations of random walks. Classes need less, since they cannot wander off."""


def _autocorrelation(centred: Reals) -> Reals:
    power = np.abs(np.fft.rfft(centred, 2 * len(centred), axis=0)) ** 2
    sums = np.fft.irfft(power.sum(axis=1))[: len(centred)]
    return np.asarray(sums / max(sums[0], 1e-300))


def _p_value(truths: Reals, answers: Reals, caution: float, freedom: int = 1) -> float:
    """A one-sided test of their correlation. Each row is `freedom` independent values."""
    from scipy.special import stdtr

    truths, answers = truths - truths.mean(axis=0), answers - answers.mean(axis=0)
    shared, own = (truths * answers).sum(), (truths**2).sum()
    if shared <= 0:
        return 1
    noise = answers - truths * (shared / own)
    both = _autocorrelation(truths) * _autocorrelation(noise)
    lags = np.argmax(np.r_[both[1:], 0] <= 0)
    alike = 2 * both[1 : lags + 1].sum() * (1 + caution * lags / len(truths))
    rows = freedom * len(truths) / (1 + alike)
    signal_to_noise = shared**2 / own / max((noise**2).sum(), 1e-12 * own)
    degrees = max(rows - 2, 0.5)
    return float(stdtr(degrees, -np.sqrt(signal_to_noise * degrees)))


def _changes(values: Reals, lag: int) -> Reals:
    """Clipped, or one leap that both make between two recordings would settle the matter."""
    changes = values[lag:] - values[:-lag]
    low, high = np.quantile(changes, [0.02, 0.98])
    return np.asarray(changes.clip(low, high)[:, None])


def of_quantity(truths: Reals, answers: Reals, *, second_hearing: bool = True) -> float:
    if len(truths) >= _MIN_CHANGES and np.mean((answers - truths) ** 2) < _EXACT**2 * truths.var():
        return 0
    lags = [lag for lag in _LAGS if second_hearing and lag * _MIN_CHANGES < len(truths)]
    pairs = [(_changes(truths, lag), _changes(answers, lag)) for lag in lags]
    by_changes = [_p_value(*pair, _CAUTION_FOR_QUANTITIES) for pair in pairs]
    by_levels = _p_value(truths[:, None], answers[:, None], _CAUTION_FOR_QUANTITIES)
    return min([by_levels, *(len(lags) * it for it in by_changes)])


def of_classes(truths: Reals, answers: Reals) -> float:
    marks = _marks(truths, truths)
    return _p_value(marks, _marks(answers, truths), _CAUTION_FOR_CLASSES, marks.shape[1] - 1)


def of_scores(truths: Reals, scores: Reals) -> float:
    """`scores` has a column for each class among the truths."""
    marks = _marks(truths, truths)
    within = scores - marks @ np.linalg.lstsq(marks, scores)[0]
    if within.var(axis=0).sum() < _APART**2 * scores.var(axis=0).sum():
        return 0
    return _p_value(marks, scores, _CAUTION_FOR_QUANTITIES, marks.shape[1] - 1)


def _marks(classes: Reals, truths: Reals) -> Reals:
    return np.asarray(classes[:, None] == np.unique(truths), np.float64)
