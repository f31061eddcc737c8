"""The load as one long episode, in the order of its recording, with or without hidden bursts."""

import math
from collections.abc import Sequence

import numpy as np

from ..jit import Floats
from ..scenario.load import Load, TraceLoad
from ..scenario.units import DAY, INSTANT, MINUTE
from .demand import Demand
from .replay import Replay
from .streams import Episode

PLAIN, NOISY, SPIKY = range(3)  # an episode's seed says which form of the load it has
_UNRECORDED = (7 * DAY, 3 * DAY)  # the splits of a load that is a function
_MOST_NOISE = 0.4


def split_spans(loads: Sequence[Load], interval: float) -> tuple[float, float]:
    """The seconds that all the traces have in their training parts, and in their test parts."""
    traces = [load for load in loads if isinstance(load, TraceLoad)]
    if not traces:
        return _UNRECORDED
    training = min(Replay(trace, "train", interval).span for trace in traces)
    return training, min(Replay(trace, "test", interval).span for trace in traces)


def coarsest_step(loads: Sequence[Load], interval: float) -> float:
    steps = (Replay(one, "test", interval).step for one in loads if isinstance(one, TraceLoad))
    return max(steps, default=0.0)


class InOrder(Demand):
    """From `first` to `last` seconds after each trace's test part begins, or after `origin`.

    `origin` is a wall-clock time, in seconds since 1970.
    """

    def __init__(
        self,
        loads: Sequence[Load],
        interval: float,
        first: float,
        last: float,
        origin: float | None = None,
    ) -> None:
        super().__init__(loads, "test", interval, 1)
        self.loads, self.first, self.origin = loads, first, origin
        self.steps = int((last - first) / interval + INSTANT) - 1
        self._drawn: dict[Episode, tuple[Floats, float]] = {}
        self._choose(PLAIN)

    def offset(self, episode: Episode) -> float | None:
        return self.first if self.replays else None

    def draw(self, episode: Episode, rates: Floats) -> float:
        if episode not in self._drawn:
            self._choose(episode.seed)
            time_of_day = super().draw(episode, rates)
            self._drawn[episode] = rates.copy(), time_of_day
        rates[:], time_of_day = self._drawn[episode]
        return time_of_day

    def _choose(self, form: int) -> None:
        for number, load in enumerate(self.loads):
            if isinstance(load, TraceLoad):
                self.sources[number] = _Whole(load, self.interval, self.origin, form)
        self.replays = [source for source in self.sources if isinstance(source, _Whole)]


class _Whole(Replay):
    """Both parts of a trace. Offsets count from `start`, and may be negative."""

    def __init__(self, load: TraceLoad, interval: float, origin: float | None, form: int) -> None:
        super().__init__(load, "test", interval)
        training = Replay(load, "train", interval)
        self.start = self.start if origin is None else origin
        self.before, parts = self.start - training.start, [training.rps, self.rps]
        if form != PLAIN and (minutes := math.ceil(self.step / MINUTE - INSTANT)) > 1:
            rng = np.random.default_rng(0)
            # Each part alone, so that the test part shapes nothing of the other.
            if form == NOISY:
                parts = [with_noise(rps, minutes, self.roughness, rng) for rps in parts]
            else:
                parts = [with_spikes(rps, minutes, rng) for rps in parts]
            self.step /= minutes
            self.cells = math.ceil(self.step / interval - INSTANT)
        self.rps, self.earlier = np.concatenate(parts), training.earlier

    def rates(self, offset: float, steps: int, rng: np.random.Generator) -> Floats:
        return super().rates(max(offset + self.before, 0.0), steps, rng)

    def past(self, offset: float, into: Floats) -> None:
        super().past(max(offset + self.before, 0.0), into)


def with_noise(rps: Floats, minutes: int, roughness: float, rng: np.random.Generator) -> Floats:
    """By the minute, were the samples' roughness what is left of noise after averaging."""
    spread = min(roughness * math.sqrt(minutes), _MOST_NOISE)
    shape = np.exp(spread * rng.standard_normal((len(rps), minutes)))
    return (shape * (rps / shape.mean(axis=1))[:, None]).ravel()


def with_spikes(rps: Floats, minutes: int, rng: np.random.Generator) -> Floats:
    """By the minute, had all that a sample has over both neighbours come in half its time."""
    padded, length = np.pad(rps, 1, mode="edge"), math.ceil(minutes / 2)
    base = np.minimum(rps, np.maximum(padded[:-2], padded[2:]))
    since = np.arange(minutes) - rng.integers(minutes - length + 1, size=(len(rps), 1))
    inside = (since >= 0) & (since < length)
    return (base[:, None] + inside * ((rps - base) * minutes / length)[:, None]).ravel()
