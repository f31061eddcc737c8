"""MaskablePPO learns to place pods. It finds `action_masks()` by itself, with no wrapper.

`MlpPolicy` has to learn each node's position apart, so this cluster is small. `scaleenv train`
shares one scorer among the nodes, so its policy acts on a cluster of any size.
"""

import typer
from sb3_contrib import MaskablePPO

from scaleenv import load_scenario
from scaleenv_agents import evaluate, make_vec_env


def main(steps: int = 200_000, episodes: int = 50) -> None:
    scenario = load_scenario("place/gpu-sharing", {"sample_nodes": 8})
    env = make_vec_env("scaleenv/Place-v0", n_envs=32, scenario=scenario)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        learning_rate=0.002,
        n_steps=64,
        batch_size=512,
        n_epochs=4,
        gae_lambda=0.8,
        seed=0,
        device="cpu",
    )
    model.learn(steps)

    agents = {"random": "random", "fgd": "fgd", "maskable-ppo": model}
    frame = evaluate(scenario, agents, episodes)
    print(frame.groupby("agent")[["allocated_pct", "masked_actions"]].mean().round(1))


if __name__ == "__main__":
    typer.run(main)
