"""A fingerprint of what a policy is shown, kept beside its weights so that a change is noticed."""

import gymnasium
import numpy as np

from scaleenv import Scenario

from ..interface import batch_of
from ..tasks import TASKS

LAYOUT = "layout.json"
_ROWS, _STEPS = 4, 150


def mean_features(scenario: Scenario) -> dict[str, float]:
    """In the observation's order, under random allowed actions, so their meaning counts too."""
    batch = batch_of(gymnasium.make_vec(TASKS[scenario.task].env_id, _ROWS, scenario=scenario))
    batch.seed(range(_ROWS))
    batch.reset()
    rng, seen = np.random.default_rng(0), []
    for _ in range(_STEPS):
        masks = batch.action_masks()
        batch.step((masks * rng.random(masks.shape)).argmax(axis=1))
        seen.append(batch.observations.copy())
    return {name: round(float(part.mean()), 4) for name, part in batch.view(np.array(seen)).items()}
