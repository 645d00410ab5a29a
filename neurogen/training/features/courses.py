"""The shapes and kernels that the search may choose from."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from neurogen.boards import DEFAULT_BOARD, find_board
from neurogen.data.subsets import sample
from neurogen.stages.cutting import Examples
from neurogen.stages.features.kernels import LIMIT, REACH, TAPS, Kernel, Kernels
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.shape import MAX_CHANNELS, MAX_POINTS, Segment, Shape
from neurogen.training.features.offers import Offer
from neurogen.training.options import Options

_KERNELS, _MEASURED_PIECES = 4000, 100
_SHARE_OF_RAM, _SHARE_BESIDE_LEARNER, _MIN_CAPACITY = 0.29, 0.19, 24
_SMALL_RAM, _FEW_POINTS = 16_384, 64
_PAIRED, _UNFILTERED, _LOCAL = 0.37, 0.15, 0.3
"""The shares of kernels that take two channels, have no taps, and pool over part of a course."""
_HEADROOM = 1.5
_COARSE, _FINE = {"level": [4], "travel": [2]}, {"level": [1, 8, 16], "travel": [1, 4, 8]}
"""The numbers of segments that a course is cut into."""


def segments(channels: Sequence[int], points: int, cuts: dict[str, list[int]]) -> list[Segment]:
    """A travel also takes the step to the next segment."""
    found = {
        (channel, measure, start, min(stop + (measure == "travel"), points))
        for channel in channels
        for measure, counts in cuts.items()
        for count in counts
        for start, stop in pairwise(i * points // count for i in range(count + 1))
        if count < points
    }
    fields = "channel", "measure", "start", "stop"
    return [Segment.model_validate(dict(zip(fields, it, strict=True))) for it in sorted(found)]


def course_values(options: Options) -> int:
    """How many samples' values a course may hold, on the smallest of the boards."""
    boards = map(find_board, options.boards or [DEFAULT_BOARD])
    ram = min(options.max_ram or np.inf, *(min(it.ram, it.static_ram) for it in boards))
    share = _SHARE_BESIDE_LEARNER if options.learner else _SHARE_OF_RAM
    return int(ram * share / 2 / -(-(options.window_length or 1) // (options.hop or 2**31)))


def shape_offer(examples: Examples, length: int | None, options: Options) -> Offer:
    """A learner may be taught anything, so it keeps a coarse outline of every channel."""
    pieces, count = examples.pieces, min(len(examples.channels.columns), MAX_CHANNELS)
    values = course_values(options)
    most = max(values // _MIN_CAPACITY, 1)
    room = max(values // min(count, most), _MIN_CAPACITY)
    finest = _FEW_POINTS if values < _SMALL_RAM * _SHARE_OF_RAM / 2 else MAX_POINTS
    points = max(min(int(np.median(pieces.lengths)), finest, room - room % 2), 2)
    # Any more than two rows to a point would go unread.
    needed = length or 3 * int(pieces.lengths.max()) // 2
    while length and needed > min(room, 2 * points):
        needed = -(-needed // 2)
    capacity = max(min(needed + 1, room, 2 * points), points + 1) // 2 * 2
    coarse = segments(range(count), points, _COARSE)
    fine = [it for it in segments(range(count), points, _FINE) if it not in coarse]
    shape = Shape(
        channels=list(range(count)),
        capacity=capacity,
        points=points,
        segments=coarse + fine,
        duration=bool(np.ptp(pieces.lengths)),
    )
    essential = np.arange(len(shape.sources(count))) < len(coarse) * bool(options.learner)
    return Offer(shape, essential, most if most < count else None)


def kernel_offer(offer: Offer, pieces: Pieces, seed: int, with_shape: bool) -> Offer:
    """Go on from a shape's offer."""
    shape = offer.family
    assert isinstance(shape, Shape)
    shape = shape if with_shape else shape.replace(segments=[], duration=False)
    family = with_kernels(shape, pieces[sample(len(pieces), _MEASURED_PIECES)], _KERNELS, seed)
    essential = np.r_[offer.essential if with_shape else [], np.zeros(_KERNELS)].astype(bool)
    return Offer(family, essential, offer.max_channels)


def with_kernels(shape: Shape, pieces: Pieces, count: int, seed: int) -> Kernels:
    """Random ones. Each threshold is an output that its kernel gives for one of the pieces."""
    random, courses = np.random.default_rng(seed), shape.courses(pieces)
    values = np.array(list(courses.values()))
    centre = round(np.median(values))
    extent = _HEADROOM * np.quantile(np.abs(values - centre), 0.999)
    kernels = [_random_kernel(shape, random) for _ in range(count)]
    kernels.sort(key=lambda it: (it.trace, it.dilation))
    shift = int(extent // LIMIT).bit_length()
    family = Kernels(**dict(shape), centre=centre, shift=shift, kernels=kernels)
    return family.replace(
        kernels=[
            it.replace(threshold=int(outputs.flat[random.integers(outputs.size)]))
            if it.pool == "count"
            else it
            for it, outputs in zip(kernels, family.outputs(courses), strict=True)
        ]
    )


def _random_kernel(shape: Shape, random: np.random.Generator) -> Kernel:
    points = shape.points
    pairs, subtracts, plain, dilated, local, size, place, padded, pool = random.random(9).tolist()
    channels = sorted(random.permutation(shape.channels)[: 1 + (pairs < _PAIRED)].tolist())
    taps = [] if plain < _UNFILTERED else sorted(random.permutation(TAPS)[:3].tolist())
    dilation = int(((points - 1) / (TAPS - 1) + 1) ** dilated) if taps else 1
    start, stop = 0, points
    if local < _LOCAL:
        own = max(int(points * (0.25 + size / 2)), 1)
        start = min(max(int(place * points) - own // 2, 0), points - own)
        stop = start + own
    elif padded < 0.5 and points - 2 * REACH * dilation >= points / 4:
        start, stop = REACH * dilation, points - REACH * dilation
    return Kernel(
        channels=channels,
        subtracts=len(channels) > 1 and subtracts < 0.5,
        taps=taps,
        dilation=dilation,
        start=start,
        stop=stop,
        pool="count" if pool < 0.5 else "highest" if pool < 0.75 else "lowest",
    )
