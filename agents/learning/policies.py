"""SB3 policies that score each row of the observation alike, so no weight knows their number."""

from typing import Any, ClassVar

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from scaleenv.control.placement.profile import PROFILES
from scaleenv.envs.colocate import afterstates as machines
from scaleenv.envs.place import afterstates as nodes
from scaleenv.jit import Floats

from ..baselines.searched import CANDIDATES, CLUSTER_POOLS, NODES, POOLS, LinearPolicy
from .weights import renamed

NEVER = -1e8
_CRITIC, _NODE_CRITIC = 64, 32


class Scorer(nn.Module):
    """A row's score is linear in it, with weights that are linear in the head, plus a network.

    The critic sees the head, and the mean and the most of each feature over the rows.
    """

    scales: torch.Tensor

    def __init__(
        self, policy: "Scoring", hidden: int, layers: int, sharpness: float, context: float
    ) -> None:
        super().__init__()
        form, self.sharpness, self.network_scale = policy.form, sharpness, policy.network_scale
        self.head, self.width, self.waits = len(form.layout.head), len(form.layout.row), form.waits
        self.context, self.searched_sharpness = context, form.sharpness
        profiles = isinstance(policy.action_space, spaces.MultiDiscrete)
        self.register_buffer("scales", torch.from_numpy(form.scales()), persistent=False)
        self.linear = nn.Parameter(0.01 * torch.randn(form.kinds, 1 + self.head, self.width))
        self.from_row = nn.Linear(self.width, hidden, bias=False)
        self.from_head = nn.Linear(self.head, hidden)
        self.deeper = nn.Sequential(policy.activation())
        for _ in range(layers - 1):
            self.deeper.extend([nn.Linear(hidden, hidden), policy.activation()])
        self.to_scores = nn.Parameter(0.002 * torch.randn(form.kinds, hidden))
        self.to_profiles = nn.Linear(self.head, len(PROFILES)) if profiles else None
        pooled = nn.Linear(self.head + 2 * self.width, _CRITIC)
        self.critic = nn.Sequential(pooled, nn.Tanh(), nn.Linear(_CRITIC, _CRITIC), nn.Tanh())
        with torch.no_grad():
            self.from_row.weight.mul_(3)  # most features are well under 1
            for weights in self.to_profiles.parameters() if self.to_profiles else ():
                weights.mul_(0.05)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        head, rows = self._parts(observations)
        # A row's first features say which of its actions are allowed, under any algorithm.
        allowed = rows[..., : len(self.linear)] > 0
        env, place = allowed.any(dim=2).nonzero(as_tuple=True)
        offered = rows[env, place]
        hidden = self.deeper(self.from_row(offered) + self.from_head(head).index_select(0, env))
        weights = (self.linear[:, :1] + self.context * head @ self.linear[:, 1:]) * self.scales
        scores = (weights.index_select(1, env) * offered).sum(dim=2).T
        scores = scores + hidden @ (self.network_scale * self.to_scores.T)
        logits = rows.new_zeros(allowed.shape).index_put_((env, place), self.sharpness * scores)
        parts = [logits.where(allowed, NEVER).transpose(1, 2).flatten(1)]
        parts = [head.new_zeros(len(head), 1)] * self.waits + parts
        if self.to_profiles:
            parts.insert(0, self.sharpness * self.to_profiles(head))
        return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        head, rows = self._parts(observations)
        return self.critic(torch.cat([head, rows.mean(dim=1), rows.amax(dim=1)], dim=1))

    @torch.no_grad()
    def start_from(self, searched: Floats, profile: int) -> None:
        self.linear.copy_(torch.from_numpy(searched) * self.searched_sharpness / self.sharpness)
        self.linear[:, 1:] /= self.context
        self.to_scores.zero_()
        if self.to_profiles:  # the search had that one
            self.to_profiles.weight.zero_()
            self.to_profiles.bias.zero_()[profile] = 5 / self.sharpness

    def _parts(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        rows = observations[:, self.head :].unflatten(1, (-1, self.width))
        return observations[:, : self.head], rows


class Scoring:
    """Goes before one of SB3's actor-critic policies.

    `sharpness` turns scores into logits. `context` scales what the head does to the linear weights:
    they are many, and would drown the rest in the noise of their updates.
    """

    form: ClassVar[LinearPolicy]
    activation: ClassVar[type[nn.Module]] = nn.ReLU
    network_scale: ClassVar[float] = 1.0
    node_features: ClassVar[int] = 0  # of the environment's afterstates, if it has them
    action_space: Any
    mlp_extractor: Any
    action_net: Any
    node_critic: Any

    def __init__(
        self,
        *given: Any,
        hidden: int = 16,
        layers: int = 1,
        sharpness: float = 20,
        context: float = 1,
        **named: Any,
    ) -> None:
        self._scorer_settings = {
            "hidden": hidden,
            "layers": layers,
            "sharpness": sharpness,
            "context": context,
        }
        super().__init__(*given, **named)

    def _build(self: Any, lr_schedule: Any) -> None:
        """SB3's own would add a layer of actions by actions."""
        self.mlp_extractor = Scorer(self, **self._scorer_settings)
        self.action_net, self.value_net = nn.Identity(), nn.Linear(_CRITIC, 1)
        if self.node_features:
            width, last = _NODE_CRITIC, nn.Linear(_NODE_CRITIC, 2)
            first, second = nn.Linear(self.node_features - 1, width), nn.Linear(width, width)
            self.node_critic = nn.Sequential(first, nn.ReLU(True), second, nn.ReLU(True), last)
            last.weight.data, last.bias.data = 0.1 * last.weight.data, 0 * last.bias.data
        self.optimizer = self.optimizer_class(
            self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs
        )
        self.optimizer.register_load_state_dict_pre_hook(_fresh_unless_it_fits)

    def load_state_dict(self: Any, state_dict: Any, *given: Any, **named: Any) -> Any:
        """Here, so that SB3's `load` opens the model.zip of an earlier release too."""
        weights = renamed(state_dict, self.state_dict())
        return super().load_state_dict(weights, *given, **named)  # type: ignore[misc]

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Any:
        """The best action needs no distribution, which would take as long as the scores."""
        if not deterministic:
            masks = {} if action_masks is None else {"action_masks": action_masks}
            return super()._predict(observation, deterministic, **masks)  # type: ignore[misc]
        logits = self.mlp_extractor.forward_actor(observation.float())
        if action_masks is not None:
            allowed = torch.as_tensor(action_masks, dtype=torch.bool, device=logits.device)
            logits = logits.where(allowed.reshape(logits.shape), NEVER)
        if isinstance(self.action_space, spaces.Discrete):
            return logits.argmax(dim=1)
        parts = logits.split(self.action_space.nvec.tolist(), dim=1)
        return torch.stack([part.argmax(dim=1) for part in parts], dim=1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._scorer_settings  # type: ignore[misc]


def _fresh_unless_it_fits(optimizer: Any, stored: dict[str, Any]) -> dict[str, Any]:
    own = optimizer.param_groups[0]["params"]
    fits = len(stored["param_groups"][0]["params"]) == len(own) and all(
        moment.shape in ((), own[number].shape)
        for number, state in stored["state"].items()
        for moment in state.values()
    )
    return stored if fits else optimizer.state_dict()


class _Nodes(Scoring):
    form, node_features = NODES, nodes.WIDTH

    def node_values(self, features: torch.Tensor) -> torch.Tensor:
        """In a fill, the part of what is idle now that will stay so."""
        part, more = 0.3 * self.node_critic(features[..., 1:]).movedim(-1, 0)
        now, continuing = features[..., 0], features[..., nodes.CONTINUING] > 0
        return torch.where(continuing, now + 3 * more, now * (0.1 + part))


class _Candidates(Scoring):
    form, node_features, network_scale = CANDIDATES, machines.WIDTH, 0.03

    def node_values(self, features: torch.Tensor) -> torch.Tensor:
        """What the machine will cost, which is near what it costs now."""
        part, more = self.node_critic(features[..., 1:]).movedim(-1, 0)
        return features[..., 0] * (1 + 0.1 * part) + 0.3 * more


class _Pools(Scoring):
    form, activation = POOLS, nn.Tanh


class MaskableNodePolicy(_Nodes, MaskableActorCriticPolicy):
    """For `Place-v0`."""


class MaskableCandidatePolicy(_Candidates, MaskableActorCriticPolicy):
    """For `Colocate-v0`."""


class MaskablePoolPolicy(_Pools, MaskableActorCriticPolicy):
    """For `Provision-v0`, with `action="pool"`."""


class MaskableClusterPolicy(MaskablePoolPolicy):
    """For the nodes and the profile of `Cluster-v0`."""

    form = CLUSTER_POOLS


class NodePolicy(_Nodes, ActorCriticPolicy):
    """The same for an algorithm without masks."""


class CandidatePolicy(_Candidates, ActorCriticPolicy):
    """The same for an algorithm without masks."""


class PoolPolicy(_Pools, ActorCriticPolicy):
    """The same for an algorithm without masks."""


class ClusterPolicy(PoolPolicy):
    """The same for an algorithm without masks."""

    form = CLUSTER_POOLS


POLICIES = {
    "ClusterPolicy": (ClusterPolicy, MaskableClusterPolicy),
    "NodePolicy": (NodePolicy, MaskableNodePolicy),
    "CandidatePolicy": (CandidatePolicy, MaskableCandidatePolicy),
    "PoolPolicy": (PoolPolicy, MaskablePoolPolicy),
}
