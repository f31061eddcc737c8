"""The scenario of the `reclaim` task. docs/reclaim.md explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .base import Scenario, Section
from .guards import Ramp
from .load import FunctionLoad, Load, PatternLoad, TraceLoad
from .serving import WorkSpread
from .stepped import check_steps, count_steps
from .units import HOUR, Duration, Millis, Share, format_duration

MAX_CPUS = 1024


class SharedNode(Section):
    """Its CPUs are hyperthreads, two to a physical core."""

    cpus: int = Field(96, ge=1, le=MAX_CPUS)
    system: int = Field(2, ge=0)
    min_reclaimed: int = Field(4, ge=0)
    sibling_penalty: float = Field(0.3, ge=0, le=10)
    neighbour_penalty: float = Field(0.2, ge=0, le=10)

    @property
    def available(self) -> int:
        return self.cpus - self.system - self.min_reclaimed

    @property
    def worst_slowdown(self) -> float:
        return 1 + self.sibling_penalty + self.neighbour_penalty

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.available < 1:
            raise ValueError(
                f"system ({self.system}) and min_reclaimed ({self.min_reclaimed}) "
                f"leave none of the {self.cpus} cpus for the pools"
            )
        return self


class Cores(Section):
    min: int = Field(4, ge=1)
    max: int | None = Field(None, ge=1)
    initial: int | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        if self.initial is not None and self.initial < self.min:
            raise ValueError(f"initial ({self.initial}) is below min ({self.min})")
        if self.initial is not None and self.max is not None and self.initial > self.max:
            raise ValueError(f"initial ({self.initial}) is above max ({self.max})")
        return self


class CorePool(Section):
    """The pods of one latency-critical service, and the cores that they share."""

    name: str = Field(min_length=1)
    pods: int = Field(8, ge=1, le=10_000)
    cpu: Millis = 8000
    cpu_per_request: Duration = Field(0.01, gt=0)
    work_spread: WorkSpread = 1.0
    cpi: float = Field(1.0, ge=0.01, le=100)
    slo: Duration = Field(0.05, gt=0)
    timeout: Duration | None = Field(None, gt=0)
    restart_every: Duration | None = Field(None, gt=0)
    cores: Cores = Cores()
    load: Load = PatternLoad(mean_rps=1600)

    @property
    def longest_wait(self) -> float:
        return self.timeout or max(1.0, 4 * self.slo)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.longest_wait < self.slo:
            raise ValueError(f"timeout is shorter than slo ({format_duration(self.slo)})")
        return self


class NodeMetrics(Section):
    noise: float = Field(0.0, ge=0, le=1)
    missing: Share = 0.0


class KatalystRegulator(Ramp):
    kind: Literal["katalyst"] = "katalyst"
    since: Literal["decrease", "change"] = "change"


class DummyRegulator(Section):
    kind: Literal["dummy"] = "dummy"


class NoRegulator(Section):
    kind: Literal["none"] = "none"


def _spell_out_kind(regulator: Any) -> Any:
    """A kind alone is short for its section, and a section's kind is `katalyst` unless given."""
    if regulator is None or isinstance(regulator, str | int | float):
        return {"kind": "none" if regulator is None else str(regulator)}
    return {"kind": "katalyst"} | regulator if isinstance(regulator, dict) else regulator


Regulator = Annotated[
    KatalystRegulator | DummyRegulator | NoRegulator,
    Field(discriminator="kind"),
    BeforeValidator(_spell_out_kind),
]


class ReclaimScenario(Scenario):
    task: Literal["reclaim"] = "reclaim"
    interval: Duration = Field(5.0, ge=1, le=HOUR)
    episode: Duration = HOUR
    action: Literal["relative", "cores", "continuous"] = "relative"
    regulator: Regulator = KatalystRegulator()
    reserve: float = Field(4.0, ge=0, le=MAX_CPUS)
    late_weight: float = Field(10.0, ge=0, le=1e9)
    metrics: NodeMetrics = NodeMetrics()
    node: SharedNode = SharedNode()
    services: tuple[CorePool, ...] = Field((CorePool(name="online"),), min_length=1, max_length=256)

    @property
    def steps(self) -> int:
        return count_steps(self.episode, self.interval)

    def loads(self) -> list[Load]:
        return [service.load for service in self.services]

    def files(self) -> list[str]:
        return [load.trace for load in self.loads() if isinstance(load, TraceLoad)]

    def code(self) -> list[str]:
        own = [load.function for load in self.loads() if isinstance(load, FunctionLoad)]
        return own + super().code()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_steps(self.episode, self.interval)
        names = [pool.name for pool in self.services]
        for pool in self.services:
            if names.count(pool.name) > 1:
                raise ValueError(f"two services are named {pool.name!r}")
            if pool.slo <= (slowest := pool.cpu_per_request * self.node.worst_slowdown):
                raise ValueError(
                    f"the slo of {pool.name!r} ({format_duration(pool.slo)}) cannot be met: "
                    f"on a busy node, a request takes {slowest * 1000:g}ms without any wait"
                )
        self._check_room()
        return self

    def _check_room(self) -> None:
        node, bounds = self.node, [pool.cores for pool in self.services]
        room = (
            f"the node has {node.available} for them ({node.cpus} cpus, less {node.system} "
            f"for the system and {node.min_reclaimed} for reclaimed work)"
        )
        if (least := sum(cores.min for cores in bounds)) > node.available:
            raise ValueError(f"the pools' cores.min come to {least}, but {room}")
        if (first := sum(cores.initial or cores.min for cores in bounds)) > node.available:
            raise ValueError(f"the pools' cores.initial come to {first}, but {room}")
