"""How a cluster is put to its two learners, who take turns."""

from typing import Any

import numpy as np
from gymnasium import spaces

from scaleenv.control.placement.profile import PROFILES
from scaleenv.jit import Bools, Floats, Ints
from scaleenv.model.rules import FITS
from scaleenv.scenario.units import HOUR

from ..baselines.searched import CLUSTER_POOLS
from .adapters import Autoscaling, Provisioning

_SPARE_HOURS = 0.8  # for which a node that no pod needs goes on costing
_EVENT_PRICE = 0.06  # of a service's cores for a step
_MARGINAL = 0.7  # of a node's price, for a pod: many fill room that is paid for already


class NodesAndProfile(Provisioning):
    """It sees the pools and the outlook, and leaves the replicas to their own policy or rule."""

    layout, policy = CLUSTER_POOLS.layout, "ClusterPolicy"
    usual_cost_index, scale, keeps_masks = 2.5, 0.1, False

    def __init__(self, batch: Any) -> None:
        super().__init__(batch)
        self.observation_space = spaces.Box(-1.0, 1.0, batch.node_columns.shape, np.float32)
        self.action_space = spaces.MultiDiscrete([len(PROFILES), batch.pools.pool_actions.n])

    def observations(self, observations: Floats) -> Floats:
        return observations.take(self.batch.node_columns, axis=-1)

    def actions(self, actions: Ints) -> Ints:
        whole = np.zeros((len(actions), len(self.batch.limits)), np.int64)
        for i, role in enumerate(("placement", "nodes")):
            if role in self.batch.columns:
                whole[:, self.batch.columns[role]] = actions[:, i, None]
        return whole

    def masks(self) -> Bools:
        profiles = np.ones((self.batch.size, len(PROFILES)), bool)
        return np.hstack([profiles, self.batch.pools.masks()])

    def potentials(self) -> Floats:
        """Spare nodes cost their price for a while, and so do pods that lack one."""
        batch, fleet, gauges = self.batch, self.batch.pools.fleet, self.batch.pools.gauges
        spare = gauges["supply"] - gauges["demand"] - fleet.asked @ fleet.workloads["price"]
        hourly = np.maximum(spare * self.hourly_bill() / (gauges["supply"] + 1e-9), -spare)
        return -self.scale * _SPARE_HOURS * hourly / batch.prices[1]

    def from_choices(self, choices: Ints) -> Ints:
        return self.actions(np.stack([np.full_like(choices, self.batch.profile), choices], 1))


class ReplicasInCluster(Autoscaling):
    """Each service pays for its pods at their nodes' price, and for the lateness it causes."""

    keeps_masks = False

    def __init__(self, batch: Any, provisioner: Any = None) -> None:
        """Without a `provisioner` policy, the batch's agent holds the replicas alone."""
        super().__init__(batch.apps)
        self.batch, self.provisioner, self.nodes = batch, provisioner, NodesAndProfile(batch)
        batch.observes, fleet, specs = False, batch.pools.fleet, batch.apps.services.specs
        dearness = fleet.pools["price"] / fleet.pools["allocatable_price"]
        cheapest = np.where(fleet.cluster.static["refusal"] == FITS, dearness, np.inf).min(axis=1)
        of_core = fleet.workloads["price"] / specs["cpu"]
        self.core_price = _MARGINAL * cheapest * of_core
        self.work_price = HOUR * batch.request_prices / specs["work"]
        sizes = self.own_cores * of_core
        self.units = np.sqrt(sizes * sizes.mean())

    def observations(self, observations: Floats) -> Floats:
        return super().observations(observations[..., self.batch.services_at :])

    def actions(self, actions: Ints) -> Ints:
        batch, own = self.batch, actions.reshape(self.batch.size, -1)
        if self.provisioner is None:
            return own
        batch.foresee(own)
        batch.observe_nodes(batch.running)
        seen = self.nodes.observations(batch.observations)
        whole = self.nodes.actions(self.provisioner.predict(seen, deterministic=True)[0])
        whole[:, batch.columns["replicas"]] = own
        return whole

    def masks(self) -> Bools:
        return self.batch.apps.action_masks().reshape(self.batch.size * self.learners, -1)

    def rewards(self) -> Floats:
        apps = self.batch.apps
        work = apps.monitor.truth["offered"] * apps.services.actual["cpu_per_request"]
        cores = apps.services.usage["pod_seconds"] * apps.services.specs["cpu"] / apps.interval
        cores += _EVENT_PRICE * self.own_cores * self.credit.changed()
        late = apps.scenario.late_weight * self.credit.by_waits(self.work_price) / apps.interval
        paid = self.core_price * (self.usual_cost_index * work - cores) - late
        return self.scale * paid / self.units
