"""The output of `boards`."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from neurogen.boards import BOARDS, Storage
from neurogen.cli.summary import aligned
from neurogen.targets import TARGETS
from neurogen.toolchains.host import ToolError, UnavailableError
from neurogen.verifying.cpus import Place, stand_ins, toolchain


def _ability(place: Place) -> dict[str, Any]:
    cpu, board = place
    chip = board.chip if board else ""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            runs_on, reason = toolchain(cpu, chip, Path(scratch)).description, None
        except (UnavailableError, ToolError) as error:
            runs_on, reason = None, str(error)
    return {"chip": chip, "runs_on": runs_on, "reason": reason}


def _abilities(cpu: str) -> dict[str, Any]:
    cores = [_ability(place) for place in stand_ins(cpu)]
    available = any(core["runs_on"] for core in cores)
    reason = None if available else cores[0]["reason"]
    return {"available": available, "reason": reason, "cores": cores}


def _room(storage: Storage | None) -> str:
    return f"{storage.room:,} in {storage.kind}" if storage else "nothing"


def show_boards(as_json: bool) -> None:
    with ThreadPoolExecutor() as pool:
        cpus = dict(zip(TARGETS, pool.map(_abilities, TARGETS), strict=True))
    if as_json:
        print(json.dumps({"boards": [asdict(b) for b in BOARDS.values()], "cpus": cpus}, indent=2))
        return
    boards = [
        (b.id, b.chip, b.cpu, str(b.megahertz), f"{b.flash:,}", f"{b.ram:,}", _room(b.storage))
        for b in BOARDS.values()
    ]
    heading = "board", "chip", "CPU", "MHz", "flash", "RAM", "can save"
    print(*aligned([heading, *boards], left=3), sep="\n")
    print("Any other PlatformIO board id gets portable C, and no check of its memory.")
    here = [
        (cpu, it["chip"], f"yes: {it['runs_on']}" if it["runs_on"] else f"no: {it['reason']}")
        for cpu, abilities in cpus.items()
        for it in abilities["cores"]
    ]
    question = "CPU", "as in", "can this machine verify on it?"
    print("", *aligned([question, *here], left=3), sep="\n")
