"""A trained policy as an agent. A run folder is read as data: no pickle, and no import unasked."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from stable_baselines3.common.policies import BasePolicy

from scaleenv import InputError
from scaleenv.envs.autoscale.observation import FEATURES, goal_feature

from ..core.runs import WEIGHTS, Layout, Run
from .adapters import Adapter
from .weights import migrated
from .wrapped import Seen


class PolicyAgent:
    """Cuts observations into the rows that the policy reads, and joins its actions again."""

    any_size = stateless = True
    folder: Path | None = None  # of its run
    late_weight: float | None = None  # that an autoscaler is shown, in place of the scenario's

    def __init__(self, policy: BasePolicy, adapter: Adapter, options: Mapping[str, Any]) -> None:
        spaces = {key: getattr(adapter, key) for key in ("observation_space", "action_space")}
        if adapter.observation_space != policy.observation_space:
            with torch.random.fork_rng(devices=[]):
                weights = policy.state_dict()
                policy = type(policy)(**policy._get_constructor_parameters() | spaces)
            policy.load_state_dict(weights)
        self.policy, self.adapter, self.env_options = policy, adapter, options
        self.masked = "action_masks" in inspect.signature(policy.predict).parameters

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        if isinstance(self.adapter, Seen):  # whose observations may have any shape
            masks = {"action_masks": action_masks} if self.masked else {}
            return self.policy.predict(observation, state, None, deterministic, **masks)
        rows = self.adapter.observations(np.reshape(observation, (-1, np.shape(observation)[-1])))
        if self.late_weight is not None:
            rows = rows.copy()
            rows[:, FEATURES.index("late_weight")] = goal_feature(self.late_weight)
        extra: dict[str, Any] = {}
        if self.masked and action_masks is not None and self.adapter.keeps_masks:
            extra["action_masks"] = np.reshape(action_masks, (len(rows), -1))
        actions, state = self.policy.predict(rows, state, None, deterministic, **extra)
        shape = (*np.shape(observation)[:-1], *self.adapter.batch.action_space.shape)
        return self.adapter.actions(actions).reshape(shape)[()], state


def load_policy(folder: Path, run: Run, layout: Layout, build: Callable[[], Any]) -> BasePolicy:
    """The run's best weights, in the network that `build` makes for today's `layout`."""
    try:
        # Building a network draws its first weights, which must not disturb a training under way.
        with torch.random.fork_rng(devices=[]):
            policy = build()
        load_weights(policy, load_file(folder / WEIGHTS), run.layout, layout)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{folder / WEIGHTS}: cannot be read: {error}") from None
    except (RuntimeError, TypeError, KeyError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"{folder / WEIGHTS}: does not fit this scenario or its run.json: {cause}"
        ) from None
    return policy


def load_weights(policy: Any, weights: dict[str, torch.Tensor], old: Layout, new: Layout) -> None:
    if gone := {*old.head, *old.row} - {*new.head, *new.row}:
        raise RuntimeError(f"this release has no feature {min(gone)!r}")
    width = policy.observation_space.shape[0]
    own = policy.state_dict()
    policy.load_state_dict(migrated(weights, own, old, new, width) if new.row else weights)
