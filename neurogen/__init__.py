"""neurogen: from a sensor log to verified fixed-point firmware that keeps learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurogen.api import Model, new, train
    from neurogen.data.dataset import Selection
    from neurogen.device.session import Device
    from neurogen.errors import InputError
    from neurogen.estimators import Classifier, Regressor
    from neurogen.importing.api import from_onnx, from_sklearn
    from neurogen.training.network import Network, Neuron
    from neurogen.training.options import Options

__version__ = "0.1.0"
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
    "from_onnx",
    "from_sklearn",
    "new",
    "train",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `neurogen --help` does not wait for numpy and pandas.
    if name not in __all__:
        raise AttributeError(f"module 'neurogen' has no attribute {name!r}")
    homes = {"Classifier": "estimators", "Regressor": "estimators", "Neuron": "training.network"}
    homes |= {"from_onnx": "importing.api", "from_sklearn": "importing.api"}
    homes |= {"Device": "device.session"}
    return getattr(import_module(f"neurogen.{homes.get(name, 'api')}"), name)
