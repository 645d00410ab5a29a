"""What a model remembers of how its log was read, so that later logs and the board agree."""

from collections.abc import Iterable
from itertools import cycle

from neurogen.data.cells import as_number
from neurogen.data.dataset import Dataset
from neurogen.data.marks import marks_of
from neurogen.model.spec import ModelSpec
from neurogen.model.streams import Lags, Recurrent
from neurogen.tensors import TensorSpec


def with_provenance(spec: ModelSpec, log: Dataset, sample_rate: float | None = None) -> ModelSpec:
    def marked(tensor: TensorSpec, sources: Iterable[str]) -> TensorSpec:
        columns = list(tensor.columns)
        for i, source in zip(range(len(columns)), sources, strict=False):
            numbers = [it for it in map(as_number, marks_of(log.missing, source)) if it is not None]
            columns[i] = columns[i].model_copy(update={"missing": numbers or None})
        return TensorSpec.model_validate(tensor.model_dump() | {"columns": columns})

    names, stream, inputs = log.input_names, spec.stream, spec.inputs
    if not stream or isinstance(stream, Lags | Recurrent):
        inputs = marked(inputs, cycle(names) if isinstance(stream, Lags) else names)
    return spec.replace(
        inputs=inputs,
        outputs=spec.outputs if spec.classifies else marked(spec.outputs, log.target_names),
        stream=stream and stream.model_copy(update={"channels": marked(stream.channels, names)}),
        missing_text={column: list(marks) for column, marks in log.missing.items()} or None,
        states={column: list(states) for column, states in log.states.items()} or None,
        sample_rate=stream and (sample_rate or log.sample_rate),
    )
