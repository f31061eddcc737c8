"""How each task is put to a learner: what its policy sees, does and is paid."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from scaleenv import InputError
from scaleenv.envs.autoscale import observation as autoscale
from scaleenv.envs.autoscale.credit import Credit
from scaleenv.envs.reclaim import observation as reclaim
from scaleenv.jit import Bools, Floats, Ints
from scaleenv.model.cluster import BOOTING, READY

from ..baselines.searched import CANDIDATES, NODES, POOLS
from ..core.runs import Layout

_EVENT_PRICE = 0.1  # of a service's cores for a step: what a change of its count has to gain
_GOAL_POWER = 0.7
_NODE_HOURS = 0.45  # for which a node that is added, or not drained, goes on costing


class Adapter:
    """The environment as it is."""

    layout: ClassVar[Layout]  # of what the policy sees
    policy: ClassVar[str] = "MlpPolicy"
    unseen: ClassVar[tuple[str, ...]] = ()  # features that may be 0 throughout a training
    # Paid back for each unit of work. No action changes it, and the critic's targets stay near 0.
    usual_cost_index: ClassVar[float] = 1.0
    scale: ClassVar[float] = 0.3  # of rewards
    keeps_masks: ClassVar[bool] = True  # whether the environment's masks are the policy's
    row_per_node: ClassVar[bool] = False  # whether a sample of the nodes changes the spaces

    def __init__(self, batch: Any) -> None:
        self.batch, self.learners = batch, self.learners_in(batch.scenario)
        self.observation_space, self.action_space = batch.observation_space, batch.action_space

    @staticmethod
    def learners_in(scenario: Any) -> int:
        """The rows that the policy has in one environment."""
        return 1

    def observations(self, observations: Floats) -> Floats:
        return observations

    def actions(self, actions: Any) -> Any:
        return actions

    def masks(self) -> Bools:
        return self.batch.action_masks()

    def rewards(self) -> Floats:
        return self.batch.rewards

    def potentials(self) -> Floats:
        """[environment]: a part of the value that is known, so the critic need not learn it."""
        return np.zeros(self.batch.size)

    def from_choices(self, choices: Ints) -> Any:
        """The environment's actions, from a linear policy's."""
        return choices


class Placing(Adapter):
    layout, policy, row_per_node = NODES.layout, "NodePolicy", True


class Colocating(Adapter):
    layout, policy = CANDIDATES.layout, "CandidatePolicy"


class Provisioning(Adapter):
    layout, policy, usual_cost_index = POOLS.layout, "PoolPolicy", 1.5

    def rewards(self) -> Floats:
        paid_back = 0 if self.batch.terminates else self.usual_cost_index - 1
        return self.scale * (self.batch.rewards + paid_back * self.batch.terms[:, 0])

    def potentials(self) -> Floats:
        """The observation shows no dollars, though a node's price is paid for a while."""
        batch = self.batch
        margin = self.usual_cost_index * batch.pools.gauges["demand"] - self.hourly_bill()
        return self.scale * margin * _NODE_HOURS * (not batch.terminates) / batch.usual

    def hourly_bill(self) -> Floats:
        """[environment]: of the nodes that are ready or on their way."""
        fleet = self.batch.pools.fleet
        return (fleet.sizes[..., READY] + fleet.sizes[..., BOOTING]) @ fleet.pools["price"]


class PerService(Adapter):
    """One policy for all services, a row at a time, so no weight depends on their number."""

    def __init__(self, batch: Any) -> None:
        super().__init__(batch)
        self.observation_space = spaces.Box(-1.0, 1.0, (len(self.layout.row),), np.float32)
        if isinstance(self.action_space, spaces.Box):
            self.action_space = spaces.Box(-1.0, 1.0, (1,), np.float32)
        elif isinstance(self.action_space, spaces.MultiDiscrete):
            if len(set(self.action_space.nvec)) > 1:
                raise InputError(
                    "action: `replicas` needs the same replicas.max in all services "
                    "to share a policy"
                )
            self.action_space = spaces.Discrete(self.action_space.nvec[0])

    @staticmethod
    def learners_in(scenario: Any) -> int:
        return len(scenario.services)

    def observations(self, observations: Floats) -> Floats:
        return observations.reshape(-1, len(self.layout.row))

    def actions(self, actions: Any) -> Any:
        return actions.reshape(-1, *self.batch.action_space.shape)

    def masks(self) -> Bools:
        return super().masks().reshape(self.batch.size * self.learners, -1)


class Autoscaling(PerService):
    """Each service is paid for what it caused, over its own mean load."""

    layout, usual_cost_index = Layout(row=autoscale.FEATURES), 1.5
    unseen = (*autoscale.SEASONAL, "pending", "metrics_missing", "cooldown_up", "cooldown_down")

    def __init__(self, batch: Any) -> None:
        super().__init__(batch)
        self.credit, specs = Credit(batch), batch.services.specs
        busy = batch.demand.mean_rps @ self.credit.visits / specs["replica_rps"]
        self.own_cores = (busy + 1) * specs["cpu"]
        # A small service can make the whole application late, so its own size is no fair scale.
        self.cores = np.sqrt(self.own_cores * self.own_cores.mean())

    def rewards(self) -> Floats:
        batch = self.batch
        if batch.custom_reward and batch.custom_reward.by_service is not None:
            return batch.custom_reward.by_service + batch.terms[:, -1:] / self.learners
        if batch.scenario.reward.kind != "cost":
            return batch.rewards.repeat(self.learners)
        work = batch.monitor.truth["offered"] * batch.services.actual["cpu_per_request"]
        cost = self.credit.core_seconds() / batch.interval
        # A randomised episode with more work, or dearer lateness, should teach no more than others.
        goals = batch.accounts.prices["goal"] / (batch.scenario.late_weight or 1.0)
        sizes = batch.work_factors[:, None] * np.maximum(goals[:, None], 1) ** _GOAL_POWER
        paid = (self.usual_cost_index * work - cost) / sizes
        if not batch.scenario.reward.churn:
            paid -= _EVENT_PRICE * self.own_cores * self.credit.changed()
        return self.scale * paid / self.cores


class Reclaiming(PerService):
    """Each pool is paid for its own cores and late work."""

    layout, usual_cost_index = Layout(row=reclaim.FEATURES), 1.8

    def rewards(self) -> Floats:
        batch, states = self.batch, self.batch.pools.states
        per_request = batch.pools.specs["cpu_per_request"]
        missed = batch.scenario.late_weight * (states["late"] + states["dropped"])
        work = states["requests"] * per_request / batch.interval
        paid = (self.usual_cost_index - missed) * work - states["size"]
        return self.scale * paid / (np.mean(batch.demand.mean_rps * per_request) + 1)
