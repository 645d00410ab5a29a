"""A quantised network of convolutions, pools and dense layers, and what may follow one."""

from neurogen.stages.graph import affine, graph  # noqa: F401
