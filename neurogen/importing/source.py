"""A model that was trained elsewhere: what we read of it, and how to ask the original."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.choosing import Task
from neurogen.data.labels import sorted_labels
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.chain import Chain
from neurogen.networks.activations import Sigmoid
from neurogen.training.checks import check_network
from neurogen.training.network import Network


@dataclass(frozen=True)
class Source:
    title: str
    """What messages call it."""
    chain: Chain
    outputs: Callable[[Reals], Array]
    """The original's own outputs, a row per case. If it gives labels, a mark under the one."""
    width: int
    input_names: Sequence[str] = ()
    labels: Sequence[str] = ()
    """In the order of the outputs. A classifier that names no classes has none yet."""
    classifies: bool = False

    def __post_init__(self) -> None:
        check_network(self.network, self.title)

    @property
    def ends_in_a_chance(self) -> bool:
        return self.chain.size == 1 and self.chain.ends_in == Sigmoid()

    @property
    def classes(self) -> int:
        return max(self.chain.size, 2)

    @property
    def targets(self) -> int:
        return 1 if self.classifies else self.chain.size

    def for_task(self, task: Task | None, labels: Sequence[object] = ()) -> "Source":
        """Settle what a bare network leaves open: whether its outputs are classes, and which."""
        if task not in (None, "classify", "regress"):
            raise InputError("--task must be classify or regress.")
        if task == "regress" and (self.classifies or len(labels)):
            raise InputError(f"{self.title} gives classes. Leave out --task regress.")
        usual = self.classifies or self.ends_in_a_chance or len(labels)
        if not (task == "classify" if task else usual):
            return self
        names = [str(label) for label in labels] or self.labels
        if not names:
            return replace(self, labels=[str(i) for i in range(self.classes)], classifies=True)
        if not len(names) == len(set(names)) == self.classes:
            raise InputError(
                f"{self.title} has {self.classes} classes. Give --labels a distinct name for "
                "each, in the order of its outputs."
            )
        source = replace(self, labels=names, classifies=True)
        return source._sorted() if len(labels) else source

    def _sorted(self) -> "Source":
        """Put the classes in the order that the C API promises."""
        labels = sorted_labels(self.labels)
        order = [self.labels.index(label) for label in labels]
        chain = self.chain.scores().weighted(np.eye(self.classes)[order])

        def marks(rows: Reals) -> Array:
            return np.asarray(self.answers(rows) == order)

        return replace(self, chain=chain, outputs=marks, labels=labels)

    @property
    def network(self) -> Network:
        """From raw readings to quantities, or to the classes' scores."""
        return (self.chain.scores() if self.classifies else self.chain).network(self.classifies)

    def answers(self, rows: Reals) -> Array:
        """What the original says: quantities, or a column of indices into `labels`."""
        outputs = np.asarray(self.outputs(rows), float).reshape(len(rows), -1)
        if not self.classifies:
            return outputs
        if outputs.shape[1] == 1:
            return (outputs > 0.5 * self.ends_in_a_chance).astype(np.int64)
        return np.asarray(outputs.argmax(axis=1, keepdims=True))
