"""How a step's time grows with the number of services, under the HPA on bursty load."""

import time
from typing import Any

import gymnasium as gym
import numpy as np

from scaleenv_agents import make_agent

from .common import print_header, print_row

SIZES = (10, 20, 50, 100)
BATCH, STEPS, ROUNDS = 64, 200, 5


def application(size: int) -> dict[str, Any]:
    """A tree in which each service calls three others, on a node for each service."""
    services: list[dict[str, Any]] = [
        {
            "name": f"s{i}",
            "slo": f"{size * 100}ms",
            "calls": {f"s{j}": 1 for j in range(3 * i + 1, min(3 * i + 4, size))},
        }
        for i in range(size)
    ]
    services[0]["load"] = {"pattern": "bursty", "mean_rps": 80}
    return {"services": services, "nodes": [{"count": size, "cpu": 32}], "episode": "2h"}


def step_seconds(size: int, batch: int) -> float:
    """The environment's own time, without the agent's."""
    envs = gym.make_vec("scaleenv/Autoscale-v0", batch, action="replicas", **application(size))
    agent, seconds = make_agent("hpa", envs), 0.0
    observations, _ = envs.reset(seed=0)
    for _ in range(STEPS):
        actions = agent.predict(observations)[0]
        began = time.process_time()
        observations, *_ = envs.step(actions)
        seconds += time.process_time() - began
    return seconds / STEPS / batch


def main() -> None:
    step_seconds(SIZES[0], 1)  # compiles
    # In turns, so that a busy machine slows all sizes alike.
    rounds = [
        [[step_seconds(n, batch) for batch in (1, BATCH)] for n in SIZES] for _ in range(ROUNDS)
    ]
    times = 1e6 * np.median(rounds, axis=0)
    print_header(
        "Services", "Alone", f"In a batch of {BATCH}", "For each service", "Over 10 services"
    )
    for size, (alone, batched) in zip(SIZES, times, strict=True):
        cells = (f"{alone:.0f} µs", f"{batched:.1f} µs", f"{batched / size:.2f} µs")
        print_row(str(size), *cells, f"{batched / times[0, 1]:.1f}")


if __name__ == "__main__":
    main()
