"""`neurogen import`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from typer import Argument, Option

from neurogen.cli import arguments as a
from neurogen.flags import names

if TYPE_CHECKING:
    from neurogen.cli.summary import Summary
    from neurogen.importing.conversion import Imported


def import_model(
    *,
    file: Path = Argument(..., metavar="NET", help="A .tflite or .onnx file."),
    data: list[Path] | None = a.optional(
        "FILE", "Sample inputs, as a table or .npy. An int8 file needs none. Repeatable."
    ),
    output: a.NewModel,
    selection: a.SampleRows,
    task: Literal["classify", "regress"] | None = Option(
        None, help="Default: what the network's ending, or the --target, shows."
    ),
    labels: list[str] | None = a.optional("A,B", "The classes, in the outputs' order."),
    given: a.ForImport,
    force: a.Force = False,
    summary: a.FullSummary,
) -> None:
    """Convert a network that was trained elsewhere, and save it as a model.json."""
    from neurogen.cli import describing
    from neurogen.importing.api import read_file
    from neurogen.importing.conversion import convert
    from neurogen.importing.tables import from_tables
    from neurogen.training.selection.learners import why

    a.refuse_to_overwrite(output, force)
    sampling = given.pop("hop", None), given.pop("sample_rate", None)
    options, selection = a.options(given, output.stem), replace(selection, task=task)
    source, sample = from_tables(
        read_file(file).sampled(*sampling), data or [], selection, names(labels)
    )
    imported = convert(source, sample, options)

    summary.warnings += imported.warnings
    if data:
        summary.add_data(sample)
    describing.add_model(summary, imported.model.spec)
    summary.say("Model", *why(imported.model.spec, options, bool(data)))
    _add_agreement(summary, imported, file)
    if not (task or sample.targets.size or source.targets == 1):
        summary.say("Source", "if its outputs are the scores of classes, add --task classify")
    summary.save(imported.model, output)
    describing.add_next_step(summary, imported.model.spec, output, is_project=False)


def _add_agreement(summary: "Summary", imported: "Imported", network: Path) -> None:
    spec = imported.model.spec
    if not imported.rows:
        summary.facts["source"] = {"file": str(network), "rows": 0}
        summary.say("Source", f"{network.name}, in its own int8 arithmetic")
        return
    facts, lines = spec.head.metric.agreement(imported.gaps, spec.targets)
    summary.facts["source"] = {"file": str(network), "rows": imported.rows} | facts
    summary.say("Source", f"{network.name}, compared on {imported.rows:,} rows", *lines[:8])
