"""Long tables, and files of one sensor each, as a column for each sensor."""

import numpy as np
import pandas as pd
import pytest

from neurogen import InputError, Selection
from neurogen.data.dataset import read_rows, read_training

N = 40
VALUES = np.random.default_rng(0).normal(50, 9, (N, 6)).round(2)
TIMES = [f"2024-03-01T09:{n // 6:02}:{n % 6}0Z" for n in range(N)]
NAMES = ["temp", "hum", "y"]
BY_TIME = [(TIMES[n], name, VALUES[n, i]) for n in range(N) for i, name in enumerate(NAMES)]
BY_SENSOR = sorted(BY_TIME, key=lambda row: NAMES.index(row[1]))


def text(form, rows=BY_TIME):
    return "".join(
        form.format(t=t, k=k, v=v, i=NAMES.index(k), c=t[11:19]) + "\n" for t, k, v in rows
    )


def rows(data):
    return np.c_[data.inputs, data.targets].tolist()


INFLUX = (
    "#group,false,false,true,false,false,true,true\n#datatype,string,long,dateTime:RFC3339,"
    "dateTime:RFC3339,double,string,string\n#default,mean,,,,,,\n"
    ",result,table,_start,_time,_value,_field,_measurement\n"
)
INFLUX_ROW = ",,{i},2024-03-01T00:00:00Z,{t},{v},{k},shed"
LONG = {
    "home assistant": "entity_id,state,last_changed\n" + text("{k},{v},{t}", BY_SENSOR),
    "interleaved": "time,sensor,value,unit\n" + text("{t},{k},{v},u{i}"),
    "newest first": "time,name,value\n"
    + text("{t},{k},{v}", sorted(BY_TIME, key=lambda r: r[0], reverse=True)),
    "in another language": "Cas;Velicina;Hodnota\n" + text("{t};{k};{v}").replace(".", ","),
    "unknown names, in blocks": "when,what,level\n" + text("{t},{k},{v}", BY_SENSOR),
    "no clock": "sensor,value\n" + text("{k},{v}"),
    "influxdb": INFLUX + text(INFLUX_ROW, BY_SENSOR),
    "influxdb, in parts": "\n".join(
        INFLUX + text(INFLUX_ROW, BY_SENSOR[n : n + N]) for n in (0, N, 2 * N)
    ),
    "esphome": "INFO Reading configuration\n"
    + text(
        "[{c}][D][dht:048]: Got T=1.0 H=2.0 in 3 ms\n"
        "[{c}][D][sensor:094]: '{k}': Sending state {v:.5f} V with 1 decimals of accuracy"
    ),
    "esphome, newer": text("[{c}.123][D][sensor:094]: '{k}' >> {v} V"),
    "a row for each update": "time,temp,hum,y\n"
    + "".join(f"{t},{',' * NAMES.index(k)}{v}\n" for t, k, v in BY_TIME),
}


@pytest.mark.parametrize("form", LONG)
def test_a_long_table_has_a_column_for_each_sensor(form, read):
    data = read(LONG[form])
    assert (data.input_names, rows(data)) == (["temp", "hum"], VALUES[:, :3].tolist())
    assert (len(data.recordings()), data.sample_rate) == (1, None if form == "no clock" else 0.1)


def test_a_sensor_may_have_the_clocks_name(read):
    lines = (
        f"{10 * n},{k},{VALUES[n, i]}\n" for n in range(N) for i, k in enumerate(("t", "h", "y"))
    )
    data = read("t,sensor,value\n" + "".join(lines))
    assert (data.input_names, rows(data)) == (["t", "h"], VALUES[:, :3].tolist())


def test_one_series_from_influxdb_is_its_value_alone(read):
    data = read(INFLUX + text(INFLUX_ROW, BY_SENSOR[:N]), targets=[], task="anomaly")
    assert (data.input_names, data.inputs.tolist()) == (["_value"], VALUES[:, :1].tolist())
    assert read_rows(data.files, Selection(inputs=["temp"])).inputs.tolist() == data.inputs.tolist()


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (text("home/{k} {v}"), [f"home/{name}" for name in NAMES]),
        ("time,sensor_id,reading\n" + text("{t},{i},{v}"), ["0", "1", "2"]),
        (
            "time,room,metric,value\n" + text("{t},{k},T,{v}\n{t},{k},H,1"),
            ["temp.T", "temp.H", "hum.T"],
        ),
    ],
    ids=["topics", "numbers", "two keys"],
)
def test_what_names_the_sensors(content, names, read):
    data = read(content, targets=[], task="anomaly")
    assert (data.input_names[:3], len(data)) == (names, N)


def test_sensors_are_not_stacked_even_by_naming_their_column(read):
    with pytest.raises(InputError, match=r"no column 'state'. Its columns are: last_changed, temp"):
        read(LONG["home assistant"], targets=["state"])


def test_a_slow_sensor_and_a_switch_keep_their_last_reading(read):
    switch = "".join(f"heater,{on},{TIMES[n]}\n" for n, on in ((0, "off"), (7, "on"), (9, "off")))
    slow = text("{k},{v},{t}", BY_SENSOR[N + 1 : 2 * N : 2]) + f"hum,unavailable,{TIMES[20]}\n"
    data = read(
        "entity_id,state,last_changed\n" + switch + slow + text("{k},{v},{t}", BY_SENSOR[2 * N :])
    )
    kept = [n for n in range(1, N) if n != 20]
    assert data.input_names == ["heater", "hum"]
    assert rows(data) == [[7 <= n < 9, VALUES[n - 1 + n % 2, 1], VALUES[n, 2]] for n in kept]


def test_a_sensor_that_stops_is_not_held_for_ever(read):
    body = text("{t},{k},{v}", BY_SENSOR[: N + 25] + BY_SENSOR[2 * N :])
    assert len(read("time,sensor,value\n" + body)) == 27


def test_a_long_table_may_start_with_many_rows_of_words(read):
    door = "".join(
        f"door,{'on' if n % 2 else 'off'},2024-02-01T0{n // 60}:{n % 60:02}:00Z\n"
        for n in range(400)
    )
    data = read(
        "entity_id,state,last_changed\n" + door + text("{k},{v},{t}", BY_SENSOR),
        inputs=["temp,hum"],
    )
    assert rows(data) == VALUES[:, :3].tolist()


def test_sensors_pair_off_after_a_reset_and_within_a_coarse_tick(read):
    for clock in (lambda n, i: 100 * (n % 25) + 3 * i, lambda n, i: n // 4):
        body = "".join(
            f"{clock(n, i)},{k},{VALUES[n, i]}\n" for n in range(N) for i, k in enumerate(NAMES)
        )
        assert rows(read("time,sensor,value\n" + body)) == VALUES[:, :3].tolist()


def test_sensors_with_several_axes_share_their_label(read):
    body = "".join(
        f"{TIMES[n]},{sensor},{VALUES[n, i]},{VALUES[n, i + 1]},{n // 20}\n"
        for n in range(N)
        for sensor, i in (("acc", 0), ("gyro", 2))
    )
    data = read("time,sensor,a,b,y\n" + body)
    assert (data.input_names, data.labels) == (["acc.a", "acc.b", "gyro.a", "gyro.b"], ["0", "1"])
    assert rows(data) == np.c_[VALUES[:, :4], np.arange(N) // 20].tolist()


@pytest.mark.parametrize("key", ["sensor", "node"])
def test_rows_from_like_devices_stay_examples(key, read):
    body = "".join(
        f"{TIMES[n // 2]},{'AB'[n % 2]},{a},{y}\n" for n, (a, y, *_) in enumerate(VALUES)
    )
    data = read(f"time,{key},a,y\n" + body)
    assert (data.input_names, rows(data)) == (["a"], VALUES[:, :2].tolist())


def test_a_label_or_a_state_beside_one_value_is_no_sensor(read):
    body = "".join(f"{TIMES[n]},{VALUES[n, 0]},{'ab'[n % 2]}\n" for n in range(N))
    assert len(read("time,value,y\n" + body)) == N
    assert read("time,value,y\n" + body, targets=["value"]).input_names == ["y"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("sensor,value\n" + text("{k},{v}", BY_SENSOR), "line 42: 'hum' .* no clock to join"),
        (
            "time,sensor,value\n" + text("{t},{k},{v}", BY_SENSOR[:9] + BY_SENSOR[-20:]),
            "'temp' has no readings at",
        ),
    ],
    ids=["no clock", "other times"],
)
def test_sensors_that_cannot_be_joined_are_refused(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


EPOCH = {
    "time": 1_700_000_000 * 10**9 + 10**7 * np.arange(N),
    "seconds_elapsed": np.arange(N) / 100,
}


def save(path, first, clock=EPOCH, names="xyz", **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = dict(zip(names, VALUES[:, first:].T, strict=False))
    pd.DataFrame(clock | columns | more).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("form", "sensors", "clock"),
    [
        ("{label}/{sensor}.csv", ("Accelerometer", "Gyroscope"), EPOCH),
        ("{label}/{sensor}.csv", ("Accelerometer", "Gyroscope"), {"ms": 10 * np.arange(N)}),
        ("{label}/{sensor}.csv", ("acc", "gyro"), {}),
        ("{label}/{sensor}.csv", ("ankle", "wrist"), EPOCH),
        ("{label}/monday/{sensor}.csv", ("acc", "gyro"), EPOCH),
        ("{label}/take1_{sensor}.csv", ("acc", "gyro"), EPOCH),
        ("{label}_{sensor}.csv", ("acc", "gyro"), EPOCH),
    ],
)
def test_a_file_for_each_sensor_is_one_recording(form, sensors, clock, tmp_path):
    for label in ("run", "walk"):
        for i, sensor in enumerate(sensors):
            late = {name: times + i * (times[1] - times[0]) * 0.3 for name, times in clock.items()}
            save(tmp_path / form.format(label=label, sensor=sensor), 3 * i, late)
    data = read_training([tmp_path], Selection())
    assert data.input_names == [f"{sensor}.{axis}" for sensor in sensors for axis in "xyz"]
    assert (data.labels, data.inputs.tolist()) == (["run", "walk"], VALUES.tolist() * 2)
    assert (len(data.files), len(data.recordings())) == (2, 2)
    again = read_rows([tmp_path], Selection(["class"], data.input_names), data.labels)
    assert rows(again) == rows(data)


def test_a_phones_notes_are_passed_over(tmp_path):
    save(tmp_path / "Accelerometer.csv", 0)
    save(tmp_path / "Barometer.csv", 3, names=["pressure"])
    (tmp_path / "Metadata.csv").write_text("version,device name\n3,Phone\n")
    (tmp_path / "Annotation.csv").touch()
    data = read_training([tmp_path], Selection(["pressure"]))
    assert (data.input_names, rows(data)) == (["x", "y", "z"], VALUES[:, :4].tolist())


def test_feeds_take_their_files_names(tmp_path):
    for i, name in enumerate(["boiler", "flue"]):
        save(tmp_path / f"{name}.csv", i, {"created_at": TIMES}, ["value"], feed_id=90 + i)
    data = read_training([tmp_path], Selection(["flue"]))
    assert (data.input_names, rows(data)) == (["boiler"], VALUES[:, :2].tolist())


@pytest.mark.parametrize(
    ("names", "target"),
    [
        ("idle.csv walk.csv", []),
        ("light.csv pressure.csv temp.csv heavy.csv dark.csv wet.csv", []),
        ("a/1.csv a/2.csv b/1.csv b/2.csv", []),
        ("monday.csv tuesday.csv", ["z"]),
        ("acc1.csv acc2.csv", ["z"]),
    ],
)
def test_more_of_the_same_is_not_joined_though_its_clock_is_the_same(names, target, tmp_path):
    for name in names.split():
        save(tmp_path / name, 0)
    assert len(read_training([tmp_path], Selection(target))) == N * len(names.split())


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{k},{v},{w}"),
        ("time,device,a,b\n", "{t},{k},{v},{w}"),
        ("time,id,a,b\n", "{t},{i},{v},{w}"),
    ],
)
def test_tagged_rows_that_take_turns_are_one_reading(header, form, read):
    body = "".join(
        form.format(t=TIMES[n], k=k, i=i, v=VALUES[n, i], w=VALUES[n, i + 1]) + "\n"
        for n in range(N)
        for k, i in (("A", 0), ("G", 2))
    )
    assert read(header + body, targets=[], task="anomaly").inputs.tolist() == VALUES[:, :4].tolist()


@pytest.mark.parametrize("clock", ["time", "note"])
@pytest.mark.parametrize("target", ["y", "value"])
def test_sensors_that_were_calibrated_one_after_another_stay_examples(clock, target, read):
    times = TIMES if clock == "time" else [f"n{n}" for n in range(N)]
    body = "".join(f"{times[n]},{'AB'[n // 20]},{a},{y}\n" for n, (a, y, *_) in enumerate(VALUES))
    data = read(f"{clock},sensor,a,{target}\n" + body, targets=[target])
    assert (data.input_names, rows(data)) == (["a"], VALUES[:, :2].tolist())


@pytest.mark.parametrize("key", ["id", "subject", "sensor"])
def test_trials_whose_clock_starts_again_are_recordings(key, read):
    body = "".join(
        f"{10 * (n % 20)},t{n // 20},{a},{n % 20 // 10}\n" for n, (a, *_) in enumerate(VALUES)
    )
    data = read(f"ms,{key},a,y\n" + body, ignore=[key])
    assert (data.input_names, data.recordings()) == (["a"], [slice(0, 20), slice(20, 40)])
