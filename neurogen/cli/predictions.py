"""The output of `predict` and `replay`."""

import csv
import sys
from collections.abc import Iterable

from neurogen.api import Predictions
from neurogen.cli.summary import Summary
from neurogen.data.dataset import Dataset
from neurogen.data.table import as_number
from neurogen.model.spec import ModelSpec

_BLOCK = 1 << 16


def _inert(cell: str) -> str:
    """Keep a spreadsheet from taking text for a formula."""
    risky = cell.startswith(("=", "+", "-", "@", "\t", "\r")) and as_number(cell) is None
    return "'" * risky + cell


def _write_csv(spec: ModelSpec, data: Dataset, predictions: Predictions) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["source", *map(_inert, spec.targets)])
    labels = {label: _inert(label) for label in (*spec.labels, "")}
    labels = labels if spec.classifies else {}
    files = [_inert(str(file)) for file in data.files]
    for start in range(0, len(data), _BLOCK):
        block = slice(start, start + _BLOCK)
        columns: Iterable[Iterable[str]] = predictions.values[block].T.astype(str).tolist()
        if labels:
            columns = [map(labels.__getitem__, column) for column in columns]
        writer.writerows(zip(data[block].places(files), *columns, strict=True))


def show_predictions(
    spec: ModelSpec, data: Dataset, predictions: Predictions, as_json: bool
) -> None:
    if not as_json:
        _write_csv(spec, data, predictions)
    summary = Summary(predictions.warnings)
    summary.add_data(data)
    summary.facts["scores"] = predictions.scores
    for target, scores in predictions.scores.items():
        figures = (
            f"accuracy {value:.2f}%" if metric == "accuracy" else f"{metric.upper()} {value:#.4g}"
            for metric, value in scores.items()
        )
        summary.say("Score", f"{target}: {', '.join(figures)}")
    summary.show(as_json)
