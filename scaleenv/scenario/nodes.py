"""The machines of a cluster."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from .base import SparseSection
from .constraints import HOSTNAME, NODE_NAME, Taint, Text
from .units import Bytes, Millis

MAX_NODES = 100_000
MAX_GPUS = 32
MAX_EXTENDED = 32
BUILT_IN_RESOURCES = ("cpu", "memory", "pods", "gpu")


def _only_extended(amounts: dict[str, int]) -> dict[str, int]:
    for name in amounts.keys() & {*BUILT_IN_RESOURCES, "gpus"}:
        raise ValueError(f"{name!r} is not an extended resource: it has a key of its own")
    return amounts


Extended = Annotated[
    dict[str, Annotated[int, Field(ge=0, le=2**55)]],
    Field(max_length=MAX_EXTENDED),
    AfterValidator(_only_extended),
]


class NodeGroup(SparseSection):
    """Identical nodes. The amounts are what is allocatable to pods."""

    sparse_keys = frozenset({"gpus", "gpu_model", "resources", "labels", "taints", "cordoned"})

    name: str = "node"
    count: int = Field(1, ge=1, le=MAX_NODES)
    cpu: Millis = Field(16_000, gt=0)
    memory: Bytes = Field(64 * 2**30, gt=0)
    pods: int = Field(110, ge=1, le=10**6)
    gpus: int = Field(0, ge=0, le=MAX_GPUS)
    gpu_model: Text = ""
    resources: Extended = Field(default_factory=dict)
    labels: dict[str, Text] = Field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False

    def all_labels(self) -> dict[str, str]:
        """A selector can name a node only if it is alone in its group."""
        name = self.name if self.count == 1 else ""
        return {HOSTNAME: name, NODE_NAME: name} | self.labels


def check_node_count(groups: Sequence[NodeGroup]) -> None:
    if sum(group.count for group in groups) > MAX_NODES:
        raise ValueError(f"nodes: more than {MAX_NODES:,} in all")
