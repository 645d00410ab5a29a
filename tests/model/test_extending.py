"""The recipes of docs/architecture.md: a new stage, head and rule need no other file to change."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from neurogen import Model
from neurogen.fixed import INT16
from neurogen.heads.classifier import Doubting, best_class
from neurogen.heads.quantities import Quantities
from neurogen.ir.elementwise import Clamp, Multiply, Select, fit, times, variable
from neurogen.ir.function import Function
from neurogen.ir.linear import Accumulate
from neurogen.ir.node import Parameter, number
from neurogen.ir.program import SELF, Argument, EntryPoint
from neurogen.rules.error_correction import ErrorCorrection
from neurogen.stages.layer import Layer
from neurogen.stages.sample_filter import SampleFilter

TESTS = Path(__file__).parents[1]


class Magnitudes(Layer):
    kind = "magnitudes"

    def lower(self, x, place):
        size = fit(Select(x, x, times(x, -1)), x.frac_bits, x.storage)
        return variable(size, f"sizes_{place}", f"|{x.name}|", x.storage)


class Rectifier(SampleFilter):
    kind = "rectifier"

    def lower(self, x, place):
        return Magnitudes().lower(x, place), []


class AtLeastTheMean(Quantities):
    kind = "at_least_the_mean"

    def lower(self, last, bits, nets):
        def clamped(output):
            return variable(Clamp(output, 0), "at_least_0", "that, or 0", output.storage)

        return [replace(it, output=clamped(it.output)) for it in super().lower(last, bits, nets)]


class Winner(Doubting):
    kind = "winner"

    def lower(self, last, bits, nets):
        answers = super().lower(last, bits, nets)
        return [
            replace(it, label=self.unless_unsure(best_class(it.net), it.output)) for it in answers
        ]


class SignError(ErrorCorrection):
    kind, selectable = "sign_lms", False

    def errors(self, passes, head, live, target):
        last, one = passes[-1], 1 / 16
        error = last.error(target, live.output)
        sign = Select(error, number(one, error.frac_bits), number(-one, error.frac_bits))
        return [(last, last.narrowed(sign, "sign", "of the error", error.frac_bits))]

    def lower(self, source, x, layers, head):
        learner = super().lower(source, x, layers, head)
        bias, sixteenths = learner.state[1], Parameter("sixteenths", None, 0, INT16)
        taken = variable(Clamp(sixteenths, -16, 16), "taken", "within the limits", INT16)
        write = Accumulate(bias, Multiply(taken, number(1 / 16, bias.frac_bits)))
        function = Function("learner_nudge", (sixteenths,), taken, (write,))
        arguments = SELF.written, Argument("sixteenths", "int16_t", limits=(-16, 16))
        nudge = EntryPoint(function.name, "int", arguments, "Moves the bias.", function)
        own = replace(nudge, method="nudge", learns=True)
        return replace(learner, entry_points=[*learner.entry_points, own])


@pytest.fixture
def project(tmp_path):
    plain = Model.load(TESTS / "fixtures/format-1/lms.json").spec
    layers, head = [Magnitudes(), *plain.layers], AtLeastTheMean(outputs=plain.outputs)
    Model(plain.replace(layers=layers, head=head, rule=SignError(rate=0.01))).generate(tmp_path)
    return tmp_path


def test_they_are_stored_and_compute_what_they_say(project):
    model = Model.load(project)
    spec, spreads = (
        model.spec,
        np.random.default_rng(0).normal(size=(50, len(model.spec.inputs.names))),
    )
    codes = np.ldexp(spreads, spec.inputs.frac_bits).astype(int)
    answers, mirrored = (model.predict(spec.inputs.decode(it)) for it in (codes, -codes))
    assert (answers == mirrored).all()
    assert answers.min() == pytest.approx(spec.outputs.columns[0].origin)
    assert spec.layers[0].forward(spreads) == pytest.approx(np.abs(spreads))


def test_a_new_function_reaches_the_header_the_class_and_the_verifier(project, avr, shell):
    model = Model.load(project)
    verification = model.verify(project, on=["host", "avr"])
    assert verification
    assert "learns by sign_lms" in (project / "lib/model/src/model.h").read_text()
    assert "learner_nudge" in verification.checks[1].costs

    source = project / "lib/model/src"
    sketch = "#include <model_console.hpp>\nbool use(Model &it) { return it.nudge(3); }"
    includes = f"-I{source}", f"-I{TESTS}/stand_ins", "-include", "Arduino.h"
    shell("g++", "-fsyntax-only", *includes, "-xc++", "-", input=sketch)

    code = (source / "model.c").read_text()
    (source / "model.c").write_text(code.replace("(sixteenths, -16, 16)", "(sixteenths, -16, 17)"))
    assert "learner_nudge" in model.verify(project, on=["host"]).checks[0].detail


def test_the_rules_there_are_teach_a_new_classifier(host):
    plain = Model.load(TESTS / "fixtures/format-1/backprop.json").spec
    head = Winner(outputs=plain.outputs, target=plain.head.target, labels=plain.labels)
    assert Model(plain.replace(head=head)).verify(on=["host"])


def test_a_filter_need_have_no_state(host):
    plain = Model.load(TESTS / "fixtures/format-1/windows.json").spec
    spec = plain.replace(frontend=plain.frontend.replace(filters=[Rectifier()]))
    codes = np.random.default_rng(0).integers(-9999, 9999, (200, len(plain.sensors.names)))
    assert (spec.frames(codes)[1] == plain.frames(np.abs(codes))[1]).all()
    assert Model(spec).verify(on=["host"])
