"""One declaration of an option serves the commands, `Options`, imports and the estimators."""

import inspect
import subprocess
import sys
from typing import get_args

import pytest
from typer.testing import CliRunner

import neurogen
from neurogen import Classifier, InputError, Options, Selection
from neurogen.cli.app import app
from neurogen.flags import flags
from neurogen.training.topologies import TOPOLOGIES


def asked(monkeypatch, *arguments):
    """Return what `neurogen train` passes on."""

    def train(_, selection, options, test):
        raise InputError(selection, options)

    monkeypatch.setattr(neurogen, "train", train, raising=False)
    result = CliRunner().invoke(app, ["train", "log.csv", "-o", "fan.json", *arguments])
    return result.exception.args


def test_what_is_not_given_keeps_its_default(monkeypatch):
    assert asked(monkeypatch) == (Selection(), Options("fan", "auto", boards=[]))


def test_each_form_of_option_reaches_its_field(monkeypatch):
    line = (
        "--target y --ignore-labels a,b --hidden 4,2 --no-bias --no-shuffle --max-ram 1K --seed 3"
    )
    selection, options = asked(monkeypatch, *f"{line} --range x=0:5 --board uno --rate 1".split())
    assert selection == Selection(["y"], ignore_labels=["a", "b"])
    fields = {"bias": False, "shuffle": False, "max_ram": 1024, "seed": 3, "rate": 1}
    assert options == Options("fan", (4, 2), range={"x": (0, 5)}, boards=["uno"], **fields)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"members": 2.5}, "--members must be a whole number from 2 to 64."),
        ({"window": 3}, "--window must be auto, or lie between 4 and 16,384."),
        ({"rate": 0}, "--rate must lie between 1e-06 and 500."),
        (
            {"lags": 1, "sample_rate": 0},
            "--sample-rate is a number of samples a second, above zero.",
        ),
        ({"unit": "mean"}, "--unit must be one of: sum, product."),
    ],
)
def test_limits(given, message):
    with pytest.raises(InputError) as refusal:
        Options(**given)
    assert str(refusal.value) == message


def test_every_network_that_can_be_named_has_a_topology():
    assert tuple(TOPOLOGIES) == get_args(flags(Options)["network"].type)


def test_an_estimator_takes_its_own_options_and_no_others():
    assert str(inspect.signature(Classifier)).startswith("(hidden=0, *, network='dense', members=5")
    assert repr(Classifier(3, seed=1, bias=True)) == "Classifier(hidden=3, seed=1)"
    with pytest.raises(TypeError, match="lags"):
        Classifier(lags=2)


def test_the_commands_import_nothing_heavy():
    code = "import sys, neurogen.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pydantic"} & set(loaded)
