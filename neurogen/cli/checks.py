"""The part of a summary that says what was verified, and what each call costs."""

from dataclasses import asdict

from neurogen.cli.summary import Summary, aligned
from neurogen.codegen.budget import Footprint
from neurogen.model.spec import ModelSpec
from neurogen.verifying.costs import FIGURES
from neurogen.verifying.verify import Check, Verification


def add_verification(summary: Summary, spec: ModelSpec, verification: Verification) -> None:
    summary.facts["verified"], summary.failed = verification.passed, verification.failed
    summary.facts["checks"] = [asdict(it) | {"figures": _figures(it)} for it in verification.checks]
    summary.facts["left_out"] = [asdict(check) for check in verification.left_out]
    passed = [check for check in verification.checks if check.status == "passed"]
    if passed:
        summary.say("Verified", "; ".join(f"{_place(check)}: bit for bit" for check in passed))
        summary.detail("Verified", *dict.fromkeys(check.detail for check in passed))
    for check in (*verification.checks, *verification.left_out):
        if check.status == "failed":
            summary.say("FAILED", f"{_place(check)}: {check.detail}")
        elif check.status == "not run":
            summary.say("Unchecked", f"{_place(check)}: not verified, because {check.detail}")
        if check.footprint:
            _add_costs(summary, spec, check, check.footprint)


def _place(check: Check) -> str:
    if check.ran_on and check.chip not in check.ran_on:
        return f"{check.ran_on} for {check.chip}"
    return check.ran_on or check.chip or check.cpu


def _figures(check: Check) -> dict[str, str]:
    """What each kind of count in this check's costs is."""
    costs = check.costs.values()
    return {key: what for key, what in FIGURES.items() if any(getattr(c, key) for c in costs)}


def _add_costs(summary: Summary, spec: ModelSpec, check: Check, used: Footprint) -> None:
    figures = _figures(check)
    columns: dict[str, str] = {}
    for key in figures:
        columns |= {key: key.replace("_", " "), f"worst_{key}": "worst"}
    columns |= {"microseconds": "us"} if "cycles" in figures else {}
    columns |= {"flash": "flash", "stack": "stack"}
    rows = [[f"{check.ran_on}, -Os", *columns.values()]]
    for name, cost in check.costs.items():
        if not name.startswith(_beside_the_point(spec)):
            rows.append([f"{spec.name}_{name}", *(f"{getattr(cost, key):,.0f}" for key in columns)])
    notes = [f"{columns[key]}: {what}" for key, what in figures.items() if key != "cycles"]
    alone = f"the model alone: flash {used.flash:,}, RAM {used.ram:,} and stack {used.stack:,}"
    summary.detail("Per call", *aligned(rows), *notes, alone)


def _beside_the_point(spec: ModelSpec) -> tuple[str, ...]:
    """How those calls start. A filter takes counts as they are, and a stream encodes for itself."""
    if spec.head.sample_calls:
        return "encode", "decode"
    return ("encode",) if spec.frontend else ("encode_target",)
