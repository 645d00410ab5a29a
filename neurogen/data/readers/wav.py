"""WAV files: a column for each channel, in the counts of a 16-bit converter."""

import io
import struct
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.sheet import Sheet
from neurogen.errors import InputError

_FULL_SCALE = 1 << 15
_MAX_TAG_BYTES = 1 << 16


def read_wav(path: Path) -> Sheet:
    from scipy.io import wavfile

    files.check_limit(path, path.stat().st_size, files.MAX_WAV_BYTES, "bytes")
    content = path.read_bytes()  # A header that claims more than there is can then get no more.
    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            rate, samples = wavfile.read(io.BytesIO(_whole_frames(content)))
    except (ValueError, TypeError, ArithmeticError, NameError, struct.error) as error:
        cause = f" ({str(error).rstrip('.')})" if isinstance(error, ValueError) else ""
        raise InputError(f"{path} cannot be read{cause}. Save it as a PCM or float WAV.") from error
    if not (samples.size and rate):
        raise InputError(f"{path} has no samples, or no sample rate, by its header.")
    samples = samples.reshape(len(samples), -1)
    files.check_limit(path, len(samples), files.MAX_LINES, "samples")
    files.check_size(path, *samples.shape)
    counts = samples.astype(np.float64)
    if samples.dtype.kind == "f":
        counts *= _FULL_SCALE
    else:  # SciPy puts the bits at the top of each integer, and 8-bit samples have no sign.
        counts -= 128 * (samples.dtype.kind == "u")
        counts *= 2.0 ** (16 - 8 * samples.itemsize)
    names = [f"channel {i + 1}" for i in range(samples.shape[1])]
    lines = np.arange(1, len(samples) + 1)
    sheet = Sheet(path, names, pd.DataFrame(counts, copy=False), lines, sample_rate=float(rate))
    if len(content) > 2 * samples.nbytes + _MAX_TAG_BYTES:
        sheet.account.passed_over = f"{path}: its header counts under half of the file as samples"
    return sheet


def _whole_frames(content: bytes) -> bytes:
    """A recording that a power loss cut short may end in the middle of a sample."""
    start = content.index(b"data") + 8 if b"data" in content else len(content)
    (frame,) = struct.unpack_from("<H", content, content.find(b"fmt ") + 20)
    (size,) = struct.unpack_from("<I", content, start - 4)
    there = len(content) - start
    return content[: start + there - there % frame] if there < size else content
