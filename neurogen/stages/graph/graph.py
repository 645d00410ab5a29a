"""The layer that holds an imported network's operators."""

from functools import cached_property
from typing import Self

from pydantic import Field, SerializeAsAny, model_validator

from neurogen.ir.function import Call, define
from neurogen.ir.node import Node, Parameter
from neurogen.ir.tensors.operation import TensorOperation
from neurogen.limits import MAX_ELEMENTS, MAX_OPERATORS, MAX_TERMS
from neurogen.records import Words
from neurogen.stages.graph.operators import Convolution, Operator, Tensor
from neurogen.stages.layer import Layer


class Graph(Layer):
    """Its outputs are its last operator's codes, flat."""

    kind, is_trained_here = "graph", False
    zero: int = Field(ge=-(1 << 15), lt=1 << 15)
    """The input's code for 0."""
    operators: list[SerializeAsAny[Operator]] = Field(
        min_length=1, max_length=MAX_OPERATORS, fail_fast=True
    )

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        for number, it in enumerate(self.operators, 1):
            if len(it.inputs) != it.arity or max(it.inputs) >= number:
                raise ValueError(f"operator {number} needs {it.arity} of the tensors before it")
            if it.elements > MAX_ELEMENTS:
                raise ValueError(f"operator {number} makes over {MAX_ELEMENTS:,} values")
        if self.terms > MAX_TERMS:
            raise ValueError(f"it takes {self.terms:,} multiply-adds. The limit is {MAX_TERMS:,}")
        return self

    def tensors(self, x: Node) -> list[Tensor]:
        """x, and then each operator's result."""
        tensors = [Tensor(x, self.zero)]
        for number, it in enumerate(self.operators, 1):
            tensors.append(it.lower(number, *(tensors[i] for i in it.inputs)))
        return tensors

    def lower(self, x: Node, number: int) -> Node:
        """One C function serves every caller."""
        given = Parameter("x", x.size, x.frac_bits, x.storage, (x.low, x.high))
        last = self.tensors(given)[-1].node
        if not isinstance(last, TensorOperation):
            raise ValueError("its operators do nothing")
        result = last.flattened()
        return Call(define("run_graph", "The imported network.", given, result), x)

    def net(self, x: Node, number: int, rounding: int = 0) -> Node:
        return self.lower(x, number)

    @cached_property
    def terms(self) -> int:
        return sum(it.terms for it in self.operators)

    @property
    def weight_count(self) -> int:
        return sum(it.weight_count for it in self.operators)

    @property
    def _convolutions(self) -> list[Convolution]:
        return [it for it in self.operators if isinstance(it, Convolution)]

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        rows, columns, channels = self.operators[-1].output
        inner = [len(it.bias) for it in self._convolutions if it is not self.operators[-1]]
        return [*sizes, *inner, rows * columns * channels]

    @property
    def words(self) -> Words:
        slides = any(it.title != "dense" for it in self._convolutions)
        facts = {"multiply_adds": self.terms, "operators": [it.kind for it in self.operators]}
        return Words(adjective="convolutional" if slides else "quantised", facts=facts)
