"""The reward, split among the services that caused it."""

from typing import TYPE_CHECKING

import numpy as np

from ...jit import Bools, Floats
from ...model.unloaded import late_by_work

if TYPE_CHECKING:
    from .batch import AutoscaleBatch


class Credit:
    def __init__(self, batch: "AutoscaleBatch") -> None:
        self.batch, self.visits = batch, batch.scenario.visits()
        self.floors = np.zeros(batch.readings.shape)

    def core_seconds(self) -> Floats:
        """[row, service]: each one's part of the last step's cost."""
        batch = self.batch
        specs, usage, prices = batch.services.specs, batch.services.usage, batch.accounts.prices
        moved = self.changed() + 1e-12
        churn = batch.terms[:, -1:] * prices["unit"][0] * moved / moved.sum(axis=1, keepdims=True)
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
