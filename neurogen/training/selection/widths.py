"""The width search: try a model at each width that suits it, cheapest first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pydantic import ValidationError

from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.quantising.calibration import TooNarrowError, check_resolution
from neurogen.rules.means import Means
from neurogen.stages.formats import FAR, NARROW, NEAR, WIDE, Width
from neurogen.training.class_means import MAX_INPUTS
from neurogen.training.trained import Trained


def _widths(trained: Trained) -> Sequence[Width]:
    """Learners get room to drift, and quantities and confidences at least 16 bits."""
    learner, network = trained.options.learner, trained.network
    if only := network.layers[0].widths(bool(trained.data)):
        return only
    if trained.options.expand > 1 or network.feedback or not trained.data:
        return [NARROW, WIDE]  # Terms and a context share the inputs' format.
    near = NARROW if learner else Width(16, 16, 4, NEAR)
    widths = [replace(NARROW, stretch=FAR), near, replace(WIDE, stretch=FAR)]
    first_learns = learner and (len(network.layers) == 1 or learner.trains_hidden)
    # A sensor that has changed goes beyond what a byte holds, and the means must still see it.
    means_see_inputs = learner is Means and len(trained.inputs) <= MAX_INPUTS
    if first_learns or means_see_inputs or not trained.data.labels or trained.options.unsure:
        return widths
    margin = 1.0 if learner else 0.25
    return [Width(8, 8, margin, FAR), Width(16, 8, margin, FAR), *widths]


def check_inputs(trained: Trained) -> None:
    inputs = trained.network.layers[-1].weights.shape[1]
    if (learner := trained.options.learner) and inputs > learner.max_inputs:
        problem = f"teaches up to {learner.max_inputs} inputs, and the last layer has {inputs:,}"
        learner.refuse(problem, "Use --learn nlms")


def candidates(trained: Trained) -> Iterator[tuple[Width, ModelSpec]]:
    """Yield the model at each width that holds it. If even the widest does not, say why."""
    check_inputs(trained)
    for width in _widths(trained):
        try:
            spec = trained.to_fixed_point(width)
            columns = *spec.inputs.columns, *spec.outputs.columns
            check_resolution(columns, (*trained.inputs, *trained.outputs), trained.options)
        except TooNarrowError as error:
            problem = str(error)
        except ValidationError:
            problem = "The weights are too large for fixed point. Scale the data, or lower --rate."
        else:
            problem = ""
            yield width, spec
    if problem:
        raise InputError(problem)


def narrowest(
    trained: Trained, holds: Callable[[Width, ModelSpec], bool]
) -> tuple[Width, ModelSpec]:
    """Return the model at the first width at which it `holds`, or else at the last."""
    for found in candidates(trained):
        if holds(*found):
            break
    return found
