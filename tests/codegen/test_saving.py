"""Saved state, through the C callbacks: power cuts, corruption, and whose state it is."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from samples import classes, library, quantities, samples

from neurogen import Model, Options
from neurogen.ir.interpreter import Interpreter
from neurogen.model import reference, state
from neurogen.training.pipeline import train

BLANK, DAMAGED, FOREIGN, SAVED, UNREADABLE = range(5)
FIXTURES = Path(__file__).parent.with_name("fixtures")
LEARNERS = {
    "nlms": (quantities(), {"learn": "nlms", "rate": 0.2}),
    "bias": (quantities(), {"learn": "lms", "adapt": "bias", "hidden": [3], "rate": 0.2}),
    "wide": (quantities(noise=0), {"learn": "nlms"}),
    "softmax": (classes(), {"learn": "lms", "hidden": [4]}),
    "backprop": (classes(), {"learn": "backprop", "hidden": [3]}),
    "prototype": (classes(), {"learn": "prototype"}),
}


def learner(kind, **changes):
    data, options = LEARNERS[kind]
    return train(data, Options(**options | changes)).spec


def after_updates(spec, kind, rows):
    """The reference's state after some wrong answers."""
    data, interpreter = LEARNERS[kind][0][:rows], Interpreter(spec.program.state)
    data.targets = (data.targets + 1) % 3 if data.labels else data.targets + 1
    reference.replay(spec, samples(spec, data), interpreter)
    return interpreter.memory


class Firmware:
    def __init__(self, spec, folder, shell):
        sources = [
            *library(spec, folder).glob("*.c"),
            Path(__file__).parent.with_name("storage_driver.c"),
        ]
        shell("cc", "-std=c99", "-shared", "-fPIC", "-I", folder, *sources, "-o", folder / "m.so")
        self.c = ctypes.CDLL(str(folder / "m.so"))
        self.size = ctypes.c_size_t.in_dll(self.c, "learner_bytes").value
        count = ctypes.c_size_t.in_dll(self.c, "storage_bytes").value
        self.cells = np.ctypeslib.as_array((ctypes.c_uint8 * count).in_dll(self.c, "cells"))
        self.cells[:] = 0xFF
        self.storage = ctypes.byref(ctypes.c_char.in_dll(self.c, "storage"))

    def knob(self, name):
        return (ctypes.c_int if name == "stuck_cell" else ctypes.c_long).in_dll(self.c, name)

    def save(self, struct, cut=-1):
        self.knob("bytes_until_cut").value = cut
        return bool(self.c.model_learner_save(struct, self.storage) & 0xFF)

    def load(self):
        """The loaded struct, or None if loading failed and left the struct alone."""
        struct = ctypes.create_string_buffer(b"?" * self.size, self.size)
        if self.c.model_learner_load(struct, self.storage) & 0xFF:
            return struct.raw
        assert struct.raw == b"?" * self.size
        return None

    def status(self):
        return self.c.model_storage_status(self.storage)


@pytest.fixture
def firmware(host, shell, tmp_path_factory):
    return lambda spec: Firmware(spec, tmp_path_factory.mktemp("firmware"), shell)


def three_states(kind, firmware):
    spec = learner(kind)
    states = [state.pack(spec, after_updates(spec, kind, rows)) for rows in (3, 9, 27)]
    assert len(set(states)) == 3
    return firmware(spec), states


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_cut_at_any_byte_leaves_the_save_before_or_this_one(kind, firmware):
    board, states = three_states(kind, firmware)
    assert board.size == len(states[0])
    for before, new in zip([None, *states], states, strict=False):
        cells, loaded = board.cells.copy(), []
        for cut in range(len(cells) // 2 + 1):
            board.cells[:] = cells
            claimed = board.save(new, cut)
            loaded.append(board.load())
            assert loaded[-1] == new if claimed else loaded[-1] in (before, new)
            # A second cut, in the save after a failed one, must not lose what is left either.
            board.save(states[0], cut // 2)
            assert board.load() in (loaded[-1], states[0])
        assert (loaded[0], loaded[-1]) == (before, new)
        board.cells[:] = cells
        assert board.save(new)


@pytest.mark.parametrize("kind", LEARNERS)
def test_any_one_corrupted_byte_gives_a_whole_state_or_none(kind, firmware):
    board, (first, second, _) = three_states(kind, firmware)
    half = len(board.cells) // 2
    for saved, expected in ((first, [None, first]), (second, [second, first])):
        assert board.save(saved)
        for at in range(len(board.cells)):
            for flip in (0x01, 0x80, 0xFF):
                board.cells[at] ^= flip
                assert board.load() == expected[at // half]
                assert board.status() == (SAVED if expected[at // half] else DAMAGED)
                board.cells[at] ^= flip


def test_the_newer_copy_wins_however_many_saves_there_have_been(firmware):
    board, states = three_states("nlms", firmware)
    for count in range(600):
        assert board.save(states[count % 3])
        assert board.load() == states[count % 3]


def test_an_unchanged_learner_writes_nothing(firmware):
    board, (first, *_) = three_states("softmax", firmware)
    board.save(first)
    written = board.knob("bytes_written").value
    assert board.save(first)
    assert board.knob("bytes_written").value == written > 0


def test_a_failing_read_or_a_worn_cell_is_reported_and_loses_nothing(firmware):
    board, (first, second, third) = three_states("softmax", firmware)
    board.save(first)
    board.save(second)
    outcomes = []
    for reads in range(40):
        board.knob("reads_until_fault").value = reads
        outcomes.append(board.load())
    assert set(outcomes) == {None, second}
    board.knob("reads_until_fault").value = 0
    assert board.status() == UNREADABLE
    board.knob("reads_until_fault").value = 0
    assert not board.save(third)
    board.knob("stuck_cell").value, board.cells[16] = 16, third[0] ^ 1
    assert not board.save(third)
    assert board.load() == second


def test_blank_storage_and_another_models_state_are_refused_with_the_reason(firmware):
    board, (first, second, _) = three_states("nlms", firmware)
    for blank in (0xFF, 0):
        board.cells[:] = blank
        assert (board.load(), board.status()) == (None, BLANK)
    board.save(first)
    board.save(second)
    same_shape = train(quantities(seed=1), Options(learn="nlms")).spec
    for other in map(firmware, (same_shape, learner("backprop"))):
        other.cells[: len(board.cells)] = board.cells
        assert (other.load(), other.status()) == (None, FOREIGN)


def test_a_cut_while_erasing_never_brings_back_an_older_save(firmware):
    board, (first, second, _) = three_states("nlms", firmware)
    board.save(first)
    board.save(second)
    cells = board.cells.copy()
    for cut in range(33):
        board.cells[:] = cells
        board.knob("bytes_until_cut").value = cut
        board.c.model_storage_erase(board.storage)
        assert board.load() in (second, None)
    assert board.status() == BLANK


@pytest.mark.parametrize("kind", ["nlms", "softmax"])
def test_state_survives_another_rate_and_board_and_takes_the_new_rate(kind, firmware):
    board, (first, *_) = three_states(kind, firmware)
    slower = ctypes.create_string_buffer(first, len(first))
    board.c.model_learner_set_rate(slower, 0)
    board.save(slower)
    assert board.load() == slower.raw != first

    regenerated = Model(learner(kind)).learning_by(rate=0.003).for_boards(["esp32dev"]).spec
    retrained = [] if regenerated.rule.guard else [learner(kind, rate=0.003)]
    for spec in (regenerated, *retrained):
        updated = firmware(spec)
        updated.cells[:] = board.cells
        fresh = state.pack(spec, Interpreter(spec.program.state).memory)
        assert updated.load() == first[:-4] + fresh[-4:] != first


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_model_that_starts_from_learned_weights_is_the_same_model(kind, host, tmp_path):
    spec = learner(kind)
    memory = after_updates(spec, kind, 50)
    Model(state.starting_from(spec, memory)).save(tmp_path / "model.json")
    pulled = Model.load(tmp_path)
    assert state.identity(pulled.spec) == state.identity(spec)

    interpreter, codes = Interpreter(), samples(spec, LEARNERS[kind][0]).inputs
    interpreter.memory = memory
    learned = interpreter.call(spec.program.functions["learner_predict"], codes)
    assert (
        learned != Interpreter(spec.program.state).call(spec.program.functions["predict"], codes)
    ).any()
    for name in ("predict", "learner_predict"):
        program = pulled.spec.program
        assert (Interpreter(program.state).call(program.functions[name], codes) == learned).all()
    assert pulled.verify(on=["host"])


def test_what_a_released_firmware_saved_still_loads(firmware):
    """Never regenerate these: devices hold such bytes."""
    board = firmware(Model.load(FIXTURES / "saved-1/model.json").spec)
    stored, expected = (FIXTURES / "saved-1/storage-and-learner.hex").read_text().split()
    board.cells[:] = list(bytes.fromhex(stored))
    assert board.load().hex() == expected
