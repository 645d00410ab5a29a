"""`neurogen filter`."""

from typing import Annotated, Any, Literal

from typer import Exit, Option

import neurogen
from neurogen.cli import arguments as a
from neurogen.errors import InputError


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@a.with_options
def make_filter(
    *,
    output: a.NewModel,
    taps: Annotated[int | None, Option(metavar="N", help="An adaptive filter's length.")] = None,
    learn: Annotated[Literal["nlms", "lms"] | None, Option(help="Default: nlms.")] = None,
    rate: Annotated[
        float | None, Option(metavar="R", help="With full scale as 1. Default: a stable one.")
    ] = None,
    leak: Annotated[
        float | None, Option(metavar="SHARE", help="What each weight loses in a sample.")
    ] = None,
    epsilon: Annotated[
        int | None,
        Option(
            metavar="COUNTS", help="nlms slows down on a reference below this RMS. Default 256."
        ),
    ] = None,
    max_weight: Annotated[
        float | None, Option(metavar="W", help="The largest weight: 1.75 (default), 3.5 or 7.")
    ] = None,
    hum: Annotated[float | None, Option(metavar="HZ", help="Cancel hum of this frequency.")] = None,
    harmonics: Annotated[
        int | None, Option(metavar="N", help="Cancel its multiples too, up to the Nth.")
    ] = None,
    sample_rate: Annotated[float | None, Option(metavar="HZ", help="Samples a second.")] = None,
    name: a.Name,
    boards: a.Boards,
    force: a.Force = False,
    verbose: a.Verbose = False,
    json: a.Json = False,
) -> None:
    """Make an adaptive filter (--taps) or a mains-hum canceller (--hum). Needs no data."""
    from neurogen.cli import describing
    from neurogen.cli.saving import save
    from neurogen.cli.summary import Summary
    from neurogen.model.names import name_from

    a.refuse_to_overwrite(output, force)
    common = _given(rate=rate, name=name or name_from(output.stem), boards=boards)
    of_taps = _given(taps=taps, leak=leak, epsilon=epsilon, max_weight=max_weight)
    if (taps is None) == (hum is None):
        raise InputError("Give --taps 32 for an adaptive filter, or --hum 50 for a hum canceller.")
    if hum is None:
        if harmonics is not None:
            raise InputError("--harmonics goes with --hum.")
        model = neurogen.adaptive_filter(
            **of_taps, **_given(rule=learn, sample_rate=sample_rate), **common
        )
    elif of_taps:
        raise InputError(f"--{next(iter(of_taps)).replace('_', '-')} goes with --taps.")
    elif sample_rate is None:
        raise InputError("--hum needs the --sample-rate, in samples a second.")
    else:
        model = neurogen.hum_canceller(hum, sample_rate, **_given(harmonics=harmonics), **common)
    summary, verification = Summary(verbose=verbose), None
    if sample_rate:  # Only running it can show whether it keeps up.
        model.check_fit()
        verification = model.verify()
    describing.add_model(summary, model.spec, verification)
    failed = verification is not None and verification.failed
    if not failed:
        save(model, output, summary)
        describing.add_next_step(summary, model.spec, output, is_project=False)
    summary.show(json)
    raise Exit(failed)
