"""The output of `boards`."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from neurogen.boards import BOARDS, CPUS, DEFAULT_BOARD, Storage
from neurogen.cli.summary import aligned
from neurogen.verifying.toolchains import UnavailableError
from neurogen.verifying.verify import toolchain


def _obstacle(cpu: str) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            toolchain(cpu, BOARDS[DEFAULT_BOARD].chip, Path(scratch))
        except UnavailableError as error:
            return str(error)
    return None


def _room(storage: Storage | None) -> str:
    return f"{storage.room:,} in {storage.kind}" if storage else "nothing"


def show_boards(as_json: bool) -> None:
    obstacles = {cpu: _obstacle(cpu) for cpu in CPUS}
    if as_json:
        cpus = {cpu: {"available": not why, "reason": why} for cpu, why in obstacles.items()}
        print(json.dumps({"boards": [asdict(b) for b in BOARDS.values()], "cpus": cpus}, indent=2))
        return
    boards = [
        (b.id, b.chip, b.cpu, str(b.megahertz), f"{b.flash:,}", f"{b.ram:,}", _room(b.storage))
        for b in BOARDS.values()
    ]
    heading = "board", "chip", "CPU", "MHz", "flash", "RAM", "can save"
    print(*aligned([heading, *boards], left=3), sep="\n")
    print("Any other PlatformIO board id gets portable C, and no check of its memory.")
    here = [(cpu, f"no: {why}" if why else "yes") for cpu, why in obstacles.items()]
    print("", *aligned([("CPU", "can this machine verify on it?"), *here], left=2), sep="\n")
