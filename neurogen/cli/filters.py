"""`neurogen filter`."""

from dataclasses import dataclass
from typing import Annotated, Literal

import neurogen
from neurogen.cli import arguments as a
from neurogen.errors import InputError
from neurogen.flags import option


@dataclass(frozen=True)
class _Design:
    taps: int = option(None, "N", "An adaptive filter's length.")
    rule: Literal["nlms", "lms"] = option(None, "", "Default: nlms.", spelling="--learn")
    rate: float = option(None, "R", "For the textbook rule. Default: one that suits raw counts.")
    leak: float = option(None, "SHARE", "What each weight loses in a sample.")
    epsilon: int = option(
        None, "COUNTS", "It slows down on a reference below this RMS. Default 1; 256 with --rate."
    )
    max_weight: float = option(None, "W", "The largest weight: 1.75 (default), 3.5 or 7.")
    hum: float = option(None, "HZ", "Cancel hum of this frequency.")
    harmonics: int = option(None, "N", "Cancel its multiples too, up to the Nth.")
    sample_rate: float = option(None, "HZ", "Samples a second.")


def make_filter(
    *,
    output: a.NewModel,
    given: Annotated[a.Given, a.Group(_Design, make=dict)],
    name: a.Name,
    boards: a.Boards,
    force: a.Force = False,
    summary: a.FullSummary,
) -> None:
    """Make an adaptive filter (--taps) or a mains-hum canceller (--hum). Needs no data."""
    from neurogen.cli import describing
    from neurogen.model.names import name_from

    a.refuse_to_overwrite(output, force)
    given |= {"name": name or name_from(output.stem), "boards": boards or ()}
    if ("taps" in given) == ("hum" in given):
        raise InputError("Give --taps 32 for an adaptive filter, or --hum 50 for a hum canceller.")
    if "taps" in given:
        if "harmonics" in given:
            raise InputError("--harmonics goes with --hum.")
        model = neurogen.adaptive_filter(**given)
    elif of_taps := [it for it in ("leak", "epsilon", "max_weight") if it in given]:
        raise InputError(f"--{of_taps[0].replace('_', '-')} goes with --taps.")
    elif "sample_rate" not in given:
        raise InputError("--hum needs the --sample-rate, in samples a second.")
    else:
        given.pop("rule", None)
        model = neurogen.hum_canceller(given.pop("hum"), **given)
    verification = None
    if "sample_rate" in given:  # Only running it can show whether it keeps up.
        model.check_fit()
        verification = model.verify()
    describing.add_model(summary, model.spec, verification)
    if not summary.failed:
        summary.save(model, output)
    describing.add_next_step(summary, model.spec, output, is_project=False)
