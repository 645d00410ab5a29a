import wave

import numpy as np
import pytest
from scipy.io import wavfile

from neurogen import InputError, Selection
from neurogen.data import files
from neurogen.data.dataset import read_rows, read_training

COUNTS = 256 * np.c_[np.arange(-100, 100), np.arange(200) * 37 % 101]
ANOMALY = Selection(task="anomaly")


def save(path, counts=COUNTS, rate=8000):
    path.parent.mkdir(exist_ok=True)
    wavfile.write(path, rate, counts.astype(np.int16))
    return path


@pytest.mark.parametrize("bits", [8, 16, 24, 32, "float"])
def test_every_depth_gives_16_bit_counts(bits, tmp_path):
    path = tmp_path / "clip.WAV"
    if bits == "float":
        wavfile.write(path, 8000, (COUNTS / 32768).astype(np.float32))
    else:
        samples = (COUNTS << 16).astype("<i4").view(np.uint8).reshape(-1, 4)[:, 4 - bits // 8 :]
        with wave.open(str(path), "wb") as file:
            file.setparams((2, bits // 8, 8000, 0, "NONE", ""))
            file.writeframes((samples ^ (128 if bits == 8 else 0)).tobytes())
    data = read_training([path], ANOMALY)
    assert (data.input_names, data.inputs.tolist()) == (["channel 1", "channel 2"], COUNTS.tolist())
    assert (data.sample_rate, data.timed) == (8000, True)


def test_each_file_is_a_recording_of_its_folders_class(tmp_path):
    for name, length in (("no/ann.wav", 50), ("no/bob.wav", 70), ("yes/ann.wav", 90)):
        save(tmp_path / name, COUNTS[:length, 1])
    data = read_training([tmp_path], Selection())
    assert (data.input_names, data.labels) == (["channel 1"], ["no", "yes"])
    assert data.recordings() == [slice(0, 50), slice(50, 120), slice(120, 210)]


def test_rates_must_agree(tmp_path):
    paths = [save(tmp_path / "no.wav"), save(tmp_path / "yes.wav", rate=16000)]
    with pytest.raises(InputError, match=r"yes\.wav is sampled at 16000 Hz, but .*no\.wav at 8000"):
        read_training(paths, Selection())
    with pytest.raises(InputError, match="at 16000 Hz, but the model at 8000 Hz"):
        read_rows(paths[1:], Selection(inputs=["channel 1"], sample_rate=8000))


def test_a_recording_that_was_cut_is_read_as_far_as_it_goes(tmp_path):
    path = save(tmp_path / "clip.wav")
    whole = path.read_bytes()
    for lost in range(1, 5):
        path.write_bytes(whole[:-lost])
        assert read_training([path], ANOMALY).inputs.tolist() == COUNTS[:-1].tolist()


def test_a_damaged_header_is_refused_or_harmless(tmp_path):
    path = save(tmp_path / "clip.wav")
    whole, refused = path.read_bytes(), 0
    damaged = [whole[:at] + byte + whole[at + 1 :] for at in range(44) for byte in (b"\0", b"\xff")]
    for content in (*damaged, *(whole[:end] for end in range(45))):
        path.write_bytes(content)
        try:
            assert np.isfinite(read_training([path], ANOMALY).inputs).all()
        except InputError as error:
            refused += "clip.wav" in str(error)
    assert refused > 80


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_WAV_BYTES", 100)
    with pytest.raises(InputError, match="more than 100 bytes"):
        read_training([save(tmp_path / "clip.wav")], ANOMALY)


def test_a_model_refuses_sound_at_another_rate(cli):
    noise = np.random.default_rng(0).normal(0, 3000, 4000)
    for name, rate, gain in (("loud", 8000, 1), ("soft", 8000, 0.1), ("other", 16000, 1)):
        wavfile.write(f"{name}.wav", rate, (gain * noise).astype(np.int16))
    cli("train", "loud.wav", "soft.wav", "--window", 100, "--hidden", 0, "-o", "m.json")
    assert cli("predict", "m.json", "soft.wav").status == 0
    assert "16000 Hz, but the model at 8000 Hz" in cli("predict", "m.json", "other.wav").err
