"""The boards that neurogen knows, by PlatformIO id."""

from dataclasses import dataclass

from neurogen.errors import InputError

KB, MB = 1024, 1024 * 1024
CPUS = ("host", "avr", "cortex-m0", "cortex-m4", "rv32", "xtensa")
DEFAULT_BOARD = "uno"


@dataclass(frozen=True)
class Board:
    id: str
    platform: str
    cpu: str
    chip: str
    megahertz: int
    flash: int
    ram: int


BOARDS = {
    board.id: board
    for board in (
        Board("uno", "atmelavr", "avr", "ATmega328P", 16, 32256, 2 * KB),
        Board("nanoatmega328", "atmelavr", "avr", "ATmega328P", 16, 30 * KB, 2 * KB),
        Board("nanoatmega328new", "atmelavr", "avr", "ATmega328P", 16, 30 * KB, 2 * KB),
        Board("megaatmega2560", "atmelavr", "avr", "ATmega2560", 16, 248 * KB, 8 * KB),
        Board("esp32dev", "espressif32", "xtensa", "ESP32", 240, 4 * MB, 320 * KB),
        Board("esp32-s3-devkitc-1", "espressif32", "xtensa", "ESP32-S3", 240, 8 * MB, 320 * KB),
        Board("esp32-c3-devkitm-1", "espressif32", "rv32", "ESP32-C3", 160, 4 * MB, 320 * KB),
        Board("pico", "raspberrypi", "cortex-m0", "RP2040", 133, 2 * MB, 264 * KB),
        Board("nano33ble", "nordicnrf52", "cortex-m4", "nRF52840", 64, 960 * KB, 256 * KB),
        Board("uno_r4_minima", "renesas-ra", "cortex-m4", "RA4M1", 48, 256 * KB, 32 * KB),
        Board("uno_r4_wifi", "renesas-ra", "cortex-m4", "RA4M1", 48, 256 * KB, 32 * KB),
        Board("blackpill_f411ce", "ststm32", "cortex-m4", "STM32F411", 100, 512 * KB, 128 * KB),
    )
}


def find_board(board_id: str) -> Board:
    if board_id not in BOARDS:
        raise InputError(f"--board {board_id!r} is unknown. Choose from: {', '.join(BOARDS)}.")
    return BOARDS[board_id]
