"""Logs as serial terminals and SD cards leave them."""

import numpy as np
import pytest

from neurogen import InputError, Selection
from neurogen.data.dataset import read_rows, read_training
from neurogen.data.readers import read_sheet

ROWS = [[20 + n * 7 % 11 / 4, 40 + n * 5 % 13, 500.25 + n * 3 % 17] for n in range(30)]
BOOT = """\
ets Jun  8 2016 00:22:57

rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)
configsip: 0, SPIWP:0xee
mode:DIO, clock div:1
load:0x3fff0030,len:1184
load:0x40078000,ho 0 tail 12 room 4,len:13260
entry 0x400805e4
"""
HEADER = "temp,hum,y\n"


def opening(content):
    return repr(content[:40])


def log(form="{:.2f},{},{}"):
    return "".join(form.format(*row) + "\n" for row in ROWS)


def stamped(text, stamp="12:01:02.345 -> "):
    return "".join(stamp + line for line in text.splitlines(keepends=True))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, target="y", **options):
        path = tmp_path / "log.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_training([path], Selection(targets=[target], **options))

    return read


def rows(data):
    return np.c_[data.inputs, data.targets].tolist()


@pytest.mark.parametrize(
    "content",
    [
        stamped(HEADER + log()),
        stamped(BOOT + HEADER + log()),
        stamped("temp hum y\n" + log("{} {} {}"), "12:01:02.345 > "),
        stamped(HEADER + log(), "[12:01:02] ")[11:],
        "Date,Time," + HEADER + stamped(log(), "3/1/2024 9:01:02 PM "),
        "time " + "temp hum y\n" + stamped(log("{} {} {}"), "12:01:02 "),
        HEADER + log("{}C, {} %, {} µg/m3"),
        (HEADER + log("{}°C,{}%RH,{}m/s^2")).encode("cp1252"),
        "temp;hum;y\n" + log("{} °C;{} %;{} V").replace(".", ","),
        log("temp: {}C\nhum: {}%\ny: {}"),
        log("temp: {}C\nhum: {}%\ny: {}\n"),
        log("-------\nReading the sensors\ntemp = {} *C\n\nhum = {} %\n\ny = {} hPa\n"),
        "y: 1\n\n" + log("temp: {}\nhum: {}\ny: {}\n"),
        "mp: 1\nhum: 2\ny: 3\n" + log("temp: {}\nhum: {}\ny: {}"),
        log("temp: {} hum: {}\ny: {}"),
        log("temp:\n{}\nhum:\n{}\ny:\n{}"),
        log("temp {}\nhum {}\ny {}"),
        log("temp is {} degrees\nhum is {} percent\ny is {} ppm"),
        log("{{temp: {}, hum: {}, y: {}}}"),
        stamped(BOOT + log("temp: {}\nhum: {}\ny: {}")),
        stamped(log("temp: {}\nhum: {}\ny: {}"), "[2024-03-01 12:01:02] "),
        log("[  1234][I][main.cpp:12] loop(): temp={} hum={} y={}"),
        "".join(
            f"air,room=lab temp={a},hum={b}i,y={y} {(1_700_000_000 + n) * 10**9}\n"
            for n, (a, b, y) in enumerate(ROWS)
        ),
        HEADER + log("({}, {}, {})"),
        "('temp', 'hum', 'y')\n" + log("({}, {}, {})").rstrip(),
        HEADER + log("(({}, {}), [{}])"),
        HEADER + log("<{},{},{}>"),
        "temp hum y\n" + log("[{} {} {}]"),
        "b'temp,hum,y\\r\\n'\n" + log("b'{},{},{}\\r\\n'"),
        stamped(HEADER + log("[{}, {}, {}]")),
        "".join(f"{n}\n" for n in range(15, 0, -1)) + HEADER + log(),
        "".join(f"Starting in: {n}\n" for n in range(15, 0, -1)) + log("temp:{} hum:{} y:{}"),
        BOOT * 50 + HEADER + log(),
        "\0" * 600 + HEADER + "\0\0" + log(),
        HEADER + log().replace("\n", "\n1.5,ovf,2\n2.5,inf,-nan\n", 9),
        log("temp:{}\thum:{}\ty:{}"),
        log("temp:{},hum:{},y:{},"),
        log("temp: {} C hum: {} % y: {} mV"),
        log("temp = {} °C | hum = {} % | y = {}"),
        log("temp:{};hum:{};y:{}").replace(".", ","),
        log("time:2024-03-01 08:05:09 -0400\ttemp:{}\thum:{}\ty:{}"),
        log("\x1b[0;32mI (312) main: temp={} hum={} y={}\x1b[0m"),
        stamped(BOOT + log("temp:{} hum:{} y:{}")),
        log("temp:{} hum:{} y:{}").replace("temp:20.0 hum:40", "hum:40 temp:20.0"),
        "=~=~=~= PuTTY log 2024.03.01 11:03:16 =~=~=~=\nBMP390 test\n" + HEADER + log(),
        "Rate: 100\nGain: 2\ntemp hum y\n" + log("{} {} {}"),
        HEADER + log() + "  ",
        log().replace("\n", "\n" + BOOT + HEADER, 1),
        "Sensor found, card ready, starting...\n" + HEADER + log(),
        b'\x00\x8d\x81"\xfe\n' + (HEADER + log()).encode() + b'"\x02\x90\n\0\0\0',
    ],
    ids=opening,
)
def test_the_same_rows_however_they_were_logged(content, read):
    data = read(content)
    assert data.input_names == ["temp", "hum"]
    assert rows(data) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        stamped(log("{}C, {}C, {}C"), "12/25/2023 16:36:31 "),
        stamped(BOOT + log()),
        BOOT + log("{} {} {}"),
        "Card ready, starting\n" + log(),
        "\0\0\0" + log(),
        log("({}, {}, {})"),
        log("[{},{},{}]"),
        "".join(f"Starting in {n}\n" for n in range(15, 0, -1)) + log(),
    ],
    ids=opening,
)
def test_a_log_with_no_header(content, read):
    data = read(content, "3")
    assert (data.input_names, rows(data)) == (["column 1", "column 2"], ROWS)


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("Wind speed: {} m/s Air temp (C): {} y: {}", ["Wind speed", "Air temp (C)"]),
        ("Sensor 1: {}  Sensor 2: {}  y: {}", ["Sensor 1", "Sensor 2"]),
        ("Temp: {}C {:.1f}F y: {}", ["Temp", "Temp 2"]),
        ("Gyro: x={} z={} y={}", ["x", "z"]),
        ("x:{} x:{} y:{}", ["x", "x 2"]),
        ("acc: ({}, {}) y: {}", ["acc[0]", "acc[1]"]),
        ("acc: [{},{}] m/s2\ny: {}", ["acc[0]", "acc[1]"]),
        ("acc: {}, {} y: {}", ["acc", "acc 2"]),
        ("Accel: x={}\nGyro: x={}\ny: {}", ["Accel x", "Gyro x"]),
        (
            "Accelerometer:\n x = {}\nGyroscope:\n x = {}\n y = {}",
            ["Accelerometer x", "Gyroscope x"],
        ),
    ],
)
def test_labels_name_the_columns(form, names, read):
    data = read(log(form))
    assert (data.input_names, rows(data)) == (names, ROWS)


def test_a_label_can_give_a_class_or_be_absent(read):
    data = read("y:on a:1.5 b:2\ny:off a:2.5 b:1\ny:on b:3\nError: no card\ny:off a:1 b:4 c:5\n")
    assert (data.labels, data.inputs.tolist()) == (["off", "on"], [[1.5, 2], [2.5, 1], [1, 4]])
    assert data.left_out == {"c": "mostly missing"}
    assert data.skipped == [
        "1 line of text (from log.txt:4)",
        "1 line missing a value (from log.txt:3)",
    ]


def test_what_was_removed_is_said(read):
    assert read(stamped(log("temp:{}C hum:{} y:{}C") + "\n" + "temp:1C hum:2 y:3C\n")).notes == [
        "dropped the time stamp that starts each line (in log.txt)",
        "named the columns by the labels before the values (in log.txt)",
        "passed over empty lines (in log.txt)",
        "removed the unit C from temp, y",
    ]


def test_resets_and_events_are_counted_and_rows_keep_their_lines(read):
    data = read(HEADER + log() + BOOT + HEADER + "BUTTON PRESSED\n" * 9 + log())
    assert rows(data) == ROWS + ROWS
    assert data.skipped == [
        "16 lines of text (from log.txt:32)",
        "1 line repeating the header (from log.txt:40)",
    ]
    assert data.origins[29:31, 1].tolist() == [31, 50]
    assert read_sheet(data.files[0]).account.blank.tolist() == [33]


def test_events_that_have_a_time_are_skipped_however_many(read):
    data = read("ms," + HEADER + log("7,{},{},{}") + "8,BUTTON\n" * 9, ignore=["ms"])
    assert rows(data) == ROWS
    assert data.skipped == ["9 lines with text for a number (from log.txt:32)"]


def test_an_unnamed_clock_may_restart(read):
    run = "".join(f"{n * 100},{line}\n" for n, line in enumerate(log().split() * 2))
    assert rows(read(HEADER + run + HEADER + run)) == ROWS * 4


@pytest.mark.parametrize(
    "form", ["{:.2f},{},{}", "{}C,{}%,{}mV", '"{}","{}","{}"', "temp:{} hum:{} y:{}"]
)
def test_a_last_line_cut_anywhere_is_not_a_row(form, read):
    header, last = "\n" if ":{" in form else HEADER, form.format(*ROWS[0])
    for end in range(1, len(last)):
        data = read(header + log(form) + last[:end])
        assert rows(data) == ROWS, last[:end]
        assert "log.txt:32" in data.skipped[-1]
    assert rows(read(header + log(form) + last)) == [*ROWS, ROWS[0]]


def test_a_cut_cell_is_never_an_input_or_a_class(read):
    path = read(HEADER + log() + "21.50,4").files[0]
    data = read_rows([path], Selection(inputs=["temp", "hum"]))
    assert (len(data), data.skipped) == (30, ["1 line cut short (from log.txt:32)"])
    assert read("a,y\n" + "1,left\n2,right\n" * 9 + "3,ri").labels == ["left", "right"]


@pytest.mark.parametrize("values", [[5, 1023, 17, 640] * 5 + [64], range(200, -1, -10)])
def test_a_last_line_that_could_be_whole_is_kept_with_a_note(values, read):
    data = read("a,y" + "".join(f"\n1.5,{value}" for value in values), task="regress")
    assert data.targets.ravel().tolist() == list(values)
    assert "may be cut short" in data.notes[0]


def test_a_stray_unit_or_byte_costs_only_its_row(read):
    data = read(HEADER + log("{}V,{},{}") + "950mV,1,2\n2.5,1,2\n1V,4\x002,3\n")
    assert rows(data) == ROWS
    assert data.skipped == [
        "2 lines with a value that is not in V (from log.txt:32)",
        "1 line with text for a number (from log.txt:34)",
    ]


def test_missing_values_and_classes_may_have_units(read):
    text = "a,y\n1.5C,500g\n-127C,1kg\nnanC,1kg\n2.5C,1kg\n"
    data = read(text, missing="-127", task="classify")
    assert (data.inputs.tolist(), data.labels) == ([[1.5], [2.5]], ["1kg", "500g"])


def test_files_must_agree_on_their_units(tmp_path):
    for unit in ("V", "mV"):
        (tmp_path / f"{unit}.csv").write_text(HEADER + log("{}" + unit + ",{},{}"))
    with pytest.raises(InputError, match=r"'temp' is in V in .*, but in mV in"):
        read_training([tmp_path], Selection(targets=["y"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + log("{}V,{},{}") + "950mV,1,2\n" * 5, "line 32: '950mV' in 'temp' .* unit"),
        (HEADER + log("{}V,{},{}") + log("{}mV,{},{}"), "line 32: '20.0mV' in 'temp' .* unit"),
        (HEADER + log() + "1.2k,1,2\n" * 5, "line 32: '1.2k' in 'temp' .* unit"),
        ("a u b y\n" + log("{} V {} {}") + "950 mV 1 2\n", "line 32: 'a' changes from V to mV"),
        (log("a:1,{1}0 y:{2}"), "line 1: is the comma in 1,400"),
        (HEADER + log() + "hum,temp,y\n" + log(), "line 32 is a header with the columns in"),
        (HEADER + "".join(f"{n},1,02{n},5.5\n" for n in range(9)), "thousands separators"),
        ("Zeit," + HEADER + stamped(log(), "12:01:02 "), "names 4 columns, but the rows have 3"),
    ],
    ids=opening,
)
def test_what_would_be_misread_is_refused(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "unit",
    [
        *("*C", " *C", "^C", "'C", " Â°C", "\ufffdC", "?C", " deg C", " degrees Celsius", " (C)"),
        *(" % RH", "‰", " m/s²", " m s-2", " µg/m³", " N·m", " kΩ", " 1/min", "/s", " in.", "'"),
        *(" cmH2O", " ppm CO2", " liters per minute", " 度"),
    ],
)
@pytest.mark.parametrize("form", ["{}UNIT,{},{}", "temp: {}UNIT\thum: {}\ty: {}"])
def test_any_unit_may_follow_a_number(unit, form, read):
    data = read(HEADER * ("," in form) + log(form.replace("UNIT", unit)))
    assert (data.input_names, rows(data)) == (["temp", "hum"], ROWS)


def test_words_after_a_class_number_are_no_unit(read):
    data = read("a,y\n" + "1.5,1 fan on\n2.5,1 fan on\n0.5,2 fan off\n" * 5)
    assert data.labels == ["1 fan on", "2 fan off"]


def test_a_lost_line_costs_only_its_reading(read):
    lines = log("temp: {}\nhum: {}\ny: {}").splitlines(keepends=True)
    data = read("".join(lines[:6] + lines[7:10] + lines[11:]))
    assert rows(data) == ROWS[:2] + ROWS[4:]
    assert data.origins[:3, 1].tolist() == [1, 4, 11]


def test_lines_that_repeat_their_labels_are_not_stacked(read):
    data = read(log("Accel X: {0}, Y: {1}, Z: 1\nGyro X: {1}, Y: {0}, Z: 2\ny: {2}\n"))
    assert data.input_names == [f"{a} {b}" for a in ("Accel", "Gyro") for b in "XYZ"]
    assert rows(data) == [[a, b, 1, b, a, 2, y] for a, b, y in ROWS]


def test_a_list_in_a_cell_is_a_column_for_each_place(read):
    data = read("acc,y\n" + log('"[{}, {}]",{}'))
    assert (data.input_names, rows(data)) == (["acc[0]", "acc[1]"], ROWS)


def test_a_header_may_lack_names_for_a_date_and_a_clock(read):
    lines = (f"2024-03-01,{100 * n},{line}\n" for n, line in enumerate(log().split()))
    assert rows(read(HEADER + "".join(lines))) == ROWS


def test_a_terminals_stamps_are_the_clock(read):
    times = [*range(0, 2000, 100), *range(9000, 10000, 100)]
    stamps = (f"12:00:{time / 1000:06.3f} -> " for time in times)
    data = read(HEADER + "".join(map(str.__add__, stamps, log().splitlines(keepends=True))))
    assert (data.sample_rate, data.recordings()) == (10, [slice(0, 20), slice(20, 30)])


def test_numbered_files_are_classes_only_when_each_is_named(tmp_path):
    files = [tmp_path / f"speed{number}.csv" for number in (1, 2)]
    for number, file in enumerate(files):
        file.write_text(HEADER + log(f"{number}{{:.2f}},{{}},{{}}"))
    with pytest.raises(InputError, match="differ only in a number are one class"):
        read_training([tmp_path], Selection())
    assert len(set(read_training(files, Selection()).targets.ravel())) == 2
