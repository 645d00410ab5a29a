"""Nothing is lost or torn: not by retraining, a full disk, a closed terminal or a kill."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from samples import quantities, save, snapshot

from neurogen import Model
from neurogen.files import write_files

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")
TRAIN = "log.csv --target y0 --learn nlms"
SIGNALS = ["SIGTERM", "SIGHUP"]
_CHILD = """
import os, resource, signal, sys
from neurogen.cli.app import main

def signal_once(event, arguments, armed=[True]):
    if armed and event == {event!r} and {text!r} in str(arguments):
        armed.clear()
        os.kill(os.getpid(), signal.{signal})

sys.addaudithook(signal_once)
if {limit}:
    resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
main()
"""


def start(command, limit=0, signal="SIGTERM", at=("", "")):
    """Run neurogen with a limit on its files, or signal it `at` an audit event that has a text."""
    Path("scratch").mkdir(exist_ok=True)
    code = _CHILD.format(limit=limit, signal=signal, event=at[0], text=at[1])
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code, *command.split()],
        env=os.environ | {"TMPDIR": str(Path("scratch").resolve())},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def assert_ends_cleanly(process, status, message):
    (line,) = process.communicate(timeout=120)[1].splitlines()
    assert (process.returncode, message in line) == (status, True), line
    assert not [*Path("scratch").iterdir(), *Path().rglob(".neurogen-*")]
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


@pytest.fixture
def project(cli, made_once):
    """A project in ./co, then another log and the model new.json of it."""

    def make():
        for seed, name in enumerate(["old.json", "new.json"]):
            save(quantities(seed=seed), "log.csv")
            cli("train", *TRAIN.split(), "--name", "co", "-o", name)
        assert cli("generate", "old.json", "-o", "co").status == 0

    made_once(make)
    return snapshot("co")


def test_retraining_keeps_each_model_that_it_replaces_once(project, cli):
    old, new = (Path(name).read_bytes() for name in ("old.json", "new.json"))
    facts = json.loads(cli("generate", "new.json", "-o", "co", "--json").out)
    assert Path(facts["previous"]).read_bytes() == old
    assert "changes the model's identity" in facts["warnings"][0]
    for arguments in ("new.json --rate 0.01", "new.json", "old.json", "new.json", "old.json"):
        assert cli("generate", *arguments.split(), "-o", "co").status == 0
    assert sorted(snapshot("co/previous").values()) == sorted([old, new])

    assert "identity" in cli("train", *TRAIN.split(), "-o", "old.json").err
    assert snapshot("previous") == {Path("previous/old-1.json"): old}


def test_a_model_that_was_put_into_a_project_is_kept_too(project, cli):
    shutil.copy("new.json", "co/model.json")
    assert cli("generate", "old.json", "-o", "co").status == 0
    assert Model.load("co/previous/model-1.json") == Model.load("new.json")


def test_a_rename_that_fails_undoes_those_before_it(tmp_path, monkeypatch):
    old, locked = tmp_path / "old", tmp_path / "locked"
    write_files({old: b"1", locked: b"2"})
    rename = Path.replace

    def unless_locked(draft, path):
        if path == locked:
            raise PermissionError(13, "In use")
        return rename(draft, path)

    monkeypatch.setattr(Path, "replace", unless_locked)
    with pytest.raises(PermissionError, match="locked"):
        write_files({old: b"3", tmp_path / "new/file": b"4", locked: b"5"})
    assert {it: it.read_bytes() for it in tmp_path.iterdir()} == {old: b"1", locked: b"2"}


@posix
@pytest.mark.parametrize("command", ["generate new.json", f"build {TRAIN}"])
def test_a_failed_write_leaves_the_old_project_whole(command, project):
    assert_ends_cleanly(start(f"{command} -o co", limit=16_000), 2, "File ")
    assert snapshot("co") == project
    assert not Path("co/previous").exists()


@posix
@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_while_writing_leaves_one_whole_project(name, project, cli):
    process = start("generate new.json -o co", signal=name, at=("os.rename", "report.html"))
    assert_ends_cleanly(process, 128 + signal.Signals[name], name)
    stopped = snapshot("co")
    cli("generate", "new.json", "-o", "co")
    assert snapshot("co") == stopped
    assert stopped[Path("co/previous/model-1.json")] == project[Path("co/model.json")]


@posix
@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_while_verifying_leaves_the_old_project(name, project, host):
    process = start(f"build {TRAIN} -o co", signal=name, at=("subprocess.Popen", "driver.c"))
    assert_ends_cleanly(process, 128 + signal.Signals[name], name)
    assert snapshot("co") == project


@posix
def test_a_pull_that_fails_leaves_the_file_and_the_board_as_they_were(project, cli, avr):
    cli("device", "teach", "co", "log.csv", "--port", "sim")
    before, pull = snapshot("."), "device pull co --port sim -o old.json --force"
    assert_ends_cleanly(start(pull, limit=1024), 2, "File too large")
    for name in SIGNALS:
        process = start(pull, signal=name, at=("open", "old.json"))
        assert_ends_cleanly(process, 128 + signal.Signals[name], name)
        process = start(pull, signal=name, at=("subprocess.Popen", "board_simulator"))
        assert_ends_cleanly(process, 128 + signal.Signals[name], name)
    assert snapshot(".") == before


@contextmanager
def capturing(**options):
    """Yield a capture that has saved its first rows, and a way to print to it."""
    far, near = os.openpty()
    process = start(f"device capture --label x -o a.csv --port {os.ttyname(near)}", **options)

    def print_until_saved(text, row):
        while process.poll() is None and row not in Path("a.csv").read_text():
            os.write(far, text.encode())
            time.sleep(0.05)

    try:
        print_until_saved("a:1 b:2\n", "1,2,x")
        yield process, print_until_saved
    finally:
        process.kill()
        os.close(far)
        os.close(near)


@posix
@pytest.mark.parametrize("name", [*SIGNALS, "SIGKILL"])
def test_a_capture_that_is_killed_keeps_its_whole_lines(name, cli):
    Path("a.csv").write_text("a,b,label\n0,0,old\n")
    with capturing() as (process, print_until_saved):
        print_until_saved("4\na:3 b:44\na:3 b:4", "3,44,x")
        process.send_signal(number := signal.Signals[name])
        if name == "SIGKILL":
            process.communicate()
        else:
            assert_ends_cleanly(process, 128 + number, name)
    text = Path("a.csv").read_text()
    assert text.startswith("a,b,label\n0,0,old\n\n1,2,x\n")
    assert text.endswith("3,44,x\n")


@posix
def test_a_capture_that_fills_the_disk_leaves_no_half_line(cli):
    Path("a.csv").write_text(old := "a,b,label\n" + "0,0,old\n" * 500)
    with capturing(limit=4096) as (process, print_until_saved):
        print_until_saved("a:1234 b:5678\n" * 3, "never")
        assert_ends_cleanly(process, 2, "a.csv: File too large")
    text = Path("a.csv").read_text()
    assert text.startswith(old)
    assert set(text.removeprefix(old).split("\n")) <= {"", "1,2,x", "1234,5678,x"}
    assert text.endswith("\n")
    assert len(text) > 4096 - len("1234,5678,x\n")
