"""PPO with a Lagrange multiplier finds the fewest replicas that keep lateness under a limit.

The multiplier follows a PI controller, as in Stooke, Achiam and Abbeel (2020).
"""

from typing import Any

import numpy as np
import typer
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper

from scaleenv_agents import evaluate, make_vec_env

SCENARIO, ENVS, ROLLOUT = "autoscale/bursty", 128, 32
MARGIN = 0.8  # of the limit: the test episodes are others


class Lagrangian(VecEnvWrapper):
    """Pays the reward less `multiplier` times the cost, and moves that after each rollout."""

    def __init__(self, env: Any, limit: float) -> None:
        super().__init__(env)
        self.limit, self.integral, self.multiplier = limit, 10.0, 10.0
        self.costs: list[float] = []

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        costs = np.array([info["cost"] for info in infos], np.float32)
        self.costs.append(costs.mean())
        if len(self.costs) == ROLLOUT:
            excess = np.clip(np.mean(self.costs) / self.limit - 1, -1, 1)
            self.integral = max(self.integral + 0.3 * excess, 0)
            self.multiplier, self.costs = max(self.integral + excess, 0), []
        return observations, 0.1 * (rewards - self.multiplier * costs), dones, infos


def main(limit_pct: float = 3.0, steps: int = 2_000_000, episodes: int = 100) -> None:
    # With no price on lateness, the reward is only the replicas' cost.
    plain = make_vec_env("scaleenv/Autoscale-v0", ENVS, scenario=SCENARIO, late_weight=0)
    env = Lagrangian(plain, MARGIN * limit_pct / 100)
    rate = LinearSchedule(0.003, 0, 1)
    keys: Any = {"n_epochs": 2, "gamma": 0.95, "gae_lambda": 0.8, "ent_coef": 0.01, "seed": 0}
    model = PPO("MlpPolicy", env, rate, ROLLOUT, 1024, device="cpu", **keys).learn(steps)

    agents = {"hpa": "hpa", "lagrangian": model}
    frame = evaluate(SCENARIO, agents, episodes, overrides={"late_weight": 0})
    missed = (frame["late_pct"] + frame["dropped_pct"]) * frame["load_index"]
    means = frame.assign(missed=missed).groupby("agent").mean(numeric_only=True)
    means["missed_pct"] = means["missed"] / means["load_index"]  # of all requests
    print(means[["replica_hours", "missed_pct"]].round(2))


if __name__ == "__main__":
    typer.run(main)
