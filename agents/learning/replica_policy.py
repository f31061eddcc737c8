"""An SB3 policy for the `relative` action, whose network says how many replicas it wants.

With a free score for each action, a policy can learn to alternate between adding and removing a
pod, and does anything at sizes that it never met.
"""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import MlpExtractor
from torch import nn

from scaleenv.envs.autoscale.actions import RELATIVE_FACTORS, relative_counts
from scaleenv.envs.autoscale.observation import FEATURES, amount_of
from scaleenv.scenario.autoscale import MAX_REPLICAS

_REPLICAS, _LOAD = FEATURES.index("replicas"), FEATURES.index("load")
_HOLD = RELATIVE_FACTORS.index(1.0)
_FIRST_WIDTH, _MARGIN_SCALE = 0.15, 0.3
_PARABOLA = 2.0  # widths, beyond which a logit falls in a line


class _Extractor(MlpExtractor):
    """An action's logit falls with the distance of its count from the wanted one, in logarithms.

    The network gives that count over the load, how fast logits fall, and a bonus for holding.
    """

    sizes: torch.Tensor

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self.head = nn.Linear(self.latent_dim_pi, 3)
        counts = torch.from_numpy(relative_counts(MAX_REPLICAS))
        self.register_buffer("sizes", counts.clamp(min=0).float().log1p(), persistent=False)

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        margin, sharpness, holding = self.head(self.policy_net(features)).unbind(1)
        replicas, load = amount_of(features[:, [_REPLICAS, _LOAD]].clamp(max=0.998)).unbind(1)
        sizes = self.sizes[replicas.round().long().clamp(0, MAX_REPLICAS)]
        wanted = load.clamp(min=0).log1p() + _MARGIN_SCALE * margin
        scale = sharpness.clamp(-3, 4).exp() / _FIRST_WIDTH
        distances = (sizes - wanted[:, None]) * scale[:, None]
        zeros = torch.zeros_like(distances)
        logits = -nn.functional.huber_loss(distances, zeros, reduction="none", delta=_PARABOLA)
        logits[:, _HOLD] += holding
        return logits


class _WantedCount:
    mlp_extractor: Any
    action_net: Any

    def _build_mlp_extractor(self: Any) -> None:
        self.mlp_extractor = _Extractor(
            self.features_dim, self.net_arch, self.activation_fn, self.device
        )

    def _build(self: Any, lr_schedule: Any) -> None:
        super()._build(lr_schedule)  # type: ignore[misc]
        self.action_net = nn.Identity()
        self.mlp_extractor.head.weight.data *= 0.01
        self.optimizer = self.optimizer_class(
            self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs
        )


class ReplicaPolicy(_WantedCount, ActorCriticPolicy):
    """For one service of `Autoscale-v0`, with `action="relative"`."""


class MaskableReplicaPolicy(_WantedCount, MaskableActorCriticPolicy):
    """The same for an algorithm with masks."""
