"""How each task is put to a learner: what its policy sees, does and is paid."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from scaleenv import InputError
from scaleenv.envs.autoscale import observation as autoscale
from scaleenv.envs.autoscale.credit import SCALE, Credit
from scaleenv.envs.reclaim import observation as reclaim
from scaleenv.envs.reclaim.credit import PoolCredit
from scaleenv.jit import Bools, Floats, Ints
from scaleenv.model.cluster import BOOTING, READY

from ..baselines.searched import CANDIDATES, NODES, POOLS
from ..core.runs import Layout

_NODE_HOURS = 0.45  # for which a node that is added, or not drained, goes on costing


class Adapter:
    """The environment as it is."""

    layout: ClassVar[Layout]  # of what the policy sees
    policy: ClassVar[str] = "MlpPolicy"
    unseen: ClassVar[tuple[str, ...]] = ()  # features that may be 0 throughout a training
    # Paid back for each unit of work. No action changes it, and the critic's targets stay near 0.
    usual_cost_index: ClassVar[float] = 1.0
    scale: ClassVar[float] = SCALE
    keeps_masks: ClassVar[bool] = True  # whether the environment's masks are the policy's
    row_per_node: ClassVar[bool] = False  # whether a sample of the nodes changes the spaces

    def __init__(self, batch: Any) -> None:
        self.batch, self.learners = batch, self.learners_in(batch.scenario)
        self.observation_space, self.action_space = batch.observation_space, batch.action_space

    @staticmethod
    def learners_in(scenario: Any) -> int:
        """The rows that the policy has in one environment."""
        return 1

    def reset(self, mask: Bools) -> None:
        self.batch.reset(mask)

    def step(self, actions: Any) -> dict[str, Any] | None:
        """Returns the first environment's `info`, if that has more than the batch's."""
        self.batch.step(self.actions(actions))
        return None

    def is_cut(self, row: int) -> bool:
        """Whether an episode that is over would have gone on."""
        batch = self.batch
        return bool(batch.running[row] or batch.cut[row] or not batch.terminates)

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
        if self.batch.reward_function:
            return self.batch.rewards
        paid_back = 0 if self.batch.terminates else self.usual_cost_index - 1
        return self.scale * (self.batch.rewards + paid_back * self.batch.terms[:, 0])

    def potentials(self) -> Floats:
        """The observation shows no dollars, though a node's price is paid for a while."""
        batch = self.batch
        margin = self.usual_cost_index * batch.pools.gauges["demand"] - self.hourly_bill()
        is_known = not (batch.terminates or batch.reward_function)
        return self.scale * margin * _NODE_HOURS * is_known / batch.usual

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
    layout = Layout(row=autoscale.FEATURES)
    unseen = (*autoscale.SEASONAL, "pending", "metrics_missing", "cooldown_up", "cooldown_down")

    def __init__(self, batch: Any) -> None:
        super().__init__(batch)
        self.credit = Credit(batch)

    def rewards(self) -> Floats:
        return self.credit.rewards()


class Reclaiming(PerService):
    layout = Layout(row=reclaim.FEATURES)

    def rewards(self) -> Floats:
        return PoolCredit(self.batch).rewards()
