"""Stable-Baselines3's PPO learns to autoscale on a native batch, and is set against the HPA."""

import typer
from stable_baselines3 import PPO

from scaleenv_agents import evaluate, make_vec_env


def main(steps: int = 500_000, episodes: int = 20) -> None:
    env = make_vec_env("scaleenv/Autoscale-v0", n_envs=32, scenario="autoscale/diurnal")
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=0.002,
        n_steps=128,
        batch_size=512,
        n_epochs=4,
        gamma=0.95,  # a decision stops mattering after a few start-up times
        gae_lambda=0.8,
        seed=0,
        device="cpu",
    )
    model.learn(steps)

    frame = evaluate("autoscale/diurnal", {"hpa": "hpa", "ppo": model}, episodes)
    print(frame.groupby("agent")[["cost_index", "late_pct"]].mean().round(3))


if __name__ == "__main__":
    typer.run(main)
