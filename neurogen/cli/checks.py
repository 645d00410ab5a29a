"""The part of a summary that says what was verified, and what each call costs."""

from dataclasses import asdict

from neurogen.cli.summary import Summary, aligned
from neurogen.emitting.render import boards_of
from neurogen.model.spec import ModelSpec
from neurogen.verifying.verify import Check, Verification

_MINOR_CALLS = ("encode_target", "encode_target_int")


def add_verification(summary: Summary, spec: ModelSpec, verification: Verification) -> None:
    summary.facts["verified"] = verification.passed
    summary.facts["checks"] = [asdict(check) for check in verification.checks]
    for check in verification.checks:
        place = f"simulated {check.chip}" if check.cpu == "avr" else check.chip or check.cpu
        heading, verdict = {
            "passed": ("Verified", "bit for bit, "),
            "failed": ("FAILED", ""),
            "not run": ("Unchecked", "not verified, because "),
        }[check.status]
        summary.say(heading, f"{place}: {verdict}{check.detail}")
    for check in verification.checks:
        if check.footprint:
            _add_costs(summary, spec, check)


def _add_costs(summary: Summary, spec: ModelSpec, check: Check) -> None:
    rows = [[f"simulated {check.chip}, -Os", "cycles", "worst", "us", "flash", "stack"]]
    for name, cost in check.costs.items():
        if name not in _MINOR_CALLS:
            figures = cost.cycles, cost.worst_cycles, cost.microseconds, cost.flash, cost.stack
            rows.append([f"{spec.name}_{name}", *(f"{figure:,.0f}" for figure in figures)])
    summary.say("Per call", *aligned(rows))
    used = check.footprint
    assert used
    for board in (board for board in boards_of(spec) if board.chip == check.chip):
        summary.say(
            "Memory",
            f"{board.id}, the model alone: flash {used.flash:,} of {board.flash:,} bytes; "
            f"RAM {used.ram:,} + stack {used.stack:,} of {board.ram:,}",
        )
