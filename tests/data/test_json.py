"""JSON and JSON lines, as devices, brokers and services write them."""

import json

import numpy as np
import pandas as pd
import pytest

from neurogen import InputError, Selection
from neurogen.data import files
from neurogen.data.dataset import read_rows, read_training

NAMES = ["temp", "hum", "y"]
ROWS = [[20 + n * 7 % 11 / 4, 40 + n * 5 % 13, 500.25 + n * 3 % 17] for n in range(30)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
TIMES = [f"2024-03-01T09:00:{2 * n:02}" for n in range(30)]
TIMED = [{"time": time, **record} for time, record in zip(TIMES, RECORDS, strict=True)]
FRAME = pd.DataFrame(RECORDS)


def lines(form="{}", records=RECORDS, spell=json.dumps):
    return "".join(form.replace("{}", spell(record)) + "\n" for record in records)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        content = json.dumps(content) if isinstance(content, list | dict) else content
        path = tmp_path / "log.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_training([path], Selection(**{"targets": ["y"]} | options))

    return read


def rows(data):
    return np.c_[data.inputs, data.targets].tolist()


FORMS = {
    "lines": lines(),
    "no last line end": lines().rstrip(),
    "windows": lines().replace("\n", "\r\n").encode("utf-16"),
    "nested": lines('{"id": "a1", "box": {"air": {}}}'),
    "keys in any order": lines(
        records=[RECORDS[0], *(dict(sorted(r.items())) for r in RECORDS[1:])]
    ),
    "numbers as text": lines(records=[{k: f"{v} V" for k, v in r.items()} for r in RECORDS]),
    "value and unit": lines(
        records=[{k: {"value": v, "u": "V"} for k, v in r.items()} for r in RECORDS]
    ),
    "micropython": lines(spell=str),
    "a last comma": lines().replace("}", ",}"),
    "serial monitor": "Connecting to WiFi...\n" + lines("12:01:02.345 -> {}"),
    "esp-idf": lines("\x1b[0;32mI (312) main: sent {}\x1b[0m"),
    "mosquitto": lines("home/shed {}"),
    "tasmota": lines(
        '09:10:00 MQT: tele/a/SENSOR = {"BME": {}} (retained)\n'
        '09:10:00 MQT: tele/a/STATE = {"Heap":25,"Sleep":50,"Wifi":{"RSSI":70,"AP":1}}'
    ),
    "zigbee2mqtt": lines(
        "[2024-03-01 09:10:00] info: z2m: MQTT publish: topic 'z/a b', payload '{}'"
    ),
    "indented objects": lines(spell=lambda record: json.dumps(record, indent=2)),
    "no line ends": lines().replace("\n", ""),
    "a list never closed": "[\n" + lines("{},"),
    "batches": lines('{"id": 7, "readings": {}}', [TIMED[:10], TIMED[10:20], TIMED[20:]]).replace(
        " 7", ' "a"'
    ),
    "list": RECORDS,
    "indented list": json.dumps(RECORDS, indent=2),
    "wrapped": {"status": "ok", "tags": [{"a": 1}], "result": {"items": RECORDS}},
    "columns": {"site": "shed", "hourly": {"time": TIMES, **FRAME.to_dict("list")}},
    "rows under a header": [NAMES, *ROWS],
    "pandas": FRAME.to_json(),
    "pandas, split": FRAME.to_json(orient="split"),
    "pandas, index": FRAME.to_json(orient="index"),
    "firebase": {"log": {f"-Nx{n}": record for n, record in enumerate(RECORDS)}},
    "influxdb": {"results": [{"series": [{"name": "air", "columns": NAMES, "values": ROWS}]}]},
    "phyphox": {"buffer": {k: {"size": 0, "buffer": v} for k, v in FRAME.to_dict("list").items()}},
    "thingspeak": {
        "channel": {"id": 9, "field1": "temp", "field2": "hum", "field3": "y"},
        "feeds": [
            {"created_at": time, "entry_id": 70 + n}
            | {f"field{i + 1}": f"{v}\r\n" for i, v in enumerate(row)}
            for n, (time, row) in enumerate(zip(TIMES, ROWS, strict=True))
        ],
    },
    "thingsboard": {k: [{"ts": r["time"], "value": r[k]} for r in TIMED[::-1]] for k in NAMES},
    "home assistant": [
        [{"entity_id": k, "state": str(r[k]), "last_changed": r["time"]} for r in TIMED]
        for k in NAMES
    ],
    "senml": lines(
        records=[
            [{"n": k, "t": 1.7e9 + n, "v": r[k]} for k in NAMES] for n, r in enumerate(RECORDS)
        ]
    ),
    "a line for each sensor": lines(
        records=[{"time": r["time"], k: r[k]} for r in TIMED for k in NAMES]
    ),
    "the same, with no clock": lines(records=[{k: r[k]} for r in RECORDS for k in NAMES]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_rows_however_they_were_written(form, read):
    data = read(FORMS[form])
    assert (data.input_names, rows(data)) == (["temp", "hum"], ROWS)


def test_a_column_has_the_shortest_name_that_is_its_own_and_answers_to_longer_ones(read):
    text = lines(
        records=[{"in": {"t": a}, "out": {"t": b, "g": {"y": y}}, "v": [a, b]} for a, b, y in ROWS]
    )
    assert read(text).input_names == ["in.t", "out.t", "v[0]", "v[1]"]
    assert rows(read(text, targets=["out.g.y"], inputs=["in.t,v[1]"])) == ROWS


def test_a_long_document_may_be_one_line(read):
    assert rows(read(RECORDS * 100)) == ROWS * 100


def test_lists_with_no_names_have_positions(read):
    for content in (ROWS, lines(records=ROWS)):
        data = read(content, targets=["3"])
        assert (rows(data), data.unnamed_columns) == (ROWS, 3)


def test_labels_are_spelt_as_in_the_file(read):
    for labels, names in (
        ([True, False], ["false", "true"]),
        ([2, 10], ["2", "10"]),
        (["\ud801", "\U0001f44d"], ["\ufffd", "\U0001f44d"]),
    ):
        text = lines(records=[{"a": a, "y": labels[n % 2]} for n, (a, _, _) in enumerate(ROWS)])
        assert read(text + '{"a": 1}\n', task="classify").labels == names


def test_damaged_lines_are_counted_and_rows_keep_their_lines(read):
    nested = lines('{"id": "a", "box": {}}')
    odd = '{"box": {"temp": nan, "hum": null, "y": 1}}\n\nRebooting\n'
    data = read(nested[9:].partition("\n")[0] + "\n" + nested + odd + nested + nested[:40])
    assert rows(data) == ROWS + ROWS
    assert data.skipped == [
        "3 lines of text (from log.txt:1)",
        "1 line missing a value (from log.txt:32)",
    ]
    assert [data.origins[it.start, 1] for it in data.recordings()] == [2, 35]


def test_the_time_before_an_object_is_the_clock(read):
    text = "".join(f"{1700000000 - 5 * n} {json.dumps(it)}\n" for n, it in enumerate(RECORDS))
    data = read(text)
    assert (rows(data), data.sample_rate) == (ROWS[::-1], 0.2)


def test_devices_on_one_broker_have_columns_of_their_own(read):
    text = "".join(
        f"{time} home/{room}/air {json.dumps({'temp': temp, 'hum': hum})}\n"
        for time, (a, b, y) in zip(TIMES, ROWS, strict=True)
        for room, temp, hum in (("attic", a, b), ("shed", b, y))
    )
    data = read(text, targets=["shed.hum"])
    assert data.input_names == ["attic.temp", "attic.hum", "shed.temp"]
    assert rows(data) == [[a, b, b, y] for a, b, y in ROWS]


def test_json_in_a_cell_or_above_a_table_leaves_it_a_table(read):
    note = json.dumps({"gain": 2})
    for text in (f"{note}\n" + FRAME.to_csv(index=False), FRAME.assign(n=note).to_csv(index=False)):
        assert rows(read(text)) == ROWS


def edge_impulse(folder, name, interval=16):
    sensors = [{"name": name, "units": "m/s2"} for name in NAMES]
    payload = {"device_type": "X", "interval_ms": interval, "sensors": sensors, "values": ROWS}
    document = {"protected": {"ver": "v1", "iat": 17}, "signature": "00", "payload": payload}
    (folder / f"{name}.json").write_text(json.dumps(document))


def test_an_edge_impulse_export_has_names_classes_and_a_rate(tmp_path):
    for name in ("idle.3k1.ingestion-1", "idle.3k2.ingestion-1", "wave.3k3.ingestion-2"):
        edge_impulse(tmp_path, name)
    (tmp_path / "info.labels").write_text("{}")
    data = read_training([tmp_path], Selection())
    assert (data.input_names, data.labels, data.sample_rate) == (NAMES, ["idle", "wave"], 62.5)
    assert (data.inputs.tolist(), len(data.recordings())) == (ROWS * 3, 3)
    with pytest.raises(InputError, match=r"sampled at 62\.5 Hz, but the model at 100 Hz"):
        read_rows([tmp_path], Selection(inputs=NAMES, sample_rate=100))
    edge_impulse(tmp_path, "wave.3k4", interval=10)
    with pytest.raises(InputError, match=r"3k4\.json is sampled at 100 Hz, but .* at 62\.5 Hz"):
        read_training([tmp_path], Selection())


REFUSED = {
    "cut": (json.dumps({"rows": RECORDS})[:-30], "line 1 is not valid JSON"),
    "no readings": ('{"rows": []}', "has no readings"),
    "deep": (lines('{"a":' * 40 + "{}" + "}" * 40), "more than 32 levels"),
    "very deep": ("[" * 100_000, "more than 32 levels"),
    "very deep line": (lines() + '{"a":' * 100_000, "more than 32 levels"),
    "wide": (lines(records=[{f"k{n}": 1} for n in range(5000)]), "more than 4,096 columns"),
    "sparse": (lines(records=[{f"k{n % 2000}": 1} for n in range(4000)]), "32 cells for each"),
    "long list": (lines(records=[{"v": [1] * 5000}] * 3), "more than 4,096 columns"),
    "elsewhere": ({"rows": RECORDS, "more": {"a": {"b": [[1] * 400] * 2}}}, "most of its values"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_cannot_be_read_names_its_cause(kind, read):
    content, cause = REFUSED[kind]
    with pytest.raises(InputError, match=cause):
        read(content)


def test_one_document_has_a_limit_that_lines_do_not(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_JSON_VALUES", 100)
    assert rows(read(lines())) == ROWS
    with pytest.raises(InputError, match="more than 100 values"):
        read(RECORDS)
