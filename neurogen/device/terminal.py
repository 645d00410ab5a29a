"""A plain serial monitor, for a board or the simulator."""

import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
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
    busy_until = 0.0
    while True:
        heard = port.read_until()
        print(heard.decode(errors="replace").replace("\r", ""), end="", file=screen, flush=True)
        if heard.endswith(b"\n") or time.monotonic() > busy_until:
            with suppress(Empty):
                busy_until = 0.0
                if (line := typed.get_nowait()) is None:
                    return
                port.write(line.strip().encode() + b"\n")
                busy_until = time.monotonic() + _ANSWER_SECONDS * bool(line.strip())
