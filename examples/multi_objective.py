"""MO-Gymnasium weighs the reward's terms, and PPO learns a policy for each price of lateness."""

from typing import Any

import numpy as np
import typer
from mo_gymnasium.wrappers import LinearReward
from stable_baselines3 import PPO

from scaleenv.wrappers import RewardTerms
from scaleenv_agents import evaluate, make_vec_env


def trained(lateness: float, steps: int) -> PPO:
    weights = 0.1 * np.array([1, 1, lateness, 0])  # of work, replicas, lateness and churn
    wrappers = [RewardTerms, lambda env: LinearReward(env, weights)]
    env = make_vec_env("scaleenv/Autoscale-v0", 16, wrappers=wrappers, scenario="autoscale/bursty")
    keys: Any = {"n_epochs": 4, "gamma": 0.95, "gae_lambda": 0.8, "seed": 0, "device": "cpu"}
    return PPO("MlpPolicy", env, 0.002, 128, 512, **keys).learn(steps)


def main(steps: int = 300_000, episodes: int = 20) -> None:
    agents = {"thrifty": trained(1, steps), "punctual": trained(5, steps)}
    frame = evaluate("autoscale/bursty", agents, episodes)
    print(frame.groupby("agent")[["replica_hours", "late_pct", "dropped_pct"]].mean().round(2))


if __name__ == "__main__":
    typer.run(main)
