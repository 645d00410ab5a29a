"""The biquad against SciPy, and in the compiled C."""

import numpy as np
import pytest
from scipy import signal

from neurogen import Model, Options, new
from neurogen.model.state import identity
from neurogen.stages.biquad import Biquad
from neurogen.stages.sample_filter import filtered

DESIGNS = {
    "high-pass": signal.butter(2, 0.005, "highpass", output="sos"),
    "low-pass": signal.butter(4, 0.1, output="sos"),
    "notch": signal.tf2sos(*signal.iirnotch(0.2, 30)),
}


def sections(name):
    return [Biquad(b=row[:3], a=row[4:]) for row in DESIGNS[name].tolist()]


@pytest.mark.parametrize("name", DESIGNS)
def test_it_is_scipys_filter(name):
    codes = np.random.default_rng(0).integers(-9000, 9000, (2000, 2)) + np.array([4000, -300])
    wanted = signal.sosfilt(DESIGNS[name], codes, axis=0)
    assert filtered(sections(name), 1.0 * codes, real=True) == pytest.approx(wanted, abs=1e-6)
    assert np.abs(filtered(sections(name), codes) - wanted).max() < 0.6


def test_an_unstable_one_saturates():
    assert filtered([Biquad(b=[1, 0, 0], a=[-2, 0])], np.ones((99, 1), int))[-1] == 32767


def test_a_model_with_one_is_saved_and_has_the_same_bits_in_c(avr, tmp_path):
    plain = new(["x", "y"], ["a", "b"], [], Options(window=16, range={"": (0, 1023)})).spec
    spec = plain.replace(frontend=plain.frontend.replace(filters=sections("low-pass")))
    Model(spec).save(tmp_path / "model.json")
    model = Model.load(tmp_path)
    assert model.spec == spec
    assert identity(spec) != identity(plain)
    codes = np.random.default_rng(0).integers(-999, 999, (64, 2))
    assert (spec.frames(codes)[1] != plain.frames(codes)[1]).any()
    assert model.verify(on=["host", "avr"])
