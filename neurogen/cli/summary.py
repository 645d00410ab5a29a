"""What a command did: one screen for people, or the same facts as JSON."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from warnings import catch_warnings, simplefilter

from neurogen.data.choosing import COUNTER
from neurogen.data.dataset import Dataset
from neurogen.emitting import text
from neurogen.emitting.listing import listing_of
from neurogen.emitting.render import boards_of
from neurogen.model.columns import Port
from neurogen.model.evaluation import Evaluation, Score
from neurogen.model.frames import Frames
from neurogen.model.spec import ModelSpec
from neurogen.model.streams import FEATURES, AnyStream, Lags, Recurrent
from neurogen.networks.rules import BY_DISTANCE
from neurogen.training.fitting import Fit
from neurogen.training.selection import Candidate

_MOST_COLUMNS = 16


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lay out a table whose first `left` columns are text, and whose others are numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if i < left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


class Summary:
    def __init__(self, warnings: Iterable[str] = ()) -> None:
        self.warnings = list(warnings)
        self.facts: dict[str, Any] = {}
        self._lines: list[str] = []

    def say(self, heading: str, *lines: str) -> None:
        self._lines += [f"{'' if i else heading:<10}{line}" for i, line in enumerate(lines)]

    @contextmanager
    def collecting_warnings(self) -> Iterator[None]:
        with catch_warnings(record=True) as caught:
            simplefilter("always", UserWarning)
            yield
        self.warnings += [str(warning.message) for warning in caught]

    def show(self, as_json: bool) -> None:
        if as_json:
            print(json.dumps(self.facts | {"warnings": self.warnings}, indent=2))
            self._lines = []
        for warning in self.warnings:
            self.say("Warning", warning)
        for line in self._lines:
            print(text.printable(line), file=sys.stderr)

    def add_data(self, data: Dataset) -> None:
        account = {"skipped": data.skipped, "left_out": data.left_out, "notes": data.notes}
        self.facts["data"] = {"rows": len(data), **account}
        source = data.files[0].name if len(data.files) == 1 else f"{len(data.files)} files"
        skipped = [f"skipped {account}" for account in data.skipped]
        if len(skipped) > 6:
            skipped[5:] = [f"skipped more in {len(skipped) - 5} other places; --json lists them"]
        left_out = ", ".join(f"{name} ({reason})" for name, reason in data.left_out.items())
        left = [f"left out {left_out}"] if left_out else []
        if COUNTER in data.left_out.values():
            left.append("if that counter is really a sensor, name it in --inputs")
        amount = f"{len(data):,} rows"
        if isinstance(data, Frames) and (data.length > 1 or data.channels):
            self.facts["data"]["samples"] = len(data.samples)
            kind = "rows of lags" if data.channels else "windows"
            amount = f"{len(data):,} {kind}, of {len(data.samples):,} samples"
        self.say("Data", f"{amount} from {source}", *data.notes, *skipped, *left)

    def add_model(self, spec: ModelSpec) -> None:
        frozen = [t for t in listing_of(spec.program).tables if t.name.startswith("weights")]
        bits = max((table.storage.bits for table in frozen), default=16)
        self.facts |= {
            "name": spec.name,
            "shape": spec.shape,
            "weight_bits": bits,
            "input_bits": spec.inputs.bits,
            "learning": spec.learning and spec.learning.model_dump(),
            "inputs": _columns(spec.sensors),
            "stream": spec.stream and spec.stream.model_dump(exclude={"channels"}),
            "filter": spec.filter and spec.filter.model_dump(exclude={"weights"}),
            "labels": spec.labels,
            **({"threshold": 1.0} if spec.anomaly else {}),
            "outputs": _columns(spec.outputs),
            "evaluation": spec.evaluation and spec.evaluation.model_dump(),
        }
        formats = f"{spec.inputs.bits}-bit inputs, {bits}-bit weights"
        if spec.learning:
            formats = f"{'int16 samples' if spec.filter else formats}; {text.learning(spec)}"
        self.say("Model", f"{spec.name}: {text.description(spec)}", formats)
        if spec.filter:
            return
        self._add_port("Inputs", spec.sensors)
        if spec.stream:
            self.say("Stream", *_stream(spec.stream))
        if spec.anomaly:
            self.say("Output", "a score; the threshold for an anomaly is 1")
        elif spec.classifies:
            self.say(
                "Classes",
                ", ".join(spec.labels) + f"; none if under {spec.unsure}% sure" * bool(spec.unsure),
            )
        else:
            self._add_port("Outputs", spec.outputs)
        if spec.evaluation:
            self._add_scores(
                spec.evaluation,
                "taken as normal"
                if spec.anomaly
                else "in its cluster"
                if spec.unsupervised
                else "accuracy",
            )

    def add_candidates(self, found: Sequence[Candidate], why: str, spec: ModelSpec) -> None:
        if not found:
            return
        self.facts |= {"candidates": [asdict(it) for it in found], "why": why}
        sizes = [it.size for it in found if it.size]
        basis = "simulated" if all(size.measured for size in sizes) else "estimated"
        rows = [["shape", "accuracy" if spec.classifies else "RMSE", "flash", "RAM", "us"]]
        for it, size in zip(found, sizes, strict=True):
            score = (
                "too big"
                if it.score is None
                else f"{it.score:.2f}%"
                if spec.classifies
                else f"{it.score:#.4g}"
            )
            rows.append(
                [it.shape, score, *(f"{n:,.0f}" for n in (size.flash, size.ram, size.microseconds))]
            )
        method = (
            f"cross-validated in fixed point; sizes and times {basis} for {boards_of(spec)[0].id}"
        )
        self.say("Compared", *aligned(rows), method, why)

    def add_fit(self, fit: Fit, scaled: bool) -> None:
        """Show what a named rule arrived at."""
        if fit.rule in (None, *BY_DISTANCE):
            return
        layers = fit.network.layers
        self.facts["training"] = {
            "rule": fit.rule,
            "epochs": len(fit.history),
            "weights": [layer.weights.tolist() for layer in layers],
            "thresholds": [(0 - layer.bias).tolist() for layer in layers],
        }
        ending = (
            f", {len(fit.history):,} epoch(s), to an error of {fit.history[-1]:.3g}"
            if fit.history
            else ""
        )
        lines = [f"by {fit.rule}{ending}, in {'standardised' if scaled else 'raw'} units"]
        if fit.network.parameters.size <= _MOST_COLUMNS:
            for layer in layers:
                for weights, bias in zip(layer.weights, layer.bias, strict=True):
                    listed = ", ".join(f"{weight + 0:.6g}" for weight in weights)
                    lines.append(f"weights {listed}; threshold {0 - bias:.6g}")
        self.say("Trained", *lines)

    def _add_port(self, heading: str, port: Port) -> None:
        shown = port.columns if len(port.columns) <= _MOST_COLUMNS else port.columns[:4]
        lines = aligned([(column.name, text.limits(column, port)) for column in shown], left=2)
        if rest := len(port.columns) - len(shown):
            lines.append(f"and {rest} more, which the header and --json list")
        self.say(heading, *lines)

    def _add_scores(self, evaluation: Evaluation, accuracy: str) -> None:
        def row(score: Score, how: str) -> tuple[str, str, str]:
            values = score.float_model, score.fixed_point
            if score.metric == "accuracy":
                return f"{accuracy}{how}", f"{values[0]:.2f}%", f"{values[1]:.2f}%"
            return f"RMSE of {score.target}{how}", f"{values[0]:#.4g}", f"{values[1]:#.4g}"

        title = f"on {evaluation.scored_on} ({evaluation.rows:,})"
        rows = [row(score, "") for score in evaluation.frozen]
        rows += [row(score, " while learning") for score in evaluation.adapting]
        last_values = (
            s.model_copy(update={"float_model": s.last_value, "fixed_point": s.last_value})
            for s in evaluation.frozen
            if s.last_value is not None
        )
        rows += [row(score, " by its last value") for score in last_values]
        self.say("Score", *aligned([(title, "float", "fixed point"), *rows]))

    def add_output(self, path: Path) -> None:
        self.facts["output"] = str(path)
        self.say("Wrote", str(path))

    def add_project(self, spec: ModelSpec, folder: Path, kept: Sequence[str]) -> None:
        self.add_output(folder)
        self.facts["kept"] = list(kept)
        for name in kept:
            self.say("", f"kept your edited {name}")
            needed = (
                [f"{spec.name}.h"] if name.endswith(".cpp") else [b.id for b in boards_of(spec)]
            )
            if absent := [n for n in needed if n.encode() not in (folder / name).read_bytes()]:
                advice = "Add it, or delete the file and regenerate."
                self.warnings.append(f"{name} does not mention {absent[0]}. {advice}")


def _columns(port: Port) -> list[dict[str, Any]]:
    return [
        {"name": c.name, "low": c.value(port.low), "high": c.value(port.high)}
        | {"step": c.step, "scale": c.scale}
        for c in port.columns
    ]


def _stream(stream: AnyStream) -> list[str]:
    if isinstance(stream, Recurrent):
        return [f"each sample, with the {stream.feedback} layer's last {stream.size} value(s)"]
    if isinstance(stream, Lags):
        return [
            f"the last {stream.length} samples, for the {'next' if stream.forecasts else 'newest'}"
        ]
    starts = "when the sensors move" if stream.trigger else f"every {stream.hop}"
    rest = "; none at rest (see --motion)" * bool(stream.least_motion)
    return [
        f"windows of {stream.length} samples, {starts}{rest}",
        f"of each: {', '.join(FEATURES)}",
    ]
