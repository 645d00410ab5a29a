"""The heads of an imported graph that does not learn."""

from collections.abc import Sequence
from typing import Any

from neurogen.heads.classifier import best_class
from neurogen.heads.head import Answer, Head
from neurogen.heads.softmax import Softmax
from neurogen.ir.function import Function
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import IN, EntryPoint
from neurogen.stages.graph.affine import Affine
from neurogen.stages.graph.graph import Graph


class Outputs(Head):
    """Quantities, in the graph's own codes. Nothing in a file says that they are not scores."""

    kind, follows, widening = "graph_outputs", Graph, "Check their units against the network's"

    def lower(self, last: Any, bits: int, nets: Sequence[Node]) -> list[Answer]:
        return [Answer(net, net) for net in nets]

    def entry_points(self, source: Parameter, frozen: Answer) -> list[EntryPoint]:
        if frozen.output.size == 1:
            return super().entry_points(source, frozen)
        largest = Function("classify", (source,), best_class(frozen.output))
        doc = "The index of the largest output; the first of them in a tie."
        classify = EntryPoint(largest.name, "int", (IN,), doc, largest)
        return [*super().entry_points(source, frozen), classify]


class Probabilities(Softmax):
    kind, follows, widening = "graph_softmax", Affine, Outputs.widening
