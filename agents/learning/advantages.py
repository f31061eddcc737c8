"""Advantages for SB3's on-policy algorithms, by simulated time and against a group baseline.

No action changes the load, so what the others of a group gained at the same moment of the same
episode is a baseline that adds no bias. This is the input-dependent baseline of Mao et al.
(ICLR 2019), from samples instead of a second critic.
"""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from scaleenv.jit import Floats, Ints


class Advantages(BaseCallback):
    """Takes the place of those in the rollout buffer, before each update."""

    def _on_rollout_start(self) -> None:
        self.env: Any = self.training_env.unwrapped
        self.seen: list[tuple[Any, ...]] = []
        self._on_step()

    def _on_step(self) -> bool:
        self.seen.append((self.env.clocks(), self.env.moments(), self.env.potentials()))
        return True

    def _on_rollout_end(self) -> None:
        model: Any = self.model
        buffer, learners = model.rollout_buffer, self.env.adapters[0].learners
        clocks, moments, potentials = map(np.array, zip(*self.seen, strict=True))
        with torch.no_grad():
            last = model.policy.predict_values(model.policy.obs_to_tensor(model._last_obs)[0])
        values = np.vstack([buffer.values, last.cpu().numpy().T])
        goes_on = 1 - np.vstack([buffer.episode_starts[1:], model._last_episode_starts])
        elapsed = np.maximum(np.diff(clocks, axis=0), 0)
        discounts = goes_on * model.gamma**elapsed
        errors = buffer.rewards + discounts * values[1:] - values[:-1]
        errors += discounts * potentials[1:] - goes_on * potentials[:-1]
        # Where no time passes at all, lambda is for a step.
        traces = model.gae_lambda ** np.where(elapsed.any(axis=0), elapsed, 1)
        advantages = _traced(errors, discounts * traces)
        rows = np.arange(model.n_envs)
        groups = rows // (learners * self.env.group) * learners + rows % learners
        weights = self.weights(advantages, groups)
        buffer.returns[:] = buffer.values + weights * advantages
        if self.env.group > 1:
            moments = moments[:-1] * model.n_envs
            advantages -= _of_others(advantages, moments + groups, moments + rows)
        buffer.advantages[:] = weights * advantages

    def weights(self, advantages: Floats, groups: Ints) -> Floats:
        """[row]: how much it counts."""
        return np.ones(len(groups))


def _traced(errors: Floats, decays: Floats) -> Floats:
    for step in reversed(range(len(errors) - 1)):
        errors[step] += decays[step] * errors[step + 1]
    return errors


def _of_others(values: Floats, shared: Ints, own: Ints) -> Floats:
    """The mean of those with the same `shared` key and another `own` one, or else its own value."""

    def totals(keys: Ints) -> Any:
        places = np.unique(keys, return_inverse=True)[1].ravel()
        return np.stack([np.bincount(places, values.ravel()), np.bincount(places)])[:, places]

    sums, counts = totals(shared) - totals(own)
    return np.where(counts, sums / np.maximum(counts, 1), values.ravel()).reshape(values.shape)
