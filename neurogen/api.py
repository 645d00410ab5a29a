"""The Python API. The command line is a thin layer over it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike

from neurogen.boards import find_board
from neurogen.data.dataset import Dataset, Selection, read_rows, read_training
from neurogen.data.labels import index_labels, sorted_labels
from neurogen.emitting import budget, render
from neurogen.emitting.cautions import cautions
from neurogen.emitting.folder import write_file, write_folder
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes, Reals
from neurogen.model import reference
from neurogen.model.columns import CLAMPED, Port
from neurogen.model.names import check_name
from neurogen.model.spec import ModelSpec
from neurogen.networks.rules import THROUGH_EVERY_LAYER
from neurogen.training import pipeline
from neurogen.training.blank import blank
from neurogen.training.checks import both_bits, count_weights
from neurogen.training.fitting import Fit
from neurogen.training.network import Network, Neuron
from neurogen.training.options import Options, check_rate
from neurogen.training.rates import divergence
from neurogen.training.trained import Trained, describe
from neurogen.verifying import native
from neurogen.verifying.verify import Verification, verify

Location = str | PathLike[str]


@dataclass(frozen=True)
class Predictions:
    values: Array
    """A row per case and a column per target, in the user's units or labels."""
    scores: dict[str, dict[str, float]]
    """For each target that the rows had: accuracy in percent, or MAE and RMSE."""
    warnings: list[str]


@dataclass(frozen=True)
class Model:
    """A trained model in fixed point. It computes here the very bits that a board will."""

    spec: ModelSpec

    @classmethod
    def load(cls, path: Location) -> "Model":
        """Read a model.json, or the one in a project's folder."""
        path = Path(path)
        return cls(ModelSpec.load(path / "model.json" if path.is_dir() else path))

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
        inputs = getattr(X, "columns", [f"x{i}" for i in range(rows.shape[1])])
        answers = network.classify(rows).astype(float) if len(labels) else values
        targets = ["y"] if answers.shape[1] == 1 else [f"y{i}" for i in range(outputs)]
        data = Dataset(list(map(str, inputs)), targets, rows, answers, list(map(str, labels)))
        chosen = Options(scaled=False, epochs=0, **options)
        model = model_of(Trained(data, chosen, Fit(network), *describe(data, network, chosen)))
        return cls(model.spec.replace(evaluation=None))

    def save(self, path: Location) -> None:
        """Write a model.json."""
        write_file(Path(path), self.spec.to_json().encode())

    def for_boards(self, boards: Sequence[str]) -> "Model":
        return (
            Model(self.spec.replace(boards=[find_board(b).name for b in boards]))
            if boards
            else self
        )

    def learning_by(
        self, rate: float | None = None, adapt: Literal["all", "bias"] | None = None
    ) -> "Model":
        """Return the same learner with another rate, or with only its bias adapting."""
        learning = self.spec.learning
        if not learning:
            raise InputError("This model does not learn. Train it with --learn nlms.")
        if adapt == "bias" and learning.rule in ("prototype", *THROUGH_EVERY_LAYER):
            raise InputError(f"--adapt bias does not suit {learning.rule}.")
        changes = {
            "rate": learning.rate if rate is None else check_rate(rate),
            "adapt": adapt or learning.adapt,
        }
        return Model(self.spec.replace(learning=learning.model_copy(update=changes)))

    def read(
        self,
        paths: Sequence[Location],
        selection: Selection | None = None,
        *,
        targets: bool | None = None,
    ) -> Dataset:
        """Read this model's columns. Targets are read if asked for, or with None if present."""
        spec, selection = self.spec, selection or Selection()
        missing = spec.missing_text if spec.inputs.missing is None else repr(spec.inputs.missing)
        selection = replace(
            selection,
            inputs=selection.inputs or spec.inputs.names,
            targets=() if targets is False else selection.targets or spec.targets,
            missing=selection.missing or missing,
            width=None if selection.inputs else spec.unnamed_columns,
        )
        labels = spec.labels if spec.classifies else None
        data = read_rows([Path(p) for p in paths], selection, labels, targets_optional=not targets)
        for option, got, wanted in (
            ("--inputs", data.input_names, spec.inputs.names),
            ("--target", data.target_names or spec.targets, spec.targets),
        ):
            if len(got) != len(wanted):
                raise InputError(f"{option} must name a column for each of: {', '.join(wanted)}.")
        return data

    def _rows(self, X: ArrayLike) -> Reals:
        names = self.spec.inputs.names
        table: Any = X
        if set(names) <= set(map(str, getattr(table, "columns", ()))):
            table = table.rename(columns=str)[names]
        rows = np.atleast_2d(np.asarray(table, np.float64))
        if rows.shape[1:] != (len(names),):
            raise InputError(f"X must have a column for each of: {', '.join(names)}.")
        return rows

    def dataset(self, X: ArrayLike, y: ArrayLike) -> Dataset:
        """Pair rows, as `predict` takes them, with their labels or quantities."""
        spec, rows = self.spec, self._rows(X)
        if spec.classifies:
            targets = index_labels(np.ravel(y).astype(str).astype(object), spec.labels)[1]
        else:
            targets = np.c_[np.asarray(y, np.float64)]
        if targets.shape != (len(rows), len(spec.targets)):
            raise InputError(f"y must have, for each row of X: {', '.join(spec.targets)}.")
        return Dataset(spec.inputs.names, spec.targets, rows, targets, spec.labels)

    def predict(self, X: ArrayLike) -> Array:
        """Predict for each row of X: an array in the inputs' order, or a DataFrame."""
        codes = self.spec.inputs.encode(self._rows(X))[0]
        values = self._in_units(reference.frozen(self.spec, codes))
        return values[:, 0] if values.shape[1] == 1 else values

    def run(self, data: Dataset) -> Predictions:
        """Predict with the weights as they were trained."""
        codes, flags = self.spec.inputs.encode(data.inputs)
        return self.predictions(data, reference.frozen(self.spec, codes), flags)

    def replay(self, data: Dataset, reference_every: int = 1, on: str | None = None) -> Predictions:
        """Predict, then learn, row by row. A row with no target is only predicted.

        `on` names a CPU, such as "avr", whose simulator is to run the compiled C.
        """
        spec = self.learning_by().spec
        codes, flags = spec.inputs.encode(data.inputs)
        lessons = reference.Lessons.of(spec, codes, data.targets, reference_every)
        results = native.compiled_replay(spec, lessons, on) if on else native.replay(spec, lessons)
        predictions = self.predictions(data, results, flags)
        if not spec.classifies:
            predictions.warnings.extend(
                _clamped(spec.outputs, spec.outputs.encode(data.targets)[1])
            )
        predictions.warnings.extend(filter(None, [divergence(spec, lessons)]))
        return predictions

    def _in_units(self, results: Codes) -> Array:
        spec = self.spec
        labels = np.array([*spec.labels, ""])  # The class is -1 while nothing has been taught.
        return labels[results] if spec.classifies else spec.outputs.decode(results)

    def predictions(self, data: Dataset, results: Codes, flags: Codes) -> Predictions:
        """Decode and score the codes or classes that `data` gave. `flags` are its inputs'."""
        spec, values, scores = self.spec, self._in_units(results), {}
        warnings = _clamped(spec.inputs, flags)
        limits = spec.outputs.integer.low, spec.outputs.integer.high
        if not spec.classifies and (saturated := np.isin(results, limits).sum()):
            warnings.append(f"{saturated:,} prediction(s) saturated at the output's limits.")
        if spec.classifies and (results < 0).all():
            warnings.append("This model has been taught nothing yet, so it gives no class.")
        for i, name in enumerate(data.target_names):
            if (known := ~np.isnan(data.targets[:, i])).any():
                answers = results if spec.classifies else values
                scores[name] = _score(answers[known, i] - data.targets[known, i], spec.classifies)
        return Predictions(values, scores, warnings)

    def check_fit(self) -> None:
        """Refuse a model that is too big for one of its boards."""
        for board in render.boards_of(self.spec):
            budget.check_fit(self.spec, board, budget.estimate(self.spec))

    def generate(self, folder: Location, *, force: bool = False) -> list[str]:
        """Write a PlatformIO project. Return the user's edited files, which are left alone."""
        self.check_fit()
        notes, files = list(cautions(self.spec, Path(folder))), render.project_files(self.spec)
        kept = write_folder(Path(folder), files, render.USERS_FILES, force)
        for note in notes:
            warn(note, stacklevel=2)
        return kept

    def verify(
        self, folder: Location | None = None, data: Dataset | None = None, on: Sequence[str] = ()
    ) -> Verification:
        """Compare compiled C with this model: the C in a project's folder, or else fresh C."""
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
        """Verify and measure, then generate. What proves too big is refused, and not written."""
        self.check_fit()  # Some are too big to compile.
        verification = self.verify(data=data)
        for board in render.boards_of(self.spec):
            for check in verification.checks:
                if check.footprint and check.chip == board.chip:
                    budget.check_fit(self.spec, board, check.footprint)
        return verification, self.generate(folder, force=force)


def _score(errors: Reals, classifies: bool) -> dict[str, float]:
    if classifies:
        return {"accuracy": 100 * float(np.mean(errors == 0))}
    return {"mae": float(np.abs(errors).mean()), "rmse": float(np.sqrt(np.mean(errors**2)))}


def _clamped(port: Port, flags: Codes) -> list[str]:
    counts = (flags == CLAMPED).sum(axis=0)
    columns = [f"{n:,} of {name}" for name, n in zip(port.names, counts, strict=True) if n]
    if not columns:
        return []
    listed = ", ".join(columns[:4]) + ", ..." * (len(columns) > 4)
    return [f"Values beyond the model's limits were clamped: {listed}. Train with a wider --range."]


def model_of(trained: Trained) -> Model:
    """Convert a float network to fixed point, judging the formats on its own rows."""
    check_name(trained.options.name)
    options = trained.options.for_columns(trained.data)
    trained = trained.with_options(options)
    outcome = pipeline.finish(trained, "its own training rows", trained, trained.data)
    for warning in outcome.warnings:
        warn(warning, stacklevel=3)
    return Model(outcome.spec)


def new(
    inputs: Sequence[str],
    labels: Sequence[str] = (),
    targets: Sequence[str] = (),
    options: Options | None = None,
) -> Model:
    """Make an untrained learner. `options.range` says what each column can reach."""
    options = options or Options()
    check_name(options.name)
    model = Model(blank(inputs, sorted_labels(labels), targets, options))
    if options.boards:
        model.check_fit()
    return model


@dataclass(frozen=True)
class Training:
    model: Model
    data: Dataset
    fit: Fit
    """The float network, in standardised units unless `Options.scaled` is off."""
    warnings: list[str]


def train(
    paths: Sequence[Location],
    selection: Selection,
    options: Options | None = None,
    test: Location | None = None,
) -> Training:
    """Train on the tables at `paths`, and score on `test` or else on held-out rows."""
    options = options or Options()
    check_name(options.name)
    boards = [find_board(board) for board in options.boards]
    data = read_training([Path(path) for path in paths], selection)
    if (labels := both_bits(data.labels, options)) != data.labels:
        data = replace(data, labels=labels, targets=data.targets + labels.index(data.labels[0]))
    for board in boards:
        budget.check_weights(count_weights(data, options), board)
    exam = None
    if test is not None:
        columns = replace(selection, inputs=data.input_names, targets=data.target_names)
        exam = read_rows([Path(test)], columns, data.labels or None, complete=True)
        data.skipped += exam.skipped
        data.notes += exam.notes
    outcome = pipeline.train(data, options.for_columns(data), exam)
    model = Model(outcome.spec)
    if boards:
        model.check_fit()
    return Training(model, data, outcome.fit, outcome.warnings)
