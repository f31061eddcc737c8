"""A network learns from a Minari data set to act as its teacher did.

scaleenv dataset autoscale/bursty --agents predictive --episodes 100 --out datasets
MINARI_DATASETS_PATH=datasets python examples/behaviour_cloning.py
"""

from types import SimpleNamespace
from typing import Any

import minari
import numpy as np
import torch
import typer
from torch import nn

from scaleenv_agents import evaluate


def main(
    dataset: str = "autoscale/predictive-v0", updates: int = 10_000, episodes: int = 20
) -> None:
    torch.manual_seed(0)
    data: Any = minari.load_dataset(dataset)
    recorded = list(data)
    seen = torch.tensor(np.concatenate([episode.observations[:-1] for episode in recorded]))
    taken = torch.tensor(np.concatenate([episode.actions for episode in recorded]))

    last = nn.Linear(128, data.action_space.n)
    network = nn.Sequential(
        nn.Linear(seen.shape[1], 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), last
    )
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, updates)
    for rows in torch.randint(len(seen), (updates, 256)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(seen[rows]), taken[rows]).backward()
        optimizer.step()
        schedule.step()

    def predict(observations: Any, **_: Any) -> tuple[Any, None]:
        return network(torch.as_tensor(observations)).argmax(1).numpy(), None

    teacher = data.storage.metadata["algorithm_name"]
    agents = {"teacher": teacher, "clone": SimpleNamespace(predict=predict)}
    frame = evaluate(data.env_spec.kwargs["scenario"], agents, episodes)
    print(frame.groupby("agent")[["cost_index", "late_pct"]].mean().round(3))


if __name__ == "__main__":
    typer.run(main)
