"""`from_sklearn`, `from_onnx` and `from_tflite`."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from warnings import warn

from numpy.typing import ArrayLike

from neurogen.api import Location, Model
from neurogen.data.selection import TaskName
from neurogen.errors import InputError
from neurogen.flags import flags
from neurogen.importing.arrays import from_arrays, settled_by
from neurogen.importing.conversion import convert
from neurogen.importing.source import Source
from neurogen.options import IMPORT
from neurogen.training.options import Options

_OTHER_FILES = {
    (".pkl", ".pickle", ".joblib", ".sav", ".skops"): (
        "Opening a pickle can run any code. If you trust it, load it in Python and call "
        "neurogen.from_sklearn(estimator, X).save('model.json')."
    ),
    (".pt", ".pth", ".pt2", ".ckpt", ".safetensors"): (
        "Export it from PyTorch with torch.onnx.export(model.eval(), (x,), 'net.onnx')."
    ),
    (".h5", ".hdf5", ".keras", ".pb"): (
        "Convert it to a .tflite file, or export it with model.export('net.onnx', format='onnx')."
    ),
}


def from_sklearn(estimator: Any, X: ArrayLike, y: ArrayLike | None = None, **options: Any) -> Model:
    """Convert a fitted MLP or linear model, with the scalers before it in any pipeline.

    X is sample input, as `estimator.predict` takes it, and sets the ranges. With y, its true
    answers, the model is scored. `options` are those of `Options` that are for the device, such
    as `name`, `learn` and `rate`.
    """
    from neurogen.importing.scikit import read_estimator

    return _model(read_estimator(estimator), X, y, options)


def from_onnx(
    path: Location,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    task: TaskName | None = None,
    labels: Sequence[object] = (),
    **options: Any,
) -> Model:
    """Convert the network in an ONNX file. X, y and `options` are as in `from_sklearn`.

    A network that ends in bare scores is a classifier only with `task="classify"`, or with
    `labels`, which are in the order of its outputs.
    """
    source, y = settled_by(read_file(Path(path)), y, task, labels)
    return _model(source, X, y, options)


def from_tflite(
    path: Location,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    task: TaskName | None = None,
    labels: Sequence[object] = (),
    **options: Any,
) -> Model:
    """Convert the network in a TensorFlow Lite file. The rest is as in `from_onnx`.

    An int8 file keeps its own arithmetic, and needs no X.
    """
    source, y = settled_by(_read_tflite(Path(path)), y, task, labels)
    return _model(source, X, y, options)


def _read_tflite(path: Path) -> Source:
    if not find_spec("tflite"):
        raise InputError("Reading TensorFlow Lite needs its schema. Run: pip install tflite")
    from neurogen.importing.tflite_graph import read_tflite

    return read_tflite(path)


def read_file(path: Path) -> Source:
    for suffixes, way_out in _OTHER_FILES.items():
        if path.suffix.lower() in suffixes:
            raise InputError(
                f"{path} is not an ONNX or .tflite file, and was not opened. {way_out}"
            )
    if path.suffix.lower() in (".tflite", ".lite"):
        return _read_tflite(path)
    if not find_spec("onnx"):
        raise InputError("Reading ONNX needs the onnx package. Run: pip install onnx")
    from neurogen.importing.onnx_graph import read_onnx

    return read_onnx(path)


def _model(
    source: Source, X: ArrayLike | None, y: ArrayLike | None, options: dict[str, Any]
) -> Model:
    if unknown := set(options) - set(taken := flags(Options, IMPORT)):
        raise InputError(f"An import takes {', '.join(taken)}; not {unknown.pop()}.")
    source = source.sampled(options.pop("hop", None), options.pop("sample_rate", None))
    imported = convert(source, from_arrays(source, X, y), Options(**options))
    for warning in imported.warnings:
        warn(warning, stacklevel=3)
    return imported.model
