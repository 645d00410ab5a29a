"""neurogen: from a sensor log to verified fixed-point firmware that keeps learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurogen.api import Model
    from neurogen.constructors import new, train
    from neurogen.data.dataset import Selection
    from neurogen.device.session import Device
    from neurogen.errors import InputError
    from neurogen.estimators import Classifier, Regressor
    from neurogen.filters import adaptive_filter, hum_canceller
    from neurogen.importing.api import from_onnx, from_sklearn, from_tflite
    from neurogen.network import Network, Neuron
    from neurogen.training.options import Options

__version__ = "0.1.0"
_HOMES = {
    "api": ("Model",),
    "data.dataset": ("Selection",),
    "device.session": ("Device",),
    "errors": ("InputError",),
    "estimators": ("Classifier", "Regressor"),
    "importing.api": ("from_onnx", "from_sklearn", "from_tflite"),
    "constructors": ("new", "train"),
    "filters": ("adaptive_filter", "hum_canceller"),
    "network": ("Network", "Neuron"),
    "training.options": ("Options",),
}
__all__ = [
    "Classifier",
    "Device",
    "InputError",
    "Model",
    "Network",
    "Neuron",
    "Options",
    "Regressor",
    "Selection",
    "adaptive_filter",
    "from_onnx",
    "from_sklearn",
    "from_tflite",
    "hum_canceller",
    "new",
    "train",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `neurogen --help` does not wait for numpy and pandas.
    if name == "plots":
        return import_module("neurogen.plots")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"neurogen.{home}"), name)
    raise AttributeError(f"module 'neurogen' has no attribute {name!r}")
