"""The boards that neurogen knows, by PlatformIO id."""

import re
from dataclasses import dataclass

from neurogen.errors import InputError

KB, MB = 1024, 1024 * 1024
CPUS = ("host", "avr", "cortex-m0", "cortex-m3", "cortex-m4", "rv32", "xtensa")
DEFAULT_BOARD = "uno"
STAND_INS = (
    DEFAULT_BOARD,
    "pico",
    "bluepill_f103c8",
    "nano33ble",
    "esp32-c3-devkitm-1",
    "esp32dev",
    "d1_mini",
)
"""A board for each kind of core, to verify on a CPU that none of a project's boards has."""


@dataclass(frozen=True)
class Storage:
    """Where a board keeps what it learns, and the most bytes of that which it can hold."""

    kind: str
    room: int


def _eeprom(size: int) -> Storage:
    return Storage("EEPROM", size // 2 - 28)  # Two copies, each with a header and a tag.


# These two need room for the old value beside the new one, in their default partitions.
_NVS, _KVSTORE = Storage("NVS", 7500), Storage("KVStore", 1900)
_LITTLEFS = Storage("LittleFS", 20 * KB)  # A save needs as much free heap.


@dataclass(frozen=True)
class Board:
    """The defaults are for a board that is not listed, whose limits only its compiler knows."""

    id: str
    platform: str
    cpu: str = "host"
    chip: str = ""
    megahertz: int = 0
    flash: int = 1 << 31
    ram: int = 1 << 31
    storage: Storage | None = None

    @property
    def listed(self) -> bool:
        return bool(self.chip)

    @property
    def name(self) -> str:
        """What `--board` takes to find it again."""
        return self.id if find_board(self.id) == self else f"{self.platform}:{self.id}"


_UNO, _R4 = ("atmelavr", "avr", "ATmega328P", 16), ("renesas-ra", "cortex-m4", "RA4M1", 48)
BOARDS = {
    row[0]: Board(*row)
    for row in (
        ("uno", *_UNO, 32256, 2 * KB, _eeprom(KB)),
        ("nanoatmega328", *_UNO, 30 * KB, 2 * KB, _eeprom(KB)),
        ("nanoatmega328new", *_UNO, 30 * KB, 2 * KB, _eeprom(KB)),
        ("megaatmega2560", "atmelavr", "avr", "ATmega2560", 16, 248 * KB, 8 * KB, _eeprom(4 * KB)),
        ("esp32dev", "espressif32", "xtensa", "ESP32", 240, 4 * MB, 320 * KB, _NVS),
        ("esp32-s3-devkitc-1", "espressif32", "xtensa", "ESP32-S3", 240, 8 * MB, 320 * KB, _NVS),
        ("esp32-c3-devkitm-1", "espressif32", "rv32", "ESP32-C3", 160, 4 * MB, 320 * KB, _NVS),
        ("d1_mini", "espressif8266", "xtensa", "ESP8266", 80, 4 * MB, 80 * KB, _LITTLEFS),
        ("pico", "raspberrypi", "cortex-m0", "RP2040", 133, 2 * MB, 264 * KB, _KVSTORE),
        ("nano33ble", "nordicnrf52", "cortex-m4", "nRF52840", 64, 960 * KB, 256 * KB, _KVSTORE),
        ("uno_r4_minima", *_R4, 256 * KB, 32 * KB, _eeprom(8 * KB)),
        ("uno_r4_wifi", *_R4, 256 * KB, 32 * KB, _eeprom(8 * KB)),
        ("bluepill_f103c8", "ststm32", "cortex-m3", "STM32F103", 72, 64 * KB, 20 * KB, None),
        ("blackpill_f411ce", "ststm32", "cortex-m4", "STM32F411", 100, 512 * KB, 128 * KB, None),
    )
}

# platformio.ini needs each board's platform, and only PlatformIO's online registry has them all.
_FAMILIES = {
    "espressif32": r".*esp32.*|esp-wrover-kit|lolin(32.*|_[cds]\d.*)|m5s.*|ttgo-.*|heltec_w.*32.*",
    "espressif8266": r"d1|d1_mini_.*|nodemcu(v2)?|esp(01|07|12e|8285).*|huzzah",
    "atmelmegaavr": r"nano_every|uno_wifi_rev2|ATmega4809",
    "atmelavr": r"leonardo|micro|.*atmega\d+|ATmega(32|644|1284|2560).*|attiny[248][45]|.*32u4",
    "atmelsam": r"due(USB)?|zero(USB)?|mkr.*|nano_33_iot|seeed_xiao|adafruit_.*_m[04](_express)?",
    "ststm32": r"(nucleo|disco|b(lue|lack)pill|portenta_h7)_.*|genericSTM32.*",
    "raspberrypi": r"nanorp2040connect",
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
