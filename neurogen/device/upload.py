"""Building and flashing a project, through PlatformIO."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from neurogen.codegen.history import History
from neurogen.codegen.render import boards_of
from neurogen.device.ports import find_port, usb_ports
from neurogen.device.session import PROBE_TIMEOUT, Device, UnknownModelError
from neurogen.errors import InputError
from neurogen.interrupts import uninterrupted
from neurogen.model.loading import load


def _platformio() -> list[str]:
    if find_spec("platformio"):
        return [sys.executable, "-m", "platformio"]
    # PlatformIO's installer and its editor extension keep it here, off the PATH.
    own = [str(Path.home() / ".platformio/penv" / programs) for programs in ("bin", "Scripts")]
    if found := shutil.which("pio", path=os.pathsep.join([*os.get_exec_path(), *own])):
        return [found]
    raise InputError("upload needs PlatformIO. Install it with `pip install platformio`.")


def _keep_learned(project: Path, port: str | None, force: bool) -> Path | None:
    """New firmware may not load what the board has saved, and some uploads erase that."""
    history = History(project / "model.json")
    specs = load(history.file), *(it.spec for it in history.models())
    if not any(spec.rule for spec in specs) or not (port or usb_ports()):
        return None
    port = port or find_port()  # With several, PlatformIO might flash one that was not asked.
    with ExitStack() as stack:
        try:
            device = stack.enter_context(Device.connect(project, port, timeout=PROBE_TIMEOUT))
        except UnknownModelError as error:
            if error.saved and not force:
                raise InputError(
                    f"The board has saved what it learned for a model that is not {project}'s. "
                    "Run `neurogen device pull` with its own project, and upload with --force."
                ) from error
            return None
        except InputError:
            return None  # A new board has no console to ask.
        return device.keep_learned()


def upload(
    project: Path, board: str | None = None, port: str | None = None, force: bool = False
) -> tuple[bool, Path | None]:
    """Return whether PlatformIO succeeded, and where what the board had learned was kept.

    What PlatformIO prints goes to standard error.
    """
    if not (project / "platformio.ini").is_file():
        raise InputError(f"{project} has no platformio.ini. Name a generated project's folder.")
    if port == "sim":
        raise InputError("The simulator needs no upload: `neurogen device` builds for it.")
    boards = [it.id for it in boards_of(load(project / "model.json"))]
    if not board and len(boards) > 1:
        raise InputError(f"Say which board is plugged in, with --board: {', '.join(boards)}.")
    options = [f"--project-dir={project}", f"--environment={board or boards[0]}"]
    options += [f"--upload-port={port}"] if port else []
    quiet = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "No"} | dict(os.environ)
    command = [*_platformio(), "run", "--target=upload", *options]
    kept = _keep_learned(project, port, force)
    with uninterrupted():  # Half a firmware does not boot.
        return subprocess.call(command, env=quiet, stdout=sys.__stderr__) == 0, kept
