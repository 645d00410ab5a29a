"""Choose, from a log, where the board is to start and end its windows or recordings."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from neurogen.fixed import Array, Codes
from neurogen.limits import MAX_RECORDING, MAX_WINDOW
from neurogen.stages.features.pieces import motion
from neurogen.stages.recordings import LIMIT_IN_LONGEST, Gate, moving_blocks
from neurogen.stages.windows import Windowing
from neurogen.training.options import Options

USUAL_SHARE = 0.25
_STILL = 0.15
_BLOCKS, _MIN_BLOCK = 16, 4
"""A usual recording has this many blocks, unless they would be shorter than that."""
_BLOCK_SECONDS, _PAUSE_SECONDS, _USUAL_RATE = 0.03, 0.4, 100
_MAX_LIMIT = MAX_RECORDING - MAX_WINDOW


def plain_windows(options: Options) -> Windowing:
    length = options.window_length
    assert length
    trigger = 0 if options.trigger else None
    return Windowing(length=length, hop=options.hop or length, trigger=trigger)


def with_thresholds(windows: Windowing, every: Sequence[Codes], share: float) -> Windowing:
    """Set what counts as motion from the least that the recordings have."""
    recordings = [it for it in every if len(it) >= windows.length]
    if not share or not recordings:
        return windows
    if windows.trigger is None:
        quietest = min(motion(it, windows.length)[:: windows.hop].min() for it in recordings)
        return windows.replace(min_motion=int(share * quietest))
    # A recording may then hold rest too, so each is judged by its liveliest part. One of nothing
    # but rest would set the trigger off all the time.
    peaks = np.array([motion(it, windows.length).max() for it in recordings])
    moving = peaks >= _STILL * np.quantile(peaks, 0.9)
    trigger = min(_trigger_level(it, windows, share) for it in compress(recordings, moving))
    quietest = peaks[moving].min()
    return windows.replace(trigger=trigger, min_motion=int(share * quietest))


def _trigger_level(codes: Codes, windows: Windowing, share: float) -> int:
    """Noise fills more of a short stretch's range, so the share is doubled. But not by so much
    that this recording would give no window."""
    moves = motion(codes, windows.lead)
    in_time = moves[: len(codes) - windows.length + 1 : windows.lead]
    return int(min(2 * share * moves.max(), in_time.max()))


def gate_for(recordings: Sequence[Codes], share: float) -> Gate:
    """One that hears every one of these, and parts none."""
    lengths = [len(it) for it in recordings]
    block = min(max(int(np.median(lengths)) // _BLOCKS, _MIN_BLOCK), MAX_WINDOW)
    trigger = int(share * min(np.ptp(it, axis=0).sum() for it in recordings))
    moving = [np.flatnonzero(moving_blocks(it, block, trigger)) for it in recordings]
    spans = np.array([it[-1] - it[0] + 1 for it in moving])
    longest_rest = max(np.diff(it).max(initial=1) - 1 for it in moving)
    pause = max(np.ceil(1.5 * longest_rest) + 1, np.median(spans) // 3, 3)
    return Gate(
        block=block,
        trigger=trigger,
        pause=min(int(pause) * block, MAX_RECORDING),
        shortest=min(max(int(spans.min()) * block // 2, 1), _MAX_LIMIT),
        limit=min(LIMIT_IN_LONGEST * max(lengths) + int(pause) * block, _MAX_LIMIT),
        trims=_lie_at_rest(recordings, moving, block),
    )


def _lie_at_rest(recordings: Sequence[Codes], moving: Sequence[Array], block: int) -> bool:
    """Whether their margins are rest. A slow start or ending is shorter, or not so still."""
    margins, middles = [], []
    for codes, blocks in zip(recordings, moving, strict=True):
        motions = np.ptp(codes[: len(codes) // block * block].reshape(-1, block, codes.shape[1]), 1)
        before, middle, after = np.split(motions.sum(axis=1), [blocks[0], blocks[-1] + 1])
        margins += [*before, *after]
        middles += [*middle]
    are_long = len(margins) > len(middles) / 4 > 0
    return are_long and bool(np.median(margins) < np.median(middles) / 3)


def guessed_gate(trigger: int, sample_rate: float | None) -> Gate:
    """For recordings of a second or so."""
    rate = sample_rate or _USUAL_RATE
    block = min(max(round(_BLOCK_SECONDS * rate), _MIN_BLOCK), MAX_WINDOW)
    pause = min(max(round(_PAUSE_SECONDS * rate), 4 * block), _MAX_LIMIT)
    limit = min(40 * pause, _MAX_LIMIT)
    return Gate(block=block, trigger=trigger, pause=pause, shortest=2 * block, limit=limit)


def splitting_gate(logs: Sequence[Codes], share: float, sample_rate: float | None) -> Gate:
    """For logs that each hold many recordings, with rest between them."""
    gate = guessed_gate(0, sample_rate)
    stretches = (motion(it, min(2 * gate.pause, len(it))) for it in logs)
    liveliest = min(np.quantile(it, 0.95) for it in stretches)
    return gate.replace(trigger=int(share * liveliest), splits=True)
