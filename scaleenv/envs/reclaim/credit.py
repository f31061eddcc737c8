"""The reward, split among the pools."""

import numpy as np

from ...jit import Floats
from ..autoscale.credit import SCALE
from .batch import ReclaimBatch

_USUAL_COST_INDEX = 1.8


class PoolCredit:
    def __init__(self, batch: ReclaimBatch) -> None:
        self.batch = batch

    def rewards(self) -> Floats:
        """[row, pool]: each is paid for its own cores and late work."""
        batch, states = self.batch, self.batch.pools.states
        if batch.reward_function:
            return batch.rewards[:, None].repeat(len(batch.names), axis=1)
        per_request = batch.pools.specs["cpu_per_request"]
        missed = batch.scenario.late_weight * (states["late"] + states["dropped"])
        work = states["requests"] * per_request / batch.interval
        paid = (_USUAL_COST_INDEX - missed) * work - states["size"]
        return SCALE * paid / (np.mean(batch.demand.mean_rps * per_request) + 1)
