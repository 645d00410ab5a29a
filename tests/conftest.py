import gc
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import pytest
from host_boards import switch_on

from neurogen.cli.app import main
from neurogen.data.dataset import Selection, read_training
from neurogen.device.simulator import Simulation
from neurogen.toolchains.host import UnavailableError
from neurogen.verifying.cpus import toolchain


def pytest_sessionfinish(session):
    """In CI every tool is installed, so a skipped test means that something is broken."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NEUROGEN_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nNEUROGEN_NO_SKIPS is set, so the skipped tests are failures.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks every library and test that is now loaded.


@pytest.fixture(scope="session", autouse=True)
def _compile_arduinos_core_once():
    """It is the same in every project, and takes longer than a sketch."""
    archives, build = {}, Simulation._build

    def with_the_core(self, project):
        archive = self.folder / "core.a"
        if self.chip in archives and not archive.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            archive.write_bytes(archives[self.chip])
        build(self, project)
        archives.setdefault(self.chip, archive.read_bytes())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Simulation, "_build", with_the_core)
        yield


def _tools(cpu, chip=""):
    @pytest.fixture(scope="session")
    def tools(tmp_path_factory):
        try:
            return toolchain(cpu, chip, tmp_path_factory.mktemp(cpu))
        except UnavailableError as error:
            pytest.skip(str(error))

    return tools


host = _tools("host")
avr = _tools("avr", "ATmega328P")
cortex_m0 = _tools("cortex-m0")
cortex_m3 = _tools("cortex-m3")
cortex_m4 = _tools("cortex-m4")
rv32 = _tools("rv32")
esp32 = _tools("xtensa", "ESP32")
esp8266 = _tools("xtensa", "ESP8266")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "log.csv").write_text(content)
        return read_training([tmp_path / "log.csv"], Selection(**{"targets": ["y"]} | options))

    return read


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["neurogen", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def made_once(tmp_path_factory):
    """Fill the working folder by calling `make`, or with a copy of what it made before."""
    kept = tmp_path_factory.mktemp("made")

    def fill(make):
        if any(kept.iterdir()):
            shutil.copytree(kept, ".", dirs_exist_ok=True)
        else:
            make()
            shutil.copytree(".", kept, dirs_exist_ok=True)

    return fill


@pytest.fixture
def boot(tmp_path):
    """Run a program of host_boards.build, on the one board's storage."""
    return partial(switch_on, tmp_path)


@pytest.fixture(scope="session")
def shell():
    """Run a program, and fail the test with its output if it fails."""

    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
