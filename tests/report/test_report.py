"""report.html, and the plot that `replay` draws."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from samples import classes, frame, quantities

from neurogen import Model

MARKUP = '"><script>$\\x$ 温度'


def test_a_classifiers_report_has_its_evidence_and_keeps_text_as_text(cli, avr):
    data = classes(2)
    data.labels[0] = data.input_names[0] = MARKUP
    frame(data).to_csv("log.csv", index=False)
    run = cli(
        "build", "log.csv", "--target", "y0", "--hidden", 3, "--learn", "nlms", "-o", "m", "--json"
    )
    facts, page = json.loads(run.out), Path("m/report.html").read_text("utf-8")
    confusion, (score,) = np.array(facts["evaluation"]["confusion"]), facts["evaluation"]["frozen"]
    assert 100 * confusion.trace() / confusion.sum() == pytest.approx(
        score["fixed_point"], abs=0.001
    )
    cells = re.findall(r"%\)\">(\d+)", page)
    assert list(map(int, cells)) == confusion[confusion > 0].tolist()
    assert page.count("<polyline") == 3  # Frozen, learning and the loss.
    assert f"{facts['checks'][1]['costs']['classify']['cycles']:,}" in page
    assert ("<script" in page, "&lt;script&gt;" in page) == (False, True)
    assert not re.search(r"src=|href=|url\(|@import", page)

    cli("generate", "m", "-o", "again")
    assert "a generous estimate" in Path("again/report.html").read_text("utf-8")


def test_a_quantitys_errors_are_drawn_and_replay_plots(cli):
    data = quantities()
    data.target_names = [MARKUP]
    frame(data).to_csv("log.csv", index=False)
    cli("train", "log.csv", "--target", 4, "--learn", "lms", "-o", "m.json")
    model = Model.load("m.json")
    (errors,) = model.spec.evaluation.residuals
    assert sum(errors.counts) == model.spec.evaluation.rows
    model.generate("m")
    page = Path("m/report.html").read_text("utf-8")
    assert (page.count("V160"), "<script" in page) == (len(errors.counts), False)

    run = cli("replay", "m.json", "log.csv", "--plot", "drift.png")
    assert (run.status, "Warning" in run.err) == (0, False)
    assert Path("drift.png").read_bytes().startswith(b"\x89PNG")
    assert cli("replay", "m.json", "log.csv", "--plot", "log.csv").status == 2


def test_the_report_has_the_verdict_each_recall_the_curve_and_the_signals(cli):
    def page(data, *options):
        frame(data).to_csv("log.csv", index=False)
        cli("train", "log.csv", "--target", "y0", "--hidden", 0, *options, "-o", "m.json")
        cli("generate", "m.json", "-o", "m")
        return Path("m/report.html").read_text("utf-8")

    text, recalls = page(classes(1)), Model.load("m.json").spec.evaluation.recalls
    assert 'class="verdict">Useful' in text
    assert re.findall(r'<th class="n">([\d.]+)%', text) == [f"{it:.1f}" for it in recalls]

    text, curve = page(data := quantities(1)), Model.load("m.json").spec.evaluation.curve
    ends = np.polyval(
        np.polyfit(data.inputs[:, 0], data.targets[:, 0], 1), np.sort(data.inputs[:, 0])[[0, -1]]
    )
    assert [curve.answers[0], curve.answers[-1]] == pytest.approx(ends, abs=0.01)
    assert text.count("<circle") == len(curve.means) > 20

    assert page(quantities(2), "--lags", 2).count('<polygon class="band') == 3


@pytest.mark.parametrize("window", [32, "auto"])
def test_the_report_shows_what_the_model_hears(window, cli):
    random = np.random.default_rng(0)
    for name, swing in (("calm", 1), ("wild", 9)):
        recordings = (np.c_[random.normal(0, swing, 40), random.normal(size=40)] for _ in range(15))
        lines = ("".join(f"{x:.2f},{y:.2f},<b>{name}\n" for x, y in it) for it in recordings)
        Path(f"{name}.csv").write_text("<i>x,y,label\n" + "\n".join(lines))
    options = "--target", "label", "--window", window, "--features", "stats"
    assert cli("train", "calm.csv", "wild.csv", *options, "-o", "m.json").status == 0
    calm, wild = Model.load("m.json").spec.evaluation.heard
    assert calm.samples == wild.samples == (40 if window == "auto" else 32)
    assert np.ptp(wild.example[0]) > 4 * np.ptp(calm.example[0])
    assert cli("generate", "m.json", "-o", "m").status == 0
    page = Path("m/report.html").read_text("utf-8").partition("What it hears")[2]
    assert page.count('class="band channel-2"') == 2
    assert re.search(r"<tr><td>&lt;i&gt;x \w+<td>&lt;b&gt;calm<td>&lt;b&gt;wild", page)
    assert "<b>" not in page
