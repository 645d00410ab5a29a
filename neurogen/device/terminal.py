"""A plain serial monitor, for a board or the simulator."""

import time
from collections.abc import Iterable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import TextIO

from serial import Serial

from neurogen.device.link import Link
from neurogen.errors import InputError

_BOOT_SECONDS, _ANSWER_SECONDS = 3, 3


def converse(port: Serial, lines: Iterable[str], screen: TextIO) -> None:
    """Show all that the board prints. Send each line once the one before has been answered."""
    with suppress(InputError):  # Wait out a reset, though the sketch may have no console.
        Link(port, _BOOT_SECONDS).request("B")
    typed: SimpleQueue[str | None] = SimpleQueue()

    def listen() -> None:
        for line in lines:
            typed.put(line)
        typed.put(None)

    Thread(target=listen, daemon=True).start()
    ended, answered, sent = False, True, 0.0
    while True:
        heard = port.read_until()
        print(heard.decode(errors="replace").replace("\r", ""), end="", file=screen, flush=True)
        overdue = time.monotonic() > sent + _ANSWER_SECONDS
        answered = answered or overdue or heard.endswith(b"\n")
        if ended and (overdue or not heard):
            return
        if answered and not ended and not typed.empty():
            line = typed.get()
            ended = line is None
            if line and line.strip():
                port.write(line.strip().encode() + b"\n")
                answered, sent = False, time.monotonic()
