"""The reward, split among the services that caused it."""

from typing import TYPE_CHECKING

import numpy as np

from ...jit import Bools, Floats
from ...model.unloaded import late_by_work

if TYPE_CHECKING:
    from .batch import AutoscaleBatch

SCALE = 0.3  # of a learner's rewards
_USUAL_COST_INDEX = 1.5  # paid back for each unit of work, so that the critic's targets stay near 0
_EVENT_PRICE = 0.1  # of a service's cores for a step: what a change of its count has to gain
_GOAL_POWER = 0.7


class Credit:
    def __init__(self, batch: "AutoscaleBatch") -> None:
        self.batch, self.visits = batch, batch.scenario.visits()
        self.floors, specs = np.zeros(batch.readings.shape), batch.services.specs
        busy = batch.demand.mean_rps @ self.visits / specs["replica_rps"]
        self.own_cores = (busy + 1) * specs["cpu"]
        # A small service can make the whole application late, so its own size is no fair scale.
        self.cores = np.sqrt(self.own_cores * self.own_cores.mean())

    def rewards(self) -> Floats:
        """[row, service]: each is paid for what it caused, over its own mean load."""
        batch, count = self.batch, len(self.visits)
        if batch.custom_reward and batch.custom_reward.by_service is not None:
            return batch.custom_reward.by_service + self._churn() / count
        if batch.scenario.reward.kind != "cost":
            return batch.rewards[:, None].repeat(count, axis=1)
        cost = self.core_seconds() / batch.interval
        # A randomised episode with more work, or dearer lateness, should teach no more than others.
        goals = batch.accounts.prices["goal"] / (batch.scenario.late_weight or 1.0)
        sizes = batch.work_factors[:, None] * np.maximum(goals[:, None], 1) ** _GOAL_POWER
        paid = (self.paid_back() - cost) / sizes
        if not batch.scenario.reward.churn:
            paid -= _EVENT_PRICE * self.own_cores * self.changed()
        return SCALE * paid / self.cores

    def paid_back(self) -> Floats:
        """[row, service]: cores. No action changes it."""
        work = self.batch.monitor.truth["offered"] * self.batch.services.actual["cpu_per_request"]
        return _USUAL_COST_INDEX * work

    def _churn(self) -> Floats:
        return self.batch.terms[:, [self.batch.term_names.index("reward_churn")]]

    def core_seconds(self) -> Floats:
        """[row, service]: each one's part of the last step's cost."""
        batch = self.batch
        specs, usage, prices = batch.services.specs, batch.services.usage, batch.accounts.prices
        moved = self.changed() + 1e-12
        churn = self._churn() * prices["unit"][0] * moved / moved.sum(axis=1, keepdims=True)
        return usage["pod_seconds"] * specs["cpu"] + prices["goal"][:, None] * self.blame() - churn

    def changed(self) -> Bools:
        """[row, service]: whether the last step changed its count."""
        readings = self.batch.readings
        return np.minimum(readings["since_up"], readings["since_down"]) <= self.batch.interval

    def by_waits(self, prices: Floats | float = 1.0) -> Floats:
        """[row, service]: an entry's late work goes to the services on its way, by their waits."""
        batch, visits = self.batch, self.visits
        actual, usage = batch.services.actual, batch.services.usage
        missed, work = usage["late"] + usage["dropped"], usage["outside"] * actual["work"] * prices
        if len(visits) == 1:
            return work * missed
        # For what is late with no wait at all, each would add replicas only to pass the blame on.
        for row in np.flatnonzero(batch.clocks["step"] == 1):
            self.floors[row] = late_by_work(actual[row], batch.services.calls)
        missed = work * np.maximum(missed - self.floors, 0)
        waits = usage["own_wait_square"] / (usage["arrived"] + 1e-12) + 1e-12
        return waits * ((missed / (waits @ visits.T)) @ visits)

    def blame(self) -> Floats:
        """On full nodes, those who hold idle cores are as much at fault as those who queue."""
        services, blame = self.batch.services, self.by_waits()
        if len(self.visits) == 1:
            return blame
        idle = (
            services.usage["pod_seconds"]
            - services.usage["served"] / services.actual["replica_rps"]
        )
        idle = np.maximum(idle, 0) * services.specs["cpu"] + 1e-30
        holding = blame.sum(axis=1, keepdims=True) * idle / idle.sum(axis=1, keepdims=True)
        crowded = self.batch.readings["pending"].any(axis=1, keepdims=True)
        return np.where(crowded, (blame + holding) / 2, blame)
