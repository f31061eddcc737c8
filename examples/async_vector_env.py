"""Gymnasium's `AsyncVectorEnv` under spawn, and the native batch: one loop, the same episodes."""

from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
import typer

ENV_ID = "scaleenv:scaleenv/Place-v0"  # the prefix has each new process import scaleenv


def total_rewards(envs: Any, steps: int) -> np.ndarray:
    """Of an agent that takes any node that the pod fits."""
    rng, totals = np.random.default_rng(0), np.zeros(envs.num_envs)
    envs.reset(seed=0)
    for _ in range(steps):
        masks = np.stack(envs.call("action_masks"))
        _, rewards, *_ = envs.step((masks * rng.random(masks.shape)).argmax(axis=1))
        totals += rewards
    return totals.round(3)


def main(steps: int = 2000, workers: int = 2) -> None:
    with closing(gym.make_vec(ENV_ID, workers, "async", {"context": "spawn"})) as processes:
        print("processes:", total_rewards(processes, steps))
    print("one batch:", total_rewards(gym.make_vec(ENV_ID, workers), steps))


if __name__ == "__main__":  # each new process imports this file
    typer.run(main)
