"""Functional links: the inputs, then their powers and products, degree by degree.

Each further factor is halved, which keeps the terms of standardised inputs alike in size.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from neurogen.fixed import Array, Codes
from neurogen.ir.arranging import Concatenate, Gather
from neurogen.ir.elementwise import Clamp, Multiply, Scale, rescale, variable
from neurogen.ir.node import Constant, Node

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


def expand_rows(rows: Array, degree: int) -> Array:
    levels = [rows]
    for terms, factors in _recipes(rows.shape[1], degree):
        products = levels[-1][:, terms] * rows[:, factors] / 2
        levels.append(products.clip(-LARGEST_TERM, LARGEST_TERM))
    return np.hstack(levels) if degree > 1 else rows


def expand(x: Node, degree: int) -> Node:
    levels, limit = [x], round(LARGEST_TERM * 2.0**x.frac_bits)
    for number, (terms, factors) in enumerate(_recipes(x.size, degree), 2):
        lower = Constant(terms, 0).named(f"terms_{number}", "Which term of the degree below")
        by = Constant(factors, 0).named(f"factors_{number}", "Times which input")
        pair = (Gather(levels[-1], lower), Gather(x, by)) if x.size > 1 else (levels[-1], x)
        halved = Scale(Multiply(*pair), -1)
        level = Clamp(rescale(halved, x.frac_bits), -limit, limit)
        levels.append(variable(level, f"degree_{number}", "the products, halved", x.storage))
    return variable(Concatenate(*levels), "links", "the terms of every degree", x.storage)
