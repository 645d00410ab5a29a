"""The part of a summary that says what was verified, and what each call costs."""

from dataclasses import asdict
from textwrap import wrap

from neurogen.cli.summary import Summary, aligned
from neurogen.emitting.render import boards_of
from neurogen.model.spec import ModelSpec
from neurogen.verifying.costs import FIGURES
from neurogen.verifying.deadlines import Deadline, deadlines
from neurogen.verifying.verify import Check, Verification

_WIDTH = 90
_MINOR_CALLS = ("encode_target", "encode_target_int")


def add_verification(summary: Summary, spec: ModelSpec, verification: Verification) -> None:
    summary.facts["verified"] = verification.passed
    summary.facts["checks"] = [asdict(it) | {"figures": _figures(it)} for it in verification.checks]
    summary.facts["left_out"] = [asdict(check) for check in verification.left_out]
    for check in (*verification.checks, *verification.left_out):
        heading, verdict = {
            "passed": ("Verified", "bit for bit, "),
            "failed": ("FAILED", ""),
            "not run": ("Unchecked", "not verified, because "),
        }[check.status]
        line = f"{_place(check)}: {verdict}{check.detail}"
        summary.say(heading, *(wrap(line, _WIDTH) if check.status == "passed" else [line]))
    for check in verification.checks:
        if check.footprint:
            _add_costs(summary, spec, check)
        for deadline in deadlines(spec, check.chip, check.costs):
            _add_deadline(summary, deadline)


def _place(check: Check) -> str:
    if check.ran_on and check.chip not in check.ran_on:
        return f"{check.ran_on} for {check.chip}"
    return check.ran_on or check.chip or check.cpu


def _figures(check: Check) -> dict[str, str]:
    """What each kind of count in this check's costs is."""
    costs = check.costs.values()
    return {key: what for key, what in FIGURES.items() if any(getattr(c, key) for c in costs)}


def _add_costs(summary: Summary, spec: ModelSpec, check: Check) -> None:
    figures = _figures(check)
    columns: dict[str, str] = {}
    for key in figures:
        columns |= {key: key.replace("_", " "), f"worst_{key}": "worst"}
    columns |= {"microseconds": "us"} if "cycles" in figures else {}
    columns |= {"flash": "flash", "stack": "stack"}
    rows = [[f"{check.ran_on}, -Os", *columns.values()]]
    for name, cost in check.costs.items():
        if name not in _MINOR_CALLS and not _beside_the_point(spec, name):
            rows.append([f"{spec.name}_{name}", *(f"{getattr(cost, key):,.0f}" for key in columns)])
    notes = [f"{columns[key]}: {what}" for key, what in figures.items() if key != "cycles"]
    summary.say("Per call", *aligned(rows), *notes)
    used = check.footprint
    assert used
    for board in (board for board in boards_of(spec) if board.chip == check.chip):
        line = (
            f"{board.id}, the model alone: flash {used.flash:,} of {board.flash:,} bytes; "
            f"RAM {used.ram:,} + stack {used.stack:,} of {board.ram:,}"
        )
        summary.say("Memory", *wrap(line, _WIDTH))


def _beside_the_point(spec: ModelSpec, call: str) -> bool:
    """A filter takes counts as they are, and a stream does its own encoding."""
    return call.startswith(("encode", "decode") if spec.filter else ("encode",) * bool(spec.stream))


def _add_deadline(summary: Summary, deadline: Deadline) -> None:
    time, period = deadline.worst_microseconds, deadline.period
    summary.facts.setdefault("deadlines", []).append(asdict(deadline))
    share = f"{time:,.1f} of the {period:,.4g} us between samples ({time / period:.0%})"
    summary.say("Deadline", f"{deadline.board}, at worst: {share}, {deadline.basis}")
