"""Whether a model is any good, in words, from its evaluation."""

from collections.abc import Mapping

from neurogen.metrics.evaluation import Evaluation, Score
from neurogen.model.spec import ModelSpec

_MIN_RECALL = 50
_MAX_NAMED = 3


def recall_line(found: Mapping[str, float], most: int = 20) -> str:
    """Each class's recall, or if there are many, the lowest."""
    shown = found if len(found) <= most else sorted(found, key=found.__getitem__)[: most // 2]
    listed = ", ".join(f"{label} {found[label]:.0f}%" for label in shown)
    return f"{'recall' if shown is found else f'the lowest of {len(found)} recalls'}: {listed}"


def recalls_of(spec: ModelSpec) -> dict[str, float]:
    pairs = zip(spec.labels, (spec.evaluation and spec.evaluation.recalls) or (), strict=False)
    return {label: recall for label, recall in pairs if recall is not None}


def shortcomings(spec: ModelSpec) -> list[str]:
    """Why the model should not be flashed as it is."""
    if not (seen := spec.evaluation):
        return []
    failing = [it for it in seen.frozen if it.verdict in ("no better", "could be chance")]
    return spec.head.faults(seen) + [_no_better(spec, seen, it) for it in failing[:_MAX_NAMED]]


def _no_better(spec: ModelSpec, seen: Evaluation, score: Score) -> str:
    subject = "The model" if len(seen.frozen) == 1 else f"For {score.target!r}, the model"
    trivial = "repeating the last value" if score.baseline_is == "the last value" else "a constant"
    if seen.unanswered and spec.head.unsure_below and 2 * seen.unanswered > seen.rows:
        advice = "Lower --unsure."
    elif seen.scored_on == "the sample":
        advice = "Check the order of --inputs and --labels, and that any scaling is in the model."
    elif seen.scored_on in ("held-out files", "held-out recordings"):
        advice = "Make more recordings, or use other sensors."
    elif spec.horizon > 1:
        advice = "Record more, or use other --inputs or a shorter --horizon."
    else:
        advice = "Record more, or use other --inputs."
    if score.verdict == "could be chance" and spec.head.metric.shows_lead(score):
        return f"{subject} may be no better than {trivial}: its lead could be chance. {advice}"
    return f"{subject} is no better than {trivial}. {advice}"


def verdict(spec: ModelSpec) -> list[str]:
    """Nothing, for a model that has no evaluation or one that was not judged."""
    seen = spec.evaluation
    if seen and seen.is_on_itself and not seen.frozen:
        return ["Untested. It has no score, as no row could be spared."]
    if not seen or not seen.frozen:
        return []
    if faults := shortcomings(spec):
        return [f"Not useful. {faults[0]}", *faults[1:]]
    verdicts = {score.verdict for score in seen.frozen}
    if own := spec.head.verdict(seen):
        return [own]
    if seen.is_on_itself:
        return ["Untested. The score is from its training rows, as none could be spared."]
    if verdicts != {"useful"}:
        return ["Untested. Its test rows are too few or too alike."] * ("untested" in verdicts)
    return [f"Useful{_reservation(spec, seen)}."]


def _reservation(spec: ModelSpec, seen: Evaluation) -> str:
    if missed := [repr(label) for label, it in recalls_of(spec).items() if it < _MIN_RECALL]:
        named = ", ".join(missed) if len(missed) <= _MAX_NAMED else f"{len(missed)} classes"
        return f", but it misses most of {named}"
    return spec.head.metric.reservation(seen) or ": it beats its baseline by more than chance would"
