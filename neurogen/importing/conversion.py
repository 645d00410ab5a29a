"""From a source and any sample of its inputs to a model, with its scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from neurogen.api import Model
from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.importing.dense import fit_dense
from neurogen.importing.graph.fitting import GraphFit
from neurogen.importing.graph.source import GraphSource, as_graph
from neurogen.importing.judging import FEW_ROWS, Fitted, gaps_of
from neurogen.importing.source import Source
from neurogen.model.loading import fault
from neurogen.report.verdict import shortcomings
from neurogen.sizing import suits_boards
from neurogen.training.added_labels import with_added_labels
from neurogen.training.evaluation import scoring
from neurogen.training.evaluation.scoring import REPLAYED_ROWS, Comparison
from neurogen.training.evaluation.validation import evaluated
from neurogen.training.options import Options, check_unsure
from neurogen.training.provenance import with_provenance
from neurogen.training.regions import with_regions
from neurogen.training.selection.learners import with_best_rule

_LARGE = 20_000
"""From this many weights on, a dense network is worth a graph's coarser arithmetic."""


@dataclass(frozen=True)
class Imported:
    model: Model
    rows: int
    """How many rows of the sample it was compared with its source on. None, if it is exact."""
    gaps: list[float]
    """The share of them with another class, or each quantity's RMS difference."""
    warnings: list[str]


def convert(source: Source, data: Dataset, options: Options) -> Imported:
    """`data` may hold true answers. Without them, the source's own are all that there is."""
    if options.rate and not options.learner:
        raise InputError("--rate is for a model that goes on learning. Add --learn nlms.")
    if source.needs_sample and not len(data):
        raise InputError(
            f"{source.title} is in floats, so it needs --data: a sample of its inputs."
        )
    try:
        with threadpool_limits(1), np.errstate(over="raise", invalid="raise"):
            source = source.cut_for(data)
            make = partial(_convert, source, data, _fitter(source, data, options))
            imported = with_best_rule(data, options, make, lambda it: suits_boards(it.model.spec))
    except FloatingPointError:
        raise InputError(
            f"{source.title} overflows on the sample. Check that it has the units that the model "
            "was trained in."
        ) from None
    except (ValidationError, OverflowError) as error:
        cause = (
            fault(error) if isinstance(error, ValidationError) else f"it could overflow: {error}"
        )
        raise InputError(
            f"{source.title} cannot be run in integers: {cause.removeprefix('the file: ')}."
        ) from None
    if options.boards:
        imported.model.check_fit()
    return imported


def _fitter(source: Source, data: Dataset, options: Options) -> Callable[[Options], Fitted]:
    if isinstance(source, GraphSource):
        return GraphFit(source, data, options)
    is_plain = not (options.learner or options.resolution or options.unsure or options.scale)
    if is_plain and source.network.parameters.size >= _LARGE and (graph := as_graph(source)):
        return partial(_smaller, partial(fit_dense, source, data), GraphFit(graph, data, options))
    return partial(fit_dense, source, data)


def _smaller(dense: Callable[[Options], Fitted], graph: GraphFit, options: Options) -> Fitted:
    """A dense model has an encoding for each input, so it wins where both take as many bits."""
    fitted = dense(options)
    bits = fitted.spec.weight_bits
    return (
        graph(options) if bits > 8 and graph.holds and graph.frozen.weight_bits < bits else fitted
    )


def _convert(
    source: Source, given: Dataset, fit: Callable[[Options], Fitted], options: Options
) -> Imported:
    fitted = fit(options)
    spec, test_set, warnings = fitted.spec, fitted.test_set, list(fitted.warnings)
    spec = with_regions(spec, fitted.data, options.unsure)
    spec = spec.with_unsure(check_unsure(options.unsure, spec.labels))
    if given.targets.size:
        constant = spec.head.metric.best_constant(test_set.targets)
        answers = scoring.answers(spec, test_set) if options.unsure else fitted.answers
        frozen = Comparison.of(test_set, fitted.wanted, answers, constant)
        scores = frozen.judged(spec, None, unseen=len(test_set) >= FEW_ROWS)
        every = options.reference_every
        runs = [Comparison.adapting(spec, test_set[:REPLAYED_ROWS], every)] if spec.rule else []
        spec = evaluated(spec, frozen, runs, scored_on="the sample", frozen=scores)
        warnings += shortcomings(spec)
    spec, log = source.streaming(with_added_labels(spec, options), given)
    model = Model(with_provenance(spec, log, source.sample_rate))
    if not source.needs_sample and not spec.rule:
        return Imported(model, 0, [], warnings)
    gaps = gaps_of(test_set, fitted.answers, fitted.wanted).tolist() if len(test_set) else []
    return Imported(model, len(test_set), gaps, warnings)
