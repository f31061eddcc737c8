"""What a fork costs, in steps of the same environment: `python -m benchmarks.fork`."""

import copy
import time
from collections.abc import Callable
from typing import Any

import gymnasium

from scaleenv_agents.tasks import TASKS

from .common import print_header, print_row


def seconds(work: Callable[[], object], times: int = 20) -> float:
    """The least of five rounds' means."""
    rounds = []
    for _ in range(5):
        began = time.perf_counter()
        for _ in range(times):
            work()
        rounds.append((time.perf_counter() - began) / times)
    return min(rounds)


def in_steps(env: Any) -> list[str]:
    env.reset(seed=0)
    action = env.action_space.sample()
    step = seconds(lambda: env.step(action), 10)
    return [
        f"{seconds(work, 5) / step:.0f}"
        for work in (lambda: env.fork(0), lambda: copy.deepcopy(env))
    ]


print_header("Environment", "`fork`", "`deepcopy`", "`fork` of 64", "`deepcopy` of 64")
for task in TASKS.values():
    envs = gymnasium.make(task.env_id).unwrapped, gymnasium.make_vec(task.env_id, 64)
    print_row(task.name, *(cell for env in envs for cell in in_steps(env)))
