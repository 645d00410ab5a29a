"""Recording what a board prints, from a pty that stands in for its port."""

import os
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from neurogen import InputError, Model
from neurogen.device.capture import Recording, record


@contextmanager
def chatter(text, silent_for):
    """A port on which a sketch prints `text`."""
    far, near = os.openpty()
    timer = threading.Timer(silent_for, os.write, (far, text))
    timer.start()
    yield os.ttyname(near)
    timer.join()
    os.close(far)
    os.close(near)


def test_capture_adds_labelled_recordings_that_train(cli):
    def capture(label, text, *until):
        with chatter(text.encode(), 0.5) as port:
            return cli(
                "device", "capture", "--label", label, "-o", "fruit.csv", "--port", port, *until
            )

    apples = "".join(f"red:{200 + i % 7} green:{40 + i % 3}\r\n" for i in range(30))
    assert capture("apple", f"Ready!\r\n{apples}", "--rows", 20).status == 0
    pears = (
        "red:90 green:180\nred:91 green:181\n\nred:92 green:182\nred:93 green:183\nred:94 green:1"
    )
    assert capture("pear, ripe", pears, "--seconds", 0.3).status == 0
    lines = Path("fruit.csv").read_text().splitlines()
    assert lines[:2] == ["red,green,label", "200,40,apple"]
    assert [line.partition(",")[0] for line in lines[21:]] == ["", "90", "91", "", "92", "93"]
    assert cli("train", "fruit.csv", "--target", "label", "-o", "m.json").status == 0
    assert Model.load("m.json").spec.labels == ["apple", "pear, ripe"]

    run = capture("plum", "a,b,c\n1,2,3\n4,5,6\n", "--seconds", 0.3)
    (spare,) = Path().glob("fruit-*.csv")
    assert (run.status, spare.name in run.err) == (2, True)
    assert spare.read_text() == "a,b,c,label\n1,2,3,plum\n4,5,6,plum\n"
    assert Path("fruit.csv").read_text().splitlines() == lines
    assert "printed nothing" in capture("plum", "", "--timeout", 0.2).err
    assert "--label" in capture("=1+1", "1\n").err


def test_capture_drops_a_line_that_was_under_way(tmp_path):
    read = Mock(side_effect=[b"3,4\n", b"103,104\n105,106\n107,10", KeyboardInterrupt])
    recording = Recording(tmp_path / "a.csv", "a")
    data = record(SimpleNamespace(read=read, in_waiting=0), recording, None, 1)
    assert data.inputs.tolist() == [[103, 104], [105, 106]]


@pytest.mark.parametrize("before", ["", "a,b,label\n0,0,old"])
def test_a_capture_is_the_same_however_often_it_was_saved(before, tmp_path):
    heard = b"Version 2\na:1\na:1 b:2\na:3 b:4\n\na:5 b:6\na:7 b:8\n"
    for folder, ends in (("once", [len(heard)]), ("often", range(1, len(heard) + 1))):
        (tmp_path / folder).mkdir()
        (file := tmp_path / folder / "a.csv").write_text(before)
        recording = Recording(file, "new")
        for end in ends:
            with suppress(InputError):
                recording.save(heard[:end])
        assert list(file.parent.iterdir()) == [file]
    assert file.read_text() == (tmp_path / "once/a.csv").read_text()
    assert file.read_text().endswith("7,8,new\n")
