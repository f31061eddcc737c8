"""DQN learns to autoscale. With one service, the default action space is `Discrete`."""

import typer
from stable_baselines3 import DQN

from scaleenv_agents import evaluate, make_vec_env


def main(steps: int = 200_000, episodes: int = 20) -> None:
    env = make_vec_env("scaleenv/Autoscale-v0", n_envs=32, scenario="autoscale/diurnal")
    model = DQN(
        "MlpPolicy",
        env,
        learning_rate=0.001,
        buffer_size=200_000,
        batch_size=256,
        gamma=0.95,
        train_freq=1,  # one update for each step of the whole batch
        seed=0,
        device="cpu",
    )
    model.learn(steps)

    frame = evaluate("autoscale/diurnal", {"hpa": "hpa", "dqn": model}, episodes)
    print(frame.groupby("agent")[["cost_index", "late_pct"]].mean().round(3))


if __name__ == "__main__":
    typer.run(main)
