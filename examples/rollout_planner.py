"""A rollout planner (Bertsekas) improves on the HPA, by trying counts on forks of the present."""

from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
import typer

from scaleenv_agents import make_agent

FACTORS = np.array([1.0, 0.7, 0.85, 1.3])  # on the count that the rule asks for
EVERY, HORIZON = 10, 20  # steps between plans, and of a rollout


def overruled(counts: Any, first: Any, factors: Any) -> Any:
    """A factor other than 1 holds that multiple of the rule's first count."""
    return np.where(factors == 1, counts, np.clip(np.round(first * factors), 1, 100))


def plan(envs: Any, rule: Any, seen: Any, seeds: range) -> Any:
    """Each environment's best factor. All factors meet the same futures."""
    returns = np.zeros((len(FACTORS), envs.num_envs))
    for seed in seeds:
        for number, factor in enumerate(FACTORS):
            (fork, its_rule), now = envs.fork_with(seed, rule), seen
            first = its_rule.predict(now)[0]
            for step in range(HORIZON):
                counts = overruled(its_rule.predict(now)[0], first, factor if step < EVERY else 1)
                now, rewards, _, truncated, _ = fork.step(counts)
                returns[number] += rewards
                if truncated.any():
                    break
    return FACTORS[returns.argmax(axis=0)]


def play(scenario: str, episodes: int, futures: int) -> dict[str, float]:
    keys: Any = {"scenario": scenario, "split": "test", "action": "replicas"}
    envs: Any = gym.make_vec("scaleenv/Autoscale-v0", episodes, **keys)
    rule, (seen, info), step = make_agent("hpa", envs), envs.reset(seed=0), 0
    while "cost_index" not in info:
        counts = rule.predict(seen)[0]
        if step % EVERY == 0:
            seeds = range(step * futures * episodes, (step + 1) * futures * episodes, episodes)
            first, factors = counts, plan(envs, rule, seen, seeds)
        seen, _, _, _, info = envs.step(overruled(counts, first, factors))
        step += 1
    return {metric: info[metric].mean() for metric in ("cost_index", "late_pct")}


def main(scenario: str = "autoscale/bursty", episodes: int = 20, futures: int = 8) -> None:
    rows = {"hpa": play(scenario, episodes, 0), "planner": play(scenario, episodes, futures)}
    print(pd.DataFrame(rows).T.rename_axis("agent").round(3))


if __name__ == "__main__":
    typer.run(main)
