"""The machines of a cluster."""

from pydantic import Field

from .base import Section
from .units import Bytes, Millis

MAX_NODES = 100_000


class NodeGroup(Section):
    """Identical nodes. The amounts are what is allocatable to pods."""

    name: str = "node"
    count: int = Field(1, ge=1, le=MAX_NODES)
    cpu: Millis = Field(16_000, gt=0)
    memory: Bytes = Field(64 * 2**30, gt=0)
    pods: int = Field(110, ge=1, le=10**6)
