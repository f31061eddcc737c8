"""A placement policy: one scorer shared by all nodes, so no weight depends on their number."""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from scaleenv.envs.place.observation import HEAD, NODE_FEATURES, POD_FEATURES

_FITS = NODE_FEATURES.index("fits")
_NEVER = -1e8


class NodeScorer(nn.Module):
    """A node's score is linear in its row, plus a small network of the row and the pod.

    `sharpness` turns scores into logits. The critic sees only the pod and the cluster's totals.
    """

    def __init__(self, hidden: int, sharpness: float) -> None:
        super().__init__()
        self.sharpness = sharpness
        self.linear = nn.Parameter(torch.zeros(len(NODE_FEATURES)))
        self.from_node = nn.Linear(len(NODE_FEATURES), hidden, bias=False)
        self.from_pod = nn.Linear(len(POD_FEATURES), hidden)
        self.to_score = nn.Parameter(torch.zeros(hidden))  # so that it starts as the linear term
        self.critic = nn.Sequential(nn.Linear(HEAD, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh())

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        rows = observations[:, HEAD:].unflatten(1, (-1, len(NODE_FEATURES)))
        # Only feasible nodes are scored, which keeps the mask under any algorithm.
        env, node = (rows[..., _FITS] > 0).nonzero(as_tuple=True)
        feasible, pod = rows[env, node], self.from_pod(observations[:, : len(POD_FEATURES)])
        hidden = (self.from_node(feasible) + pod.index_select(0, env)).relu_()
        scores = feasible @ self.linear + hidden @ self.to_score
        logits = rows.new_full(rows.shape[:2], _NEVER)
        return logits.index_put_((env, node), self.sharpness * scores)

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self.critic(observations[:, :HEAD])


class _ScoresNodes:
    mlp_extractor: Any
    action_net: Any

    def __init__(self, *given: Any, hidden: int = 16, sharpness: float = 20, **named: Any) -> None:
        self._scorer_settings = {"hidden": hidden, "sharpness": sharpness}
        super().__init__(*given, **named)

    def _build(self: Any, lr_schedule: Any) -> None:
        """SB3's own would add a layer of nodes by nodes."""
        self.mlp_extractor = NodeScorer(**self._scorer_settings)
        self.action_net, self.value_net = nn.Identity(), nn.Linear(64, 1)
        self.optimizer = self.optimizer_class(
            self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs
        )

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Any:
        """The best node needs no distribution, which would take as long as the scores."""
        if not deterministic:
            masks = {} if action_masks is None else {"action_masks": action_masks}
            return super()._predict(observation, deterministic, **masks)  # type: ignore[misc]
        logits = self.mlp_extractor.forward_actor(observation.float())
        if action_masks is not None:
            allowed = torch.as_tensor(action_masks, dtype=torch.bool, device=logits.device)
            logits = logits.where(allowed.reshape(logits.shape), _NEVER)
        return logits.argmax(dim=1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._scorer_settings  # type: ignore[misc]


class MaskableNodePolicy(_ScoresNodes, MaskableActorCriticPolicy):
    """For MaskablePPO."""


class NodePolicy(_ScoresNodes, ActorCriticPolicy):
    """For PPO, A2C and TRPO."""
