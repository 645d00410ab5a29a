"""A model that was trained elsewhere: what we read of it, and how to ask the original."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.cells import as_number
from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.labels import sorted_labels
from neurogen.data.selection import TaskName
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.flags import flags
from neurogen.heads.softmax import Softmax
from neurogen.importing.chain import Chain
from neurogen.limits import MAX_IMPORTED_LAYERS
from neurogen.model.spec import ModelSpec
from neurogen.network import Network
from neurogen.stages.activations import Sigmoid
from neurogen.stages.frame import Frame
from neurogen.training.checks import check_network
from neurogen.training.options import Options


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
    """A classifier that names no classes has none yet."""
    classifies: bool = False
    order: Sequence[int] = ()
    """Each label's place among the outputs, where the two orders differ."""
    cut: float = 0
    """A lone output says the second class from here up."""
    shape: Sequence[int] = ()
    """Of its input, if that is known, without the axes of one element."""
    frame: Frame | None = None
    """What makes its input of a stream, if that is over time."""
    sample_rate: float | None = None

    def __post_init__(self) -> None:
        check_network(self.network, self.title, MAX_IMPORTED_LAYERS)

    @property
    def needs_sample(self) -> bool:
        """Whether it has yet to be quantised."""
        return True

    def features(self, rows: Reals) -> Reals:
        """What the `chain` gets."""
        return rows

    def from_codes(self, values: Array) -> Array:
        """An array of a quantised input's own type holds its codes. Return their values."""
        return values

    def takes(self, columns: int) -> bool:
        """Whether rows of so many are its inputs, or samples of a frame."""
        return self.width in (columns, self.frame and columns * self.frame.length)

    def framed(self, data: Dataset) -> Dataset:
        """If it takes a frame of samples and `data` is a log of them, the log's frames."""
        is_log = self.frame and len(data.input_names) * self.frame.length == self.width
        return self.frame.rows(data.parted_by_class()) if self.frame and is_log else data

    def sampled(self, hop: int | None, rate: float | None) -> "Source":
        for name, value in (("hop", hop), ("sample_rate", rate)):
            flags(Options)[name].check(value)
        if (hop or rate) and not self.frame:
            raise InputError("--hop and --sample-rate are for a convolution over time.")
        if not self.frame:
            return self
        if hop is not None and not 0 < hop <= self.frame.length:
            raise InputError(f"--hop is from 1 to the {self.frame.length} samples of a frame.")
        return replace(self, frame=self.frame.replace(hop=hop or self.frame.hop), sample_rate=rate)

    def streaming(self, spec: ModelSpec, data: Dataset) -> tuple[ModelSpec, Dataset]:
        """Give a model any frame. Return it with a dataset that has its sensors' columns."""
        if not self.frame:
            return spec, data
        log = data.samples if isinstance(data, Frames) else None
        firsts = np.unique(self.frame.channels(self.width), return_index=True)[1]
        names = log.input_names if log else [f"x[{i}]" for i in range(len(firsts))]
        columns = [spec.sensors.columns[i].named(it) for i, it in zip(firsts, names, strict=True)]
        sensors = spec.sensors.replace(shape=None if log else [len(firsts)], columns=columns)
        return spec.replace(sensors=sensors, frontend=self.frame), log or replace(data, missing={})

    @property
    def ends_in_a_chance(self) -> bool:
        return self.chain.size == 1 and self.chain.ends_in == Sigmoid()

    @property
    def classes(self) -> int:
        return max(self.chain.size, 2)

    @property
    def targets(self) -> int:
        return 1 if self.classifies else self.chain.size

    def for_task(self, task: TaskName | None, labels: Sequence[object] = ()) -> "Source":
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
        order = np.array(self.order or range(self.classes))
        return replace(self, labels=labels, order=[order[self.labels.index(it)] for it in labels])

    def cut_for(self, sample: Dataset) -> "Source":
        """A lone linear output may be a logit, or have been fitted to the classes' own values."""
        if not (self.classifies and len(sample)) or self.chain.size > 1 or self.chain.ends_in.bound:
            return self
        outputs = self.chain.network()(self.features(sample.inputs))[:, 0]
        order = np.array(self.order or (0, 1))
        named = [as_number(self.labels[it]) for it in np.argsort(order)]
        for no, yes in (named, (0, 1)):
            if no is None or yes is None or no >= yes:
                continue
            middle = (no + yes) / 2
            second = order[sample.targets[:, 0].astype(int)] if sample.targets.size else None
            values = np.where(outputs > middle if second is None else second, yes, no)
            # With no true classes to go by, only a close fit tells.
            if np.mean((outputs - values) ** 2) < values.var() / (4 if second is None else 1):
                return replace(self, cut=middle)
        return self

    @property
    def network(self) -> Network:
        """From raw readings to quantities, or to the classes' scores."""
        if not self.classifies:
            return self.chain.network()
        scores = self.chain.scaled(offset=-self.cut).scores()
        scores = scores.weighted(np.eye(self.classes)[list(self.order)]) if self.order else scores
        return replace(scores.network(), classifier=Softmax)

    def answers(self, rows: Reals) -> Array:
        """What the original says: quantities, or a column of indices into `labels`."""
        outputs = np.asarray(self.outputs(rows), float).reshape(len(rows), -1)
        if not self.classifies:
            return outputs
        if outputs.shape[1] == 1:
            chosen = (outputs > (0.5 if self.ends_in_a_chance else self.cut)).astype(np.int64)
        else:
            chosen = outputs.argmax(axis=1, keepdims=True)
        return np.asarray(np.argsort(self.order)[chosen] if self.order else chosen)
