"""PettingZoo's parallel interface: an agent for each service, and one for a cluster's nodes."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from ..errors import InputError
from ..scenario import ScenarioSource, load_scenario
from .autoscale.credit import Credit
from .cluster.credit import ClusterCredit, nodes_reward
from .reclaim.credit import PoolCredit
from .single import METADATA

try:
    import pettingzoo
except ImportError:
    raise InputError(
        "parallel_env needs an extra: in scaleenv's folder, run pip install '.[multi-agent]'"
    ) from None

NODES = "nodes"
_CREDITS: dict[str, Any] = {"autoscale": Credit, "reclaim": PoolCredit, "cluster": ClusterCredit}


class ParallelEnv(pettingzoo.ParallelEnv):
    """Rewards are the credit that `scaleenv train` gives. Each `info` has the team's `reward`."""

    metadata = METADATA | {"name": "scaleenv_v0"}

    def __init__(self, scenario: ScenarioSource, **options: Any) -> None:
        loaded = load_scenario(scenario)
        if loaded.task not in _CREDITS:
            raise InputError(f"{scenario}: the {loaded.task} task has no services to be agents")
        if "control" in options:
            raise InputError(
                "control: the agents hold the replicas and the nodes, so it takes none"
            )
        self.has_nodes, limit = loaded.task == "cluster", options.pop("max_episode_steps", None)
        roles: dict[str, Any] = {"control": ("replicas", NODES)} if self.has_nodes else {}
        made: Any = gymnasium.make(
            f"scaleenv/{loaded.task.title()}-v0", scenario=loaded, **options, **roles
        )
        self.env = made.unwrapped
        batch, self.render_mode = self.env.batch, self.env.render_mode
        batch.max_steps = limit
        self.credit, services = _CREDITS[loaded.task](batch), getattr(batch, "apps", batch)
        if self.has_nodes and NODES in services.names:
            raise InputError(f"{scenario}: a service is named {NODES!r}, as the nodes' agent is")
        self.possible_agents, self.agents = services.names + [NODES] * self.has_nodes, list[str]()

        columns = np.arange(batch.observations.shape[1])
        rows = columns[-services.observations.shape[1] :].reshape(len(services.names), -1)
        parts = [*rows, *([batch.node_columns] if self.has_nodes else [])]
        self.columns = dict(zip(self.possible_agents, parts, strict=True))
        self.state_space, whole = batch.observation_space, batch.action_space
        self.observation_spaces = {x: Box(-1, 1, own.shape) for x, own in self.columns.items()}
        sizes = () if isinstance(whole, Box) else getattr(whole, "nvec", None)
        sizes = [whole.n] if sizes is None else sizes
        spaces: list[Space[Any]] = [*map(Discrete, sizes)] or [Box(-1, 1, (1,)) for _ in parts]
        self.action_spaces = dict(zip(self.possible_agents, spaces, strict=True))
        self.edges = np.cumsum([0, *sizes], dtype=int).tolist()

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        """It has no options, and PettingZoo's own test asks that any be ignored."""
        self.agents = list(self.possible_agents)
        return self._for_each(*self.env.reset(seed=seed))

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        if actions.keys() != set(self.agents):
            raise InputError(f"expected an action for each of {self.agents}, not of {[*actions]}")
        seen, reward, ended, cut, info = self.env.step([actions[agent] for agent in self.agents])
        paid = self.credit.rewards()[0].tolist()
        paid += nodes_reward(self.env.batch).tolist() if self.has_nodes else []
        agents, self.agents = self.agents, [] if ended or cut else self.agents
        observations, infos = self._for_each(seen, info | {"reward": reward})
        rewards = dict(zip(agents, paid, strict=True))
        return (
            observations,
            rewards,
            dict.fromkeys(agents, ended),
            dict.fromkeys(agents, cut),
            infos,
        )

    def state(self) -> Any:
        return self.env.batch.observations[0].copy()

    def render(self) -> Any:
        return self.env.render()

    def _for_each(self, seen: Any, info: dict[str, Any]) -> tuple[Any, Any]:
        infos = {agent: dict(info) for agent in self.columns}
        if len(self.edges) > 1:
            masks = self.env.action_masks().view(np.int8)
            for own, first, end in zip(infos.values(), self.edges, self.edges[1:], strict=False):
                own["action_mask"] = masks[first:end]
        return {agent: seen[own] for agent, own in self.columns.items()}, infos
