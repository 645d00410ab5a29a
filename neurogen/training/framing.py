"""Training on a stream: cutting a log into its lags or windows."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Codes
from neurogen.limits import MAX_INPUTS, MAX_VALUES
from neurogen.model.spec import ModelSpec
from neurogen.quantising.calibration import Statistics, check_resolution, standard_tensor
from neurogen.stages.formats import FAR
from neurogen.stages.lags import Lags
from neurogen.stages.windows import FEATURES, Windowing, motion
from neurogen.tensors import TensorSpec
from neurogen.training.options import BY_COLUMN, Options
from neurogen.training.outliers import outliers

_STILL, _ENOUGH_VALUES = 0.15, 10_000_000
_REACH = 32
"""In spreads. A sensor that is mounted another way is then still in range."""


@dataclass(frozen=True)
class Framing:
    """The rows to train on, with the options as they apply to those rows."""

    data: Dataset
    options: Options
    lags: Lags | None = None
    windows: tuple[Windowing, TensorSpec] | None = None
    """With the encoding of their samples."""

    @classmethod
    def of(cls, log: Dataset, options: Options) -> "Framing":
        if not (options.lags or options.window):
            return cls(log, options)
        each = options.lags + 1 if options.lags else len(FEATURES)
        inputs, rows = len(log.input_names) * each, len(log) // (options.hop or options.window or 1)
        if inputs > MAX_INPUTS + len(log.input_names) or inputs * rows > MAX_VALUES:
            raise InputError(
                f"That makes {rows:,} rows of {inputs:,} inputs. The limits are {MAX_INPUTS:,} "
                f"inputs and {MAX_VALUES:,} values. Use fewer --inputs or --lags, or a longer "
                "--hop."
            )
        if options.lags:
            lags = Lags.of(log, options.lags, options.horizon)
            frames = lags.rows(log)
            if (every := -(-frames.inputs.size // _ENOUGH_VALUES)) > 1:
                frames = frames[sample(len(frames), len(frames) // every)]
                frames.notes = [*frames.notes, f"took one row of lags in {every}, which is plenty"]
            return cls(frames, _for_inputs(options, log, frames.input_names), lags)
        log = _parted_by_class(log)
        usual = ~outliers(log.inputs, log.input_names, options.range)
        channels = [
            Statistics.of(n, log.inputs[usual[:, i], i], options)
            for i, n in enumerate(log.input_names)
        ]
        windows, sensors = plain_windows(channels, options)
        windows = _with_thresholds(windows, sensors, log, options)
        frames = windows.rows(log, sensors)
        if log.task in (None, "classify") and (
            absent := set(range(len(log.labels))) - set(frames.targets[:, 0])
        ):
            still = ", or none that moves. --trigger needs no class for rest" * options.trigger
            lacks = f"has no recording to fill --window {windows.length}{still}"
            raise InputError(
                f"{log.labels[min(absent)]!r} {lacks}. Or leave it out with --ignore-labels."
            )
        if log.task == "classify" and not options.trigger and len(frames) == len(log.recordings()):
            advice = "if each is one gesture, add --trigger to find them in a live stream"
            frames.notes = [*frames.notes, f"each recording is one window; {advice}"]
        return cls(frames, _for_inputs(options, log, []), None, (windows, sensors))

    def cut(self, log: Dataset) -> Dataset:
        """Cut a test file in the same way. Its still windows are kept, to count as missed."""
        if not self.windows:
            return self.lags.rows(log) if self.lags else log
        (windows, sensors), log = self.windows, _parted_by_class(log)
        every = windows.replace(min_motion=0).rows(log, sensors)
        every.at_rest = ~np.isin(every.ends, windows.rows(log, sensors).ends)
        return every

    def joined(self, spec: ModelSpec) -> ModelSpec:
        """Put the stream in front of a model that was trained on its rows, and doubt behind it."""
        spec = spec.with_unsure(self.options.unsure or None)
        if self.windows:
            windows, sensors = self.windows
            return spec.replace(sensors=sensors, frontend=windows.encoded_as(spec.inputs))
        if self.lags and isinstance(self.data, Frames):
            sensors = spec.inputs.first(self.data.samples.input_names)
            return spec.replace(sensors=sensors, frontend=self.lags)
        return spec


def _for_inputs(options: Options, log: Dataset, lags: list[str]) -> Options:
    """Give each lag its channel's settings. A window's features take none."""
    sources = dict(zip(lags, log.input_names * len(lags), strict=False))
    sources |= {name: name for name in log.target_names}
    settings = {
        option: {name: given[source] for name, source in sources.items() if source in given}
        for option in BY_COLUMN
        for given in [getattr(options, option)]
    }
    return replace(options, **settings)  # type: ignore[arg-type]


def _parted_by_class(log: Dataset) -> Dataset:
    """End a recording where its label changes, so that no window is of two classes."""
    recording_ids = np.zeros(len(log), int) if log.recording_ids is None else log.recording_ids
    changes = np.diff(log.targets[:, 0], prepend=log.targets[0, 0]) != 0
    return replace(log, recording_ids=recording_ids + changes.cumsum()) if log.labels else log


def plain_windows(channels: list[Statistics], options: Options) -> tuple[Windowing, TensorSpec]:
    assert options.window
    scaled = [channel.scaled(scale=True, centre=True).stretched(FAR) for channel in channels]
    tensor = standard_tensor(scaled, 16, _REACH, options)
    check_resolution(tensor.columns, scaled, options)
    return Windowing(length=options.window, hop=options.hop or options.window), tensor


def _with_thresholds(
    windows: Windowing, sensors: TensorSpec, log: Dataset, options: Options
) -> Windowing:
    """Set what counts as motion from the least that the training data has."""
    share = options.motion
    if share is None:
        # A classifier would give rest some class, however unlike all of them it is.
        share = 0.25 if options.trigger or (log.labels and log.task in (None, "classify")) else 0
    codes = (sensors.encode(log.inputs[it])[0] for it in log.recordings())
    recordings = [it for it in codes if len(it) >= windows.length]
    if not share or not recordings:
        return windows
    if not options.trigger:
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
