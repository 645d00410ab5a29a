"""Training on a stream: cutting a log into its lags or windows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import INT16
from neurogen.limits import MAX_INPUTS, MAX_VALUES
from neurogen.model.spec import ModelSpec
from neurogen.progress import progress
from neurogen.quantising.calibration import Statistics, check_resolution, standard_tensor
from neurogen.stages.cutting import Cutter
from neurogen.stages.features.family import Family
from neurogen.stages.features.stats import STATISTICS
from neurogen.stages.formats import FAR
from neurogen.stages.lags import Lags
from neurogen.tensors import Column, TensorSpec
from neurogen.training import gates
from neurogen.training.evaluation.folds import Fold
from neurogen.training.features.room import Appraise, Room, unstrained
from neurogen.training.features.unlabelled import unlabelled
from neurogen.training.options import BY_COLUMN, Options
from neurogen.training.outliers import outliers
from neurogen.training.selection.features import Choice, Search
from neurogen.training.tasks import task_of

_ENOUGH_VALUES, _MIN_COUNTS = 10_000_000, 16
_REACH = 32
"""In spreads. A sensor that is mounted another way is then still in range."""


@dataclass(frozen=True)
class Features:
    """A front end that lacks only the encoding of its features."""

    cutter: Cutter
    sensors: TensorSpec
    families: Sequence[Family]


@dataclass(frozen=True)
class Framing:
    """The rows to train on, with the options as they apply to those rows."""

    data: Dataset
    options: Options
    lags: Lags | None = None
    features: Features | None = None
    choice: Choice | None = None
    search: Search | None = None
    """That made the choice, if the rows' answers shaped it."""

    @classmethod
    def of(
        cls, log: Dataset, options: Options, appraise: Appraise = unstrained, bits: int = 16
    ) -> "Framing":
        """Features are chosen to leave room for inputs of so many `bits`."""
        if not (options.lags or options.window):
            return cls(log, options)
        each = options.lags + 1 if options.lags else len(STATISTICS)
        rows = len(log) // (options.hop or options.window_length or 1)
        inputs = len(log.input_names) * each
        rows = len(log.recordings()) if options.window == "auto" else rows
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
        log = log.parted_by_class()
        usual = ~outliers(log.inputs, log.input_names, options.range)
        channels = [
            Statistics.of(n, log.inputs[usual[:, i], i], options)
            for i, n in enumerate(log.input_names)
        ]
        is_sound = {it.suffix.lower() for it in log.files} == {".wav"}
        sensors = sample_encoding(channels, options, is_sound)
        cutter = _cutter(log, sensors, options)
        examples = cutter.trained_on(log, sensors)
        frames = examples.rows
        if log.task in (None, "classify") and (
            absent := set(range(len(log.labels))) - set(frames.targets[:, 0])
        ):
            still = ", or none that moves. --trigger needs no class for rest" * options.trigger
            lacks = f"has no recording to fill --window {options.window}{still}"
            raise InputError(
                f"{log.labels[min(absent)]!r} {lacks}. Or leave it out with --ignore-labels."
            )
        is_plain = log.task == "classify" and cutter.fixed_length and not options.trigger
        if is_plain and len(frames) == len(log.recordings()):
            advice = "if each is one gesture, add --trigger to find them in a live stream"
            frames.notes = [*frames.notes, f"each recording is one window; {advice}"]
        options = _for_inputs(options, log, [])
        timed = replace(options, sample_rate=options.sample_rate or log.sample_rate)
        room = Room(examples, cutter, timed, appraise, bits)
        with progress("Choosing features"):
            search = Search(room) if task_of(log).has_answers else None
            choice = search.choice() if search else Choice(*unlabelled(room))
        if choice.suits_one_layer and not options.topology.own_fit:
            options = replace(options, auto=False)
        data = examples.described(choice.families)
        features = Features(cutter, sensors, choice.families)
        return cls(data, options, None, features, choice, search if choice.is_fitted else None)

    def unbiased(self, folds: Sequence[Fold]) -> list[Fold]:
        """Give each fold the features that its training rows alone would have chosen."""
        if not self.search:
            return list(folds)
        chosen = []
        with progress("Scoring the choice of features", len(folds)) as advance:
            for fold in folds:
                chosen.append(self.search.chosen_anew(fold))
                advance()
        return chosen

    def cut(self, log: Dataset) -> Dataset:
        """Cut a test file in the same way."""
        if not (it := self.features):
            return self.lags.rows(log) if self.lags else log
        return it.cutter.tested_on(log.parted_by_class(), it.sensors).described(it.families)

    def joined(self, spec: ModelSpec) -> ModelSpec:
        """Put the stream in front of a model that was trained on its rows, and doubt behind it."""
        spec = spec.with_unsure(self.options.unsure or None)
        if it := self.features:
            frontend = it.cutter.front_end(it.families, spec.inputs)
            return spec.replace(sensors=it.sensors, frontend=frontend)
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


def sample_encoding(
    channels: list[Statistics], options: Options, is_sound: bool = False
) -> TensorSpec:
    """Sound, and a lone channel of counts, stay as they are, so that a block needs no encoding."""
    if not (options.scale or options.resolution) and (is_sound or _are_counts(*channels)):
        raw = [
            Column(name=it.name, origin=0, gain=1, typical=round(it.mean), scale=1)
            for it in channels
        ]
        low, high = INT16.low, INT16.high
        pcm = is_sound or channels[0].declared == (low, high) or None
        return TensorSpec(bits=16, frac_bits=0, low=low, high=high, columns=raw, pcm=pcm)
    scaled = [channel.scaled(scale=True, centre=True).stretched(FAR) for channel in channels]
    tensor = standard_tensor(scaled, 16, _REACH, options)
    check_resolution(tensor.columns, scaled, options)
    return tensor


def _are_counts(channel: Statistics, *others: Statistics) -> bool:
    """With no sign, they may be of a converter that goes beyond an int16."""
    low, high = channel.declared or (channel.low, channel.high)
    fits = INT16.holds(int(low), int(high) * (4 if low >= 0 and not channel.declared else 1))
    return not others and not channel.decimals and channel.spread >= _MIN_COUNTS and fits


def _cutter(log: Dataset, sensors: TensorSpec, options: Options) -> Cutter:
    share = gates.USUAL_SHARE if options.motion is None else options.motion
    # A classifier would give rest some class, however unlike all of them it is.
    needs_motion = options.trigger or (log.labels and log.task in (None, "classify"))
    if options.window_length and not (share and (needs_motion or options.motion)):
        return gates.plain_windows(options).replace(trigger=None)
    recordings = [sensors.encode(log.inputs[it])[0] for it in log.recordings()]
    if options.window_length:
        return gates.with_thresholds(gates.plain_windows(options), recordings, share)
    if options.trigger:
        return gates.splitting_gate(recordings, share, options.sample_rate or log.sample_rate)
    return gates.gate_for(recordings, share)
