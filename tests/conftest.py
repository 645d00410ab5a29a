import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

from neurogen.cli.app import main
from neurogen.verifying.toolchains import UnavailableError
from neurogen.verifying.verify import toolchain


def pytest_sessionfinish(session):
    """In CI every tool is installed, so a skipped test means that something is broken."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NEUROGEN_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nNEUROGEN_NO_SKIPS is set, so the skipped tests are failures.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _tools(cpu, factory):
    try:
        return toolchain(cpu, "ATmega328P", factory.mktemp(cpu))
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    return _tools("host", tmp_path_factory)


@pytest.fixture(scope="session")
def avr(tmp_path_factory):
    return _tools("avr", tmp_path_factory)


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


@pytest.fixture(scope="session")
def shell():
    """Run a program, and fail the test with its output if it fails."""

    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
