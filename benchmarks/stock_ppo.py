"""SB3's PPO with no setting changed, on one plain environment, against the default HPA."""

import gymnasium as gym
import torch
from stable_baselines3 import PPO

from scaleenv_agents import evaluate

STEPS, SEEDS = 300_000, 3


def main() -> None:
    torch.set_num_threads(1)
    for seed in range(SEEDS):
        model = PPO("MlpPolicy", gym.make("scaleenv/Autoscale-v0"), seed=seed).learn(STEPS)
        frame = evaluate("autoscale/diurnal", {"hpa": "hpa", "ppo": model}, episodes=100)
        means = frame.groupby("agent")["cost_index"].mean()
        print(f"seed {seed}: PPO {means['ppo']:.3f}, hpa {means['hpa']:.3f}", flush=True)


if __name__ == "__main__":
    main()
