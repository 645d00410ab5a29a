"""The families of features. Importing a family's module here registers its kind."""

from neurogen.stages.features import kernels, shape, spectrum, stats  # noqa: F401
