"""Load forecasts: the history that a forecaster reads, and the built-in forecaster."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ..errors import InputError
from ..jit import Floats, Ints, Records, kernel
from ..model.monitoring import READING
from ..model.seasons import SEASONS, build_seasons, replay_seasons, set_past
from ..plugins import import_callable
from ..scenario.autoscale import AutoscaleScenario
from ..scenario.units import HOUR, MINUTE
from .training_split import TrainingSplit

# From requests a second [row, time], oldest first, to the rate so many steps on [row].
Forecaster = Callable[[Floats, int], Floats]

_MEMORY, _MOST_STEPS = HOUR, 360
_SPANS = (MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR)
_SEASONAL = 4 * len(SEASONS)  # inputs
_RIDGE = 1e-5  # for each example, so that a season which the split hardly has gets little weight
_EPISODES = 64  # that the built-in forecaster is fitted to


class LoadForecast:
    """Keeps each service's measured load, and asks its forecaster what is to come."""

    def __init__(
        self,
        scenario: AutoscaleScenario,
        size: int,
        references: Sequence[str | None],
        seasons: Sequence[bool] | None = None,
    ) -> None:
        self.scenario, self.references = scenario, references
        self.seasons = tuple(seasons or [True] * len(references))
        self.own = [reference and import_callable(reference) for reference in references]
        length = min(math.ceil(_MEMORY / scenario.interval), _MOST_STEPS)
        self.history = np.zeros((size, len(references), length))
        self.seasonal = np.zeros((size, len(references), _SEASONAL))
        self.times = np.zeros(size)  # of each row's latest sample
        self._weights: dict[tuple[int, ...], list[Floats]] = {}

    def add(self, readings: Records) -> None:
        """Before an episode is an hour old, its first sample stands in for the rest."""
        _slide(self.history, self.times, readings)
        _foretold(readings, self.seasonal)

    def __call__(self, ahead: tuple[int, ...]) -> Floats:
        """[row, service]: the rate in the step that is each service's `ahead` steps on."""
        if ahead not in self._weights:
            length = self.history.shape[2]
            weights: Floats = np.zeros((len(ahead), length + _SEASONAL))
            if not all(self.own):
                weights = _fit(TrainingSplit(self.scenario), length, ahead, self.seasons)
            self._weights[ahead] = np.hsplit(weights, [length])
        recent, seasonal = self._weights[ahead]
        rates = np.vecdot(self.history, recent) + np.vecdot(self.seasonal, seasonal)
        for service, forecaster in enumerate(self.own):
            if forecaster:
                rates[:, service] = self._ask(forecaster, service, ahead[service])
        return np.maximum(rates, 0.0)

    def _ask(self, forecaster: Forecaster, service: int, ahead: int) -> Floats:
        rates = np.asarray(forecaster(self.history[:, service].copy(), ahead))
        name, shape = self.references[service], self.history.shape[:1]
        if rates.shape != shape or rates.dtype.kind not in "iuf":
            raise InputError(
                f"forecaster {name}: should return a rate for each row of the history, "
                f"shape {shape}, not {rates.dtype} of shape {rates.shape}"
            )
        if not np.isfinite(rates).all():
            raise InputError(f"forecaster {name}: it returned a NaN or an infinity")
        return rates


@kernel
def _slide(history: Floats, times: Floats, readings: Records) -> None:
    for env in range(readings.shape[0]):
        if 0.0 < times[env] == readings[env, 0].time:
            continue  # it stood still while other rows were reset
        times[env] = readings[env, 0].time
        for service in range(readings.shape[1]):
            past, reading = history[env, service], readings[env, service]
            kept = 0 if reading.time == 0.0 else len(past) - 1
            for time in range(kept):
                past[time] = past[time + 1]
            for time in range(kept, len(past)):
                past[time] = reading.sample.offered


@kernel
def _foretold(readings: Records, rises: Floats) -> None:
    """In requests a second: what each season says of two times, as it is and as it is trusted."""
    for row in range(readings.shape[0]):
        for column in range(readings.shape[1]):
            reading, own = readings[row, column], rises[row, column]
            for season in range(len(SEASONS)):
                for i, change in enumerate((reading.soon[season], reading.ahead[season])):
                    rise = reading.sample.offered * math.expm1(change)
                    own[4 * season + 2 * i] = rise
                    own[4 * season + 2 * i + 1] = rise * reading.trust[season]


@lru_cache(maxsize=16)
def _fit(
    split: TrainingSplit, length: int, ahead: tuple[int, ...], seasons: tuple[bool, ...]
) -> Floats:
    """[service, time and then season]: a regression on the means of a few spans and the seasons."""
    interval, memory, episodes = split.scenario.interval, build_seasons(split.scenario, 1), []
    for begins, rates, past in split.episodes(_EPISODES):
        first, readings = np.zeros(len(rates), READING), np.zeros(rates.shape, READING)
        first["time_of_day"] = begins + interval
        set_past(memory, 0, past)
        replay_seasons(memory, first, rates, interval, readings)
        _foretold(readings, rises := np.zeros((*rates.shape, _SEASONAL)))
        episodes.append((rates, (rises * np.reshape(seasons, (-1, 1, 1))).astype(np.float32)))
    offered, foretold = (np.stack(part, axis=1) for part in zip(*episodes, strict=True))
    spans = np.unique([1, *(min(math.ceil(span / interval), length) for span in _SPANS)])
    means = np.array([(np.arange(length) >= length - span) / span for span in spans])
    mixes = np.array([_regress(*own, spans) for own in zip(offered, foretold, ahead, strict=True)])
    return np.hstack([mixes[:, : len(spans)] @ means, mixes[:, len(spans) :]])


def _regress(rates: Floats, rises: Floats, ahead: int, spans: Ints) -> Floats:
    """The spans' weights sum to 1, so a steady load is forecast as it is."""
    padded = np.pad(rates, ((0, 0), (spans[-1], 0)), mode="edge").cumsum(axis=1)
    now = np.arange(max(rates.shape[1] - ahead, 0))
    ends = now[:, None] + spans[-1]
    means = (padded[:, ends] - padded[:, ends - spans]) / spans
    # Errors count relative to the load, or the few largest bursts would decide the weights.
    scale = means[..., :1] + means[..., -1:] + 0.1 * rates.mean() + 1e-9
    inputs = np.concatenate([means[..., 1:] - means[..., :1], rises[:, now]], axis=2) / scale
    outputs = (rates[:, now + ahead, None] - means[..., :1]) / scale
    inputs = inputs.reshape(outputs.size, inputs.shape[2])
    ridge = np.diag([1e-6] * (len(spans) - 1) + [_RIDGE * outputs.size + 1e-6] * _SEASONAL)
    weights = np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ outputs.ravel())
    return np.concatenate([[1 - weights[: len(spans) - 1].sum()], weights])
