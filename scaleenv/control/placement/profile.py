"""How a scheduler is set up: which scorers count, and for how much."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from ...jit import Records, record
from ...model.cluster import CPU, GPU, Cluster
from ...scenario.base import Section
from ...scenario.nodes import MAX_EXTENDED
from .gpu_scores import LARGEST_CPU, LARGEST_GPU
from .resource_scores import Points, tabulate_shape

SCORERS = (
    "least-allocated",
    "most-allocated",
    "requested-to-capacity",
    "balanced",
    "fgd",
    "best-fit",
    "dot-product",
    "gpu-clustering",
    "gpu-packing",
    "taint-toleration",
    "node-affinity",
    "pod-affinity",
    "topology-spread",
)
_MOST_RESOURCES = GPU + 1 + MAX_EXTENDED

PROFILE = record(
    weights=(np.float64, len(SCORERS)),
    resources=(np.int64, _MOST_RESOURCES),
    shape=(np.int64, 101),
    candidates=np.int64,
    random_ties=np.bool_,
    largest_cpu=np.int64,
    largest_gpu=np.int64,
)


def _parse_shape(text: Any) -> list[tuple[int, int]]:
    if re.fullmatch(r"\d{1,3}-\d\d?(/\d{1,3}-\d\d?)*", str(text)):
        points = [(int(used), int(score)) for used, score in re.findall(r"(\d+)-(\d+)", text)]
        rising = all(left[0] < right[0] for left, right in pairwise(points))
        if rising and all(used <= 100 and score <= 10 for used, score in points):
            return points
    raise ValueError(f"{text!r} is not rising percentages with scores up to 10, as in 0-0/100-10")


class Profile(Section):
    weights: dict[str, Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(default_factory=dict)
    resource: dict[str, Annotated[int, Field(ge=0, le=100)]] = Field(default_factory=dict)
    shape: Annotated[Points, BeforeValidator(_parse_shape)] = ((0, 0), (100, 10))
    percentage: int = Field(100, ge=0, le=100)  # of the nodes, to find feasible; 0 goes by size
    ties: Literal["first", "random"] = "first"

    def table(self, cluster: Cluster, resources: Sequence[str]) -> Records:
        table, weights = np.zeros(1, PROFILE), {"cpu": 1, "memory": 1} | self.resource
        table["weights"] = [self.weights.get(name, 0) for name in SCORERS]
        table["resources"][0, : len(resources)] = [weights.get(name, 0) for name in resources]
        table["shape"] = tabulate_shape(self.shape)
        table["candidates"] = nodes_to_score(cluster.nodes.shape[1], self.percentage)
        table["random_ties"] = self.ties == "random"
        table["largest_cpu"] = max(LARGEST_CPU, cluster.allocatable[:, CPU].max())
        table["largest_gpu"] = max(LARGEST_GPU, cluster.allocatable[:, GPU].max())
        return table


def nodes_to_score(nodes: int, percentage: int) -> int:
    """kube-scheduler stops filtering once it has found this many."""
    return min(nodes, max(100, nodes * (percentage or max(5, 50 - nodes // 125)) // 100))


# kube-scheduler's default plugins, but for the strategy of its NodeResourcesFit.
KUBE_PLUGINS = {
    "taint-toleration": 3,
    "node-affinity": 2,
    "topology-spread": 2,
    "pod-affinity": 2,
    "balanced": 1,
}


def named_profiles() -> dict[str, Profile]:
    """Those that the built-in scheduler of a cluster with node pools can switch between."""
    with_gpus = {"gpu": 3}
    return {
        "spread": Profile(
            weights=KUBE_PLUGINS | {"least-allocated": 1}, percentage=0, ties="random"
        ),
        "pack": Profile(weights={"taint-toleration": 3, "most-allocated": 1}, resource=with_gpus),
        "least-fragmentation": Profile(weights={"fgd": 1}),
        "first-fit": Profile(),
    }


PROFILES = tuple(named_profiles())
