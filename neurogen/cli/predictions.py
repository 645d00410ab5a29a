"""The output of `predict` and `replay`."""

import csv
import io
import sys
import warnings
from pathlib import Path
from typing import get_args

import numpy as np

from neurogen.api import Model
from neurogen.cli.summary import Summary
from neurogen.data.cells import as_number
from neurogen.data.dataset import Dataset
from neurogen.files import write_file
from neurogen.metrics.evaluation import Baseline
from neurogen.metrics.metric import Metric
from neurogen.model.predictions import Predictions, score_name
from neurogen.model.spec import ModelSpec
from neurogen.report.verdict import recall_line

_BLOCK = 1 << 16


def inert(cell: str) -> str:
    """Keep a spreadsheet from taking text for a formula."""
    risky = cell.startswith(("=", "+", "-", "@", "\t", "\r")) and as_number(cell) is None
    return "'" * risky + cell


def _write_csv(spec: ModelSpec, data: Dataset, predictions: Predictions) -> None:
    novelty = [] if predictions.novelty is None else [predictions.novelty.round(3).astype(str)]
    header = ["source", *["score"] * len(novelty), *map(inert, spec.targets)]
    csv.writer(sys.stdout, lineterminator="\n").writerow(header)
    # Answers repeat, so each distinct one is turned into text only once.
    distinct, which = np.unique(predictions.values, return_inverse=True)
    cells = distinct.astype(str).tolist()
    texts = np.array(list(map(inert, cells)) if distinct.dtype.kind == "U" else cells, object)
    files = [inert(str(file)) for file in data.files]
    which = which.reshape(len(data), len(spec.targets))
    for start in range(0, len(data), _BLOCK):
        block, lines = slice(start, start + _BLOCK), io.StringIO()
        columns = *(it[block] for it in novelty), *texts[which[block].T].tolist()
        rows = zip(data[block].places(files), *columns, strict=True)
        csv.writer(lines, lineterminator="\n").writerows(rows)
        sys.stdout.write(lines.getvalue())


def save_plot(path: Path, model: Model, data: Dataset, predictions: Predictions) -> None:
    from matplotlib.figure import Figure

    from neurogen.plots import replay

    figure, image = Figure((9, 4), layout="constrained"), io.BytesIO()
    replay(model, data, predictions, figure.subplots())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name's script is not in the font.
        figure.savefig(image, format=path.suffix[1:])
    write_file(path, image.getvalue())


def _score_lines(metric: Metric, target: str, scores: dict[str, float]) -> list[str]:
    keys = {it: score_name(it, metric.name) for it in get_args(Baseline)}
    trivial = (
        f"{metric.figure(scores[key])} for {it}" for it, key in keys.items() if key in scores
    )
    own = f"{metric.title} {metric.figure(scores[metric.name])}"
    found = {k.removeprefix("recall of "): v for k, v in scores.items() if k.startswith("recall")}
    errors = (("MAE", "mae"), ("worst error", "worst error")) * (not found)
    details = ", ".join(f"{title} {metric.figure(scores[key])}" for title, key in errors)
    return [f"{target}: {own}, against {' and '.join(trivial)}", details or recall_line(found)]


def add_predictions(
    summary: Summary, spec: ModelSpec, data: Dataset, predictions: Predictions
) -> None:
    if not summary.as_json:
        _write_csv(spec, data, predictions)
    summary.warnings += predictions.warnings
    summary.add_data(data)
    summary.facts["scores"] = predictions.scores
    for target, scores in predictions.scores.items():
        summary.say("Score", *_score_lines(spec.head.metric, target, scores))
    for found in spec.head.findings(data.inputs, predictions.values, predictions.novelty):
        summary.facts[found.key] = found.figure
        summary.say(found.heading, found.line)
