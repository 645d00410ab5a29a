"""The Python API. The command line is a thin layer over it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike

from neurogen.boards import find_board
from neurogen.codegen import budget, cautions, render
from neurogen.codegen.folder import write_folder
from neurogen.codegen.history import History, model_file
from neurogen.data.array_files import are_arrays, check_axes, read_arrays
from neurogen.data.dataset import Dataset, Selection, columns_by_count, read_rows
from neurogen.data.frames import Frames
from neurogen.data.marks import joined, parse_marks
from neurogen.data.states import one_hot, source_columns, state_numbers
from neurogen.errors import InputError
from neurogen.files import write_files
from neurogen.fixed import Array, Reals
from neurogen.flags import flags
from neurogen.model import reference
from neurogen.model.loading import load
from neurogen.model.predictions import Predictions, clamped
from neurogen.model.spec import ModelSpec
from neurogen.model.turns import Turns
from neurogen.network import Network, Neuron
from neurogen.sizing import suits_boards
from neurogen.tensors import MISSING
from neurogen.training.added_labels import with_added_labels
from neurogen.training.arrays import input_names, target_names
from neurogen.training.evaluation.validation import Validation
from neurogen.training.options import LIMITS, Options, check_unsure
from neurogen.training.selection import rates
from neurogen.training.selection.learners import with_best_rule
from neurogen.training.trained import Trained
from neurogen.verifying import native
from neurogen.verifying.deadlines import check_deadlines
from neurogen.verifying.verify import Check, Verification, verify

Location = str | PathLike[str]
_VERIFIED_SAMPLES, _LISTED = 20_000, 64


def as_paths(paths: Location | Sequence[Location]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(it) for it in paths]


@dataclass(frozen=True)
class Model:
    """A trained model in fixed point. It computes here the very bits that a board will."""

    spec: ModelSpec

    @classmethod
    def load(cls, path: Location) -> "Model":
        """Read a model.json, or the one in a project's folder."""
        return cls(load(model_file(Path(path))))

    @classmethod
    def from_network(
        cls, network: Network | Neuron, X: ArrayLike, labels: Sequence[object] = (), **options: Any
    ) -> "Model":
        """Convert a network that was set by hand. X is sample input, which sets the ranges.

        With `labels`, in the order of the outputs, it is a classifier. A lone output neuron
        says no to the first of two labels, or yes to the second.
        `options` are those of `Options`, such as `name`, `learn` and `rate`.
        """
        network = Network.of([network]) if isinstance(network, Neuron) else network
        rows, outputs = np.atleast_2d(np.asarray(X, float)), len(network.layers[-1].bias)
        values = network(rows)
        if len(labels) not in (0, max(outputs, 2)):
            raise InputError(f"This network needs {max(outputs, 2)} labels, or none.")
        answers = network.classify(rows).astype(float) if len(labels) else values
        names = input_names(X, rows.shape[1]), target_names(None, answers.shape[1])
        data = Dataset(*names, rows, answers, list(map(str, labels)))
        model = model_of(Trained.of(network, data, Options(scaled=False, epochs=0, **options)))
        return cls(model.spec.replace(evaluation=None))

    def save(self, path: Location) -> None:
        """Write a model.json. Another model that was there is kept, in the folder `previous`."""
        path = Path(path)
        replaced = History(path).replaced_by(self.spec)
        for note in cautions.of_replacing(self.spec, replaced):
            warn(note, stacklevel=2)
        backup = {replaced.copy: path.read_bytes()} if replaced else {}
        write_files(backup | {path: self.spec.to_json().encode()})

    def for_boards(self, boards: Sequence[str]) -> "Model":
        names = [find_board(board).name for board in boards]
        return Model(self.spec.replace(boards=names)) if names else self

    def learning_by(
        self, rate: float | None = None, adapt: Literal["all", "bias"] | None = None
    ) -> "Model":
        """Return the same learner with another rate, or with only its bias adapting.

        A rate that diverges is refused.
        """
        if not (old := self.spec.rule):
            raise InputError("This model does not learn. Train it with --learn auto.")
        if adapt and adapt not in (parts := get_args(type(old).model_fields["adapt"].annotation)):
            raise InputError(f"This model cannot --adapt {adapt}. Use --adapt {parts[0]}.")
        same_part = adapt in (None, old.adapt)
        if rate is None and same_part:
            return self
        flags(Options)["rate"].check(rate)
        max_rate = old.max_rate if same_part else None
        rule = old.replace(rate=rate or old.rate, adapt=adapt or old.adapt, max_rate=max_rate)
        rule = rule if rule == old else rule.replace(trial=None)
        rule.check(self.spec.layers, self.spec.head)
        spec = self.spec.replace(rule=rule)
        rates.check_without_data(spec)
        if spec.evaluation and rule != old:  # Those scores were at the old rate.
            spec = spec.replace(evaluation=spec.evaluation.replace(adapting=[], over_time=None))
        return Model(spec)

    def without_saving(self) -> "Model":
        """Return the same learner, for boards that need not be able to save it."""
        return Model(self.spec.with_rule(save=False)) if self.spec.rule else self

    def unsure_below(self, percent: int | None) -> "Model":
        """Return the classifier that gives no class when less sure than this. 0 is never."""
        if percent is None:
            return self
        head = self.spec.head.with_unsure(check_unsure(percent, self.spec.labels))
        scores = self.spec.evaluation if head == self.spec.head else None
        return Model(self.spec.replace(head=head, evaluation=scores))

    def read(
        self,
        paths: Location | Sequence[Location],
        selection: Selection | None = None,
        *,
        targets: bool | None = None,
    ) -> Dataset:
        """Read this model's columns, and cut them into its lags or windows if it has any.

        Targets are read if asked for, or with None if present.
        """
        spec, selection = self.spec, selection or Selection()
        names, width, files = spec.log_columns, spec.unnamed_columns, as_paths(paths)
        if are_arrays(files):
            return self._read_arrays(files, selection, targets)
        choose = None
        if spec.sensors.shape or len(spec.row_widths) > 1:
            choose = partial(columns_by_count, selection, names, spec.row_widths, spec.targets)
        if not spec.head.truths:  # Its one signal is a file's only column, or is named.
            names, width, targets = ["column 1"], 1, False
            selection = replace(selection, inputs=selection.inputs or selection.targets)
        elif spec.head.unsupervised and not selection.targets:
            targets = None
        selection = replace(
            _in_users_names(spec, names, selection),
            inputs=selection.inputs or names,
            targets=() if targets is False else selection.targets or spec.targets,
            width=None if selection.inputs else width,
            sample_rate=spec.sample_rate,
            keep_missing=spec.inputs.missing_code is not None,
        )
        labels, complete = spec.labels or None, spec.head.needs_every_row
        data = read_rows(
            files, selection, labels, complete=complete, targets_optional=not targets, choose=choose
        )
        inputs = source_columns(data.input_names, data.states)
        for option, got, wanted in (
            ("--inputs", inputs, inputs if choose else names),
            ("--target", data.target_names or spec.targets, spec.targets),
        ):
            if len(got) != len(wanted):
                raise InputError(f"{option} must name a column for each of: {', '.join(wanted)}.")
        return spec.framed(data)

    def _read_arrays(
        self, files: list[Path], selection: Selection, targets: bool | None
    ) -> Dataset:
        spec = self.spec
        shape = spec.example_shape
        rows, truths = read_arrays(files, selection, shape, spec.labels, spec.sensors.values_in)
        if targets and truths is None:
            raise InputError(
                "Give --target a .npy file of the true answers, or a file for each class."
            )
        return self.dataset(rows, None if targets is False else truths, files)

    def _rows(self, X: ArrayLike) -> Reals:
        names, states = self.spec.sensors.names, self.spec.states or {}
        table: Any = X
        if states and set(own := self.spec.log_columns) <= set(getattr(X, "columns", ())):
            parts = [state_numbers(table[c], states[c]) if c in states else table[c] for c in own]
            return one_hot(own, np.column_stack(parts).astype(np.float64), states)[1]
        if set(names) <= set(map(str, getattr(table, "columns", ()))):
            table = table.rename(columns=str)[names]
        rows = np.asarray(self.spec.sensors.values_in(np.asarray(table)), np.float64)
        if rows.ndim > 1 and self.spec.inputs.shape and rows.shape[1:] != (len(names),):
            whole = self.spec.row_widths[-1]  # Each example may have the shape of the inputs.
            check_axes(rows.shape, self.spec.example_shape, "X")
            rows = rows.reshape(-1, whole) if whole in (rows.size, rows[0].size) else rows
        rows = rows[:, None] if rows.ndim == len(names) == 1 else np.atleast_2d(rows)
        if rows.ndim != 2 or rows.shape[1] not in self.spec.row_widths:
            listed = ", ".join(names[:_LISTED]) + f", ... ({len(names):,})" * (len(names) > _LISTED)
            raise InputError(f"X must have a column for each of: {listed}.")
        return rows

    def dataset(
        self, X: ArrayLike, y: ArrayLike | None = None, files: Sequence[Path] = ()
    ) -> Dataset:
        """Pair rows, as `predict` takes them, with any labels or quantities."""
        spec, rows = self.spec, self._rows(X)
        data = Dataset(spec.sensors.names, [], rows, rows[:, :0], spec.labels, files=list(files))
        if y is None:
            return self._framed(data)
        targets = spec.head.truths_of(y)
        if targets.shape != (len(rows), len(spec.targets)):
            raise InputError(f"y must have, for each row of X: {', '.join(spec.targets)}.")
        return self._framed(replace(data, target_names=spec.targets, targets=targets))

    def _framed(self, data: Dataset) -> Dataset:
        is_log = self.spec.frontend and data.inputs.shape[1] == self.spec.row_widths[0]
        if not is_log or self.spec.inputs.missing_code is not None:
            return self.spec.framed(data)
        lost = self._lost(data.inputs)
        return self.spec.framed(replace(data, recording_ids=lost.cumsum())[~lost])

    def _lost(self, samples: Reals) -> Array:
        return np.asarray((self.spec.sensors.encode(samples)[1] == MISSING).any(axis=1))

    def predict(self, X: ArrayLike) -> Array:
        """Predict for each row of X: an array in the inputs' order, or a DataFrame.

        With lags or windows, X is a recording, and there is an answer wherever the board would give
        one. So a forecast's last is for the sample a horizon after X.
        """
        rows = self._rows(X)
        if self.spec.forecasts:  # Each recording needs the rows that its last forecasts are for.
            is_last = np.r_[self._lost(rows), True][1:]
            rows = np.repeat(rows, 1 + self.spec.horizon * is_last, axis=0)
        values = self.run(self.dataset(rows)).values
        return values[:, 0] if values.shape[1] == 1 else values

    def forecast(self, data: Dataset) -> dict[str, float]:
        """What comes a horizon after `data`, if this model forecasts and has enough samples."""
        lags = self.spec.frontend
        if not (lags and self.spec.forecasts and isinstance(data, Frames)):
            return {}
        samples = data.samples.inputs[data.samples.recordings()[-1]][-lags.length :]
        values = np.ravel(self.predict(samples)) if len(samples) == lags.length else ()
        return {name: float(str(it)) for name, it in zip(self.spec.targets, values, strict=False)}

    def run(self, data: Dataset) -> Predictions:
        """Predict with the weights as they were trained. A hum canceller learns as it goes."""
        if not self.spec.head.truths:
            return self.replay(data)
        data = self.spec.framed(data)
        codes = self.spec.codes(data.inputs)
        predictions = Predictions.of(self.spec, data, reference.frozen(self.spec, codes))
        predictions.warnings.extend(self.spec.layers[-1].cautions)
        return predictions

    def replay(
        self,
        data: Dataset,
        reference_every: int = 1,
        on: str | None = None,
        *,
        recalibrate: bool = False,
    ) -> Predictions:
        """Predict, then learn, row by row. A row with no target is only predicted.

        A forecast learns from a row only once its sample has come, as on the board.
        `on` names a CPU, such as "avr", whose simulator is to run the compiled C. With
        `recalibrate`, the learner is first told that its sensors have changed.
        """
        spec = self.learning_by().spec
        if recalibrate:
            self.check_recalibrates()
        data = spec.framed(data)
        samples = self._samples(data, reference_every)
        if not len(samples):
            return Predictions.of(self.spec, data, np.zeros((0, len(spec.targets)), int))
        run = partial(native.compiled_replay, cpu=on) if on else native.replay
        turns = Turns.of(data, samples.taught)
        results = run(spec, turns.through(samples), recalibrate=recalibrate)[turns.answers]
        predictions = Predictions.of(self.spec, data, results, samples.taught)
        beyond = (clamped(it, data.targets) for it in spec.head.quantities if data.target_names)
        predictions.warnings.extend(spec.head.clamping(it) for it in beyond if it)
        predictions.warnings.extend(filter(None, [rates.divergence(spec, samples)]))
        return predictions

    def _samples(self, data: Dataset, reference_every: int) -> reference.Samples:
        codes = self.spec.codes(data.inputs)
        return reference.Samples.of(self.spec, codes, data.targets, reference_every)

    def check_rate(self, data: Dataset, reference_every: int = 1) -> None:
        """Refuse to learn from these rows, if the rate diverges on them."""
        spec = self.learning_by().spec
        if fault := rates.divergence(spec, self._samples(spec.framed(data), reference_every)):
            raise InputError(fault)

    def check_recalibrates(self) -> None:
        if not self.learning_by().spec.can_recalibrate:
            raise InputError(
                "This model learns by the plain rule, which cannot recalibrate. Train it with "
                "--learn auto, and no --rate."
            )

    def check_fit(self) -> None:
        """Refuse a model that is too big for one of its boards to run, or to save."""
        for board in render.boards_of(self.spec):
            budget.check_fit(self.spec, board, budget.estimate(self.spec, board))

    def generate(
        self, folder: Location, *, force: bool = False, checks: Sequence[Check] = ()
    ) -> list[str]:
        """Write a PlatformIO project. Return the user's edited files, which are left alone.

        `checks`, from `verify`, go into its report.
        """
        self.check_fit()
        spec, folder = self.spec, Path(folder)
        replaced = History(folder / "model.json").replaced_by(spec)
        for note in cautions.of_project(spec, replaced):
            warn(note, stacklevel=2)
        measured = {check.chip: check.footprint for check in checks}
        usages = [
            budget.usage(spec, board, measured.get(board.chip) or budget.estimate(spec, board))
            for board in render.boards_of(spec)
        ]
        console = budget.console_fits(spec)
        files = render.project_files(spec, console=console, checks=checks, usages=usages)
        backups = {"model.json": replaced.copy} if replaced else {}
        return write_folder(folder, files, render.USERS_FILES, force, backups)

    def verify(
        self, folder: Location | None = None, data: Dataset | None = None, on: Sequence[str] = ()
    ) -> Verification:
        """Compare compiled C with this model: the C in a project's folder, or else fresh C."""
        if data and self.spec.frontend and not isinstance(data, Frames):
            data = self.spec.framed(data[:_VERIFIED_SAMPLES])
        if folder is not None:
            library = Path(folder, render.source_folder(self.spec))
            if not (library / f"{self.spec.name}.c").is_file():
                raise InputError(f"{library} has no {self.spec.name}.c. Run `neurogen generate`.")
            return verify(self.spec, library.resolve(), data, on)
        with tempfile.TemporaryDirectory() as scratch:
            write_folder(Path(scratch), render.source_files(self.spec))
            return verify(self.spec, Path(scratch), data, on)

    def build(
        self, folder: Location, data: Dataset | None = None, *, force: bool = False
    ) -> tuple[Verification, list[str]]:
        """Verify and measure, then generate. What proves too big or too slow is not written."""
        self.check_fit()  # Some are too big to compile.
        verification = self.verify(data=data)
        for board in render.boards_of(self.spec):
            for check in verification.checks:
                if check.footprint and check.chip == board.chip:
                    budget.check_fit(self.spec, board, check.footprint)
        check_deadlines(self.spec, verification.costs)
        return verification, self.generate(folder, force=force, checks=verification.checks)


def _in_users_names(spec: ModelSpec, inputs: list[str], selection: Selection) -> Selection:
    """Give a model's marks and states to the columns that the user named in place of its own."""
    given = [name for names in selection.inputs for name in names.split(",")]
    renamed = dict(zip(inputs, given, strict=False))
    renamed |= dict(zip(spec.targets, selection.targets, strict=False))
    marks = {renamed.get(column, column): it for column, it in spec.marks.items()}
    return replace(
        selection,
        missing=joined(marks, parse_marks(selection.missing)),
        states={renamed.get(column, column): it for column, it in (spec.states or {}).items()},
    )


def model_of(trained: Trained) -> Model:
    """Convert a float network to fixed point, judging the formats on its own rows."""
    trained.options.refuse("lags", "window", "clusters", *LIMITS)

    def by(options: Options) -> tuple[ModelSpec, list[str]]:
        spec, warnings = Validation.on_itself(trained.with_options(options)).finish()
        return with_added_labels(spec, options), warnings

    options = trained.options.for_columns(trained.data)
    spec, warnings = with_best_rule(trained.data, options, by, lambda it: suits_boards(it[0]))
    for warning in warnings:
        warn(warning, stacklevel=3)
    return Model(spec).unsure_below(trained.options.unsure)
