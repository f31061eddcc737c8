"""SAC learns to autoscale. `action="ratio"` makes the action a multiplier of the replica count."""

import typer
from stable_baselines3 import SAC

from scaleenv_agents import evaluate, make_vec_env


def main(steps: int = 100_000, episodes: int = 20) -> None:
    env = make_vec_env(
        "scaleenv/Autoscale-v0", n_envs=32, scenario="autoscale/diurnal", action="ratio"
    )
    model = SAC(
        "MlpPolicy",
        env,
        learning_rate=0.002,
        buffer_size=100_000,
        gamma=0.95,
        policy_kwargs={"net_arch": [64, 64]},
        seed=0,
        device="cpu",
    )
    model.learn(steps)

    # Each agent is given its own kind of action, on the same episodes.
    frame = evaluate("autoscale/diurnal", {"hpa": "hpa", "sac": model}, episodes)
    print(frame.groupby("agent")[["cost_index", "late_pct"]].mean().round(3))


if __name__ == "__main__":
    typer.run(main)
