"""The part of a summary that says what a model is, and whether it is any good."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from shlex import quote
from typing import Any

from neurogen.cli.budgets import add_boards
from neurogen.cli.checks import add_verification
from neurogen.cli.summary import Summary, aligned
from neurogen.codegen import text
from neurogen.codegen.background import samples_in_main
from neurogen.codegen.render import boards_of
from neurogen.data.choosing import COUNTER
from neurogen.data.giveaways import ID, RECODING
from neurogen.metrics.evaluation import Evaluation, Trial
from neurogen.model.spec import ModelSpec
from neurogen.report.description import description
from neurogen.report.verdict import recall_line, recalls_of, shortcomings, verdict
from neurogen.stages.described import Described
from neurogen.tensors import TensorSpec
from neurogen.training.fitting.fit import Fit
from neurogen.training.selection.features import Choice
from neurogen.training.selection.sizes import Candidate
from neurogen.verifying.deadlines import Deadline
from neurogen.verifying.verify import Verification

_MAX_COLUMNS, _MAX_NAMES, _MAX_TARGETS = 16, 70, 4


def add_model(summary: Summary, spec: ModelSpec, verification: Verification | None = None) -> None:
    """With what it takes of its boards, which a `verification` has measured."""
    bits = spec.weight_bits
    summary.facts |= {
        "name": spec.name,
        "verdict": " ".join(verdict(spec)) or None,
        "shape": spec.shape,
        "weight_bits": bits,
        "input_bits": spec.inputs.bits,
        "learning": spec.rule and spec.rule.model_dump() | {"rule": spec.rule.name},
        "inputs": _columns(spec.sensors),
        "states": spec.states,
        "stream": None,
        "sample_rate": spec.sample_rate,
        "filter": None,
        "labels": spec.labels,
        "outputs": _columns(spec.outputs),
        "evaluation": spec.evaluation and spec.evaluation.model_dump(),
    }
    for part in spec.parts:
        summary.facts |= part.words.facts
    summary.say("Verdict", *verdict(spec))
    if spec.evaluation:
        _add_scores(summary, spec, spec.evaluation)
    summary.say("Model", f"{spec.name}: {description(spec)}{_sources(spec)}")
    if spec.frontend:
        rate = f", at {spec.sample_rate:.6g} Hz" if spec.sample_rate else ""
        summary.say("Model", spec.frontend.words.summary + rate)
    if spec.rule:
        summary.say("Model", spec.rule.words.summary)
        if spec.rule.trial:
            summary.say("Model", _tried(spec.rule.trial, bool(spec.labels)))
    summary.detail("Model", f"{spec.inputs.bits}-bit inputs, {bits}-bit weights")
    _add_tensor(summary, "Inputs", spec.sensors)
    unsure = f"; none if under {spec.head.unsure_below}% sure" * bool(spec.head.unsure_below)
    summary.detail("Classes", *[", ".join(spec.labels) + unsure] * bool(spec.labels))
    summary.detail("Output", *filter(None, [spec.head.words.summary]))
    for outputs in spec.head.quantities:
        _add_tensor(summary, "Outputs", outputs)
    add_boards(summary, spec, () if verification is None else verification.checks)
    if verification is not None:
        add_verification(summary, spec, verification)


def _tried(trial: Trial, classes: bool) -> str:
    wait = f"has not recovered from a change in {trial.tried:,}"
    if trial.recovers_in:
        wait = f"recovers from a change in {trial.recovers_in:,}"
    size, is_worse = f"{abs(trial.cost):.1f}", trial.cost >= 0
    effect = f"{'raises' if is_worse else 'lowers'} the RMSE by {size}%"
    if classes:
        effect = f"{'costs' if is_worse else 'gains'} {size} points of accuracy"
    return f"it {wait} references; with none, it {effect}"


def _sources(spec: ModelSpec) -> str:
    names = spec.log_columns
    listed = ", ".join(names) if len(", ".join(names)) <= _MAX_NAMES else f"{len(names)} columns"
    if shape := spec.inputs.shape if spec.sensors.shape else None:
        listed = f"{' x '.join(map(str, shape))} values"
    return "" if spec.layers[-1].words.title else f", from {listed}"


def _add_scores(summary: Summary, spec: ModelSpec, seen: Evaluation) -> None:
    most = None if summary.verbose else _MAX_TARGETS
    original = "its source" if seen.scored_on == "the sample" else "in float"
    for how, scores in (
        (f"on {seen.scored_on} ({seen.rows:,})", seen.frozen),
        ("while learning", seen.adapting),
    ):
        for score in scores[:most]:
            target = f"{score.target} " * (len(scores) > 1)
            summary.say("Score", f"{target}{how}: {spec.head.judged(score)}")
            summary.detail("Score", f"  {original}: {spec.head.metric.figure(score.float_model)}")
        if scores is seen.frozen and (found := recalls_of(spec)):
            silent = f"; {(seen.unanswered or 0) / max(seen.rows, 1):.1%} got no class"
            line = recall_line(found, len(found)) if summary.verbose else recall_line(found)
            summary.say("Score", line + silent * bool(seen.unanswered))


def add_candidates(summary: Summary, found: Sequence[Candidate], why: str, spec: ModelSpec) -> None:
    if not found:
        return
    summary.facts |= {"candidates": [asdict(it) for it in found], "why": why}
    sizes, metric = [it.size for it in found if it.size], spec.head.metric
    basis = "simulated" if all(size.measured for size in sizes) else "estimated"
    rows = [["shape", metric.title, "flash", "RAM", "us"]]
    for it, size in zip(found, sizes, strict=True):
        costs = (f"{n:,.0f}" for n in (size.flash, size.ram, size.microseconds))
        rows.append([it.shape, "too big" if it.score is None else metric.figure(it.score), *costs])
    method = f"cross-validated in fixed point; sizes and times {basis} for {boards_of(spec)[0].id}"
    summary.detail("Compared", *aligned(rows), method, why)


def add_features(summary: Summary, choice: Choice | None, spec: ModelSpec) -> None:
    if not (choice and isinstance(stream := spec.frontend, Described)):
        return
    used = stream.channels_used(spec.sensors)
    unneeded = [name for i, name in enumerate(spec.sensors.names) if i not in used]
    summary.facts["features"] = {
        "families": stream.family_names,
        "count": len(spec.inputs.columns),
        "unneeded_sensors": unneeded,
        "why": choice.why,
        "compared": [asdict(it) for it in choice.compared],
    }
    families = " and ".join(stream.family_names)
    summary.say("Features", f"{len(spec.inputs.columns)} of {families}, since {choice.why}")
    if unneeded:
        summary.say(
            "Features", f"did not need {', '.join(unneeded)}; to drop a sensor, use --inputs"
        )
    if choice.compared:
        rows = [
            [",".join(it.families), str(it.features), f"{it.loss:.3f}"] for it in choice.compared
        ]
        method = "cross-validated; a loss of 0 is perfect, and 1 is a constant answer's"
        summary.detail("Features", *aligned([["families", "features", "loss"], *rows]), method)


def add_fit(summary: Summary, fit: Fit, scaled: bool) -> None:
    """Show what a named rule arrived at."""
    if not fit.rule or fit.rule.has_own_layers:
        return
    layers = fit.network.layers
    summary.facts["training"] = {
        "rule": fit.rule.called(),
        "epochs": len(fit.history),
        "weights": [layer.weights.tolist() for layer in layers],
        "thresholds": [(0 - layer.bias).tolist() for layer in layers],
    }
    how = f"by {fit.rule.called()}"
    if fit.history:
        how += f", {len(fit.history):,} epoch(s), to an error of {fit.history[-1]:.3g}"
    summary.say("Trained", f"{how}, in {'standardised' if scaled else 'raw'} units")
    if fit.network.parameters.size <= _MAX_COLUMNS:
        for layer in layers:
            for weights, bias in zip(layer.weights, layer.bias, strict=True):
                listed = ", ".join(f"{weight + 0:.6g}" for weight in weights)
                summary.say("Trained", f"weights {listed}; threshold {0 - bias:.6g}")


def add_next_step(summary: Summary, spec: ModelSpec, output: Path, is_project: bool) -> None:
    if summary.failed:
        return
    path = quote(str(output))
    if shortcomings(spec):
        left_out = summary.facts.get("data", {}).get("left_out", {})
        suspects = [name for name, why in left_out.items() if why in (COUNTER, ID, RECODING)]
        if suspects and "source" not in summary.facts:  # An import's inputs are settled.
            inputs = quote(",".join([*spec.log_columns, suspects[-1]]))
            summary.say("Next", f"if the board will have {suspects[-1]}, pass --inputs {inputs}")
        return
    late = any(Deadline(**it).missed for it in summary.facts.get("deadlines", ()))
    if not is_project:
        fits = all(it["fits"] for it in summary.facts.get("boards", ()))
        board = " --board ID" * (late or not fits)
        summary.say("Next", f"write its firmware: neurogen generate {path}{board} -o DIR")
    elif late:
        summary.say("Next", "its sketch is too slow: change --board, or sample more slowly")
    else:
        avrs = [board for board in boards_of(spec) if board.cpu == "avr"]
        samples = any(samples_in_main(spec, board) for board in avrs)
        command = f"listen {path} DATA" if samples else f"check {path}"
        trial = f"; or try it first: neurogen device {command} --port sim"
        summary.say("Next", f"flash it: neurogen upload {path}{trial * bool(avrs)}")


def _add_tensor(summary: Summary, heading: str, tensor: TensorSpec) -> None:
    shown = tensor.columns if len(tensor.columns) <= _MAX_COLUMNS else tensor.columns[:4]
    lines = aligned([(column.name, text.limits(column, tensor)) for column in shown], left=2)
    if rest := len(tensor.columns) - len(shown):
        lines.append(f"and {rest} more, which the header and --json list")
    summary.detail(heading, *lines)


def _columns(tensor: TensorSpec) -> list[dict[str, Any]]:
    return [
        {"name": c.name, "low": c.value(tensor.low), "high": c.value(tensor.high)}
        | {"step": c.step, "scale": c.scale, "missing": tensor.marks_of(c)}
        for c in tensor.columns
    ]
