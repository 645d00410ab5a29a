"""Finding and opening a serial port."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from serial import Serial, SerialException
from serial.tools.list_ports import comports

from neurogen.device.simulator import Simulation
from neurogen.errors import InputError

SIMULATOR = "sim"
BAUD = 115200
_READ_SECONDS, _WRITE_SECONDS = 0.05, 5


def find_port() -> str:
    """Return the one USB serial port. Computers list built-in ones that are never a board."""
    ports = [port for port in comports() if port.vid is not None]
    if not ports:
        raise InputError(
            "No USB serial port was found. Plug the board in, name its --port, "
            "or try a simulated one with --port sim."
        )
    if len(ports) > 1:
        listed = ", ".join(f"{port.device} ({port.description})" for port in ports)
        raise InputError(f"There are several serial ports. Choose one with --port: {listed}.")
    return ports[0].device


@contextmanager
def open_port(name: str | None, baud: int, project: Path) -> Iterator[Serial]:
    """Open a port by name, the only one, or that of `project` in the simulator."""
    name = name or find_port()
    with ExitStack() as stack:

        def connect(path: str) -> Serial:
            port = Serial(path, baud, timeout=_READ_SECONDS, write_timeout=_WRITE_SECONDS)
            return stack.enter_context(port)

        try:
            if name != SIMULATOR:
                yield connect(name)
                return
            simulation = Simulation.of(project)
            board_end, our_end = os.openpty()
            stack.callback(os.close, our_end)
            with os.fdopen(board_end, "rb", buffering=0):
                port = connect(os.ttyname(our_end))
                stack.enter_context(simulation.powered(board_end))
            yield port
        except SerialException as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            raise InputError(
                f"The port {name} failed: {cause}. Check the cable, that no serial monitor has "
                "the port open, and that you may use it."
            ) from error
