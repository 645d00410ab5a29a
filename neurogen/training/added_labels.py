"""`--add-labels`: give a finished model classes that only the device will be taught."""

from collections.abc import Sequence

from neurogen.data.labels import is_among, sorted_labels
from neurogen.errors import InputError
from neurogen.heads.classifier import Doubting, class_tensor
from neurogen.limits import MAX_CLASSES
from neurogen.metrics.evaluation import Evaluation
from neurogen.model.spec import ModelSpec
from neurogen.rules.means import Means
from neurogen.rules.prototype import Prototype
from neurogen.stages.class_means import ClassMeans
from neurogen.stages.prototypes import Order, Prototypes, spread_out
from neurogen.training.options import Options, check_unsure


def check_added_labels(labels: Sequence[str], options: Options) -> None:
    if not (added := options.add_labels):
        return
    if not labels:
        raise InputError("--add-labels is for classifiers.")
    if options.learner not in (Means, Prototype):
        raise InputError(
            "An added class is taught as the mean of its samples. Leave out --learn, --rate, "
            "--adapt, and any --rule or its options; or use --learn prototype."
        )
    if known := [it for it in added if is_among(it, labels)]:
        raise InputError(
            f"--add-labels: {known[0]!r} is a class already. To teach it only on the device, "
            "leave its rows out with --ignore-labels."
        )
    if len(labels) + len(added) > MAX_CLASSES:
        raise InputError(f"--add-labels makes over {MAX_CLASSES} classes, which is the limit.")
    check_unsure(options.unsure, added)


def with_added_labels(spec: ModelSpec, options: Options) -> ModelSpec:
    if not options.add_labels:
        return spec
    labels = sorted_labels([*spec.labels, *options.add_labels])
    order = [spec.labels.index(it) if it in spec.labels else None for it in labels]
    (*hidden, last), head = spec.layers, spec.head
    assert isinstance(last, ClassMeans | Prototypes)
    assert isinstance(head, Doubting)
    outputs = class_tensor(labels, spec.outputs.frac_bits)
    regions = head.regions and head.regions.with_classes(order)
    return spec.replace(
        layers=[*hidden, last.with_classes(order)],
        head=head.replace(labels=labels, outputs=outputs, regions=regions),
        evaluation=spec.evaluation and _with_classes(spec.evaluation, order),
    )


def _with_classes(seen: Evaluation, order: Order) -> Evaluation:
    if not (seen.confusion and seen.recalls):
        return seen
    rows = [spread_out(row, order, 0) for row in seen.confusion]
    confusion = spread_out(rows, order, [0] * len(order))
    return seen.replace(confusion=confusion, recalls=spread_out(seen.recalls, order, None))
