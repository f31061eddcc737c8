"""A recorded trace as a source of episodes."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..caches import read_once
from ..errors import InputError
from ..formats.traces import Trace, read_trace
from ..jit import Floats
from ..scenario.autoscale import AutoscaleScenario
from ..scenario.load import PatternLoad, TraceLoad
from ..scenario.units import DAY, HOUR, INSTANT, MINUTE, format_duration
from .patterns import continued
from .streams import TRAINING_SHARE, Split

MIN_STEPS = 10
_MAX_ROUGHNESS = 0.5
_SMALL = 0.02  # of the mean rate: added before a ratio, so that a quiet moment has one


def read_load(load: TraceLoad) -> Trace:
    return read_once(read_trace, load.trace, **load.model_dump(exclude={"trace", "mean_rps"}))


def without_traces(
    scenario: AutoscaleScenario, mean_rps: Sequence[float] = ()
) -> AutoscaleScenario:
    """All that a policy needs to be served. It sees only each load's share of the work."""
    loads, services = scenario.loads(), list(scenario.services)
    is_alone = sum(getattr(load, "mean_rps", None) != 0 for load in loads) == 1
    for number, load in enumerate(loads):
        if isinstance(load, TraceLoad):
            mean = load.mean_rps or (mean_rps[number] if mean_rps else float(is_alone))
            mean = mean or Replay(load, "train", scenario.interval).mean_rps
            own = services[number].current
            changed: dict[str, object] = {"load": PatternLoad(pattern="constant", mean_rps=mean)}
            changed |= {"current": own.model_copy(update={"replica_counts": None})} if own else {}
            services[number] = services[number].model_copy(update=changed)
    return scenario.model_copy(update={"services": tuple(services)})


def zone_of(scenario: AutoscaleScenario) -> str | None:
    """The clock that its traces are said to be in."""
    return next(filter(None, (getattr(x, "timezone", None) for x in scenario.loads())), None)


class Replay:
    """One split of a trace, scaled, and resampled to the simulator's step.

    The scale and the roughness come from the training part, so the test part shapes nothing.
    """

    def __init__(self, load: TraceLoad, split: Split, interval: float) -> None:
        trace = read_load(load)
        self.name = Path(load.trace).name
        cut = int(len(trace.rps) * TRAINING_SHARE)
        training = trace.rps[:cut]
        self.interval, self.step, self.utc_offset = interval, trace.step, trace.utc_offset
        self.recorded_from = trace.start
        self.start = trace.start + (cut * trace.step if split == "test" else 0)
        self.rps = trace.rps[cut:] if split == "test" else training
        self.earlier = training[: cut if split == "test" else 0]
        if self.span < (MIN_STEPS + 1) * interval:
            raise InputError(
                f"{load.trace}: too short: its {split} part covers {format_duration(self.span)}, "
                f"and an episode needs more than {MIN_STEPS} steps of {format_duration(interval)}"
            )
        if not training.any():
            raise InputError(f"{load.trace}: its training part (the first 70%) has no requests")

        self.notes = [f"{self.name}: {note}" for note in trace.notes]
        self.mean_rps = load.mean_rps or float(training.mean())
        if load.mean_rps:
            scale = load.mean_rps / training.mean()
            self.rps, self.earlier = self.rps * scale, self.earlier * scale
            self.notes.append(
                f"{self.name}: scaled by {scale:.4g}, so that its "
                f"training part has the scenario's mean_rps of {load.mean_rps:g}"
            )
        self.cells = math.ceil(trace.step / interval - 1e-9)
        self.roughness = roughness(training)
        if self.cells > 1:
            self.notes.append(
                f"{self.name}: each {format_duration(trace.step)} keeps its total, with "
                f"{self.roughness:.0%} of seeded variation between the steps inside it"
            )

    @property
    def span(self) -> float:
        return len(self.rps) * self.step

    def mean_over(self, offsets: Floats, length: float) -> float:
        """The mean rate in the spans of `length` seconds that begin at `offsets`."""
        edges, so_far = np.arange(len(self.rps) + 1) * self.step, np.append(0, self.rps.cumsum())
        first, last = np.interp([offsets, offsets + length], edges, so_far * self.step)
        return float((last - first).mean() / length)

    def rates(self, offset: float, steps: int, rng: np.random.Generator) -> Floats:
        """The mean rate in each of `steps` steps, from `offset` seconds into the split."""
        edges = offset + np.arange(steps + 1) * self.interval
        first, end = int(offset / self.step), math.ceil(edges[-1] / self.step - 1e-9)
        samples = self.rps[first:end]
        # Levels inside a sample owe nothing to the next one, which a straight line would give away.
        shape = np.exp(self.roughness * rng.standard_normal((len(samples), self.cells)))
        requests = shape * (samples * self.step / shape.sum(axis=1))[:, None]
        cell_edges = (first + np.arange(requests.size + 1) / self.cells) * self.step
        so_far = np.interp(edges, cell_edges, np.concatenate([[0.0], requests.cumsum()]))
        return np.maximum(np.diff(so_far), 0) / self.interval

    def continued(
        self, offset: float, steps: int, latest: float, rng: np.random.Generator
    ) -> Floats:
        """Rates that go on from `latest`, which is that at `offset`, as another day did.

        That day is of the training split, and has none of these steps. A short trace may lack one.
        """
        training = self.earlier if len(self.earlier) else self.rps
        now, length = offset + len(self.earlier) * self.step, steps * self.interval
        starts = np.arange(now % DAY, len(training) * self.step - length, DAY)
        since = np.arange(steps) * self.interval
        if not len(starts := starts[abs(starts - now) > length]):
            own = PatternLoad(pattern="constant", mean_rps=self.mean_rps, drift=0.3)
            own = own.model_copy(update={"noise": self.roughness})
            return continued(own, since, self.interval, latest, rng)
        other = copy.copy(self)
        other.rps = training
        rates = other.rates(starts[int(rng.random() * len(starts))], steps, rng)
        small = _SMALL * self.mean_rps
        return rates * ((latest + small) / (rates[0] + small)) ** np.exp(-since / HOUR)

    def past(self, offset: float, into: Floats) -> None:
        """The minutes before the one that ends at `offset` or later, as far as they are over."""
        first, rps = self._minutes
        end = math.floor((offset - first - INSTANT) / MINUTE)
        # A sample that is still running would give its future away.
        over = math.floor((offset // self.step * self.step - first + INSTANT) / MINUTE)
        known = rps[max(end - len(into), 0) : max(min(end, over), 0)]
        into[:] = np.nan
        into[max(len(into) - end, 0) :][: len(known)] = known

    @cached_property
    def _minutes(self) -> tuple[float, Floats]:
        """The offset of the trace's first whole minute by the clock, and each one's rate."""
        rps = np.concatenate([self.earlier, self.rps])
        edges = (np.arange(len(rps) + 1) - len(self.earlier)) * self.step
        first = edges[0] + -self.recorded_from % MINUTE
        minutes = np.arange(first, edges[-1] + INSTANT, MINUTE)
        so_far = np.interp(minutes, edges, np.append(0, rps.cumsum()) * self.step)
        return first, np.maximum(np.diff(so_far) / MINUTE, 0).astype(np.float32)


def roughness(rps: Floats) -> float:
    """The relative size of sample-to-sample noise, robust to trends and to bursts."""
    if len(rps) < 3:
        return 0.0
    bends = np.diff(np.log(np.maximum(rps, _SMALL * rps.mean())), n=2)
    # For independent normal noise, the median bend is 0.6745 x sqrt(6) deviations.
    return min(float(np.median(np.abs(bends))) / (0.6745 * math.sqrt(6)), _MAX_ROUGHNESS)
