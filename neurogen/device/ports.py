"""Finding and opening a serial port."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from serial import Serial, SerialException
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from neurogen.codegen import sketch
from neurogen.device.simulator import Simulation
from neurogen.errors import InputError

SIMULATOR = "sim"
BAUD = sketch.BAUD
BOOT_SECONDS = 2.0
"""Opening a port resets many boards. A Mega's bootloader stays for as long as it is spoken to."""
_ESP32_USB = 0x303A, 0x1001
_READ_SECONDS, _WRITE_SECONDS = 0.05, 5


def usb_ports() -> list[ListPortInfo]:
    """Computers also list built-in ones, which are never a board."""
    return [port for port in comports() if port.vid is not None]


def find_port() -> str:
    ports = usb_ports()
    if not ports:
        raise InputError(
            "No USB serial port was found. Plug the board in, name its --port, "
            "or try a simulated one with --port sim."
        )
    if len(ports) > 1:
        listed = ", ".join(f"{port.device} ({port.description})" for port in ports)
        raise InputError(f"There are several serial ports. Choose one with --port: {listed}.")
    return ports[0].device


def socket_advice(device: str | None) -> str:
    """What to add when nothing answers on this port."""
    if not any((it.device, it.vid, it.pid) == (device, *_ESP32_USB) for it in usb_ports()):
        return ""
    return (
        " This is the ESP32's own USB socket, which is not Serial. Use neurogen::serial(), as the "
        "generated sketch does, or build with -DARDUINO_USB_MODE=1 -DARDUINO_USB_CDC_ON_BOOT=1."
    )


def _connect(path: str, baud: int) -> Serial:
    return Serial(path, baud, timeout=_READ_SECONDS, write_timeout=_WRITE_SECONDS)


@contextmanager
def simulated_port(simulation: Simulation) -> Iterator[Serial]:
    """Like an Uno, the board starts when its port is opened."""
    with ExitStack() as stack:
        board_end, our_end = os.openpty()
        stack.callback(os.close, our_end)
        with os.fdopen(board_end, "rb"):  # Once only the board has it, we hear if the board dies.
            port = stack.enter_context(_connect(os.ttyname(our_end), BAUD))
            stack.enter_context(simulation.powered(board_end))
        if simulation.bootloader.is_file():
            time.sleep(BOOT_SECONDS)
        yield port


@contextmanager
def open_port(
    name: str | None, baud: int, project: Path, listen_only: bool = False
) -> Iterator[Serial]:
    """Open a port by name, the only one, or that of `project` in the simulator.

    Unless `listen_only`, wait until the board may be spoken to.
    """
    name = name or find_port()
    try:
        simulation = Simulation.of(project) if name == SIMULATOR else None
        with simulated_port(simulation) if simulation else _connect(name, baud) as port:
            if not (simulation or listen_only):
                time.sleep(BOOT_SECONDS)
            yield port
    except SerialException as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(
            f"The port {name} failed: {cause}. Check the cable, that no serial monitor has the "
            "port open, and that you may use it."
        ) from error
