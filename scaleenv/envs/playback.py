"""Services on a whole split, once and in order, under conditions other than their scenario's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from ..control.hpa.current import CurrentRule
from ..jit import Floats, Ints, Records
from ..model.conditions import Condition, specs_under
from ..model.unloaded import least_late
from ..scenario.autoscale import AutoscaleScenario, Service
from ..scenario.units import DAY, HOUR, MINUTE
from ..workloads.in_order import InOrder, split_spans
from ..workloads.streams import Split

Settings = Sequence[Service]
_MONTH = 730 * HOUR
_SEARCHED, _MOST_READINGS = 7 * DAY, 10_000


class Outcome(NamedTuple):
    """Readings through time. From `requests` to `dollars`, they are running totals."""

    times: Floats  # wall-clock seconds since 1970
    requests: Floats
    missed: Floats  # late or dropped
    hours: Floats  # of replicas
    dollars: Floats
    replicas: Floats  # [reading, service]
    least_late: float = 0.0  # the percentage that would be late with no wait at all

    def rates(self, totals: Floats, parts: int = 1) -> Floats:
        """For each of so many equal spans, how much that is a month."""
        edges = np.linspace(0, len(totals) - 1, min(parts, len(totals) - 1) + 1).round().astype(int)
        return np.diff(totals[edges]) / np.diff(self.times[edges]) * _MONTH

    @property
    def cost(self) -> float:
        return float(self.rates(self.dollars)[0])

    @property
    def late(self) -> float:
        return self.worst_late(1)

    def worst_late(self, parts: int) -> float:
        """The percentage of requests that were late or dropped, in the worst of so many spans."""
        requests = np.maximum(self.rates(self.requests, parts), 1)
        return float(100 * (self.rates(self.missed, parts) / requests).max())


@dataclass
class Player:
    """Plays `current` with any settings."""

    scenario: AutoscaleScenario
    split: Split
    demand: InOrder
    warm_up: float  # seconds that are played and not counted
    period: float  # between readings
    _played: dict[Any, Outcome] = field(default_factory=dict)

    @classmethod
    def of(cls, scenario: AutoscaleScenario, split: Split) -> "Player":
        """The whole test split, after the day before it; or the training split's last week."""
        loads, interval = scenario.loads(), scenario.interval
        training, test = split_spans(loads, interval)
        if split == "train":
            span = min(training, _SEARCHED)
            return cls(scenario, split, InOrder(loads, interval, -span, 0), span / 32, span / 64)
        before, period = min(training, DAY) // interval * interval, test / _MOST_READINGS
        demand = InOrder(loads, interval, -before, test)
        return cls(scenario, split, demand, before, max(period, MINUTE))

    def settings(self, cases: Sequence[tuple[Settings, Condition]]) -> list[Outcome]:
        """Those that have not been played yet share one batch."""
        keys = [(*((s.current, s.replicas) for s in own), under) for own, under in cases]
        new = {key: case for key, case in zip(keys, cases, strict=True) if key not in self._played}
        if new:
            rows, conditions = zip(*new.values(), strict=True)
            self._played |= zip(new, self.play(rows, conditions), strict=True)
        return [self._played[key] for key in keys]

    def play(
        self,
        rows: Sequence[Settings],
        conditions: Sequence[Condition],
        policy: Callable[[Records], Ints] | None = None,
    ) -> list[Outcome]:
        """A `policy` gives the value of each autoscaler's last metric, from the readings."""
        task, keys = self.scenario.task, dict[str, Any](action="replicas", mismatch=None)
        keys |= {"control": "replicas"} if task == "cluster" else {}
        for number, alike in enumerate(zip(*rows, strict=True)):
            keys[f"services.{number}.replicas.min"] = min(own.replicas.min for own in alike)
        world: Any = {"scenario": self.scenario, "split": self.split, "overrides": keys}
        env: Any = gymnasium.make_vec(f"scaleenv/{task.title()}-v0", len(rows), **world)
        batch, apps = env.batch, _apps(env.batch)
        env.reset(seed=self.prepare(batch, conditions))
        rule = CurrentRule(rows, apps.services.specs, apps.interval, apps.date)

        def step() -> None:
            if policy:
                rule.publish(policy(apps.readings))
            batch.step(rule.decide(apps.readings))

        return self._follow(batch, step)

    def prepare(self, batch: Any, conditions: Sequence[Condition]) -> list[int]:
        """Give each row a condition, in a batch with no `mismatch`. Returns the seeds to reset."""
        apps = _apps(batch)
        apps.demand, apps.steps = self.demand, self.demand.steps
        apps.rates = np.zeros((*apps.rates.shape[:2], apps.steps + 1))
        apps.services.actual[:] = [specs_under(self.scenario, one) for one in conditions]
        return [one.load for one in conditions]

    def _follow(self, batch: Any, step: Callable[[], object]) -> list[Outcome]:
        """Take a batch that was just reset to its end."""
        apps, steps = _apps(batch), self.demand.steps
        # The lead-in is the warm-up's first step.
        first, every = (max(round(s / apps.interval), 1) for s in (self.warm_up, self.period))
        marks = [*range(max(first - 1, 1), steps, every), steps]
        used, readings = apps.services.usage["pod_seconds"], []
        pod_seconds = np.zeros(used.shape)
        for length in np.diff([0, *marks]):
            for _ in range(length):
                step()
                pod_seconds += used
            readings.append(self._reading(batch, apps, pod_seconds / HOUR))
        start = np.datetime64(apps.date(0).replace(tzinfo=None), "s")
        times = start.astype(float) + np.array(marks) * apps.interval
        columns = [np.array(column).swapaxes(0, 1) for column in zip(*readings, strict=True)]
        loads = zip(apps.services.actual, apps.rates.mean(axis=2), strict=True)
        floors = [least_late(specs, apps.services.calls, rps) for specs, rps in loads]
        return [Outcome(times, *row) for row in zip(*columns, floors, strict=True)]

    def _reading(self, batch: Any, apps: Any, hours: Floats) -> tuple[Floats, ...]:
        totals, prices = apps.accounts.totals.copy(), self.scenario.prices
        if batch is apps:
            dollars = hours @ [prices.of(s.cpu, s.memory, s.gpus) for s in self.scenario.services]
        else:
            dollars = batch.pools.fleet.totals["bill"].copy()
        missed, replicas = totals["late"] + totals["dropped"], apps.readings["replicas"].copy()
        return totals["requests"], missed, hours.sum(axis=1), dollars, replicas


def _apps(batch: Any) -> Any:
    return getattr(batch, "apps", batch)
