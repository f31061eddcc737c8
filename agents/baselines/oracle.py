"""An autoscaler that knows the episode's load in advance, and plays a plan in the real environment.

What it scores can be had, so the optimum is no higher. docs/agents.md says when it is the optimum.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from scaleenv.envs.autoscale.batch import AutoscaleBatch
from scaleenv.jit import Ints
from scaleenv.scenario.guards import WindowGuard

from .paths import moves_of
from .planning import Prices, plan_ready_counts
from .rehearsing import CAUTIONS, Rehearser

_SHARES_OF_SLACK = (1.0, 0.7, 0.5, 0.35)  # that one service of several may use up


class Oracle(Rehearser):
    """Plans the ready pods by dynamic programming, and orders them a start-up time before."""

    env_options: ClassVar[Mapping[str, Any]] = {"action": "replicas"}
    batch: AutoscaleBatch

    def __init__(self, batch: AutoscaleBatch, options: Any) -> None:
        super().__init__(batch, options)
        self.plans = self.plans.astype(np.int64)

    def candidates(self, rows: list[int]) -> list[Ints]:
        batch, specs = self.batch, self.batch.services.specs
        startups, spread = batch.services.actual["startup"], specs["startup_spread"]
        # Order pods so that all, or only the average one, will have started when they are needed.
        leads = np.ceil([startups * factor / batch.interval - 1e-6 for factor in (1.0, 1 + spread)])
        shares = _SHARES_OF_SLACK if len(specs) > 1 else (1.0,)
        return [
            self._plans(rows, lead, caution, share)
            for lead in np.unique(leads.astype(int), axis=0)
            for caution in CAUTIONS
            for share in shares
        ]

    @staticmethod
    def follow(batch: AutoscaleBatch, plans: Ints) -> Ints:
        guard, rows, window = batch.scenario.guard, np.arange(batch.size)[:, None], 1
        if isinstance(guard, WindowGuard):
            # It lets the count fall only to what has been asked for throughout it.
            window = max(math.ceil(guard.down.window / batch.interval), 1)
        steps = np.minimum(batch.clocks["step"][:, None] + np.arange(window), batch.steps - 1)
        ahead = plans[rows, steps]
        counts = np.where(ahead[:, 0] == batch.readings["replicas"], ahead.min(axis=1), ahead[:, 0])
        specs = batch.services.specs
        return np.clip(counts, specs["min_replicas"], specs["max_replicas"])

    def _plans(self, rows: list[int], leads: Ints, caution: float, share: float) -> Ints:
        batch, scenario, plans = self.batch, self.batch.scenario, self.plans.copy()
        limits, visits = moves_of(batch.guard.limits[0], batch.interval), scenario.visits()
        for row in rows:
            specs = batch.services.actual[row]
            slack = scenario.slack(specs["work"][0] / batch.services.specs["work"][0])
            outside = batch.rates[row, :, 1:].T
            offered = outside @ visits
            at_stake = (outside * specs["work"]) @ np.minimum(visits, 1)
            for service, lead in enumerate(leads[row].tolist()):
                prices = Prices(
                    scenario.late_weight * caution, slack[service] * share, batch.interval, lead
                )
                first = int(batch.readings["replicas"][row, service])
                ready = plan_ready_counts(
                    specs[service], offered[:, service], at_stake[:, service], first, prices, limits
                )
                plans[row, :, service] = _with_pods_on_order(ready, first, lead)
        return plans


def _with_pods_on_order(ready: Ints, first: int, lead: int) -> Ints:
    ordered = np.cumsum(np.maximum(np.diff(ready, prepend=first), 0))
    return ready + ordered[np.minimum(np.arange(len(ready)) + lead, len(ready) - 1)] - ordered
