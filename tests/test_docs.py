"""The manual's Python examples run, and its links lead somewhere."""

import re
import shutil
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
            h.lower().replace("`", "").replace(" ", "-") for h in re.findall("#+ (.*)", text)
        ]
        assert not anchor or anchor in headings, f"{file}#{anchor}"
