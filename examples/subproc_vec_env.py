"""SB3's `SubprocVecEnv` under spawn, the only start method that Windows has.

Processes pay where your own wrappers are slow. Otherwise `scaleenv_agents.make_vec_env` is faster.
"""

import typer
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv


def main(steps: int = 20_000, workers: int = 2) -> None:
    env = make_vec_env(
        "scaleenv:scaleenv/Autoscale-v0",  # the prefix has each new process import scaleenv
        n_envs=workers,
        env_kwargs={"scenario": "autoscale/stabilized", "episode": "1h"},
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    model = MaskablePPO("MlpPolicy", env, n_steps=256, gamma=0.95, seed=0, device="cpu")
    model.learn(steps)

    mean, deviation = evaluate_policy(model, env, n_eval_episodes=4)
    print(f"return on the training split: {mean:.1f}, standard deviation {deviation:.1f}")
    env.close()


if __name__ == "__main__":  # each new process imports this file, and must not train too
    typer.run(main)
