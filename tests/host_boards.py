"""Build programs for a board on this computer, against tests/stand_ins, and switch them on."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from neurogen import Options, new
from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import library_files
from neurogen.model.names import class_name
from neurogen.model.spec import ModelSpec

STAND_INS = Path(__file__).with_name("stand_ins")
STRICT = "-Wall", "-Wextra", "-Wshadow", "-Werror"
_ESP32, _R4 = "ESP_PLATFORM CONFIG_IDF_TARGET_ESP32", "ARDUINO_ARCH_RENESAS_UNO ARDUINO_"
MACROS = {
    "uno": "ARDUINO_ARCH_AVR",
    "nanoatmega328": "ARDUINO_ARCH_AVR ARDUINO_AVR_NANO",
    "nanoatmega328new": "ARDUINO_ARCH_AVR ARDUINO_AVR_NANO",
    "megaatmega2560": "ARDUINO_ARCH_AVR __AVR_ATmega2560__",
    "leonardo": "ARDUINO_ARCH_AVR USBCON",
    "esp32dev": _ESP32,
    "esp32-s3-devkitc-1": f"{_ESP32}S3 ARDUINO_USB_MODE",
    "esp32-c3-devkitm-1": f"{_ESP32}C3",
    "d1_mini": "ARDUINO_ARCH_ESP8266",
    "pico": "ARDUINO_ARCH_MBED ARDUINO_ARCH_RP2040",
    "nano33ble": "ARDUINO_ARCH_MBED ARDUINO_ARCH_NRF52840 ARDUINO_ARDUINO_NANO33BLE",
    "uno_r4_minima": f"{_R4}UNOR4_MINIMA",
    "uno_r4_wifi": f"{_R4}UNOR4_WIFI",
    "nano_r4": f"{_R4}NANOR4",
    "bluepill_f103c8": "ARDUINO_ARCH_STM32 STM32F1xx ARDUINO_BLUEPILL_F103C8",
    "blackpill_f411ce": "ARDUINO_ARCH_STM32 STM32F4xx ARDUINO_BLACKPILL_F411CE",
    "adafruit_feather_nrf52840": "USE_TINYUSB",
}
"""As the vendors' board files define them."""
_PROGRAM = """
#include <Arduino.h>
%s
// Prints what it starts with. For "L" it learns; for "L" and "S" it saves; for "F" it forgets.
template <class Model> void use(Model &model, char order, float truth) {
    static const float readings[1024] = {1, 2, 3};
    model.begin();
    printf("%%d:%%.6f", (int)model.status(), model.predict(readings));
    if (order == 'L') model.learn(readings, truth);
    if (order != '-') printf(":%%d", order == 'F' ? model.forget() : model.save());
    printf(":%%.6f\\n", model.predict(readings));
}
int main(int, char **orders) { %s }
"""
_scratch = tempfile.TemporaryDirectory()


@cache
def blank(name, inputs=3):
    options = Options(name=name, range={"": (0, 10)}, boards=["d1_mini"], rate=0.25)
    return new([f"x{i}" for i in range(inputs)], targets=["y"], options=options)


def _compile(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@cache
def _library(model_json):
    """The library, with its C compiled beside it."""
    folder = Path(tempfile.mkdtemp(dir=_scratch.name))
    write_folder(folder, library_files(ModelSpec.model_validate_json(model_json)))
    _compile("gcc", "-std=gnu11", "-O1", *STRICT, "-c", *folder.glob("src/*.c"), folder=folder)
    return folder


def build(board, models, main, *options, firmware_bytes=40_000):
    """`main` is a program, a sketch, or the file name of an example."""
    libraries = tuple(_library(model.spec.to_json()) for model in models)
    return _build(board, libraries, main, options, firmware_bytes)


@cache
def _build(board, libraries, main, options, firmware_bytes):
    folder = Path(tempfile.mkdtemp(dir=_scratch.name))
    if main.endswith(".ino"):
        main = "#include <Arduino.h>\n" + next(libraries[0].glob(f"examples/*/{main}")).read_text()
    (folder / "main.cpp").write_text(main)
    flags = [f"-D{macro}" for macro in ("ARDUINO", *MACROS[board].split())]
    flags += [*(f"-I{it}/src" for it in libraries), "-isystem", STAND_INS, *STRICT, *options]
    # The program and its heap lie above an STM32's flash, where its firmware ends at `_sidata`.
    flags += [
        "-no-pie",
        "-Wl,-Ttext-segment=0x10000000",
        f"-Wl,--defsym=_sidata={0x08000000 + firmware_bytes},--defsym=_sdata=_edata",
    ]
    sources = [file for it in libraries for file in it.glob("*.o")]
    if "main(" not in main:
        (folder / "main.cpp").write_text(f'{main}\n#include "sketch_main.cpp"\n')
    _compile("g++", "-std=gnu++11", *flags, "main.cpp", *sources, folder=folder)
    return folder / "a.out"


def switch_on(folder, program, orders="", text="", **environment):
    """Run it on the storage in `folder`, and return the fields of each line that it prints."""
    done = subprocess.run(
        [program, orders], cwd=folder, env=os.environ | {"ANALOG": "0"} | environment, input=text,
        capture_output=True, text=True, timeout=120,
    )  # fmt: skip
    assert done.returncode in (0, 9 * ("CUT" in environment)), done.stderr
    return [line.split(":") for line in done.stdout.splitlines()]


def using(*models, kept=0):
    """A program with an object for each of `models`, which may repeat."""
    names = [model.spec.name for model in models]
    body = f"{class_name(names[0])}::keepEeprom({kept});" + "".join(
        f"static {class_name(name)} m{i}; use(m{i}, orders[1][{i}], {2 + 3 * i % 8});"
        for i, name in enumerate(names)
    )
    includes = "\n".join(f"#include <{name}.hpp>" for name in names)
    return list(dict(zip(names, models, strict=True)).values()), _PROGRAM % (includes, body)
