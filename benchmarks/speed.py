"""Steps a second against CartPole in the same run, on all cores, and at ten times the size.

python -m benchmarks.speed Autoscale Reclaim
"""

import os
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np

from scaleenv.envs.threads import core_count

from .common import print_header, print_row
from .tenfold import tenfold

# A batch as in training, and a large one.
BATCHES = {
    "Autoscale": (256, 2048),
    "Place": (64, 512),
    "Provision": (64, 256),
    "Cluster": (64, 128),
    "Reclaim": (256, 2048),
    "Colocate": (32, 128),
}
ROUNDS = 5
Stepper = Callable[[], float]


def stepper(env_id: str, size: int | None = None, threads: int = 1, **options: Any) -> Stepper:
    """A function that takes random actions for a while, resets included, and gives their rate."""
    with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
        env = gym.make_vec(env_id, size, **options) if size else gym.make(env_id, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = cycle([env.action_space.sample() for _ in range(997)])
    env.step(next(actions))
    # Whole episodes of the usual length, so that every round has its share of resets.
    steps = 721 if size else 10_094

    def run() -> float:
        began = time.perf_counter()
        for action in islice(actions, steps):
            _, _, terminated, truncated, _ = env.step(action)
            if not size and (terminated or truncated):
                env.reset()
        return steps * (size or 1) / (time.perf_counter() - began)

    return run


def against(ours: Stepper, theirs: Stepper, rounds: int = ROUNDS) -> tuple[float, float]:
    """Our rate, and its ratio to theirs. They take turns, so that a busy machine slows both."""
    mine, others = np.array([(ours(), theirs()) for _ in range(rounds)]).T
    return float(np.median(mine)), float(np.median(mine / others))


def main() -> None:
    cartpole, cores = stepper("CartPole-v1"), core_count()
    print(f"CartPole-v1: {np.median([cartpole() for _ in range(ROUNDS)]):,.0f} steps a second\n")
    print_header(
        "", "Alone", "In a batch", f"{cores} cores over one", "A step at ten times the size"
    )
    for name in sys.argv[1:] or BATCHES:
        env_id, (usual, large) = f"scaleenv/{name}-v0", BATCHES[name]
        alone, batch = stepper(env_id), stepper(env_id, usual)
        single, many = against(alone, cartpole), against(batch, cartpole)
        gain = against(stepper(env_id, large, cores), stepper(env_id, large))[1]
        growth = against(alone, stepper(env_id, scenario=tenfold(name.lower())), 3)[1]
        print_row(
            f"`{name}-v0`",
            f"{single[0]:,.0f} ({single[1]:.2f} x)",
            f"{many[0]:,.0f} ({many[1]:.1f} x), at {usual}",
            f"{gain:.2f} x, at {large:,}",
            f"{growth:.1f} x",
        )


if __name__ == "__main__":
    main()
