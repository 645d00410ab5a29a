"""Requests and replies over a serial line. firmware/library/console.hpp is the other end."""

import random
import re
import struct
import time
from binascii import crc_hqx

from serial import Serial

from neurogen.device.ports import socket_advice
from neurogen.errors import InputError

_MAX_DATA = 20
"""In one frame, so that the frame fits an AVR's 64-byte buffer however slow the sketch is."""
_REPLY = re.compile(rb"\x02((?:[0-9a-f]{2}){4,})\r?\n")
_RESEND_SECONDS = 0.5
_UPLOAD = "Upload the SerialAnswers example, or any sketch that calls console.poll()."


class Link:
    """Takes no notice of boot banners, or of anything else that the sketch prints."""

    def __init__(self, port: Serial, timeout: float, advice: str | None = None) -> None:
        """`advice` is for when no console answers, if there is better than the usual."""
        self.port, self.timeout, self._advice = port, timeout, advice or _UPLOAD
        # A reply to an earlier program may still be on its way.
        self._sequence = random.randrange(256)
        self._answered = False

    def request(self, operation: str, data: bytes = b"", filler: str = "", reply: int = 0) -> bytes:
        """Send `data`, all but its last piece by the operation `filler`. Return the reply.

        `reply` is about how many bytes that will be, if they take long to arrive.
        """
        *leading, last = range(0, max(len(data), 1), _MAX_DATA)
        for offset in leading:
            self._exchange(filler or operation, offset, data[offset : offset + _MAX_DATA], 0)
        return self._exchange(operation, last, data[last:], reply)

    def _exchange(self, operation: str, offset: int, data: bytes, reply: int) -> bytes:
        self._sequence = (self._sequence + 1) % 256
        frame = struct.pack("<BcH", self._sequence, operation.encode(), offset) + data
        line = b"\x02%s\n" % (frame + crc_hqx(frame, 0xFFFF).to_bytes(2)).hex().encode()
        in_transit = 30 * (len(frame) + reply) / self.port.baudrate
        heard, resend, deadline = b"", 0.0, time.monotonic() + self.timeout + in_transit
        while (now := time.monotonic()) < deadline:
            if now >= resend:  # A board that is still starting misses the first few.
                self.port.write(line)
                resend = now + _RESEND_SECONDS + in_transit
            heard += self.port.read(self.port.in_waiting or 1)
            for text in _REPLY.findall(heard):
                got = bytes.fromhex(text.decode())
                if got[0] == self._sequence and crc_hqx(got, 0xFFFF) == 0:
                    return self._accept(got)
        if self._answered:
            raise InputError(
                f"The board stopped answering: nothing came within {self.timeout:g} s. "
                "Check its cable and power."
            )
        raise InputError(self._silence(heard) + socket_advice(self.port.port))

    def _accept(self, got: bytes) -> bytes:
        if not got[-3]:
            raise InputError(
                "The board restarted, or the link stalled, partway through. "
                "What it had saved is intact. Check its power supply, and try again."
            )
        self._answered = True
        return got[1:-3]

    def _silence(self, heard: bytes) -> str:
        waited, advice = f"within {self.timeout:g} s", self._advice
        if not heard:
            return f"The board said nothing {waited}. {advice} Or check --port and --baud."
        if sum(32 <= byte < 127 or byte in b"\t\r\n" for byte in heard) < 0.8 * len(heard):
            return f"The board sent only noise {waited}. Is its --baud {self.port.baudrate}?"
        last = heard.strip().rsplit(b"\n")[-1][-60:].decode(errors="replace")
        return f"The board printed {last!r}, but no console answered {waited}. {advice}"
