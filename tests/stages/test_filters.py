"""Adaptive filters and the hum canceller, through the compiled C."""

import json
from dataclasses import replace

import numpy as np
import padasip
import pytest
import signals
from samples import library
from signals import RAW, Pickup, counts, decibels, filtered, identification, taught
from simulate import pulse_with_hum

from neurogen import InputError, Model, adaptive_filter, hum_canceller
from neurogen.ir.interpreter import Interpreter
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

pytestmark = pytest.mark.usefixtures("host")
WEIGHTS_DRIVER = """
#include "model.h"
#include "test-port.h"
PORT_MAIN {
    static model_learner_t learner;
    uint32_t order[2];
    int16_t pairs[4096][2];
    PORT_OPEN();
    model_learner_init(&learner);
    for (;;) { /* Set the rate unless that is 1, repeat a block, and show the weights. */
        receive(order, sizeof order);
        receive(pairs, sizeof pairs);
        if (order[0] != 1 && !model_learner_set_rate(&learner, order[0])) return 1;
        for (uint32_t i = 0; i < order[1]; i++)
            model_filter(&learner, pairs[i % 4096][0], pairs[i % 4093][1]);
        reply(learner.weights, sizeof learner.weights);
    }
}
"""


def weights_after(model, host, folder, *stages):
    """Each stage is a rate in millionths or 1, a number of samples, and the signals to repeat."""
    requests = b"".join(
        np.array([rate, samples], "<u4").tobytes()
        + np.column_stack([np.resize(it, 4096) for it in pair]).astype("<i2").tobytes()
        for rate, samples, *pair in stages
    )
    tools = replace(host, flags=["-O2", "-fsanitize=undefined", "-fno-sanitize-recover"])
    replies = tools.run(library(model.spec, folder), WEIGHTS_DRIVER, requests)
    return np.frombuffer(replies, "<i4").reshape(len(stages), -1)[:, ::-1] / 2**30


@pytest.mark.parametrize("case", signals.FILTERS, ids=str)
def test_excess_error_is_within_2_db_of_float(case):
    in_float, in_c = signals.excess_errors(*case)
    assert in_c - 2 < in_float < -50


def test_the_float_filter_is_padasips():
    reference, _, desired = identification(8192, 33, 500)
    lines = np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(31), reference] / 32768, 32)
    peer = padasip.filters.FilterNLMS(32, mu=0.1, eps=32 / 128**2, w="zeros").run(desired, lines)[0]
    assert np.abs(signals.in_float("nlms", 0.1, reference, desired) - peer).max() <= 0.5001


def test_noise_does_not_wreck_nlms_while_the_reference_is_quiet():
    assert signals.after_a_lull() < -40


@pytest.mark.parametrize("rule", ["lms", "nlms"])
@pytest.mark.parametrize("before", [0, -32768, 32767], ids=["silence", "lowest", "highest"])
def test_it_recovers_from_silence_or_full_scale(rule, before):
    reference, clean, desired = identification(8192, 33, 60_000)
    stuck = np.full(5000, before)
    estimates = filtered(adaptive_filter(32, rule), np.r_[stuck, reference], np.r_[~stuck, desired])
    assert decibels((estimates[5000:] - clean)[-5000:], clean) < -50
    # At first the error is the whole range. Had it wrapped, the estimate would run the other way.
    assert abs(estimates[4999] - ~before) <= 8 or before == 0


def at_any_rate(taps, rule="nlms", rate=None, textbook=True, **design):
    """A sketch can set a rate that neurogen would refuse."""
    spec = adaptive_filter(taps, rule, 1e-4 if textbook else None, **design).spec
    learning = spec.rule.model_copy(update={"rate": rate or spec.rule.rate})
    return Model(spec.replace(rule=learning))


def test_a_huge_rate_saturates_and_a_sane_one_recovers(host, tmp_path):
    reference, _, desired = identification(16000, 0, 4093)
    model = at_any_rate(32, "lms", 1.9)
    stages = (1, 100_000, reference, desired), (1, 100_000, [100], [32767])
    assert 1.74 < np.abs(weights_after(model, host, tmp_path, *stages)).max() < 2
    estimates = filtered(taught(model, reference, desired).learning_by(0.05), reference, desired)
    assert decibels((estimates - desired)[-500:], desired) < -30


@pytest.mark.parametrize("signal", ["tone", "constant", "silent"])
@pytest.mark.parametrize("rule", ["lms", "nlms"])
def test_ten_million_samples_do_not_make_the_weights_creep(rule, signal, host, tmp_path):
    """Most directions are then never corrected. Rounding down alone would move them by 0.005."""
    tone = counts(9001 * np.sin(2 * np.pi * np.arange(4096) * 257 / 4096))
    reference = {"tone": tone, "constant": [1001], "silent": [0]}[signal]
    noise = np.random.default_rng(0).normal(0, 10, 4093)
    stages = [(1, count, reference, counts(noise - noise.mean())) for count in (4096, 10**7)]
    early, late = weights_after(adaptive_filter(8, rule, 0.002), host, tmp_path, *stages)
    assert np.abs(late - early).max() < 2e-4


def test_leakage_fades_the_weights_and_freezing_holds_them(host, tmp_path):
    noise = identification(8192, 0, 4096)[0]
    stages = (1, 4000, noise, noise / 2), (0, 50_000, noise, -noise), (100_000, 10_000, [0], [0])
    learned, frozen, faded = weights_after(adaptive_filter(5, leak=1e-4), host, tmp_path, *stages)
    assert learned[0] == pytest.approx(0.5, abs=0.005)
    assert frozen.tolist() == learned.tolist()
    assert faded[0] == pytest.approx(learned[0] / np.e, rel=0.02)


def test_a_predictor_can_have_weights_past_the_usual_limit():
    tone = counts(20000 * np.sin(0.3 * np.arange(20_001)))
    errors = [
        (filtered(adaptive_filter(2, rate=0.5, max_weight=most), tone[:-1], tone[1:]) - tone[1:])[
            -999:
        ]
        for most in (1.75, 3.5)
    ]
    assert errors[1].std() < 3 < errors[0].std()


def test_frozen_predictions_are_the_filter_at_rate_zero():
    reference, _, desired = identification(20000, 0, 300)
    model = taught(adaptive_filter(7, rate=0.1, max_weight=7), reference, counts(6 * desired))
    still = filtered(model.learning_by(1e-6), reference[:8], desired[:8] * 0)
    assert np.abs(model.predict(reference[:8]) - still).max() <= 1 < np.abs(still).max()


DESIGNS = [
    {"taps": 1, "rule": "lms", "rate": 0.6},
    {"taps": 7, "epsilon": 1, "rate": 1.5, "leak": 0.01},
    {"taps": 33, "rule": "lms", "rate": 1.9, "max_weight": 7},
    {"taps": 66, "rate": 1e-5},
]


@pytest.mark.parametrize(
    "tools", ["host", "avr", "cortex_m0", "cortex_m4", "rv32", "esp32", "esp8266"]
)
def test_every_cpu_has_the_same_bits(tools, request, tmp_path):
    tools = request.getfixturevalue(tools)
    models = [*(at_any_rate(**design) for design in DESIGNS), hum_canceller(60, 441, 3, 0.2)]
    levels = ["-O0"], ["-O2"], ["-Os", "-flto"], ["-Os"], ["-Os", "-DNEUROGEN_PORTABLE"]
    for number, (model, flags) in enumerate(zip(models, levels, strict=True)):
        cases = Cases(model.spec, None, 120)
        folder = library(model.spec, tmp_path / str(number))
        replies = run_batches(model.spec, folder, cases.batches(), replace(tools, flags=flags))
        assert first_difference(replies) is None


@pytest.mark.parametrize("rule", ["nlms", "lms"])
@pytest.mark.parametrize("inputs", RAW)
def test_raw_counts_are_cleaned_as_well_as_centred_ones(inputs, rule):
    survives, noise = RAW[inputs].score(adaptive_filter(32, rule))
    assert survives == pytest.approx(1, abs=0.05)
    assert noise < RAW[inputs].centred().score(adaptive_filter(32, "nlms", 0.1))[1] + 1


def test_a_named_rate_keeps_the_textbook_filter_and_its_need_of_centring():
    assert Pickup.of(60).score(adaptive_filter(32, "nlms", 0.1))[0] < 0.3


def test_what_is_kept_rests_at_zero():
    log = Pickup.of(10, (3000, 100))
    cleaned = log.desired - filtered(adaptive_filter(32), log.reference, log.desired)
    assert abs((cleaned - log.wanted)[5000:].mean()) < 0.3


@pytest.mark.parametrize("left", [0, 0.4], ids=["dead", "dithering"])
def test_the_weights_outlast_a_silent_reference(left):
    log = Pickup.of(np.repeat([60, left, 60], [8000, 100_000, 400]), samples=108_400)
    assert log.score(adaptive_filter(32), slice(-400, None))[1] < -18


@pytest.mark.parametrize("value", [0, 32767])
@pytest.mark.parametrize("signal", ["reference", "desired"])
def test_a_glitch_does_no_harm_once_it_has_left_the_line(signal, value):
    log, after = Pickup.of(60, tone=1), slice(8032, 8500)
    _, without = log.score(adaptive_filter(32), after)
    getattr(log, signal)[8000] = value
    assert log.score(adaptive_filter(32), after)[1] < without + 1 < -30


def test_a_glitch_in_the_first_sample_is_forgotten():
    log = Pickup.of(20, (2048, 2048))
    log.reference[0] = log.desired[0] = 0
    assert log.score(adaptive_filter(32))[1] < -20


def test_a_change_that_lasts_is_followed():
    log, sign = Pickup.of(60, samples=30_000, tone=5), np.repeat([1, -1], [20_000, 10_000])
    flipped = replace(log, reference=512 + sign * (log.reference - 512))
    assert flipped.score(adaptive_filter(32), slice(24_000, None))[1] < -25


def test_clicks_in_a_quiet_reference_are_learned_and_not_clipped():
    clicks = 600 * (np.arange(40_000) % 300 == 0) + np.random.default_rng(0).normal(size=40_000)
    noise = np.convolve(clicks, [0.6, 0.3, -0.2])[: len(clicks)]
    cleaned = counts(noise) - filtered(adaptive_filter(32), counts(512 + clicks), counts(noise))
    assert decibels(cleaned[-5000:], noise) < -15


def test_recalibrating_finds_new_offsets_at_once_and_keeps_the_weights():
    model, old, new = adaptive_filter(32), Pickup.of(60, tone=1), Pickup.of(6, (3000, 90), tone=0.1)
    interpreter, entries = Interpreter(model.spec.program.state), model.spec.program.entry_points

    def cleaned(log, count):
        pairs = np.c_[log.reference, log.desired][:count, :, None].astype(int)
        return log.desired[:count] - [entries["filter"].run(interpreter, *it)[0] for it in pairs]

    cleaned(old, 2000)
    entries["learner_recalibrate"].run(interpreter)
    assert decibels(cleaned(new, 400)[200:], new.noise) < -12


def restless(samples, seed):
    """Two signals that jump between every swing, offset, colour and extreme."""
    random, parts = np.random.default_rng(seed), []
    while sum(map(len, parts)) < samples:
        t = np.arange(random.choice([1, 40, 200, 1500]))[:, None]
        waves = random.normal(size=t.shape), np.sin(t * random.random() ** 3), (-1) ** t, 0 * t
        swings = 2 ** random.uniform(-1, 17, 2)
        offsets = random.choice([0, 512, -32768, 32767, 9000], 2)
        parts.append(waves[random.integers(4)] * swings + offsets + random.normal(size=(len(t), 2)))
    return counts(np.vstack(parts)[:samples]).T


AUTORANGING = [
    {"taps": 1, "rate": 1.9},
    {"taps": 13, "rule": "lms", "max_weight": 7, "leak": 0.001},
    {"taps": 32},
    {"taps": 130, "rate": 1e-4, "epsilon": 3000},
]


@pytest.mark.parametrize("number", range(len(AUTORANGING)))
def test_no_signal_overflows_an_autoranging_filter(number, host, tmp_path):
    model = at_any_rate(**AUTORANGING[number], textbook=False)
    stages = [(1, 20_000, *restless(4096, seed)) for seed in range(30)]
    assert np.abs(weights_after(model, host, tmp_path, *stages)).max() < 2


@pytest.mark.parametrize(
    ("tools", "number"), [("avr", 2), ("avr", 3), ("cortex_m0", 1), ("cortex_m4", 3), ("rv32", 0)]
)
def test_autoranging_has_the_same_bits_on_every_cpu(tools, number, request, tmp_path):
    model = at_any_rate(**AUTORANGING[number], textbook=False)
    batches = Cases(model.spec, model.dataset(*restless(700, number)), 700).batches()
    folder, tools = library(model.spec, tmp_path), request.getfixturevalue(tools)
    assert first_difference(run_batches(model.spec, folder, batches, tools)) is None


def test_a_glitch_does_not_set_the_hum_canceller_ringing():
    t = np.arange(3000)
    sample = counts(512 + 20 * np.sin(2 * np.pi * t / 20))
    sample[2000] = 32767
    default, textbook = hum_canceller(50, 1000), hum_canceller(50, 1000, rate=0.01)
    assert filtered(default, sample)[2001:].std() < 1 < 50 < filtered(textbook, sample)[2001:].std()


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ((50, 51), "50 Hz folds to 1 Hz"),
        ((60, 58), "60 Hz folds to 2 Hz"),
        ((50, 152, 4), "150 Hz folds to 2 Hz.*--harmonics 2"),
        ((50, 56, 2, 0.15), "50 Hz folds to 6 Hz"),
    ],
)
def test_a_hum_that_folds_onto_slow_signals_is_refused(design, cause):
    with pytest.raises(InputError, match=cause):
        hum_canceller(*design)


def test_a_folded_notch_cannot_be_widened_later():
    with pytest.raises(InputError, match="folds to 1 Hz"):
        hum_canceller(50, 51, rate=0.002).learning_by(0.1)


@pytest.mark.parametrize(
    "design",
    [(50, 100), (50, 101), (50, 250, 4), (60, 50)],
    ids=["Nyquist", "near", "met", "clear"],
)
def test_other_folds_are_harmless(design):
    t = np.arange(2000) / design[1]
    signal, hum = 200 * np.sin(2 * np.pi * 1.2 * t), 100 * np.sin(2 * np.pi * design[0] * t + 1)
    cleaned = filtered(hum_canceller(*design), counts(512 + signal + hum)) - 512
    assert decibels((cleaned - signal)[1000:], signal) < -35


@pytest.mark.parametrize("offset", [0, 30_000, -32_000])
def test_hum_and_its_harmonic_go_whatever_the_offset(offset):
    log = pulse_with_hum(6) - 2048 + offset
    left = (filtered(hum_canceller(50, 1000, 3), log.adc) - log.clean)[2000:]
    assert decibels(left, (log.adc - log.clean)[2000:]) < -35
    assert abs(left.mean()) < 0.5
    only_the_first = (filtered(hum_canceller(50, 1000), log.adc) - log.clean)[2000:]
    assert only_the_first.std() == pytest.approx(80 / 2**0.5, rel=0.03)


@pytest.mark.parametrize(("hertz", "sample_rate"), [(60, 44100), (50, 128.5), (60, 100)])
def test_any_sample_rate_keeps_the_signal_and_loses_the_hum(hertz, sample_rate):
    t = np.arange(int(5 * sample_rate)) / sample_rate
    signal, hum = 9000 * np.sin(2 * np.pi * 7 * t), 20000 * np.sin(2 * np.pi * hertz * t)
    model, later = hum_canceller(hertz, sample_rate), t >= 3
    assert decibels(filtered(model, counts(hum))[later], hum) < -60
    assert abs(decibels(filtered(model, counts(signal))[later], signal[later])) < 0.1


def test_the_commands(cli, avr, tmp_path):
    run = cli("filter", "--hum", 50, "--sample-rate", 1000, "-o", "hum.json")
    assert "of the 1.0 ms between samples" in run.err
    run = cli("filter", "--hum", 50, "--sample-rate", 48000, "-o", "fast.json", "--json")
    assert "cannot keep up" in json.loads(run.out)["checks"][-1]["detail"]
    assert (run.status, (tmp_path / "fast.json").exists()) == (1, False)
    hum_canceller(50, 48000).generate("fast")
    assert cli("verify", "fast").status == 1

    reference, _, desired = identification(8192, 33, 200)
    np.savetxt("log.csv", np.c_[desired, reference], "%d", ",", header="mic,far", comments="")
    assert cli("filter", "--taps", 32, "--learn", "nlms", "-o", "echo.json").status == 0
    out = cli("replay", "echo.json", "log.csv", "--inputs", "far", "--target", "mic").out
    estimates = filtered(Model.load("echo.json"), reference, desired)
    assert out.split()[1:] == [f"log.csv:{i + 2},{it}" for i, it in enumerate(estimates)]
    assert "--inputs" in cli("replay", "echo.json", "log.csv").err
    np.savetxt("volts.csv", reference / 1e4)
    assert "whole counts" in cli("predict", "hum.json", "volts.csv").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--taps 32"),
        ("--taps 0", "--taps must"),
        ("--taps 400 --board uno", "fewer --taps"),
        ("--taps 8192 --sample-rate 1000", "fewer --taps"),
        ("--taps 8192 --max-weight 7", "--taps must"),
        ("--taps 8 --rate 2", "--rate must"),
        ("--taps 8 --leak 0.5", "--leak must"),
        ("--taps 8 --rate nan", "--rate must"),
        ("--hum 50", "--sample-rate"),
        ("--hum 50 --sample-rate 1000 --harmonics 3 --rate 0.5", "--rate must"),
        ("--hum 50 --sample-rate 100 --harmonics 2", "100 Hz looks constant"),
        ("--hum 50 --sample-rate 1000 --leak 0.001", "goes with --taps"),
    ],
)
def test_bad_options_are_refused(arguments, cause, cli, tmp_path):
    run = cli("filter", *arguments.split(), "-o", "f.json")
    assert (run.status, cause in run.err, list(tmp_path.iterdir())) == (2, True, [])
