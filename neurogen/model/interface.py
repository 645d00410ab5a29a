"""The functions of the C API that no stage, head or rule owns: units, and a learner's storage."""

from neurogen.ir.program import IN, OUT, SELF, TARGET, Argument, EntryPoint

_STORAGE = Argument("storage", "storage")


def _units(suffix: str, number: str, doc: str) -> list[EntryPoint]:
    readings, answers = (Argument("units", number, it) for it in ("INPUTS", "OUTPUTS"))
    return [
        EntryPoint(f"encode{suffix}", "uint8_t", (readings, IN.written), doc),
        EntryPoint(f"encode_target{suffix}", "uint8_t", (answers, TARGET.written)),
        EntryPoint(f"decode{suffix}", "void", (OUT, answers.written)),
    ]


UNITS = [
    *_units("", "float", "Sensor units to codes and back. Only the functions on floats link them."),
    *_units("_int", "int32_t", "The same on scaled integers, such as ADC counts."),
]
INIT = EntryPoint(
    "learner_init",
    "void",
    (SELF.written,),
    "Starts, or starts again, from the weights and the rate that the host chose.",
)
RECALIBRATE = EntryPoint(
    "learner_recalibrate",
    "void",
    (SELF.written,),
    "Says that a sensor has changed, as when it is replaced or put on again. The next few samples "
    "that are taught count for more than all that is known.",
    method="recalibrate",
)
STORAGE = [
    EntryPoint(
        "learner_save",
        "bool",
        (SELF, _STORAGE),
        "Saves, and reads back to be sure. A power cut at any moment leaves this save or the one "
        "before. Writes nothing if nothing has changed. `self` must not change meanwhile.",
    ),
    EntryPoint(
        "learner_load",
        "bool",
        (SELF.written, _STORAGE),
        "Loads the last good save. If it returns false, `self` is untouched and "
        "${name}_storage_status says why. Needs stack for a whole learner.",
    ),
    EntryPoint(
        "learner_resume",
        "status",
        (SELF.written, _STORAGE),
        "For start-up, with little stack: loads, or else does what ${name}_learner_init does.",
    ),
    EntryPoint("storage_status", "status", (_STORAGE,), "What the storage holds."),
    EntryPoint("storage_erase", "bool", (_STORAGE,), "Makes the storage blank."),
]
