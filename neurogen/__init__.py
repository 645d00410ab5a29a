"""neurogen: from a sensor log to verified fixed-point firmware that keeps learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurogen.api import Model, train
    from neurogen.data.dataset import Selection
    from neurogen.errors import InputError
    from neurogen.training.options import Options

__version__ = "0.1.0"
__all__ = ["InputError", "Model", "Options", "Selection", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `neurogen --help` does not wait for numpy and pandas.
    if name not in __all__:
        raise AttributeError(f"module 'neurogen' has no attribute {name!r}")
    return getattr(import_module("neurogen.api"), name)
