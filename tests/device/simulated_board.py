"""The real sketch on a simulated Uno, over a pty. Closing the port cuts the board's power."""

from contextlib import contextmanager

from samples import classes, quantities

from neurogen import Model
from neurogen.device import ports
from neurogen.device.link import Link
from neurogen.device.session import Device

MODELS = {
    "nlms": (quantities(8, 2), {"learn": "nlms", "rate": 0.2}),
    "softmax": (classes(), {"learn": "lms", "hidden": [4]}),
    "prototype": (classes(rows=600, count=8), {"learn": "prototype", "boards": ["megaatmega2560"]}),
    "frozen": (classes(), {"hidden": [4]}),
}
LINE = "1,2,3,4,5,6,7,8"


def drifted(kind, rows):
    data = MODELS[kind][0][:rows]
    data.targets = (data.targets + 1) % len(data.labels) if data.labels else data.targets + 1
    return data


@contextmanager
def board(folder):
    """A device, and the port under it for typing into."""
    with ports.open_port("sim", ports.BAUD, folder) as port:
        yield Device(Model.load(folder), Link(port, 10)), port


def answer(port, text):
    port.timeout = 5
    port.write(text)
    return port.readline().decode().strip()


def sim(cli, *arguments):
    return cli("device", *arguments, "--port", "sim")


def weights(folder):
    with Device.connect(folder, "sim") as device:
        return device.weights().spec.layers
