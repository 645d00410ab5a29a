"""What a model remembers of how its log was read, so that later logs and the board agree."""

from collections.abc import Iterable

from neurogen.data.cells import as_number
from neurogen.data.dataset import Dataset
from neurogen.data.marks import marks_of
from neurogen.model.spec import ModelSpec
from neurogen.tensors import TensorSpec


def with_provenance(spec: ModelSpec, log: Dataset, sample_rate: float | None = None) -> ModelSpec:
    def marked(tensor: TensorSpec, sources: Iterable[str]) -> TensorSpec:
        if not log.missing:
            return tensor
        marks = ([as_number(it) for it in marks_of(log.missing, source)] for source in sources)
        numbers = ([it for it in each if it is not None] or None for each in marks)
        pairs = zip(tensor.columns, numbers, strict=True)
        return tensor.replace(columns=[column.replace(missing=it) for column, it in pairs])

    outputs = [marked(it, log.target_names) for it in spec.head.quantities]
    return spec.replace(
        sensors=marked(spec.sensors, log.input_names),
        head=spec.head.replace(outputs=outputs[0]) if outputs else spec.head,
        missing_text={column: list(marks) for column, marks in log.missing.items()} or None,
        states={column: list(states) for column, states in log.states.items()} or None,
        sample_rate=spec.frontend and (sample_rate or log.sample_rate),
    )
