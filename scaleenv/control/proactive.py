"""The proactive MAPE-K analyser of Santos et al. (ACM SAC 2025), around any predictor."""

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from pydantic import Field

from ..jit import Floats, Ints, Record, Records, inline, kernel
from ..scenario.autoscale import MAX_REPLICAS
from .analyser import ONLY, Analyser, AnalyserOptions, command, resolve

METRICS = ("pods", "cpu", "memory", "throughput", "response_time")
_IDLE = 0.05  # replicas: a prediction below this is one of no load at all

# From windows [row, time, metric] to the cores in use a minute on, in pods' CPU requests [row].
Predictor = Callable[[Floats], Floats]


class ProactiveOptions(AnalyserOptions):
    """The original rounds the prediction first, which makes its 0.8 act as 0.5."""

    threshold: float = Field(0.8, ge=0)
    round_first: bool = True


class MetricWindows:
    """Each service's last `length` samples, in its own units: one pod's request, rate and SLO."""

    def __init__(self, specs: Records, size: int, length: int) -> None:
        self.specs = specs
        self.values = np.zeros((size, len(specs), length, len(METRICS)), np.float32)

    def add(self, readings: Records) -> Floats:
        _slide(self.values, self.specs, readings)
        return self.values.reshape(-1, *self.values.shape[2:])


class ProactiveAnalyser(Analyser):
    def __init__(
        self,
        options: Sequence[ProactiveOptions],
        specs: Records,
        interval: float,
        size: int,
        predictor: Predictor,
        length: int,
    ) -> None:
        super().__init__(options, specs, interval, size)
        self.predictor, self.windows = predictor, MetricWindows(specs, size, length)
        self.filled_at = (length - 1.5) * interval
        self.targets = np.array([own.target for own in options])
        self.thresholds = np.array([own.threshold for own in options])
        self.round_first = np.array([own.round_first for own in options])

    def decide(self, readings: Records) -> Ints:
        windows, counts = self.windows.add(readings), super().decide(readings)
        try:
            needed = np.reshape(self.predictor(windows), readings.shape) / self.targets
        except Exception as error:  # the rule: whatever goes wrong with the model, hold
            warnings.warn(f"proactive: the predictor failed, so it holds: {error}", stacklevel=1)
            return np.where(readings["time"] > self.filled_at, readings["replicas"], counts)
        _act_all(
            self.settings, self.thresholds, self.round_first, self.specs, readings, needed,
            self.filled_at, counts,
        )  # fmt: skip
        return counts


@kernel
def _slide(windows: Floats, specs: Records, readings: Records) -> None:
    for env in range(readings.shape[0]):
        for service in range(readings.shape[1]):
            window, reading = windows[env, service], readings[env, service]
            for time in range(1, len(window)):
                for metric in range(len(METRICS)):
                    window[time - 1, metric] = window[time, metric]
            latest = _metrics(specs[service], reading.sample)
            for metric in range(len(METRICS)):
                window[-1, metric] = 0.0 if reading.missing else latest[metric]


@inline
def _metrics(spec: Record, sample: Record) -> tuple[float, float, float, float, float]:
    return (
        float(sample.pods),
        sample.cpu / spec.cpu,
        sample.memory / spec.memory,
        sample.rps * spec.cpu_per_request / spec.cpu,
        sample.latency / spec.slo,
    )


@kernel
def _act_all(
    settings: Records,
    thresholds: Floats,
    round_first: Ints,
    specs: Records,
    readings: Records,
    needed: Floats,
    filled_at: float,
    counts: Ints,
) -> None:
    """`counts` come as the reactive rule's, and stay so until the window has filled."""
    for env in range(readings.shape[0]):
        for service in range(readings.shape[1]):
            own, reading = settings[service], readings[env, service]
            if reading.time < filled_at:
                continue
            if math.isfinite(needed[env, service]):
                proposal = _propose(
                    needed[env, service],
                    reading.replicas,
                    thresholds[service],
                    round_first[service],
                )
            else:
                proposal = resolve(ONLY, own.desired, reading)
            counts[env, service] = command(own, specs[service], reading, proposal)


@inline
def _propose(needed: float, current: int, threshold: float, round_first: bool) -> int:
    # Replicas come whole, and rounding a need up adds half of one on average.
    predicted = min(needed + 0.5, MAX_REPLICAS) if needed > _IDLE else 0.0
    rounded = math.floor(predicted + 0.5)
    return (
        rounded if abs((rounded if round_first else predicted) - current) >= threshold else current
    )
