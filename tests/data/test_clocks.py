"""A log's clock: never an input, and the source of the rows' order, their gaps and their rate."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from neurogen import InputError, Selection
from neurogen.data.dataset import read_rows, read_training

N = 240
ROW = np.arange(N)
NOISE = np.random.default_rng(0).normal(size=(4, N))
START = datetime(2024, 2, 1, 23, 0)


@pytest.fixture
def read(tmp_path):
    """Read these columns beside a sensor, with a target that tells the rows apart."""

    def read(columns, **options):
        count = len(next(iter(columns.values())))
        table = pd.DataFrame({**columns, "a": NOISE[0, :count].round(2)})
        table["y"] = columns.get("y", NOISE[1, :count].round(6))
        table.to_csv(tmp_path / "log.csv", index=False)
        return read_training([tmp_path / "log.csv"], Selection(targets=["y"], **options))

    return read


def file_rows(data):
    return (data.origins[:, 1] - 2).tolist()


def sizes(data):
    return [it.stop - it.start for it in data.recordings()]


def dates(seconds, form="%Y-%m-%d %H:%M:%S"):
    return [(START + timedelta(seconds=float(it))).strftime(form) for it in seconds]


CLOCKS = {
    "even": 5000 + 100 * ROW,
    "jittered": 5000 + np.cumsum(100 + 3 * NOISE[2]).astype(int),
    "falling": 90000 - np.cumsum(100 + 3 * NOISE[2]).astype(int),
    "restarting": 700 + 20 * (ROW % 60),
    "coarse": 3000 + ROW // 25,
    "coarse and uneven": (3000 + ROW * 0.13).astype(int),
    "seconds": (7 + np.cumsum(0.12 + 0.005 * NOISE[2])).round(2),
    "events": np.cumsum(1 + (900 * NOISE[2] ** 2).astype(int) % 700),
    "tenths": (300 + ROW * 0.027).round(1),
    "since 1970": 1.7e9 + np.cumsum(NOISE[2] ** 2).round(2),
    "with gaps": 10 * ROW + 9000 * (ROW // 80),
}


@pytest.mark.parametrize("kind", CLOCKS)
def test_a_clock_is_known_by_its_values(kind, read):
    data = read({"qq": CLOCKS[kind]})
    assert (data.input_names, data.left_out) == (["a"], {"qq": "a counter or clock"})


SENSORS = {
    "warming": ("probe", (60 - 40 * np.exp(-ROW / 200)).round(2)),
    "warming, in counts": ("probe", (3000 - 2500 * np.exp(-ROW / 200)).round()),
    "noisy ramp": ("probe", (20 + ROW / 50 + NOISE[2] / 30).round(2)),
    "quick ramp": ("probe", (20 + ROW / 4 + NOISE[2] / 30).round(2)),
    "draining": ("cell", (4.2 - ROW / 800 + NOISE[2] / 300).round(2)),
    "clean ramp": ("temp", 20 + ROW / 20),
    "clean drain": ("battery", 4200 - ROW // 3),
    "hour of the day": ("hr", ROW % 24),
}


@pytest.mark.parametrize("kind", SENSORS)
def test_a_sensor_that_only_rises_or_falls_is_an_input(kind, read):
    name, values = SENSORS[kind]
    assert read({name: values}).input_names == [name, "a"]


def test_a_clock_in_each_file_of_a_class_is_left_out(tmp_path):
    for number, label in enumerate(["apple", "pear", "plum"]):
        clock = 4000 * number + np.cumsum(50 + NOISE[number]).astype(int)
        ramp = 3 * ROW + 5 if label == "apple" else NOISE[3]
        pd.DataFrame({"qq": clock, "a": ramp}).to_csv(tmp_path / f"{label}.csv", index=False)
    assert read_training([tmp_path], Selection()).input_names == ["a"]


@pytest.mark.parametrize("name", ["dac", "drive"])
def test_a_sweep_beside_other_columns_is_an_input(name, read):
    data = read({"qq": CLOCKS["jittered"], name: 16 * ROW, "y": (ROW / 100) ** 2 + NOISE[2] / 99})
    assert (data.input_names, list(data.left_out)) == ([name, "a"], ["qq"])


def test_both_axes_of_a_grid_are_inputs(read):
    u, v = 5 * (ROW // 24), 10 * (ROW % 24)
    assert read({"u": u, "v": v, "y": u * v / 7 + u}).input_names == ["u", "v", "a"]


def test_a_target_that_drifts_with_a_clock_is_asked_about_unless_it_is_named(read):
    drift = ROW / 10 + NOISE[2] / 10
    with pytest.raises(InputError, match="If it is a sweep, pass --inputs 1,3"):
        read({"qq": CLOCKS["jittered"], "y": drift})
    assert read({"Zeit": CLOCKS["even"], "y": drift}).input_names == ["a"]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S,000 +0100",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %H:%M",
        "%y-%m-%d %H:%M:%S",
        "%d.%m.%Y, %H.%M.%S",
        "%d-%b-%Y %H:%M",
        "%b %d, %Y %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%b %d %H:%M:%S",
        "%Y%m%d_%H:%M:%S",
        "%H:%M:%S",
        "%I:%M:%S %p",
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_dates_give_the_order_and_the_rate_however_they_are_spelt(form, direction, read):
    data = read({"when": dates(60 * ROW, form)[::direction]})
    assert file_rows(data) == ROW.tolist()[::direction]
    assert (data.timed, data.sample_rate, sizes(data)) == (True, 1 / 60, [N])


def test_a_date_and_a_time_may_be_two_columns(read):
    hours = 3600 * ROW[::-1]
    data = read({"Date": dates(hours, "%d/%m/%Y"), "Time": dates(hours, "%H.%M.%S")})
    assert (file_rows(data), data.sample_rate) == (ROW.tolist()[::-1], 1 / 3600)
    assert "read dates such as 11/02/2024 with the day first (in log.csv)" in data.notes


def test_dates_that_may_be_days_or_months_apart_give_no_rate(read):
    data = read({"day": dates(86400 * ROW[:11], "%d/%m/%Y")})
    assert (data.timed, data.sample_rate) == (True, None)


@pytest.mark.parametrize(
    ("name", "values", "rate"),
    [
        ("millis", 16 * ROW + (NOISE[2] > 1), 62.5),
        ("Time (s)", ROW / 400, 400),
        ("uptimeMs", (ROW * 2.5).astype(int), 400),
        ("micros", 1_000_000_000 + 125 * ROW, 8000),
        ("stamp", 1_700_000_000 + ROW // 10, 10),
        ("qq", 1_700_000_000_000 + 20 * ROW, 50),
        ("time", 1_700_000_000 * 10**9 + 10**7 * ROW, 100),
        ("time", 16 * ROW, None),
        ("millis", CLOCKS["events"], None),
    ],
)
def test_a_clock_gives_a_rate_if_it_is_steady_and_its_unit_is_known(name, values, rate, read):
    data = read({name: values})
    assert (data.timed, data.sample_rate, sizes(data)) == (True, rate, [N])


@pytest.mark.parametrize("columns", [{"id": ROW + 1}, {"time_left": 9000 - 10 * ROW}])
def test_an_index_or_a_countdown_says_nothing_of_the_order(columns, read):
    data = read(columns)
    assert (data.input_names, data.timed, file_rows(data)) == (["a"], False, ROW.tolist())


@pytest.mark.parametrize(
    "columns",
    [
        {"millis": 10 * (ROW % 160)},
        {"micros": (2**32 - 160_000 + 1000 * ROW) % 2**32},
        {"when": dates(60 * ROW - 3600 * (ROW >= 160))},
        {"when": dates(1800 * ROW - 3600 * (ROW >= 160))},
        {"when": dates(60 * ROW - 24 * 365 * 86400 * (ROW >= 160))},
    ],
    ids=["reset", "wrap", "summer time", "summer time, seldom", "flat battery"],
)
def test_a_clock_that_starts_again_starts_a_recording_and_is_not_sorted(columns, read):
    data = read(columns)
    assert (file_rows(data), sizes(data)) == (ROW.tolist(), [160, 80])


@pytest.mark.parametrize(
    "order",
    [np.argsort(NOISE[2]), np.roll(ROW, 100), np.r_[:50, 52, 50, 51, 53:99, 100, 99, 101:N]],
    ids=["shuffled", "pasted", "late"],
)
def test_dated_rows_are_put_in_order(order, read):
    data = read({"when": dates(order)})
    assert (order[file_rows(data)].tolist(), sizes(data)) == (ROW.tolist(), [N])


def test_the_seconds_of_a_minute_end_no_recording(read):
    assert sizes(read({"minute": ROW // 60, "second": ROW % 60})) == [N]


def test_a_garbled_time_moves_no_row(read):
    data = read({"millis": np.where(ROW == 200, 7, np.where(ROW == 99, 999999, 5000 + 10 * ROW))})
    assert (file_rows(data), sizes(data)) == (ROW.tolist(), [N])


@pytest.mark.parametrize(
    ("pauses", "expected"),
    [
        ({100: 90}, [100, 140]),
        (dict.fromkeys(range(20, N, 20), 3000), [20] * 12),
        ({30: 10, 60: 20, 90: 40, 120: 90}, [N]),
        (dict.fromkeys(range(20, N, 20), 100), [N]),
        (dict.fromkeys(range(6, N, 6), 900), [N]),
    ],
    ids=["gap", "gestures", "jitter", "card writes", "packets"],
)
def test_a_gap_ends_a_recording_but_jitter_does_not(pauses, expected, read):
    assert sizes(read({"millis": np.cumsum([10 + pauses.get(n, 0) for n in ROW])})) == expected


def test_rows_to_predict_go_in_order_too_and_keep_their_lines(read):
    path = read({"time": 1_700_000_000 - ROW}).files[0]
    data = read_rows([path], Selection(inputs=["a"]))
    assert data.places()[0] == f"{path}:{N + 1}"
    assert data.inputs[::-1, 0].tolist() == NOISE[0].round(2).tolist()
