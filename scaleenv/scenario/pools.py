"""Node pools, what goes wrong with them, and what things cost. See docs/pools.md."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from ..errors import suggest
from . import catalogue
from .base import Section
from .constraints import ZONE, Taint, Text
from .nodes import MAX_GPUS, NodeGroup, check_node_count
from .pods import PodTemplate
from .units import HOUR, MINUTE, Bytes, Duration, Millis

POOL_LABEL, MACHINE_LABEL = "pool", "node.kubernetes.io/instance-type"
NODE_POOL_LABEL = "karpenter.sh/nodepool"


class Amounts(Section):
    cpu: Millis = 0
    memory: Bytes = 0


class Disruption(Section):
    """When Karpenter may remove a NodePool's nodes."""

    consolidation: Literal["underutilized", "balanced", "empty"] = "underutilized"
    consolidate_after: Duration = 0.0
    budget: float = Field(10.0, ge=0, le=100)  # percent of the nodes
    budget_nodes: int | None = Field(None, ge=0, le=10**6)


class Pool(Section):
    """A `machine` from the catalogue, or one's own `cpu`, `memory` and `price`."""

    name: str = ""
    machine: str | None = None
    cpu: Millis | None = Field(None, gt=0)
    memory: Bytes | None = Field(None, gt=0)
    gpus: int | None = Field(None, ge=0, le=MAX_GPUS)
    gpu_model: Text | None = None
    pods: int | None = Field(None, ge=1, le=10**6)
    allocatable: Amounts | None = None
    price: float | None = Field(None, gt=0, le=1e9)
    guessed_price: float | None = None
    zone: Text = "a"
    labels: dict[str, Text] = Field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    min: int = Field(0, ge=0)
    max: int = Field(20, ge=1, le=10_000)
    priority: int = Field(0, ge=0, le=10**6)
    boot: Duration = 2 * MINUTE
    failures_per_day: float = Field(0.0, ge=0, le=1000)
    spot: bool = False
    interruptions_per_day: float = Field(2.0, ge=0, le=1000)
    notice: Duration = 2 * MINUTE
    disruption: Disruption | None = None

    @property
    def title(self) -> str:
        return self.name or self.machine or "pool"

    @property
    def kind(self) -> catalogue.Machine:
        return catalogue.KNOWN.get(self.machine or "", catalogue.Machine(0, 0, 0.0, 110))

    @property
    def capacity(self) -> tuple[int, int]:
        return self.cpu or 1000 * self.kind.cores, self.memory or int(self.kind.gibibytes * 2**30)

    @property
    def hourly(self) -> float:
        return self.price or self.kind.price * (catalogue.SPOT_SHARE if self.spot else 1)

    def node_group(self, daemons: Sequence[Amounts]) -> NodeGroup:
        """Its nodes at their most, with the room that daemon pods leave."""
        pods, own = self.pods or self.kind.pods, self.allocatable or Amounts()
        cpu, memory = catalogue.allocatable(*self.capacity, pods)
        cpu = (own.cpu or cpu) - sum(daemon.cpu for daemon in daemons)
        memory = (own.memory or memory) - sum(daemon.memory for daemon in daemons)
        if min(cpu, memory, pods - len(daemons)) <= 0:
            raise ValueError(f"pool {self.title!r}: overhead and daemons leave no room for a pod")
        labels = {POOL_LABEL: self.title, ZONE: self.zone, MACHINE_LABEL: self.machine or ""}
        return NodeGroup.model_construct(
            name=self.title,
            count=self.max,
            cpu=cpu,
            memory=memory,
            pods=pods - len(daemons),
            gpus=self.kind.gpus if self.gpus is None else self.gpus,
            gpu_model=self.gpu_model or self.kind.gpu_model,
            labels=labels | self.labels,
            taints=self.taints,
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.machine not in catalogue.KNOWN and not (self.cpu and self.memory and self.price):
            hint = suggest(self.machine or "", catalogue.MACHINES)
            raise ValueError(f"needs its own cpu, memory and price, or a known machine; {hint}")
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        own, (cpu, memory) = self.allocatable or Amounts(), self.capacity
        if own.cpu > cpu or own.memory > memory:
            raise ValueError("allocatable is above the capacity")
        return self


class Fault(Section):
    """A `zone` whose nodes all die, or a `pool` that is out of stock. Neither can launch any."""

    zone: Text | None = None
    pool: str | None = None
    start: Duration | None = None  # drawn for each episode, if it is not given
    duration: Duration = Field(HOUR, gt=0)

    def strikes(self, pool: Pool) -> bool:
        return pool.zone == self.zone or pool.title == self.pool


class Prices(Section):
    """Dollars an hour for a core, a GiB and a GPU. The defaults fit the catalogue's machines."""

    cpu: float = Field(0.035, gt=0, le=1e6)
    memory: float = Field(0.0035, ge=0, le=1e6)
    gpu: float = Field(0.33, ge=0, le=1e6)

    def of(self, cpu: float, memory: float, gpus: float) -> float:
        return self.cpu * cpu / 1000 + self.memory * memory / 2**30 + self.gpu * gpus


class HasPools(Section):
    pools: tuple[Pool, ...] = Field(
        (Pool(machine="m5.xlarge"), Pool(machine="m5.4xlarge")), min_length=1, max_length=200
    )
    daemons: tuple[Amounts, ...] = ()
    faults: tuple[Fault, ...] = Field((), max_length=100)
    prices: Prices = Prices()
    queue: Literal["largest-first", "listed"] = "largest-first"

    def node_groups(self) -> tuple[NodeGroup, ...]:
        return tuple(pool.node_group(self.daemons) for pool in self.pools)

    def check_pools(self, templates: Sequence[PodTemplate]) -> None:
        names, groups = [pool.title for pool in self.pools], self.node_groups()
        check_node_count(groups)
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two pools are named {name!r}; give each a `name`")
        for fault in self.faults:
            if (fault.zone is None) == (fault.pool is None):
                raise ValueError("a fault names either a zone or a pool")
            if not any(map(fault.strikes, self.pools)):
                known = names if fault.pool else sorted({pool.zone for pool in self.pools})
                wrong = str(fault.pool or fault.zone)
                raise ValueError(f"a fault names unknown {wrong!r}; {suggest(wrong, known)}")
        for template in templates:
            if cause := template.why_no_node(groups):
                raise ValueError(f"a pod of {template.name!r} {cause}")
