"""The manual's Python examples run, and its links lead somewhere."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parent.parent
matplotlib.use("Agg")


@pytest.mark.filterwarnings("ignore:The perceptron did not separate")
@pytest.mark.parametrize("page", ["tutorial.md", "python-api.md", "device.md", "importing.md"])
def test_the_examples_run(page, avr, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )
    exec("\n".join(blocks), {})
    assert list(tmp_path.glob("*/platformio.ini"))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / file if file else page).read_text("utf-8")
        headings = [
            re.sub("[`.]", "", h.lower()).replace(" ", "-") for h in re.findall("#+ (.*)", text)
        ]
        assert not anchor or anchor in headings, f"{file}#{anchor}"


def test_the_recipes_run(avr, cli, shell, tmp_path):
    text = (ROOT / "docs/recipes.md").read_text("utf-8")
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, *arguments = line.partition(" > ")[0].split()
        if program == "python":
            shell(sys.executable, ROOT / arguments[0], *arguments[1:])
        else:
            assert cli(*arguments).status == 0, line
    snippets = re.findall(r"```cpp\n((\w+) model;.*?)```", text, re.DOTALL)
    assert len(snippets) >= 4
    for code, name in snippets:
        pins = "enum { LED_BUILTIN }; void digitalWrite(int, int);"
        source = f"#include <{name.lower()}.hpp>\n{pins}\nvoid use(float *sample) {{\n{code}}}"
        includes = f"-I{ROOT}/tests/stand_ins", f"-I{name.lower()}/lib/{name.lower()}/src"
        shell(
            "g++", "-fsyntax-only", *includes, "-include", "Arduino.h", "-xc++", "-", input=source
        )


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ("hum", r"\d{3} counts RMS before, and \d after"),
        ("gesture", "stream: circle shake$"),
        ("forecast", r"0\.0\d, against 0\.[3-9]"),
        ("anomaly", "motor: 0 of 100(.|\n)*worn_motor: 10 of 10"),
    ],
)
def test_the_example_scripts_run(script, says, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "examples" / f"{script}.py")
    assert re.search(says, capsys.readouterr().out)
    assert list(tmp_path.glob("build/*/platformio.ini"))
