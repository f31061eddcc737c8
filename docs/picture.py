"""Draws the README's picture: two baselines' test episodes, as their environments draw them."""

from pathlib import Path

import gymnasium as gym
from matplotlib import rc_context
from matplotlib.figure import Figure

from scaleenv_agents import make_agent

PANELS = (
    ("Autoscale-v0", "hpa", {"scenario": "autoscale/bursty", "action": "replicas"}),
    ("Place-v0", "fgd", {"device_rule": "fgd"}),
)

with rc_context({"font.size": 8}):
    figure = Figure(figsize=(12, 3.3), dpi=100, layout="constrained")
    for panel, (task, name, options) in zip(figure.subfigures(1, 2), PANELS, strict=True):
        env = gym.make(f"scaleenv/{task}", split="test", record=True, **options)
        agent, (observation, _), over = make_agent(name, env), env.reset(seed=0), False
        while not over:
            observation, _, terminated, truncated, _ = env.step(agent.predict(observation)[0])
            over = terminated or truncated
        env.unwrapped.batch.draw(0, panel)
    figure.savefig(Path(__file__).with_suffix(".png"), metadata={"Software": None})
