"""The class, the examples and each board's storage, run on the host against stand-in headers."""

from contextlib import nullcontext
from pathlib import Path

import pytest
from host_boards import STAND_INS, blank, build, using
from samples import needs

from neurogen import InputError, Options, new
from neurogen.boards import BOARDS

pytestmark = [needs("gcc", "g++"), pytest.mark.filterwarnings("ignore::UserWarning")]
SAVING = ["uno", "uno_r4_minima", "esp32dev", "d1_mini", "pico", "bluepill_f103c8"]
# Both are longer than an NVS key, and differ only at the end.
LEFT, RIGHT = "greenhouse_sensor_left", "greenhouse_sensor_right"


@pytest.mark.parametrize("board", SAVING)
def test_two_models_and_two_learners_each_keep_their_own(board, boot, tmp_path):
    left, right = blank(LEFT), blank(RIGHT)
    program = build(board, *using(left, right, left))
    first, second = boot(program, "LLL"), boot(program, "LL-")
    assert [(line[0], line[2]) for line in first] == [("0", "1")] * 3
    assert len({line[-1] for line in first}) == 3
    assert [line[:2] for line in second] == [["3", line[-1]] for line in first]

    writes = (tmp_path / "writes.log").read_text()
    assert [line[2] for line in boot(program, "SSS")] == ["1"] * 3
    assert (tmp_path / "writes.log").read_text() == writes

    # New firmware, with another model first and a different order.
    updated = build(board, *using(blank("extra", 5), right, left))
    boot(updated, "L--")
    assert [line[1] for line in boot(updated, "-F-")[1:]] == [second[1][-1], second[0][-1]]
    assert [line[0] for line in boot(program, "---")] == ["3", "0", "3"]


@pytest.mark.parametrize("board", SAVING)
def test_a_cut_at_any_write_loses_no_save_of_either_model(board, boot, tmp_path):
    program = build(board, *using(blank(LEFT), blank(RIGHT)))
    other = boot(program, "-L")[1][-1]
    for _ in range(3):
        files = {path: path.read_bytes() for path in tmp_path.iterdir()}
        (_, before, _, after), _ = boot(program, "L-")
        seen = []
        while after not in seen:
            for path in tmp_path.iterdir():
                path.write_bytes(files[path]) if path in files else path.unlink()
            boot(program, "L-", CUT=str(len(seen)))
            own, others = boot(program, "--")
            assert others[1] == other
            seen.append(own[1])
        assert set(seen) == {before, after}


@pytest.mark.parametrize("board", SAVING[2:])
def test_a_full_store_is_reported_and_keeps_the_last_save(board, boot):
    program = build(board, *using(blank(LEFT)))
    ((*_, saved),) = boot(program, "L")
    assert boot(program, "L", FULL="1")[0][2] == "0"
    assert boot(program, "-")[0][1] == saved
    assert boot(build(board, *using(blank(LEFT, 9))), "L")[0][::2] == ["2", "1"]


def test_another_file_system_on_an_esp8266_is_not_formatted(boot, tmp_path):
    (tmp_path / "spiffs").touch()
    assert boot(build("d1_mini", *using(blank(LEFT))), "L")[0][::2] == ["4", "0"]
    assert (tmp_path / "spiffs").exists()


def test_the_eeprom_is_shared_with_the_sketch_and_taken_back_from_old_firmware(boot, tmp_path):
    eeprom, own = tmp_path / "eeprom.bin", bytes(range(200))
    eeprom.write_bytes(own)

    def saves(*models):
        lines = boot(build("uno", *using(*models, kept=200)), "LL")
        assert eeprom.read_bytes()[:200] == own
        return [line[2] for line in lines]

    assert saves(blank(LEFT, 40)) == ["1"]
    assert saves(blank(LEFT, 40), blank(RIGHT, 60)) == ["1", "0"]  # No room beside a live model.
    assert saves(blank(RIGHT, 60)) == ["1"]
    assert saves(blank(RIGHT, 95)) == ["1"]  # It has grown to fill all that is not kept.
    assert saves(blank(RIGHT, 96)) == ["0"]


def test_a_model_that_lost_its_place_and_comes_back_keeps_its_new_save(boot):
    large = build("uno", *using(blank(LEFT, 110)))
    for _ in range(3):
        boot(large, "L")
    assert boot(build("uno", *using(blank(RIGHT, 10))), "L")[0][2] == "1"
    ((status, _, saved, answer),) = boot(large, "L")
    assert (status, saved) == ("0", "1")
    assert boot(large, "-")[0][:2] == ["3", answer]


@pytest.mark.parametrize(("inputs", "fits"), [(120, True), (121, False)])
def test_the_build_refuses_exactly_the_state_that_cannot_be_saved(
    inputs, fits, boot, tmp_path_factory
):
    model = blank(LEFT, inputs)
    assert boot(build("uno", *using(model)), "L")[0][2] == str(int(fits))
    model.for_boards(["megaatmega2560"]).generate(tmp_path_factory.mktemp("mega"))
    with nullcontext() if fits else pytest.raises(InputError, match="would forget"):
        model.for_boards(["uno"]).generate(tmp_path_factory.mktemp("uno"))


@pytest.mark.parametrize("board", {board.platform: board for board in BOARDS.values()}.values())
def test_the_sketch_saves(board, boot):
    program = build(board.id, [blank("co")], "SerialAnswers.ino")
    taught = boot(program, text="1,2,3,9\nsave\n1,2,3\n")
    assert taught[1] == ["saved"]
    assert taught[0] != taught[2]
    assert boot(program, text="1,2,3\n") == [taught[2]]


def test_the_sketch_says_when_the_board_cannot_save(boot):
    program = build("adafruit_feather_nrf52840", [blank("co")], "SerialAnswers.ino")
    assert boot(program, text="save\n") == [["this board cannot save this model"]]


def test_the_calibration_example_learns_from_a_marked_reading_and_remembers(boot):
    program = build("uno", [blank("co")], "Calibrate.ino")
    for text, presses in (("9\n", ""), ("nine\n", "100-400")):
        refused = boot(program, text=text, ANALOG="-12", PRESSES=presses)
        assert refused[1] == refused[-1]
    lines = boot(program, text="9\n", ANALOG="-12", PRESSES="100-400")
    assert ["Learned and saved."] in lines
    assert float(lines[-1][0]) > float(lines[1][0])
    assert boot(program, ANALOG="-12")[:2] == [["Calibration loaded."], lines[-1]]
    assert boot(build("uno", [blank("co")], "Predict.ino"), ANALOG="-12")[0] == lines[-1]


def test_the_button_example_teaches_two_classes(boot):
    model = new(["r", "g"], ["apple", "pear"], options=Options(range={"": (0, 1023)}))
    program = build("uno", [model], "TeachClasses.ino")
    boot(program, ANALOG="100", PRESSES="100-2000")
    boot(program, ANALOG="900", PRESSES="100-300 1000-3000")
    assert [boot(program, ANALOG=level)[-1] for level in ("200", "800")] == [["apple"], ["pear"]]


@pytest.mark.parametrize(
    "name",
    ["B1", "PI", "int", "serial", "Serial", "reading", "result", "clock", "pull_up", "flash"],
)
def test_no_name_collides_with_arduinos(name, boot):
    assert boot(build("bluepill_f103c8", [blank(name)], "SerialAnswers.ino"), text="1,2,3\n")


@needs("cmake", "make")
def test_the_library_is_an_esp_idf_component_that_saves_from_c(shell, boot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("idf")
    blank("co").generate(folder)
    (folder / "main.c").write_text("""
        #include "co_board.h"
        int main(void) {
            co_learner_t learner;
            printf("%d:", (int)co_board_resume(&learner, 0));
            printf("%d\\n", co_board_save(&learner, 0));
        }
    """)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(app C)
        add_compile_options(-DESP_PLATFORM -std=gnu17 -Wall -Werror=all -Wextra -Werror)
        add_library(nvs_flash INTERFACE)
        target_include_directories(nvs_flash INTERFACE {STAND_INS})
        function(idf_component_register)
            cmake_parse_arguments(IDF "" "" "SRC_DIRS;INCLUDE_DIRS;REQUIRES" ${{ARGN}})
            file(GLOB sources ${{IDF_SRC_DIRS}}/*.c)
            add_library(component ${{sources}})
            target_include_directories(component PUBLIC ${{IDF_INCLUDE_DIRS}})
            target_link_libraries(component PUBLIC ${{IDF_REQUIRES}})
        endfunction()
        add_subdirectory(lib/co)
        add_executable(app main.c)
        target_link_libraries(app component)
    """)
    shell("cmake", "-S", folder, "-B", folder / "build")
    shell("cmake", "--build", folder / "build")
    assert boot(folder / "build/app") + boot(folder / "build/app") == [["0", "1"], ["3", "1"]]


@pytest.mark.parametrize(
    ("board", "lines"),
    [
        ("teensy40", "platform = teensy\nboard = teensy40\n"),
        ("nodemcuv2", "platform = espressif8266\nboard = nodemcuv2\n"),
        ("kendryte210:sipeed-maix-go", "platform = kendryte210\nboard = sipeed-maix-go\n"),
        ("unoo", "`pio boards unoo` names.\nplatform = \n"),
    ],
)
def test_any_other_board_gets_an_environment_and_a_warning(board, lines, cli):
    blank("co").save("co.json")
    run = cli("generate", "co.json", "--board", board, "-o", "co")
    assert lines in Path("co/platformio.ini").read_text()
    assert "not a listed board" in run.err
    assert ("Did you mean uno?" in run.err) == (board == "unoo")
    assert cli("verify", "co").status == 0
    assert cli("generate", "co", "-o", "again").status == 0
    assert lines in Path("again/platformio.ini").read_text()


def test_the_start_of_a_listed_id_gets_a_suggestion(cli):
    blank("co").save("co.json")
    assert "mean esp32dev?" in cli("generate", "co.json", "--board", "esp32", "-o", "co").err


@pytest.mark.parametrize("board", ["uno\nextra_scripts = x.py", "a b", "${x}", "native", "", "UNO"])
def test_a_board_id_stays_an_id(board):
    with pytest.raises(InputError, match="--board"):
        blank("co").for_boards([board])


@pytest.mark.filterwarnings("ignore:This changes")
def test_regenerating_says_what_devices_will_do(cli):
    def generate(model, *options):
        model.save("model.json")
        return cli("generate", "model.json", "-o", "co", *options).err

    assert "Warning" not in generate(blank("co"))
    assert "Warning" not in generate(blank("co"), "--rate", "0.01", "--board", "uno")
    assert "changes the model's identity" in generate(blank("co", 4))
    assert "changes the model's name" in generate(blank("renamed", 4))
    assert "Wrote" in generate(blank("co"))
    assert not Path("co/lib/renamed").exists()


def row_in_the_manual(board):
    stack = f"{board.stack:,}" if board.stack < board.ram else "shared"
    memory = f"{board.flash:,}", f"{board.flash_for(saves=True):,}", f"{board.ram:,}", stack
    storage, pins = f"{board.storage.room:,} in {board.storage.kind}", board.pins
    wiring = " ".join(pins.analog), pins.adc_bits, pins.button
    cells = f"`{board.id}`", board.megahertz, *memory, storage, *wiring
    return f"| {' | '.join(map(str, cells))} |\n"


def test_the_manuals_table_is_the_boards_records():
    manual = (Path(__file__).parents[2] / "docs/boards.md").read_text()
    assert "".join(map(row_in_the_manual, BOARDS.values())) in manual
