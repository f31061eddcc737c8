"""The reward, as each service and the nodes' controller are paid it."""

import numpy as np

from ...jit import Floats
from ...model.rules import FITS
from ...scenario.units import HOUR
from ..autoscale.credit import SCALE, Credit
from .batch import ClusterBatch

NODES_SCALE, _USUAL_COST_INDEX = 0.1, 2.5
_EVENT_PRICE = 0.06  # of a service's cores for a step
_MARGINAL = 0.7  # of a node's price, for a pod: many fill room that is paid for already


class ClusterCredit(Credit):
    def __init__(self, cluster: ClusterBatch) -> None:
        super().__init__(cluster.apps)
        self.cluster, fleet, specs = cluster, cluster.pools.fleet, cluster.apps.services.specs
        dearness = fleet.pools["price"] / fleet.pools["allocatable_price"]
        cheapest = np.where(fleet.cluster.static["refusal"] == FITS, dearness, np.inf).min(axis=1)
        of_core = fleet.workloads["price"] / specs["cpu"]
        self.core_price = _MARGINAL * cheapest * of_core
        self.work_price = HOUR * cluster.request_prices / specs["work"]
        sizes = self.own_cores * of_core
        self.units = np.sqrt(sizes * sizes.mean())

    def rewards(self) -> Floats:
        """Each service pays for its pods at their nodes' price, and for the lateness it causes."""
        if self.cluster.reward_function:
            return self.cluster.rewards[:, None].repeat(len(self.visits), axis=1)
        apps = self.batch
        cores = apps.services.usage["pod_seconds"] * apps.services.specs["cpu"] / apps.interval
        cores += _EVENT_PRICE * self.own_cores * self.changed()
        late = apps.scenario.late_weight * self.by_waits(self.work_price) / apps.interval
        return SCALE * (self.core_price * (self.paid_back() - cores) - late) / self.units


def nodes_reward(cluster: ClusterBatch) -> Floats:
    """[row]: the whole reward, with the usual cost of the work paid back."""
    if cluster.reward_function:
        return cluster.rewards
    return NODES_SCALE * (cluster.rewards + (_USUAL_COST_INDEX - 1) * cluster.terms[:, 0])
