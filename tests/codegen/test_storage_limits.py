"""Each board's storage at its limits: full, jammed, and worn by a sketch that saves in a loop."""

import pytest
from host_boards import blank, build, using
from samples import needs

from neurogen import adaptive_filter
from neurogen.boards import BOARDS
from neurogen.model.state import learned_bytes

pytestmark = [needs("gcc", "g++"), pytest.mark.filterwarnings("ignore::UserWarning")]
FITS = """
#include <Arduino.h>
#include <neurogen/store.h>
int main() {
    int bytes = 0;
    while (NEUROGEN_STORE_FITS(16 + bytes + 1)) bytes++;
    printf("%d", bytes);
}
"""
TEN_YEARS = """
#include <Arduino.h>
#include <co.hpp>
#include <algorithm>
#include "medium.h"
int main() {
    static float readings[1024];
    for (long pass = 0; clock_micros() < 3653 * 86400e6; pass++, delay(pass < 200 ? 1 : 1200000)) {
        LIFETIME Co models[LEARNERS];
        for (Co &model : models) {
            if (model.status() == CO_UNREADABLE) model.begin();
            readings[0] = (float)(pass % 7);
            model.learn(readings, (float)(pass % 2 * 9));
            model.save();
            if (FORGETS) model.forget();
        }
    }
    printf("%lu", *std::max_element(erases, erases + (1 << 16)));
}
"""
PUT_OFF = """
#include <Arduino.h>
#include <co.hpp>
int main(int, char **orders) {
    const float readings[] = {1, 2, 3};
    Co model;
    model.begin();
    int saves = 0;
    while (orders[1][0] != '-' && model.learn(readings, (float)(saves % 2 * 9)) && model.save()) {
        saves++;
    }
    printf("%d:%d", saves, model.savePending());
    delay(orders[1][0] == 'W' ? 3700000 : 3500000);
    if (orders[1][0] == 'N') model.saveNow();
    printf(":%.6f", model.predict(readings));
    printf(":%d:%d", model.savePending(), model.save());
}
"""


@pytest.mark.parametrize(
    "board", ["uno", "megaatmega2560", "nano_r4", "pico", "nano33ble", *list(BOARDS)[-2:]]
)
def test_the_room_in_a_boards_record_is_its_firmwares(board, boot):
    assert boot(build(board, [blank("co")], FITS)) == [[str(BOARDS[board].storage.room)]]


@pytest.mark.parametrize(("board", "inputs"), [("pico", 310), ("bluepill_f103c8", 1012)])
def test_the_largest_learner_is_saved_again_and_again(board, inputs, boot):
    model = blank("co", inputs)
    assert 0 <= BOARDS[board].storage.room - learned_bytes(model.spec) < 4
    program = build(board, *using(model))
    assert [boot(program, order)[0][::2] for order in "LLLFL"] == [
        [status, "1"] for status in "03330"
    ]


def test_a_pico_takes_no_key_that_would_jam_it_and_forgetting_makes_room(boot, tmp_path):
    program = build("pico", *using(*[blank("co")] * 6))
    for _ in range(3):
        assert [line[2] for line in boot(program, "LLLLLL")] == [*"11111", "0"]
    assert [line[2] for line in boot(program, "FLLLLL")] == [*"111111"]
    assert len(list(tmp_path.glob("neurogen_*"))) == 5


@pytest.mark.parametrize("own_key", [False, True])
def test_a_pico_that_older_firmware_jammed_saves_again(own_key, boot, tmp_path):
    program = build("pico", *using(blank("co"), blank("other")))
    (_, (*_, other)) = boot(program, "LL")
    for key in [
        "wifi" if own_key else "neurogen_00000000ff",
        *(f"neurogen_{i:010}" for i in "123"),
    ]:
        (tmp_path / key).write_bytes(bytes(32))
    assert boot(program, "L-")[0][2] == str(int(not own_key))
    assert boot(program, "--")[1][:2] == ["3", other]
    assert (tmp_path / "wifi").exists() == own_key


@pytest.mark.parametrize(("board", "inputs"), [("pico", 310), ("bluepill_f103c8", 1012)])
def test_only_when_there_is_no_room_do_models_that_are_gone_make_way(board, inputs, boot):
    gone, small, large = (
        build(board, *using(blank(*it))) for it in (["other"], ["co"], ["co", inputs])
    )
    both = build(board, *using(blank("other"), blank("co", inputs)))
    boot(gone, "L")
    for _ in range(90):  # Enough to fill a bank.
        boot(small, "L")
    assert [line[::2] for line in boot(both, "SL")] == [["3", "1"], ["2", "0"]]
    assert [boot(large, "L")[0][2] for _ in range(2)] == ["1", "1"]
    assert boot(gone, "-")[0][0] == "0"


@pytest.mark.parametrize("board", ["bluepill_f103c8", "blackpill_f411ce"])
def test_an_stm32_writes_neither_over_its_firmware_nor_in_the_cores_eeprom(board, boot, tmp_path):
    limit, flash = BOARDS[board].flash_for(saves=True), tmp_path / "flash.bin"
    too_large = build(board, *using(blank("co")), firmware_bytes=limit + 4)
    assert boot(too_large, "L")[0][::2] == ["4", "0"]
    assert set(flash.read_bytes()) == {0xFF}

    eeprom = BOARDS[board].flash - (1024 if board.startswith("blue") else 128 * 1024)
    flash.write_bytes(bytes(BOARDS[board].flash))  # What other firmware left there.
    program = build(board, *using(blank("co", 1012)), firmware_bytes=limit)
    assert [boot(program, "L")[0][2] for _ in range(40)] == ["1"] * 40
    assert set(flash.read_bytes()[:limit] + flash.read_bytes()[eeprom:]) == {0}


def test_a_cut_while_an_stm32_changes_banks_loses_nothing(boot, tmp_path):
    program = build("bluepill_f103c8", *using(blank("co", 40).learning_by(0.01), blank("other")))
    flash, writes = tmp_path / "flash.bin", tmp_path / "writes.log"
    other, appended = boot(program, "LL")[1][-1], 50  # The words of one record.
    for _ in range(2):  # The second change erases a bank that has been used.
        count = appended
        while count == appended:
            before = flash.read_bytes()
            writes.unlink()
            (_, old, _, new), _ = boot(program, "L-")
            count = writes.stat().st_size
        outcomes = set()
        for cut in range(count + 1):
            flash.write_bytes(before)
            boot(program, "L-", CUT=str(cut))
            own, others = boot(program, "L-")
            assert (own[0], own[2], others[:2]) == ("3", "1", ["3", other])
            outcomes.add(own[1])
        assert outcomes == {old, new}


@pytest.mark.parametrize(
    ("board", "inputs", "learners", "habit", "rated"),
    [
        ("uno", 3, 1, "a new object on each pass", 100_000),
        ("uno", 3, 1, "forgets", 100_000),
        ("uno_r4_minima", 3, 1, "", 100_000),
        ("esp32dev", 3, 2, "", 100_000),
        ("pico", 60, 3, "", 100_000),
        ("nano33ble", 250, 2, "", 10_000),
        ("bluepill_f103c8", 3, 2, "", 10_000),
        ("bluepill_f103c8", 510, 1, "", 10_000),
    ],
)
def test_ten_years_of_saving_in_a_loop(board, inputs, learners, habit, rated, boot):
    """After its first 200 passes, the loop is only as tight as it takes to miss no save."""
    options = (
        f"-DLEARNERS={learners}",
        f"-DFORGETS={int(habit == 'forgets')}",
        "-DCOUNT_WEAR",
        "-O2",
    )
    lifetime = "-DLIFETIME=" + "static" * ("new object" not in habit)
    ((erases,),) = boot(build(board, [blank("co", inputs)], TEN_YEARS, *options, lifetime))
    assert rated / 20 < int(erases) < rated * 0.9


def test_a_save_that_is_put_off_says_so_and_is_made_later(boot, tmp_path):
    program = build("uno", [blank("co")], PUT_OFF)
    for order, made in (("E", False), ("W", True), ("N", True)):  # Early, after waiting, now.
        (tmp_path / "eeprom.bin").unlink(missing_ok=True)
        ((saves, pending, answer, still_pending, saved),) = boot(program, order)
        assert (saves, pending) == ("16", "1")
        assert (still_pending, saved) == (("0", "1") if made else ("1", "0"))
        assert (boot(program, "-")[0][2] == answer) == made


def test_the_console_says_that_a_save_is_put_off_and_makes_it(boot):
    program = build("uno", [blank("co")], "SerialAnswers.ino")
    samples = "".join(f"1,2,3,{i % 2 * 9}\nsave\n" for i in range(17))
    for seconds, last in (("5", "save now"), ("3700", "status")):
        *replies, answer, said = boot(
            program, text=f"{samples}1,2,3\n{last}\n", RUN_SECONDS=seconds
        )
        assert ["put off" in line[0] for line in replies[1::2]] == [False] * 16 + [True]
        assert (said == ["saved"]) == (last == "save now")
        assert boot(program, text="1,2,3\n") == [answer]


def test_a_filter_never_saves_from_the_call_that_an_interrupt_may_make(boot):
    program = """
    #include <Arduino.h>
    #include <co.hpp>
    int main() {
        Co model;
        model.begin();
        for (int16_t x = 1; model.filter(x, x), model.save();) x++;
        delay(3700000);
        model.filter(1, 1);
        printf("%d", model.savePending());
        model.poll();
        printf(":%d", model.savePending());
    }"""
    assert boot(build("uno", [adaptive_filter(4, name="co")], program)) == [["1", "0"]]
