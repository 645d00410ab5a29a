"""Train, score on rows that training never saw, and keep the narrowest formats that hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.model.reference import Lessons
from neurogen.model.spec import Evaluation, ModelSpec, Score
from neurogen.networks.heads import MAX_CLASSES
from neurogen.networks.rules import THROUGH_EVERY_LAYER
from neurogen.training.holdout import held_out
from neurogen.training.options import MAX_WEIGHTS, Options
from neurogen.training.quantise import Width
from neurogen.training.rates import choose_rate, divergence
from neurogen.training.scaling import TooNarrowError, wild_values
from neurogen.training.scoring import as_good, compare_adapting, compare_frozen
from neurogen.training.shape import host_rule
from neurogen.training.trained import Trained


@dataclass(frozen=True)
class Outcome:
    spec: ModelSpec
    warnings: list[str]


def count_weights(data: Dataset, options: Options) -> list[int]:
    sizes = [len(data.input_names), *options.hidden, len(data.labels or data.target_names)]
    return [below * size for below, size in pairwise(sizes)]


def train(data: Dataset, options: Options, test: Dataset | None = None) -> Outcome:
    _check(data, options)
    # Small matrices are faster on one thread, and their sums then never depend on the core count.
    with threadpool_limits(1):
        data, warnings = _without_wild_rows(data, options)
        shipped = Trained.on(data, options)
        held = held_out(len(data), data.targets[:, 0] if data.labels else None)
        if test:
            outcome = finish(shipped, "the test file", shipped, test)
        elif held.any():
            scored = Trained.on(
                data[~held], replace(options, trace=options.trace and (lambda _: None))
            )
            outcome = finish(shipped, "held-out rows", scored, data[held])
        else:
            outcome = finish(shipped, "its own training rows", shipped, data)
    if options.activation not in (None, "linear") and not options.hidden and not host_rule(options):
        warnings.append(
            "--activation had no effect. Add --hidden 8, or --rule delta for one layer."
        )
    return replace(outcome, warnings=[*warnings, *_rare_classes(data), *outcome.warnings])


def finish(shipped: Trained, scored_on: str, scored: Trained, exam: Dataset) -> Outcome:
    """Choose the formats and the rate. `scored` is the twin of `shipped` that never saw `exam`."""
    data, options, warnings = shipped.data, shipped.options, list(shipped.fit.warnings)
    for width, spec in candidates(shipped):
        twin = spec if scored is shipped else scored.to_fixed_point(width)
        frozen, holds = compare_frozen(scored, twin, exam, slack=1.6)
        if holds and compare_frozen(shipped, spec, shipped.measured_rows())[1]:
            break
    if not as_good(frozen, spec, slack=2):
        warnings.append(
            "Fixed point scores worse than float even at 32 bits. Readings beyond a column's "
            "limits (see --range), or with over 7 significant digits, can cause that."
        )

    warnings += _no_better_than_guessing(frozen, exam) if options.epochs != 0 else []

    adapting = []
    if spec.learning:
        codes = spec.inputs.encode(data.inputs)[0]
        lessons = Lessons.of(spec, codes, data.targets, options.reference_every)
        rate = options.rate or (choose_rate(spec, lessons) if spec.program.rate else 1.0)
        learning = spec.learning.model_copy(update={"rate": rate})
        spec, twin = spec.replace(learning=learning), twin.replace(learning=learning)
        if warning := divergence(spec, lessons):
            warnings.append(warning)
        else:
            adapting = compare_adapting(twin, exam, options.reference_every)
    evaluation = {"scored_on": scored_on, "rows": len(exam), "frozen": frozen, "adapting": adapting}
    return Outcome(spec.replace(evaluation=Evaluation.model_validate(evaluation)), warnings)


def _widths(trained: Trained) -> list[Width]:
    """The formats to try, cheapest first. Learners get room to drift, and quantities 16 bits."""
    learning, first = trained.options.learning, trained.network.layers[0]
    wide = Width(32, 32, 32)
    if first.unit != "sum":
        return [wide] if first.unit == "product" else [Width(16, 16, 4 if not trained.data else 8)]
    inputs_learn = learning and (
        len(trained.network.layers) == 1 or learning.rule in THROUGH_EVERY_LAYER
    )
    margin = 1.0 if learning else 0.25
    return [
        *(
            [Width(8, 8, margin), Width(16, 8, margin)]
            if trained.data.labels and not inputs_learn
            else []
        ),
        Width(16, 16, 32),
        *([] if learning else [Width(16, 16, 4)]),
        wide,
    ]


def candidates(trained: Trained) -> Iterator[tuple[Width, ModelSpec]]:
    """Yield the model at each width that holds it and meets every `--resolution`."""
    options, unmet = trained.options, None
    described = {column.name: column for column in (*trained.inputs, *trained.outputs)}
    widths = _widths(trained)
    for width in widths:
        try:
            spec, unmet = trained.to_fixed_point(width), None
        except (TooNarrowError, ValidationError) as error:
            if width is not widths[-1]:
                continue
            if isinstance(error, TooNarrowError):
                raise
            raise InputError(
                "The weights or the values are too large for fixed point. Let neurogen scale the "
                "data, or lower --rate."
            ) from error
        for column in (*spec.inputs.columns, *([] if spec.classifies else spec.outputs.columns)):
            largest = max(abs(described[column.name].low), abs(described[column.name].high))
            step = max(column.step, float(np.spacing(np.float32(largest))))
            if step > options.resolution.get(column.name, step):
                unmet = f"{column.name}={1.05 * step:.2g}"
        if not unmet:
            yield width, spec
    if unmet:
        raise InputError(f"That --resolution is too fine. The best possible is {unmet}.")


def _check(data: Dataset, options: Options) -> None:
    check_size(data, options)
    for name, span in zip(data.target_names, np.ptp(data.targets, axis=0), strict=True):
        if not span:
            raise InputError(f"{name!r} has only one value, so there is nothing to learn.")
    if options.rate and not options.learning and host_rule(options) in (None, "solve", "prototype"):
        raise InputError("--rate needs a rule. Add --learn nlms, or a --rule such as lms.")


def check_size(data: Dataset, options: Options) -> None:
    target = repr(data.target_names[0])
    if len(data.labels) == 1:
        raise InputError(
            f"{target} has only one class, {data.labels[0]!r}. A classifier needs two or more."
        )
    if len(data.labels) > MAX_CLASSES:
        raise InputError(
            f"{target} has {len(data.labels):,} classes, and the limit is {MAX_CLASSES}. "
            "If it is a quantity, use --task regress."
        )
    if (weights := sum(count_weights(data, options))) > MAX_WEIGHTS:
        raise InputError(
            f"{weights:,} weights are over the limit of {MAX_WEIGHTS:,}. Cut --hidden."
        )


def _without_wild_rows(data: Dataset, options: Options) -> tuple[Dataset, list[str]]:
    """Leave glitches out of a regression. In a classifier they may be the very event sought."""
    if data.labels:
        return data, []
    names, values = data.input_names + data.target_names, np.hstack([data.inputs, data.targets])
    wild = wild_values(values, names, options)
    if not wild.any():
        return data, []
    row, column = np.argwhere(wild)[0]
    warning = (
        f"Left out {wild.any(axis=1).sum():,} row(s) with a value far from all others, such as "
        f"{names[column]} = {values[row, column]:g} at {data[row : row + 1].places()[0]}. "
        "If such values are real, give their --range."
    )
    return data[np.flatnonzero(~wild.any(axis=1))], [warning]


def _rare_classes(data: Dataset) -> list[str]:
    counts = np.bincount(data.targets[:, 0].astype(int)) if data.labels else np.zeros(0)
    rare = [repr(label) for label, n in zip(data.labels, counts, strict=False) if n <= 2]
    if not rare or len(data) < 50:
        return []
    return [
        f"These classes have only a row or two, so may be slips in the log: {', '.join(rare[:9])}."
    ]


def _no_better_than_guessing(scores: list[Score], exam: Dataset) -> list[str]:
    if len(exam) < 20:
        return []
    if exam.labels:
        useless = scores[0].float_model <= 100 * np.bincount(
            exam.targets[:, 0].astype(int)
        ).max() / len(exam)
    else:
        useless = all(
            s.float_model >= 0.98 * spread
            for s, spread in zip(scores, exam.targets.std(axis=0), strict=True)
        )
    return [
        "The model is no better than a constant answer. Check --inputs, or try --hidden 16."
    ] * bool(useless)
