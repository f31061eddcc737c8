"""A plain Gymnasium loop, with a scheduler in two lines. It needs no learning library."""

import gymnasium as gym
import numpy as np
import typer

import scaleenv


def main(episodes: int = 3) -> None:
    env = gym.make("scaleenv/Place-v0", scenario="place/gpu-sharing", split="test")
    view = env.get_wrapper_attr("view")
    print(scaleenv.load_scenario("place/gpu-sharing").description)

    for seed in range(episodes):
        observation, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            # Of the nodes that the pod fits, take the one that it fragments least.
            nodes = view(observation)
            action = np.where(nodes["fits"], nodes["fragmentation_change"], np.inf).argmin()
            observation, _, terminated, truncated, info = env.step(action)
        print(f"episode {seed}: {info['allocated_pct']:.1f}% of the GPUs allocated")


if __name__ == "__main__":
    typer.run(main)
