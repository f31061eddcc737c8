"""What a file of pods comes to, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..scenario.nodes import NodeGroup
from ..scenario.pods import PodClass, PodTemplate


@dataclass(frozen=True)
class PodList:
    classes: tuple[PodClass, ...]  # each weighted by its number of pods
    places: tuple[str, ...]  # where each class is first found, for messages
    rows: NDArray[np.intp] | None = None  # each pod's class, where pods are listed one by one
    arrivals: NDArray[np.float64] | None = None
    lifetimes: NDArray[np.float64] | None = None
    residents: tuple[tuple[str, PodClass], ...] = ()  # nodes' own pods, each with its node's name


def room_beside(node: NodeGroup, pods: Sequence[PodTemplate]) -> NodeGroup:
    """What these pods leave of the node. One that they fill keeps a sliver, and takes nothing."""
    left = {
        "cpu": node.cpu - sum(pod.cpu for pod in pods),
        "memory": node.memory - sum(pod.memory for pod in pods),
        "pods": node.pods - len(pods),
    }
    keys = {key: max(amount, 1) for key, amount in left.items()}
    gpus = max(node.gpus - sum(pod.devices for pod in pods), 0)
    cordoned = node.cordoned or left["pods"] < 1
    return node.model_copy(update=keys | {"gpus": gpus, "cordoned": cordoned})
