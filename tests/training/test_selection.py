"""`--hidden auto`, and the limits that it keeps to."""

import json

import numpy as np
import pytest
from samples import dataset, quantities, save

from neurogen import Options
from neurogen.training.pipeline import train
from neurogen.training.selection import sizes as selection


def rings(rows=600, inputs=2):
    x = np.random.default_rng(0).normal(size=(rows, inputs))
    return dataset(x, np.digitize(np.hypot(*x.T[:2]), [0.9, 1.6]), "abc")


def facts(cli, data, *arguments, command="train"):
    run = cli(command, save(data, "log.csv"), "--target", "y0", *arguments, "-o", "m", "--json")
    assert run.status == 0, run.err
    return json.loads(run.out)


def test_it_keeps_the_smallest_that_is_near_the_best(cli):
    assert facts(cli, quantities())["shape"] == "3-1"
    found = facts(cli, rings())
    best = max(it["score"] for it in found["candidates"])
    near = [it["shape"] for it in found["candidates"] if it["score"] >= best - 0.5]
    assert found["shape"] == near[0] != "2-3"
    assert found["why"].startswith(near[0])
    assert all(it["size"]["flash"] and it["size"]["microseconds"] for it in found["candidates"])
    assert "Compared" in cli("train", "log.csv", "--target", "y0", "-o", "m", "--verbose").err


def test_a_truth_table_gets_the_hidden_layer_that_it_needs(cli):
    xor = dataset(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0], "01")
    assert facts(cli, xor)["evaluation"]["frozen"][0]["fixed_point"] == 100


@pytest.mark.parametrize("option", ["--rule delta", "--learn nlms", "--epochs 1", "--expand 2"])
def test_a_rule_for_one_neuron_means_one_layer(option, cli):
    found = facts(cli, rings(100), *option.split())
    assert (found["shape"], "candidates" in found) == ("2-3", False)


def test_a_log_in_time_order_is_judged_on_later_rows_but_not_the_reported_ones(monkeypatch):
    data, seen = quantities(2, rows=500), []
    data.inputs[:, 0], data.timed = np.arange(500), True
    judge = selection._judge
    monkeypatch.setattr(selection, "_judge", lambda *a: seen.append(a[1]) or judge(*a))
    assert train(data, Options(hidden="auto")).spec.evaluation.rows == 100
    times = [(it.training.inputs[:, 0].tolist(), it.test.inputs[:, 0].tolist()) for it in seen[0]]
    assert times == [([*range(end)], [*range(end, end + 80)]) for end in (320, 240, 160)]


def test_a_limit_is_met_as_the_board_measures_it(cli, avr):
    free = facts(cli, rings(300), command="build")
    time = free["checks"][1]["costs"]["classify"]["worst_cycles"] / 16 * 0.9
    bound = facts(cli, rings(300), "--max-time", f"{time:.0f}us", command="build")
    assert bound["shape"] != free["shape"]
    assert bound["checks"][1]["costs"]["classify"]["worst_cycles"] / 16 < time
    assert "of those that fit" in bound["why"]


@pytest.mark.parametrize(
    ("limit", "says"),
    [
        ("--max-flash 1K", "The smallest, 2-3, needs"),
        ("--max-ram 8 --hidden 4", "bytes of RAM on uno, and --max-ram is 8"),
        ("--max-time fast", "should be a number"),
    ],
)
def test_a_limit_that_nothing_meets_says_what_is_needed(limit, says, cli, tmp_path):
    run = cli("build", save(rings(60), "log.csv"), "--target", "y0", *limit.split(), "-o", "m")
    assert (run.status, (tmp_path / "m").exists()) == (2, False)
    assert says in run.err
