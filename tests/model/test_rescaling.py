"""Weights that were learned under one scaling give the same answers under another."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import classes, quantities
from simulate import write

import neurogen
from neurogen import Model, Options, Selection, adaptive_filter
from neurogen.ir.interpreter import Interpreter
from neurogen.model import reference, state
from neurogen.model.probing import plausible_codes
from neurogen.model.rescaling import UnconvertibleError, rescaled
from neurogen.tensors import TensorSpec
from neurogen.training.pipeline import train


def taught(spec, data):
    """After a drift: other classes, or higher values."""
    targets = (data.targets + 1) % len(data.labels) if data.labels else data.targets + 1
    interpreter = Interpreter(spec.program.state)
    rows = reference.Samples.of(spec, spec.codes(data.inputs), targets)
    reference.replay(spec, rows, interpreter)
    return state.starting_from(spec, interpreter.memory)


def assert_converts(old, new, data, data_as_new=None):
    learned = taught(old, data)
    converted = rescaled(learned, new)
    assert state.identity(old) != state.identity(new) == state.identity(converted)
    wanted = Model(learned).run(data).values
    got, unconverted = (Model(it).run(data_as_new or data).values for it in (converted, new))
    if old.labels:
        assert np.mean(got == wanted) > 0.98 > np.mean(unconverted == wanted)
    else:
        assert np.abs(got - wanted).max() < 0.02 * wanted.std() < np.abs(unconverted - wanted).max()


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (quantities(4, 2), {"learn": "nlms"}),
        (quantities(), {"learn": "rls"}),
        (quantities(), {"learn": "lms", "expand": 3, "rate": 0.001}),
        (quantities(), {"learn": "delta", "activation": "linear:2"}),
        (quantities(), {"learn": "backprop", "hidden": [5, 3], "rate": 0.005}),
        (classes(), {"learn": "nlms", "rate": 0.2}),
        (classes(), {"learn": "backprop", "hidden": [4], "activation": "tanh", "rate": 0.05}),
    ],
)
def test_after_training_on_other_rows(data, options):
    some = data[np.argsort(data.inputs[:, 0])[:200]]
    old, new = (train(rows, Options(**options)).spec for rows in (data, some))
    assert_converts(old, new, data)


@pytest.mark.parametrize("options", [{"learn": "nlms", "hidden": [6]}, {"adapt": "bias"}])
def test_the_same_frozen_weights_in_other_formats_and_not_other_ones(options):
    data = quantities()
    old, new = (
        train(data, Options(range=ranges, rate=0.1, **options)).spec
        for ranges in ({}, {"x0": (-3000, 3000), "y0": (-200, 200)})
    )
    assert_converts(old, new, data)
    data.targets[:, 0] += data.inputs[:, 0] / data.inputs[:, 0].std()
    with pytest.raises(UnconvertibleError, match="frozen weights differ"):
        rescaled(old, train(data, Options(**options)).spec)


def test_prototypes_stay_where_they_were():
    data = classes()
    old, new = (train(rows, Options(learn="prototype")).spec for rows in (data[:30], data))
    assert_converts(old, new, data)
    assert rescaled(old, new).layers[0].counts == old.layers[0].counts


@pytest.mark.parametrize(
    ("names", "selection", "options"),
    [
        (["greenhouse"], Selection(["2"]), {"lags": 3}),
        (["shake", "circle"], Selection(), {"window": 16, "rate": 0.5}),
    ],
)
def test_streams(names, selection, options, tmp_path):
    logs = write(tmp_path)
    files, options = [logs / f"{name}.csv" for name in names], Options(learn="nlms", **options)
    old = neurogen.train(files, selection, options).model
    data = old.read(files, targets=True)
    texts = [file.read_text() for file in files]
    for file in files:
        table = pd.read_csv(file, skip_blank_lines=False)
        (1.3 * table + 0.5 * table.std()).to_csv(file, index=False)
    new = neurogen.train(files, selection, options).model
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    assert_converts(old.spec, new.spec, data, new.read(files, targets=True))


def blank(inputs="ab", labels=(), reach=10, **options):
    ranges = {"": (0, reach)} | options.pop("range", {})
    return neurogen.new(inputs, labels, ["y"], Options(range=ranges, **options)).spec


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        (blank(), blank("ba"), "columns differ"),
        (blank(labels="xy"), blank(labels="xz"), "labels differ"),
        (blank(), blank(hidden=[3]), "layers differ"),
        (blank(weights=[1, 1, 0]), blank(range={"y": (0, 0.001)}), "too large"),
        (adaptive_filter(4).spec, adaptive_filter(8).spec, "filters differ"),
    ],
)
def test_what_cannot_be_converted_is_refused_with_the_cause(source, target, cause):
    with pytest.raises(UnconvertibleError, match=cause):
        rescaled(source, target)


@pytest.mark.parametrize("kind", ["madaline", "ramp", "clusters", "perceptron"])
def test_stored_learners_follow_a_shifted_origin(kind):
    old = Model.load(Path(__file__).parents[1] / f"fixtures/format-1/{kind}.json").spec
    tensor = old.inputs.model_dump()
    for column in tensor["columns"]:
        column["origin"] += 2.0**old.inputs.frac_bits / column["gain"]
    new = old.replace(sensors=TensorSpec.model_validate(tensor))
    rows = old.inputs.decode(plausible_codes(old, 300))
    wanted, got, unconverted = (Model(it).predict(rows) for it in (old, rescaled(old, new), new))
    assert (got == wanted).all()
    assert (unconverted != wanted).any()
