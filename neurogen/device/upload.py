"""Building and flashing a project, through PlatformIO."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from neurogen.emitting.render import boards_of
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec


def _platformio() -> list[str]:
    if find_spec("platformio"):
        return [sys.executable, "-m", "platformio"]
    # PlatformIO's installer and its editor extension keep it here, off the PATH.
    own = [str(Path.home() / ".platformio/penv" / programs) for programs in ("bin", "Scripts")]
    if found := shutil.which("pio", path=os.pathsep.join([*os.get_exec_path(), *own])):
        return [found]
    raise InputError("upload needs PlatformIO. Install it with `pip install platformio`.")


def upload(project: Path, board: str | None = None, port: str | None = None) -> bool:
    """Return whether PlatformIO succeeded. What it prints goes to standard error."""
    if not (project / "platformio.ini").is_file():
        raise InputError(f"{project} has no platformio.ini. Name a generated project's folder.")
    if port == "sim":
        raise InputError("The simulator needs no upload: `neurogen device` builds for it.")
    boards = [it.id for it in boards_of(ModelSpec.load(project / "model.json"))]
    if not board and len(boards) > 1:
        raise InputError(f"Say which board is plugged in, with --board: {', '.join(boards)}.")
    options = [f"--project-dir={project}", f"--environment={board or boards[0]}"]
    options += [f"--upload-port={port}"] if port else []
    quiet = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "No"} | dict(os.environ)
    command = [*_platformio(), "run", "--target=upload", *options]
    return subprocess.call(command, env=quiet, stdout=sys.__stderr__) == 0
