"""Finding a board, and talking to it whatever else is on the line."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from samples import needs
from simulated_board import LINE, answer, board, drifted

from neurogen import InputError
from neurogen.device import ports
from neurogen.device.link import Link
from neurogen.device.session import Device
from neurogen.device.simulator import Simulation
from neurogen.model import state

pytestmark = needs("avr-gcc")
SLOW_AND_CHATTY = """
#include <co_console.hpp>
Co model;
CoConsole console(model, Serial);
void setup() {
    delay(700);  // A bootloader, which hears nothing.
    Serial.begin(115200);
    Serial.print(F("\\xfe\\x02 rst:0x1 (POWERON_RESET)\\r\\nboot 12,34"));
    model.begin();
}
void loop() { Serial.print(millis()); delay(300); console.poll(); }
"""


def test_garbage_long_and_half_lines_change_no_weight_and_never_hang(project):
    sample, noise = f"{LINE},30,40".encode(), random.Random(0)
    with board(project("nlms")) as (device, port):
        before = device.weights().spec
        device._link.request("B")
        for bad in (
            *(b"hello", b"save me", sample[:-3], sample + b",1", b"x" + sample, sample + b"\0"),
            *(sample[:-2] + b"inf", sample[:-2] + b"4 0", sample + b"0" * 40, b"1," * 3000),
            sample[:9] + sample,
        ):
            assert answer(port, bad + b"\n").startswith("?")
        assert "missing" in answer(port, sample[:-2] + b"\n")
        # The start of a sample, whose end comes only much later.
        assert "did not end" in answer(port, sample[:-1])
        assert answer(port, b"\n").startswith("? Send")
        for _ in range(20):
            port.write(noise.randbytes(200) + b"\x02" + noise.randbytes(20).hex().encode() + b"\n")
        port.write(sample[:-1])  # The link must not complete this one.
        assert device.weights().spec == before

        device._link.request("B")
        assert not answer(port, sample + b"\r\n").startswith("?")
        assert device.weights().spec != before


def test_lines_that_overflowed_the_buffer_are_not_spliced_into_a_sample(project):
    folder = project("nlms")
    (folder / "src/main.cpp").write_text(SLOW_AND_CHATTY)
    with board(folder) as (device, port):
        before = device.weights().spec
        device._link.request("B")
        # The buffer keeps 63 bytes: eight inputs, the first target, and the second's first digit.
        port.write(b"1.000,2.000,3.000,4.000,5.000,6.000,7.000,8.000,30.0000000000,45\n")
        time.sleep(0.8)
        port.write(b"\n")
        time.sleep(0.5)
        assert device.weights().spec == before


def test_a_slow_chatty_sketch_that_boots_late_is_taught_every_row(project):
    folder, data = project("nlms"), drifted("nlms", 40)
    (folder / "src/main.cpp").write_text(SLOW_AND_CHATTY)
    with Device.connect(folder, "sim") as device:
        assert (device.teach(data).values == device.model.replay(data).values).all()


def test_a_lost_reply_or_a_damaged_request_teaches_its_row_exactly_once(project, monkeypatch):
    monkeypatch.setattr("neurogen.device.link._RESEND_SECONDS", 0.05)
    data, noise = drifted("nlms", 30), random.Random(1)

    def damaged(passing):
        at = noise.randrange(8 * len(passing) + 1)
        return passing[:at] + b"7" * (at < len(passing)) + passing[at + 1 :]

    with board(project("nlms")) as (device, port):
        read, write = port.read, port.write
        port.read, port.write = lambda n: damaged(read(n)), lambda line: write(damaged(line))
        assert (device.teach(data).values == device.model.replay(data).values).all()


def test_half_a_push_is_undone_and_the_computer_is_told(project):
    with board(project("nlms")) as (device, _):
        device.teach(drifted("nlms", 5))
        saved = device.weights().spec
        device._link.request("S", bytes(state.learned_bytes(saved) // 2))
        device._link.request("B")
        with pytest.raises(InputError, match="restarted, or the link stalled"):
            device._link.request("K")
        assert device.weights().spec == saved


def test_the_console_by_hand(project):
    typed = f"status\n{LINE}\n{LINE},30,40\n\n{LINE}9\b\nsave\nforget\n{LINE}\n"
    command = sys.executable, "-m", "neurogen", "device", "console", project("nlms"), "--port=sim"
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=60)
    blank, trained, before, learned, saved, forgotten, again = done.stdout.splitlines()
    assert (blank, saved, forgotten) == ("nothing is saved", "saved", "nothing is saved")
    assert trained == again != learned
    assert before.split()[0] == trained.split()[0]


@pytest.fixture
def terminal():
    """A port's name, and the descriptor that stands for its board."""
    far, near = os.openpty()
    yield os.ttyname(near), far
    os.close(far)
    os.close(near)


@pytest.mark.parametrize(
    ("printed", "message"),
    [(b"", "said nothing"), (b"\xfe\x80\x00" * 9, "--baud 115200"), (b"21.5\n", "'21.5', but no")],
)
def test_a_board_with_no_console_times_out_with_the_likely_cause(printed, message, terminal):
    name, far = terminal
    with ports.open_port(name, ports.BAUD, Path(), listen_only=True) as port:
        os.write(far, printed)
        with pytest.raises(InputError, match=message):
            Link(port, 0.2).request("H")


def test_a_model_too_large_for_a_console_is_named_as_the_cause(built, monkeypatch, terminal):
    monkeypatch.setattr("neurogen.device.session.console_fits", lambda _: False)
    name, _ = terminal
    with (
        ports.open_port(name, ports.BAUD, Path(), listen_only=True) as port,
        pytest.raises(InputError, match="no flash for a console"),
        Device.over(port, built("nlms"), 0.2),
    ):
        pass


def test_a_megas_bootloader_stays_while_it_is_spoken_to(built, monkeypatch):
    """That it gives way after the usual silence, every other test of a Mega shows."""
    monkeypatch.setattr(ports, "BOOT_SECONDS", 0.2)
    with (
        ports.simulated_port(Simulation.of(built("prototype"))) as port,
        pytest.raises(InputError, match="said nothing"),
    ):
        Link(port, 2.5).request("H")


def test_a_real_port_hears_nothing_until_the_bootloader_is_done(monkeypatch, terminal):
    monkeypatch.setattr(ports.time, "sleep", sleep := Mock())
    name, _ = terminal
    usb = SimpleNamespace(device=name, vid=0x303A, pid=0x1001)
    monkeypatch.setattr(ports, "comports", lambda: [usb])
    with ports.open_port(None, ports.BAUD, Path()) as port:
        sleep.assert_called_once_with(2)
        with pytest.raises(InputError, match="-DARDUINO_USB_CDC_ON_BOOT=1"):
            Link(port, 0.1).request("H")


def test_the_port_is_found_when_there_is_one(monkeypatch, built, cli):
    def plugged(*vendors):
        found = [
            SimpleNamespace(device=f"./port{i}", vid=vendor, description="Uno")
            for i, vendor in enumerate(vendors)
        ]
        monkeypatch.setattr(ports, "comports", lambda: found)
        run = cli("device", "check", built("frozen"))
        assert run.status == 2
        return run.err

    assert "--port sim" in plugged(None)
    assert "./port0 (Uno), ./port1 (Uno)" in plugged(0x2341, 0x1A86)
    assert "The port ./port1 failed: No such file" in plugged(None, 0x2341)
