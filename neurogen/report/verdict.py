"""Whether a model is any good, in words, from its evaluation."""

from collections.abc import Mapping

from neurogen.model.evaluation import Evaluation, Score
from neurogen.model.spec import ModelSpec

_MIN_TAKEN_AS_NORMAL, _MIN_RECALL = 95, 50
_MAX_NAMED = 3


def figure(metric: str, value: float) -> str:
    return f"{value:.2f}%" if metric == "accuracy" else f"{value:#.4g}".rstrip(".")


def result(spec: ModelSpec, score: Score) -> str:
    """The score beside its baseline."""
    own = figure(score.metric, score.fixed_point)
    if spec.unsupervised:
        return f"{own} {'taken as normal' if spec.anomaly else 'in their own cluster'}"
    own = f"{'accuracy' if spec.classifies else 'RMSE'} {own}"
    if score.baseline is not None:
        own += f", against {figure(score.metric, score.baseline)} for {score.baseline_is}"
    return own + ("" if score.worst is None else f"; worst error {figure('rmse', score.worst)}")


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
    if spec.anomaly:
        alarms = 100 - seen.frozen[0].fixed_point
        advice = "Record for longer, in every state that is normal."
        fault = f"It gives false alarms on {alarms:.1f}% of {seen.scored_on}. {advice}"
        return [fault] * (alarms > 100 - _MIN_TAKEN_AS_NORMAL)
    failing = [it for it in seen.frozen if it.verdict in ("no better", "could be chance")]
    return [_no_better(spec, seen, it) for it in failing[:_MAX_NAMED]]


def _no_better(spec: ModelSpec, seen: Evaluation, score: Score) -> str:
    subject = "The model" if len(seen.frozen) == 1 else f"For {score.target!r}, the model"
    trivial = "repeating the last value" if score.baseline_is == "the last value" else "a constant"
    if seen.unanswered and spec.unsure and 2 * seen.unanswered > seen.rows:
        advice = "Lower --unsure."
    elif seen.scored_on == "the sample":
        advice = "Check the order of --inputs and --labels, and that any scaling is in the model."
    elif seen.scored_on in ("held-out files", "held-out recordings"):
        advice = "Make more recordings, or use other sensors."
    else:
        advice = "Record more, or use other --inputs."
    # A lead in mean recall alone is none that the figures show.
    behind = score.metric == "accuracy" and score.fixed_point <= (score.baseline or 0)
    if score.verdict == "could be chance" and not behind:
        return f"{subject} may be no better than {trivial}: its lead could be chance. {advice}"
    return f"{subject} is no better than {trivial}. {advice}"


def verdict(spec: ModelSpec) -> list[str]:
    """Nothing, for a model that has no evaluation or one that was not judged."""
    seen = spec.evaluation
    if not seen or not seen.frozen:
        return []
    if faults := shortcomings(spec):
        return [f"Not useful. {faults[0]}", *faults[1:]]
    verdicts = {score.verdict for score in seen.frozen}
    if seen.scored_on == "its own training rows" and spec.unsupervised and not spec.anomaly:
        return ["Clusters have no right answer. Judge them by where they lie."]
    if seen.scored_on == "its own training rows":
        return ["Untested. The score is from its training rows, as none could be spared."]
    if spec.anomaly:
        return ["It knows what is normal. It has seen no fault, so try one with `predict`."]
    if verdicts != {"useful"}:
        return ["Untested. Its test rows are too few or too alike."] * ("untested" in verdicts)
    return [f"Useful{_reservation(spec, seen)}."]


def _reservation(spec: ModelSpec, seen: Evaluation) -> str:
    if missed := [repr(label) for label, it in recalls_of(spec).items() if it < _MIN_RECALL]:
        named = ", ".join(missed) if len(missed) <= _MAX_NAMED else f"{len(missed)} classes"
        return f", but it misses most of {named}"
    if (score := seen.frozen[0]).metric == "accuracy" and score.fixed_point < (score.baseline or 0):
        return ": it gives up some accuracy to find the rare classes"
    learning = [it for it in seen.adapting if it.metric == "rmse"]
    if learning and all(it.fixed_point >= (it.baseline or 0) for it in learning):
        return ", but with references this often, repeating the last one does better"
    return ": it beats its baseline by more than chance would"
