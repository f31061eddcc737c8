"""`RecordVideo` films FGD as it fills a GPU cluster. It needs `pip install moviepy`."""

import gymnasium as gym
import typer
from gymnasium.wrappers import RecordVideo

from scaleenv_agents import make_agent


def main(nodes: int = 10, out: str = "runs/videos") -> None:
    # Each step is a frame, drawn by Matplotlib and held in memory, so keep the episode short.
    env = gym.make(
        "scaleenv/Place-v0", sample_nodes=nodes, device_rule="fgd", render_mode="rgb_array"
    )
    env = RecordVideo(env, out, episode_trigger=lambda episode: True, name_prefix="fgd", fps=8)
    agent = make_agent("fgd", env)

    observation, _ = env.reset(seed=0)
    placed, terminated = 0, False
    while not terminated:
        action, _ = agent.predict(observation)
        observation, _, terminated, _, _ = env.step(action)
        placed += 1
    env.close()  # writes the file
    print(f"{placed} pods placed in {out}/fgd-episode-0.mp4")


if __name__ == "__main__":
    typer.run(main)
