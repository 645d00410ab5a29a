"""The functions that make a `Model`: from data, or from ranges alone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from neurogen.api import Location, Model, as_paths
from neurogen.boards import find_board
from neurogen.codegen import budget
from neurogen.data.dataset import Selection, read_rows, read_training
from neurogen.data.error_codes import without_error_codes
from neurogen.data.giveaways import without_giveaways
from neurogen.data.labels import sorted_labels
from neurogen.data.marks import joined
from neurogen.data.states import source_columns
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.sizing import Sizer, first_that_suits, suits_boards
from neurogen.training import pipeline
from neurogen.training.added_labels import with_added_labels
from neurogen.training.checks import both_bits, count_weights
from neurogen.training.from_ranges import anomalies_from_ranges, from_ranges
from neurogen.training.options import AUTO, Options
from neurogen.training.selection.learners import first_that_fits, for_quantities, with_best_rule
from neurogen.training.tasks import task_of


def new(
    inputs: Sequence[str],
    labels: Sequence[str] = (),
    targets: Sequence[str] = (),
    options: Options | None = None,
    *,
    task: Literal["anomaly"] | None = None,
) -> Model:
    """Make an untrained learner. `options.range` says what each column can reach."""
    options = options or Options()
    options.refuse("add_labels")
    options = replace(options, learn=None) if options.learn == AUTO else options
    if task is None:
        is_open = not (labels or options.learn or options.hidden or options.clusters)
        rules = for_quantities(options) if is_open else [options.learn]

        def make(chosen: Options) -> ModelSpec:
            specs = from_ranges(inputs, sorted_labels(labels), targets, chosen)
            return first_that_suits(specs)

        spec = first_that_fits([replace(options, learn=it) for it in rules], make, suits_boards)
    elif task == "anomaly" and not (labels or targets):
        spec = first_that_suits(anomalies_from_ranges(inputs, options))
    else:
        raise InputError("The one --task of `new` is anomaly, which has no --labels or --target.")
    model = Model(spec.replace(sample_rate=options.sample_rate)).learning_by(options.rate)
    if options.boards:
        model.check_fit()
    return model


class Training(pipeline.Outcome):
    @property
    def model(self) -> Model:
        return Model(self.spec)


def train(
    paths: Location | Sequence[Location],
    selection: Selection,
    options: Options | None = None,
    test: Location | None = None,
) -> Training:
    """Train on the tables at `paths`, and score on `test` or else on held-out rows."""
    options = options or Options()
    boards = [find_board(board) for board in options.boards]
    selection = replace(selection, history=options.lags > 0)
    if (options.clusters or options.rule == "competitive") and not selection.targets:
        selection = replace(selection, task=selection.task or "cluster")
    data = read_training(as_paths(paths), selection)
    ranges = options.for_columns(data).range
    data = without_error_codes(data, ranges, bool(selection.inputs))
    data = data if selection.inputs else without_giveaways(data)
    if (labels := both_bits(data.labels, options)) != data.labels:
        data = replace(data, labels=labels, targets=data.targets + labels.index(data.labels[0]))
    for board in boards * (not options.auto):
        budget.check_weights(count_weights(data, options), board)
    test_set = None
    if test is not None:
        columns = replace(
            selection,
            inputs=source_columns(data.input_names, data.states),
            targets=data.target_names,
            ignore_labels=[*selection.ignore_labels, *options.add_labels],
            missing=data.missing,
            states=data.states,
            sample_rate=data.sample_rate,
        )
        task_of(data).check_test_file(data)
        test_set = read_rows([Path(test)], columns, data.labels or None, complete=True)
        test_set = without_error_codes(replace(test_set, task=data.task), ranges, keep_inputs=True)
        data.missing = joined(data.missing, test_set.missing)
        data.skipped += test_set.skipped
        data.notes += [it for it in test_set.notes if it not in data.notes]

    def by(chosen: Options) -> Training:
        sizer = Sizer(chosen, data.sample_rate)
        training = Training(**vars(pipeline.train(data, chosen, test_set, sizer, sizer.strain)))
        return replace(training, spec=with_added_labels(training.spec, chosen))

    training = with_best_rule(data, options.for_columns(data), by, lambda it: suits_boards(it.spec))
    if boards:
        training.model.check_fit()
    return training
