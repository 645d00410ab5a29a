"""The boards that neurogen knows, by PlatformIO id. Everything about one is in its record."""

import re
from dataclasses import dataclass, replace

from neurogen.errors import InputError

KB, MB, _NO_LIMIT = 1024, 1024 * 1024, 1 << 31
DEFAULT_BOARD = "uno"


@dataclass(frozen=True)
class Storage:
    """Where a board keeps what it learns."""

    kind: str
    room: int
    """The most learned bytes that it can save, and save again."""
    flash: int = 0
    """What it takes from the top of the flash that firmware may fill."""
    on_heap: bool = True
    """Whether a save needs a copy of the state on the heap."""


def _eeprom(size: int) -> Storage:
    return Storage("EEPROM", size // 2 - 28, on_heap=False)  # Two copies, with headers and tags.


@dataclass(frozen=True)
class Pins:
    """What the examples are wired to."""

    macros: tuple[str, ...]
    """The compiler defines one of these for the board."""
    analog: tuple[str, ...]
    button: str = "2"
    adc_bits: int = 10
    """Of what analogRead() gives by default."""
    i2s: tuple[str, ...] = ()
    """A microphone's SCK, WS and SD."""


def _named(count: int) -> tuple[str, ...]:
    return tuple(f"A{number}" for number in range(count))


def _gpio(*numbers: int) -> tuple[str, ...]:
    return tuple(map(str, numbers))


@dataclass(frozen=True)
class Overhead:
    """Bytes that the core and a sketch add to a model. A pair is for frozen, and for learning."""

    flash: int
    """Of a bare sketch that prints, as is `ram`."""
    ram: int
    console: tuple[int, int]
    example: tuple[int, int]
    saving_ram: int
    stack: int
    """Of the core, its interrupts and the sketch's own calls."""
    linked: bool = True
    """Whether these come from links with the board's core. If not, they are allowances."""


_AVR = Overhead(1480, 190, (4350, 8900), (1250, 5950), 22, 100)


@dataclass(frozen=True)
class Board:
    """The defaults are for a board that is not listed, whose limits only its compiler knows."""

    id: str
    platform: str
    cpu: str = "host"
    chip: str = ""
    megahertz: int = 0
    flash: int = _NO_LIMIT
    """What firmware may fill, beside a bootloader and any other partitions."""
    ram: int = _NO_LIMIT
    storage: Storage | None = None
    pins: Pins = Pins((), _named(4))
    overhead: Overhead = _AVR
    static_ram: int = _NO_LIMIT
    """The part of `ram` that variables can be linked into, where that is less."""
    stack: int = _NO_LIMIT
    """That of loop(), where it has a fixed size, which `overhead` then includes."""
    build_flags: tuple[str, ...] = ()
    serial_buffer: int = _NO_LIMIT
    """Bytes that can be printed without waiting for a UART."""
    analog_read_microseconds: int = 0
    """Where it could be measured."""

    @property
    def listed(self) -> bool:
        return bool(self.chip)

    def flash_for(self, saves: bool) -> int:
        """What is left for firmware that does, or does not, use the storage."""
        return self.flash - (self.storage.flash if saves and self.storage else 0)

    @property
    def name(self) -> str:
        """What `--board` takes to find it again."""
        return self.id if find_board(self.id) == self else f"{self.platform}:{self.id}"


# fmt: off
_UNO = Board(
    "uno", "atmelavr", "avr", "ATmega328P", 16, 32256, 2 * KB, _eeprom(KB),
    Pins(("ARDUINO_ARCH_AVR",), _named(6)), serial_buffer=63, analog_read_microseconds=120,
)
_NANO = replace(
    _UNO, id="nanoatmega328", flash=30 * KB, pins=Pins(("ARDUINO_AVR_NANO",), _named(8))
)
_MEGA = replace(
    _UNO, id="megaatmega2560", chip="ATmega2560", flash=248 * KB, ram=8 * KB,
    storage=_eeprom(4 * KB), pins=Pins(("__AVR_ATmega2560__",), _named(16)),
    overhead=replace(_AVR, flash=1860),
)
# Only the pins of ADC1, since Wi-Fi takes ADC2.
_ESP32 = Board(
    "esp32dev", "espressif32", "xtensa", "ESP32", 240, 1280 * KB, 320 * KB, Storage("NVS", 7500),
    Pins(("CONFIG_IDF_TARGET_ESP32",), _gpio(36, 39, 34, 35, 32, 33), "27", 12, _gpio(26, 25, 22)),
    Overhead(290_000, 23_000, (6000, 12_000), (6000, 12_000), 100, 1500, linked=False),
    static_ram=124_580, stack=8 * KB, serial_buffer=128,
)
_ESP32_S3 = replace(
    _ESP32, id="esp32-s3-devkitc-1", chip="ESP32-S3", flash=3264 * KB, static_ram=_NO_LIMIT,
    pins=Pins(("CONFIG_IDF_TARGET_ESP32S3",), _gpio(*range(1, 11)), "21", 12, _gpio(15, 16, 17)),
)
_ESP32_C3 = replace(
    _ESP32, id="esp32-c3-devkitm-1", cpu="rv32", chip="ESP32-C3", megahertz=160,
    static_ram=_NO_LIMIT,
    pins=Pins(("CONFIG_IDF_TARGET_ESP32C3",), _gpio(*range(5)), "10", 12, _gpio(5, 6, 7)),
)
_D1_MINI = Board(
    "d1_mini", "espressif8266", "xtensa", "ESP8266", 80, 1_044_464, 80 * KB,
    Storage("LittleFS", 20 * KB), Pins(("ARDUINO_ARCH_ESP8266",), _named(1), "14"),
    Overhead(270_000, 29_000, (6000, 42_000), (6000, 42_000), 1000, 1200, linked=False),
    stack=4 * KB, serial_buffer=128,
)
_PICO = Board(
    "pico", "raspberrypi", "cortex-m0", "RP2040", 125, 2 * MB, 264 * KB,
    Storage("KVStore", 1245, 8 * KB), Pins(("ARDUINO_ARCH_RP2040",), _named(3)),
    Overhead(99_020, 42_790, (4500, 23_200), (2200, 21_900), 835, 1500), stack=32 * KB,
)
_NANO_33_BLE = replace(
    _PICO, id="nano33ble", platform="nordicnrf52", cpu="cortex-m4", chip="nRF52840", megahertz=64,
    flash=960 * KB, ram=256 * KB, storage=Storage("KVStore", 1933, 8 * KB),
    pins=Pins(("ARDUINO_ARDUINO_NANO33BLE",), _named(8)),
    overhead=replace(_PICO.overhead, ram=45_000, linked=False),
)
# Its linker script sets 8 KB of heap and 1 KB of stack aside.
_R4 = Board(
    "uno_r4_minima", "renesas-ra", "cortex-m4", "RA4M1", 48, 240 * KB, 32 * KB, _eeprom(8 * KB),
    Pins(("ARDUINO_UNOR4_MINIMA", "ARDUINO_UNOR4_WIFI", "ARDUINO_NANOR4"), _named(6)),
    Overhead(56_000, 7000, (8000, 14_000), (8000, 14_000), 200, 2000, linked=False),
    static_ram=23_296,
)
_BLUE_PILL = Board(
    "bluepill_f103c8", "ststm32", "cortex-m3", "STM32F103", 72, 64 * KB, 20 * KB,
    Storage("flash", 4052, 9 * KB),
    Pins(("ARDUINO_BLUEPILL_F103C8",), (*(f"PA{n}" for n in range(8)), "PB0", "PB1"), "PB12"),
    Overhead(23_130, 4080, (3950, 9150), (4800, 11_400), 55, 1536),
    build_flags=("-DPIO_FRAMEWORK_ARDUINO_ENABLE_CDC",),  # Or Serial is on two pins, not on USB.
)
_BLACK_PILL = replace(
    _BLUE_PILL, id="blackpill_f411ce", cpu="cortex-m4", chip="STM32F411", megahertz=96,
    flash=512 * KB, ram=128 * KB, storage=Storage("flash", 32_752, 384 * KB),
    pins=Pins(("ARDUINO_BLACKPILL_F411CE",), _BLUE_PILL.pins.analog[1:], "PA0"),
    overhead=Overhead(22_890, 4600, (3000, 8700), (3500, 10_500), 55, 1536),
)
BOARDS = {
    board.id: board
    for board in (
        _UNO, _NANO, replace(_NANO, id="nanoatmega328new"), _MEGA,
        _ESP32, _ESP32_S3, _ESP32_C3, _D1_MINI, _PICO, _NANO_33_BLE,
        _R4, replace(_R4, id="uno_r4_wifi", serial_buffer=0), replace(_R4, id="nano_r4"),
        _BLUE_PILL, _BLACK_PILL,
    )
}
# fmt: on
OTHER_ESP32_PINS = Pins(("ESP_PLATFORM",), _named(1), "9", 12)
"""The other chips of that family agree on no more than this."""

# platformio.ini needs each board's platform, and only PlatformIO's online registry has them all.
# The first match counts.
_FAMILIES = {
    "espressif32": r".*esp32.*|esp-wrover-kit|lolin(32.*|_[cds]\d.*)|m5s.*|(ttgo|lilygo)-.*"
    r"|heltec_w(.*32.*|ireless.*)|node(mcu-)?32s2?|wemos(_d1_.*32|bat)|firebeetle32|az-delivery-.*"
    r"|um_.*|tinypico",
    "espressif8266": r"d1|d1_(mini|wroom)_.*|nodemcu(v2)?|esp(01|07|12e|8285|_wroom).*|huzzah"
    r"|sonoff_.*|thing(dev)?",
    "atmelmegaavr": r"nano_every|uno_wifi_rev2|ATmega(8|16|32|48)0[89]|ATtiny\d+|AVR\d+D[ABD]\d+",
    "atmelavr": r"leonardo|micro|.*atmega\d+|ATmega\d+[A-Z]*|attiny\d+a?|.*32u4",
    "ststm32": r"(nucleo|disco|b(lue|lack)(pill)?|portenta_h7|giga_r1)_.*|genericSTM32.*"
    r"|mkr_sharky|maple.*|(nicla_vision|opta)(_m4)?",
    "atmelsam": r"due(USB)?|zero(USB)?|mkr.*|nano_33_iot|seeed_(xiao|wio_terminal)"
    r"|adafruit_.*_m[04](_express)?|sparkfun_samd.*",
    "raspberrypi": r"nanorp2040connect",
    "renesas-ra": r"portenta_c33",
    "nordicnrf52": r".*nrf52.*|bbcmicrobit_v2|nicla_sense_me",
    "teensy": r"teensy.*",
}


def find_board(name: str) -> Board:
    """Take a PlatformIO board id, or PLATFORM:ID."""
    if name in BOARDS:
        return BOARDS[name]
    parts = re.fullmatch(r"(?:(\w[\w-]{0,39}):)?(\w[\w-]{0,63})", name, re.ASCII)
    if not parts or parts[2] == "native":
        raise InputError(f"--board {name!r} is not a PlatformIO board id. See `neurogen boards`.")
    platform, board_id = parts.groups()
    if board_id in BOARDS and BOARDS[board_id].platform == platform:
        return BOARDS[board_id]
    if meant := [known for known in BOARDS if known == name.lower()]:
        raise InputError(f"--board {name!r} is spelt {meant[0]}.")
    families = (family for family, ids in _FAMILIES.items() if re.fullmatch(ids, board_id))
    return Board(board_id, platform or next(families, ""))
