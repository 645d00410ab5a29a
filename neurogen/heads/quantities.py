"""Outputs that are the last neurons' own, each a quantity."""

from neurogen.heads.head import Head


class Quantities(Head):
    kind = "quantities"
