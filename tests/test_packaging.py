"""Installed away from the checkout, the package must still have its templates and firmware."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import needs

ROOT = Path(__file__).parent.parent
SHIPPED = ("neurogen", "templates", "firmware")


@needs("git")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(source, shell, host, tmp_path):
    copy, site = tmp_path / "source", tmp_path / "site"
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, copy)
    expected = {p.relative_to(copy) for f in SHIPPED for p in (copy / f).rglob("*") if p.is_file()}

    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-build-isolation")
    if source == "wheel":
        shell(*pip, "wheel", *offline, "-w", tmp_path, copy)
        (package,) = tmp_path.glob("*.whl")
    else:
        identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "copy"]):
            shell("git", *command, cwd=copy)
        package = f"git+{copy.as_uri()}"
    shell(*pip, "install", *offline, "--target", site, package)
    for path in expected:
        assert (site / ("" if path.parts[0] == "neurogen" else "neurogen") / path).is_file()

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "import neurogen.templates as t; print(t.__file__)"
    assert shell(sys.executable, "-c", where, **away).startswith(str(site))
    example = ROOT / "examples/simulated_gas_sensor.csv"
    arguments = ["build", example, "--target", "ppm", "--learn", "nlms", "-o", "gas"]
    done = subprocess.run(
        [sys.executable, "-m", "neurogen", *arguments], capture_output=True, **away
    )
    assert done.returncode == 0
    assert b"host: bit for bit" in done.stderr


def test_help_does_not_wait_for_the_heavy_libraries(shell):
    loaded = shell(sys.executable, "-c", "import sys, neurogen.cli.app; print(*sys.modules)")
    assert not {"numpy", "pandas", "scipy", "pydantic", "jinja2"} & set(loaded.split())
