"""Polynomial features: the inputs, then their powers and products, degree by degree.

Each further factor is halved, which keeps the terms of standardised inputs alike in size.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
from pydantic import Field

from neurogen.fixed import Codes, Reals
from neurogen.ir.arranging import Concatenate, Gather
from neurogen.ir.elementwise import Clamp, Multiply, Scale, rescale, variable
from neurogen.ir.node import Constant, Node
from neurogen.limits import MAX_DEGREE
from neurogen.records import Words
from neurogen.stages.layer import Layer
from neurogen.tensors import MAX_VALUES

LARGEST_TERM = 30


def count_terms(inputs: int, degree: int) -> int:
    return math.comb(inputs + degree, degree) - 1


def _recipes(inputs: int, degree: int) -> Iterator[tuple[Codes, Codes]]:
    """For each degree from 2: which term of the degree before, times which input."""
    before: dict[tuple[int, ...], int] = {(i,): i for i in range(inputs)}
    for factors in range(2, degree + 1):
        terms = list(combinations_with_replacement(range(inputs), factors))
        yield np.array([before[term[:-1]] for term in terms]), np.array([t[-1] for t in terms])
        before = {term: i for i, term in enumerate(terms)}


class Polynomial(Layer):
    kind, output_limit = "polynomial", LARGEST_TERM
    degree: int = Field(ge=2, le=MAX_DEGREE)

    def lower(self, x: Node, number: int) -> Node:
        if count_terms(x.size, self.degree) > MAX_VALUES:
            raise ValueError(f"its powers and products are over the limit, {MAX_VALUES:,}")
        levels, limit = [x], round(LARGEST_TERM * 2.0**x.frac_bits)
        for degree, (terms, factors) in enumerate(_recipes(x.size, self.degree), 2):
            lower = Constant(terms, 0).named(f"terms_{degree}", "Which term of the degree below")
            by = Constant(factors, 0).named(f"factors_{degree}", "Times which input")
            pair = (Gather(levels[-1], lower), Gather(x, by)) if x.size > 1 else (levels[-1], x)
            level = Clamp(rescale(Scale(Multiply(*pair), -1), x.frac_bits), -limit, limit)
            levels.append(variable(level, f"degree_{degree}", "the products, halved", x.storage))
        return variable(Concatenate(*levels), "polynomial", "the terms of every degree", x.storage)

    @property
    def words(self) -> Words:
        return Words(remark=f" from terms to degree {self.degree}")

    def identity(self) -> list[object]:
        return [self.degree]


def expand_rows(rows: Reals, degree: int) -> Reals:
    return Polynomial(degree=degree).forward(rows) if degree > 1 else rows
