"""The spectrum: against SciPy, on every CPU, and from damaged files. All signals are simulated."""

import json
from dataclasses import replace

import numpy as np
import pytest
from front_ends import SANITISED, STRICT, difference, hearing
from scipy.io import wavfile
from spectra import DECIBELS, KINDS, extreme_frames, in_blocks, mean_squares, ratios, typical_frames

import neurogen
from neurogen import InputError, Options, Selection
from neurogen.fixed import INT16
from neurogen.model.reference import frozen
from neurogen.stages.features import fft
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.spectrum import RecordingSpectrum, Spectrum
from neurogen.stages.recordings import Gate
from neurogen.stages.windows import Windowing
from neurogen.training.features.spectra import linear_edges, mel_edges, usual_spectra
from neurogen.verifying.streams import stream_batches

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GATE = Gate(block=10, trigger=300, pause=40, shortest=5, limit=900, trims=False)
SLICED = {"slices": 3, "relative": True, "channels": [0, 2]}
SILENCE = {"trim": 1500, "depth": 2000, "gap": 1, "tail": 1}
FRONT_ENDS = {
    "one frame": (Windowing(length=32, hop=32), Spectrum(frame=32, edges=[1, 2, 9, 16]), 1, "rv32"),
    "slices, with some left out": (
        Windowing(length=117, hop=50, min_motion=90),
        Spectrum(frame=16, edges=[2, 3, 7], **SLICED), 3, "cortex_m4"
    ),
    "from kept samples": (
        Windowing(length=70, hop=9), Spectrum(frame=32, edges=[1, 16], slices=2), 2, "cortex_m0"
    ),
    "recordings": (GATE, RecordingSpectrum(frame=64, edges=[1, 5, 32], rows=2), 1, "cortex_m4"),
    "recordings in slices": (
        GATE, RecordingSpectrum(frame=16, edges=[1, 3, 8], rows=6, **SLICED, **SILENCE), 3, "avr"
    ),
}  # fmt: skip


@pytest.mark.parametrize("frame", fft.FRAMES)
@pytest.mark.parametrize("decibels", DECIBELS)
@pytest.mark.parametrize("kind", KINDS)
def test_it_is_45_decibels_above_its_error(kind, decibels, frame):
    assert min(ratios(typical_frames(kind, decibels, frame, 40))) > 45


@pytest.mark.parametrize("edges", [linear_edges(256, 16), mel_edges(256, 24, 16_000)])
@pytest.mark.parametrize(("size", "offset"), [(8000, 0), (80, -20_000), (1, 512)])
def test_the_levels_are_scipys_whatever_the_size_and_the_offset(edges, size, offset):
    frames = np.rint(np.random.default_rng(0).normal(offset, size, (40, 256))).astype(int)
    exact, ours = mean_squares(frames.clip(INT16.low, INT16.high), edges)
    assert np.quantile(abs(10 * np.log10(ours / exact)), 0.99) < 0.2


@pytest.mark.parametrize("frame", [16, 128, 1024])
def test_the_inputs_that_drive_each_bin_furthest_overflow_nothing(frame):
    impulses = np.eye(frame, dtype=int) * 16_000
    re, im, _ = fft.windowed_bins(impulses)
    re, im, gain = fft.windowed_bins(np.where(np.r_[re, im] > 0, INT16.high, INT16.low))
    assert set(gain) == {-2}
    assert 2**14 < abs(np.r_[re, im]).max() < 2**15
    assert (re.astype(int) ** 2 + im.astype(int) ** 2).sum(axis=0).max() < 2**31


def test_mel_bands_are_even_in_mels_and_none_is_empty():
    mels = np.log1p(np.array(mel_edges(1024, 12, 16_000)) * 16_000 / 1024 / 700)
    np.testing.assert_allclose(np.diff(mels), np.diff(mels).mean(), rtol=0.07)
    assert mel_edges(32, 15, 44_100) == linear_edges(32, 15) == list(range(1, 17))


def test_a_word_has_the_same_features_whatever_its_loudness_and_the_silence_around_it():
    random = np.random.default_rng(0)
    family = usual_spectra(1, None, Options(window="auto", sample_rate=8000))[0]
    word = np.r_[random.normal(0, 6000, 512), random.normal(0, 2000, 512).cumsum() / 9]

    def features(samples):
        codes = np.rint(samples).astype(int)[:, None]
        return family.describe(Pieces.windows(codes, np.array([0]), len(codes)))[0]

    far = np.r_[np.zeros(128), word / 16, np.zeros(128)] + 900
    assert np.ptp(features(word)) > 1000
    np.testing.assert_allclose(features(far[128:]), features(word), atol=20)
    # A silent frame in front changes which frames are averaged into a row.
    assert np.corrcoef(features(far), features(word))[0, 1] > 0.85


@pytest.mark.parametrize(
    ("cpu", "flags", "frame"),
    [
        ("host", " ".join(SANITISED), 1024),
        ("avr", "-Os -flto", 256),
        ("avr", "-O0", 16),
        ("avr", "-Os -DNEUROGEN_PORTABLE", 32),
        ("cortex_m0", "-Os", 256),
        ("cortex_m0", "-O0", 32),
        ("cortex_m3", "-O2", 64),
        ("cortex_m4", "-Os", 256),
        ("cortex_m4", "-O0", 1024),
        ("rv32", "-Os", 512),
        ("esp32", "-Os", 128),
        ("esp8266", "-Os", 16),
    ],
)
def test_each_cpu_gives_the_same_bits_for_extreme_frames(cpu, flags, frame, request, tmp_path):
    family = Spectrum(frame=frame, edges=linear_edges(frame, min(frame // 2 - 1, 20)))
    spec = hearing(Windowing(length=frame, hop=frame), family)
    codes = np.r_[extreme_frames(frame), typical_frames("tones", 0, frame, 2)].reshape(-1, 1)
    batches = [
        batch
        for size in (frame, 37)
        for batch in in_blocks(
            spec, "extreme", codes[: len(codes) // size * size], size, frame + 37
        )
    ]
    tools = replace(request.getfixturevalue(cpu), flags=flags.split())
    assert not difference(spec, batches, tools, tmp_path)


@pytest.mark.parametrize("which", FRONT_ENDS)
def test_each_front_end_is_exact_sanitised_and_free_of_warnings(which, request, shell, tmp_path):
    *parts, cpu = FRONT_ENDS[which]
    spec = hearing(*parts)
    for tools in (
        replace(request.getfixturevalue("host"), flags=SANITISED),
        request.getfixturevalue(cpu),
    ):
        assert not difference(spec, stream_batches(spec, None), tools, tmp_path)
    shell("gcc", *STRICT, *tmp_path.glob("*.c"))


@pytest.mark.parametrize(
    ("which", "damage"),
    [
        ("one frame", {"frame": 48}),
        ("one frame", {"frame": 64}),
        ("one frame", {"slices": 2}),
        ("one frame", {"edges": [0, 2, 9, 16]}),
        ("one frame", {"edges": [1, 9, 9, 16]}),
        ("one frame", {"edges": [1, 2, 9, 17]}),
        ("one frame", {"edges": [1, 2, 9]}),
        ("one frame", {"channels": [1]}),
        ("one frame", {"kind": "recording_spectrum", "rows": 2}),
        ("recordings", {"rows": 3}),
        ("recordings", {"rows": 2048}),
        ("recordings", {"trim": -1}),
        ("recordings", {"gap": 256}),
    ],
    ids=str,
)
def test_a_damaged_model_file_is_refused(which, damage, tmp_path):
    model = json.loads(hearing(*FRONT_ENDS[which][:3]).to_json())
    (file := tmp_path / "model.json").write_text(json.dumps(model))
    assert neurogen.Model.load(file).spec.frontend
    model["frontend"]["families"][0] |= damage
    file.write_text(json.dumps(model))
    with pytest.raises(InputError):
        neurogen.Model.load(file)


def sweep(random, rises):
    """A simulated word, whose pitch rises or falls. Statistics cannot tell which."""
    pitch = np.linspace(0.3, 2, random.integers(1500, 2500))[:: 1 if rises else -1]
    return np.sin(pitch.cumsum()) * random.uniform(3000, 20_000)


def test_words_are_told_apart_by_default_and_when_live_and_quiet(tmp_path):
    random = np.random.default_rng(0)
    for i in range(24):
        (folder := tmp_path / ("down", "up")[i % 2]).mkdir(exist_ok=True)
        wavfile.write(folder / f"{i}.wav", 8000, sweep(random, i % 2).astype(np.int16))
    spec = neurogen.train(tmp_path, Selection(), Options(window="auto")).model.spec
    assert spec.frontend.family_names == ["spectrum"]
    stream = np.concatenate([np.r_[np.zeros(3000), sweep(random, i % 2) / 2] for i in range(7)])
    counts = np.rint(random.normal(stream / 64 + 20, 0.7)).astype(int)
    assert frozen(spec, spec.frames(64 * counts[:, None])[1]).ravel().tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--window 64 --frame 48", "a power of two from 16 to 1024"),
        ("--window 64 --frame 128", "a --window of 128 or more"),
        ("--window 8 --features spectrum", "a --window of 16 or more"),
        ("--window 64 --frame 32 --bands 16", "at most 15 --bands"),
        ("--window 64 --frame 32 --bands 5", "5 log bands"),
        ("--window 64 --bands 20", "20 log bands (frames of 64)"),
    ],
)
def test_the_frame_and_the_bands_are_honoured_or_refused(options, says, cli):
    random = np.random.default_rng(0)
    for name, pitch in (("low", 0.4), ("high", 1.9)):
        hum = random.normal(900 * np.sin(pitch * np.arange(1500)), 200)
        wavfile.write(f"{name}.wav", 2000, hum.astype(np.int16))
    run = cli("train", "low.wav", "high.wav", "-o", "m.json", *options.split())
    assert says in run.out + run.err
    assert bool(run.status) != ("log bands" in says)
