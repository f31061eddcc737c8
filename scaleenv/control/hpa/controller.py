"""An HPA for each service of each environment, fed from the readings."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from pydantic import Field

from ...jit import Ints, Record, Records, inline, kernel
from ...scenario.autoscale import Service
from ...scenario.base import Section
from ...scenario.current import Behavior, Current
from ...scenario.guards import RatePolicy, ScaleDown, ScaleUp
from ...scenario.units import HOUR, Duration
from ..behavior import build_history, build_rules, forget, remember
from .proposal import AVERAGE_VALUE, METRIC, UNAVAILABLE, UNUSED, UTILIZATION
from .sync import SETTINGS, sync

_CPU, _MEMORY, _RPS = range(3)


class SyncOptions(Section):
    """An HPA but for its metrics. Any option after `behavior` turns `behavior` on."""

    window: Duration = Field(300.0, le=HOUR)
    tolerance: float = Field(0.1, ge=0, le=1)
    min: int | None = Field(None, ge=1)
    max: int | None = Field(None, ge=1)
    behavior: bool = False
    up_window: Duration | None = Field(None, le=HOUR)
    up_percent: int | None = Field(None, gt=0, le=10**6)
    down_percent: int | None = Field(None, gt=0, le=100)

    def settings(self, spec: Record) -> tuple[int, int, float, float, bool]:
        highest = min(self.max or spec["max_replicas"], spec["max_replicas"])
        lowest = min(max(self.min or 1, spec["min_replicas"]), highest)
        return lowest, highest, self.tolerance, self.tolerance, self.has_behavior()

    def has_behavior(self) -> bool:
        return self.behavior or {self.up_window, self.up_percent, self.down_percent} != {None}

    def rules(self) -> Records:
        return build_rules(*self.directions())

    def directions(self) -> tuple[ScaleUp, ScaleDown]:
        """`up_percent` replaces the 100% per 15 s; `down_percent` is per minute."""
        up, down = ScaleUp(window=self.up_window or 0), ScaleDown(window=self.window)
        if self.up_percent:
            rate = RatePolicy(type="Percent", value=self.up_percent, period=15)
            up = up.model_copy(update={"policies": (up.policies[0], rate)})
        if self.down_percent:
            rate = RatePolicy(type="Percent", value=self.down_percent, period=60)
            down = down.model_copy(update={"policies": (rate,)})
        return up, down


class HpaOptions(SyncOptions):
    """CPU and memory targets are shares of the request."""

    target: float = Field(0.5, ge=0.01, le=100)
    memory_target: float | None = Field(None, ge=0.01, le=100)
    rps_target: float | None = Field(None, ge=0.001)

    def applied_to(self, service: Service) -> Service:
        """The service with this HPA as its `current`."""
        keys = self.model_dump(include=Current.model_fields.keys() - {"behavior"})
        up, down = self.directions()
        own = Current(**keys, behavior=Behavior(up=up, down=down))  # which its window needs
        return service.model_copy(update={"current": own})


class Hpa:
    def __init__(
        self, options: Sequence[HpaOptions], specs: Records, interval: float, size: int
    ) -> None:
        self.specs = specs
        self.settings = np.zeros(len(specs), SETTINGS)
        self.metrics = np.zeros((len(specs), 3), METRIC)
        for service, (own, spec) in enumerate(zip(options, specs, strict=True)):
            self.settings[service] = own.settings(spec)
            targets = (
                own.target * 100,
                (own.memory_target or 0) * 100,
                (own.rps_target or 0) * 1000,
            )
            self.metrics["target"][service] = np.round(targets)
        self.fewest = self.settings["min"].copy()
        self.rules = np.stack([own.rules() for own in options])
        self.history = build_history(self.rules, interval, (size, len(specs)))

    def reads(self, service: int) -> set[str]:
        """The fields of a sample that its metrics go by."""
        return set(compress(("cpu", "memory", "rps"), self.metrics["target"][service]))

    def floors(self, readings: Records) -> Ints:
        """[env, service]: minReplicas, in a new array."""
        return self.fewest + np.zeros(readings.shape, np.int64)

    def decide(self, readings: Records) -> Ints:
        counts = self.floors(readings)
        _sync_all(
            self.settings, self.rules, self.history, self.metrics, self.specs, readings, counts
        )
        return counts


@kernel
def _sync_all(
    settings: Records,
    rules: Records,
    history: Records,
    metrics: Records,
    specs: Records,
    readings: Records,
    counts: Ints,
) -> None:
    """`counts` come in as the floors."""
    for env in range(readings.shape[0]):
        for service in range(readings.shape[1]):
            reading, past = readings[env, service], history[env, service]
            if reading.time == 0.0:
                forget(past)
                remember(past, 0.0, reading.replicas, 0)
            _read_metrics(metrics[service], specs[service], reading)
            settings[service].min = counts[env, service]
            counts[env, service] = sync(
                settings[service],
                rules[service],
                past,
                metrics[service],
                reading.time,
                reading.replicas,
            )


@inline
def _read_metrics(metrics: Records, spec: Record, reading: Record) -> None:
    sample = reading.sample
    # Pods newer than the sample are missing from it; a CPU sample counts once it is all service.
    sampled = min(sample.pods, reading.ready + reading.starting)
    settled = min(sample.settled, reading.ready)
    tally(metrics[_CPU], reading, sampled, settled, spec.cpu, settled * sample.ready_cpu)
    memory = sampled * sample.memory / max(sample.pods, 1)
    tally(metrics[_MEMORY], reading, sampled, sampled, spec.memory / 2**20, memory / 2**20)
    metrics[_RPS].kind, metrics[_RPS].value = AVERAGE_VALUE, round(sample.rps * 1000)
    for metric in metrics:
        if metric.target == 0:
            metric.kind = UNUSED
        elif reading.missing:
            metric.kind = UNAVAILABLE


@inline
def tally(
    metric: Record, reading: Record, sampled: int, counted: int, request: float, usage: float
) -> None:
    metric.kind, metric.value, metric.counted = UTILIZATION, round(usage * 1000), counted
    metric.missing = reading.ready + reading.starting - sampled
    metric.unready = reading.replicas - counted - metric.missing
    each = max(round(request * 1000), 1)
    metric.counted_request = each * metric.counted
    metric.missing_request = each * metric.missing
    metric.unready_request = each * metric.unready
