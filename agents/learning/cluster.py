"""How a cluster is put to its two learners, who take turns."""

from typing import Any

import numpy as np
from gymnasium import spaces

from scaleenv.control.placement.profile import PROFILES
from scaleenv.envs.cluster.credit import NODES_SCALE, ClusterCredit, nodes_reward
from scaleenv.jit import Bools, Floats, Ints

from ..baselines.searched import CLUSTER_POOLS
from .adapters import Autoscaling, Provisioning

_SPARE_HOURS = 0.8  # for which a node that no pod needs goes on costing


class NodesAndProfile(Provisioning):
    """It sees the pools and the outlook, and leaves the replicas to their own policy or rule."""

    layout, policy = CLUSTER_POOLS.layout, "ClusterPolicy"
    keeps_masks = False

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

    def rewards(self) -> Floats:
        return nodes_reward(self.batch)

    def potentials(self) -> Floats:
        """Spare nodes cost their price for a while, and so do pods that lack one."""
        batch, fleet, gauges = self.batch, self.batch.pools.fleet, self.batch.pools.gauges
        spare = gauges["supply"] - gauges["demand"] - fleet.asked @ fleet.workloads["price"]
        hourly = np.maximum(spare * self.hourly_bill() / (gauges["supply"] + 1e-9), -spare)
        return -NODES_SCALE * _SPARE_HOURS * hourly * (not batch.reward_function) / batch.prices[1]

    def from_choices(self, choices: Ints) -> Ints:
        return self.actions(np.stack([np.full_like(choices, self.batch.profile), choices], 1))


class ReplicasInCluster(Autoscaling):
    keeps_masks = False

    def __init__(self, batch: Any, provisioner: Any = None) -> None:
        """Without a `provisioner` policy, the batch's agent holds the replicas alone."""
        super().__init__(batch.apps)
        self.batch, self.provisioner, self.nodes = batch, provisioner, NodesAndProfile(batch)
        batch.observes, self.credit = False, ClusterCredit(batch)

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
