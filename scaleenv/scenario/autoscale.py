"""The scenario of the `autoscale` task."""

import math
from collections.abc import Callable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from ..errors import suggest
from ..plugins import Code
from .base import Scenario, Section, spell_out_function
from .current import Current
from .guards import Guard, NoGuard
from .load import FunctionLoad, Load, PatternLoad, TraceLoad
from .nodes import NodeGroup, check_node_count
from .pods import PodTemplate, check_interference
from .pools import Prices
from .scaling import Metric
from .serving import Neighbours, Retries, Warmup, WorkSpread, replica_speed
from .stepped import check_steps, count_steps
from .units import HOUR, INSTANT, Bytes, Duration, Millis, Share, format_duration, format_millis

MAX_REPLICAS = 10_000
MAX_PODS = 2_000_000
SCRAPES_IN_WINDOW = 4  # a rate() needs two samples, and one may be late and one lost


class Replicas(Section):
    min: int = Field(1, ge=0)
    max: int = Field(100, ge=1, le=MAX_REPLICAS)
    initial: int | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        if self.initial is not None and not self.min <= self.initial <= self.max:
            raise ValueError(f"initial ({self.initial}) is outside {self.min} to {self.max}")
        return self


class Calibration(Section):
    """How far the model was from measurements that `scaleenv calibrate` did not fit it to."""

    held_out: Duration = Field(gt=0)
    cpu_error: float = Field(ge=0)
    latency_error: float | None = Field(None, ge=0)


class Service(PodTemplate):
    """A Deployment, and how its pods serve requests. docs/scenarios.md explains each key."""

    cpu: Millis = Field(1000, gt=0)
    cpu_limit: Millis | None = None
    memory: Bytes = Field(512 * 2**20, gt=0)
    cpu_per_request: Duration = Field(0.05, gt=0)
    io_per_request: Duration = 0.0
    work_spread: WorkSpread = 1.0
    burstiness: float | None = Field(None, ge=0, le=1000)
    workers: int | None = Field(None, ge=1, le=1024)
    idle_cpu: Millis = 0
    idle_memory: Share = 0.4
    busy_memory: Share = 0.9
    startup: Duration = 60.0
    startup_spread: Share = 0.25
    startup_cpu: Millis = 0
    warmup: Warmup | None = None
    drain: Duration = Field(10.0, le=HOUR)
    balancer: Literal["shared", "per-replica"] = "shared"
    slo: Duration = Field(0.25, gt=0)
    timeout: Duration | None = Field(None, gt=0)
    retries: Retries | None = None
    replicas: Replicas = Replicas()
    load: Load | None = None
    calls: dict[str, Annotated[float, Field(gt=0, le=1000)]] = Field(default_factory=dict)
    blocking: bool = False
    calibration: Calibration | None = None
    current: Current | None = None

    @property
    def limit(self) -> int:
        return self.cpu if self.cpu_limit is None else self.cpu_limit

    @property
    def running_cpu(self) -> int:
        """The request of the containers that do the work, so not that of an init container."""
        return (self.current and self.current.running_cpu) or self.cpu

    def request(self, metric: Metric) -> int:
        """What a metric's Utilization is a share of, in millicores or bytes."""
        own = self.current
        listed = own and own.requests.get(metric.container or "*")
        if amount := getattr(listed, metric.resource, None):
            return int(amount)
        if metric.resource == "memory":
            return self.memory
        return self.running_cpu if own and own.manifest else self.cpu

    def usual_share(self, metric: Metric) -> float:
        """Of the modelled use, what falls to a metric's container if nobody says."""
        if metric.resource == "memory":
            return self.request(metric) / self.memory
        is_alone = self.current and len(self.current.watched("cpu")) == 1
        return 1.0 if is_alone else self.request(metric) / self.running_cpu

    @property
    def worker_count(self) -> int:
        return self.workers or math.ceil(self.limit / 1000)

    @property
    def replica_rps(self) -> float:
        """What one warm replica serves at its CPU limit, if its calls take no time."""
        return self._speed()[1]

    @property
    def service_time(self) -> float:
        return self._speed()[0]

    def _speed(self) -> tuple[float, float, float]:
        cpu, io = self.cpu_per_request, self.io_per_request
        cores = (self.limit - self.idle_cpu) / 1000
        calling = INSTANT if self.blocking and self.calls else 0.0  # so its workers take turns
        return replica_speed(cpu, io, calling, self.worker_count, cores, cores)

    @property
    def useful_after(self) -> float:
        """From when a new pod is ordered until it is halfway warm."""
        return self.startup + (self.warmup.duration / 2 if self.warmup else 0)

    @property
    def longest_wait(self) -> float:
        return self.timeout or max(10.0, 4 * self.slo)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        limit = format_millis(self.limit)
        if self.limit < self.running_cpu:
            raise ValueError(
                f"cpu_limit ({limit}) is below cpu ({format_millis(self.running_cpu)})"
            )
        if self.idle_cpu >= self.limit:
            raise ValueError(f"idle_cpu leaves nothing of the CPU limit ({limit}) for requests")
        if self.startup_cpu > self.limit:
            raise ValueError(f"startup_cpu is above the CPU limit ({limit})")
        if self.idle_memory > self.busy_memory:
            raise ValueError("idle_memory is above busy_memory")
        if self.longest_wait < self.slo:
            raise ValueError(f"timeout is shorter than slo ({format_duration(self.slo)})")
        if self.retries and self.retries.after and self.retries.after < self.slo:
            raise ValueError(f"retries.after is shorter than slo ({format_duration(self.slo)})")
        return self


class Monitoring(Section):
    """How far the metrics are from the truth. Pod counts are always current."""

    lag: Duration = Field(0.0, le=HOUR)
    noise: float = Field(0.0, ge=0, le=1)
    missing: Share = 0.0
    scrape: Duration = Field(30.0, ge=1, le=150)  # of the Prometheus that a deployed policy reads


class Reward(Section):
    kind: Literal["cost", "efficiency", "custom"] = "cost"
    function: Code | None = None
    churn: float = Field(0.0, ge=0, le=1e9)

    @model_validator(mode="before")
    @classmethod
    def _custom_if_it_has_a_function(cls, keys: Any) -> Any:
        keys = spell_out_function(keys)
        return {"kind": "custom"} | keys if isinstance(keys, dict) and "function" in keys else keys

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.kind == "custom") != bool(self.function):
            raise ValueError("`kind: custom` and `function` go together")
        return self


def _factor_range(value: Any) -> tuple[float, float]:
    ends = value if isinstance(value, list | tuple) else (value, value)
    if len(ends) != 2 or not all(isinstance(end, int | float) for end in ends):
        raise ValueError(f"should be a factor or a range, such as 1.3 or [0.7, 1.3], not {value!r}")
    if not 0.01 <= ends[0] <= ends[1] <= 100:
        raise ValueError(f"factors should lie in 0.01 to 100, the lower one first, not {value!r}")
    return ends[0], ends[1]


FactorRange = Annotated[tuple[float, float], BeforeValidator(_factor_range)]


class Mismatch(Section):
    """Factors between what the scenario says and what happens, drawn for each episode."""

    startup: FactorRange = (1.0, 1.0)
    cpu_per_request: FactorRange = (1.0, 1.0)
    load: FactorRange = (1.0, 1.0)

    @property
    def mean_work(self) -> float:
        """The mean factor on the work of an episode's requests."""
        return sum(self.load) / 2 * sum(self.cpu_per_request) / 2


class AutoscaleScenario(Scenario):
    task: Literal["autoscale"] = "autoscale"
    interval: Duration = Field(30.0, ge=1, le=HOUR)
    episode: Duration = 6 * HOUR
    action: Literal["relative", "replicas", "ratio"] = "relative"
    guard: Guard = NoGuard()
    late_weight: float = Field(10.0, ge=0, le=1e9)
    prices: Prices = Prices()
    reward: Reward = Reward()  # type: ignore[assignment]
    metrics: Monitoring = Monitoring()
    mismatch: Mismatch | None = None
    randomize: bool = False
    nodes: tuple[NodeGroup, ...] | None = Field(None, min_length=1)
    neighbours: Neighbours | None = None
    services: tuple[Service, ...] = Field((Service(name="web"),), min_length=1, max_length=1000)

    @property
    def steps(self) -> int:
        return count_steps(self.episode, self.interval)

    @property
    def has_real_nodes(self) -> bool:
        return bool(self.nodes) or self.task != "autoscale"

    def files(self) -> list[str]:
        loads = [service.load for service in self.services]
        return [load.trace for load in loads if isinstance(load, TraceLoad)]

    def code(self) -> list[str]:
        own = [load.function for load in self.loads() if isinstance(load, FunctionLoad)]
        return own + super().code()

    def defining_keys(self) -> dict[str, Any]:
        keys = self.to_dict()
        if self.task == "autoscale":
            del keys["prices"]  # only a report reads them
        del keys["metrics"]["scrape"]  # and only a verdict this
        for service in keys["services"]:
            service.pop("calibration", None)
            for key in ("guessed_cpu_per_request", "replica_counts"):
                service.get("current", {}).pop(key, None)
        return keys

    def loads(self) -> list[Load]:
        """Each service's traffic from outside. By default: none if it is called, else diurnal."""
        called = {name for service in self.services for name in service.calls}
        silence = PatternLoad(pattern="constant", mean_rps=0)
        return [s.load or (silence if s.name in called else PatternLoad()) for s in self.services]

    def callees_first(self) -> list[Service]:
        by_name = {service.name: service for service in self.services}
        graph = TopologicalSorter({service.name: service.calls for service in self.services})
        try:
            return [by_name[name] for name in graph.static_order()]
        except CycleError as error:
            cycle = " -> ".join(reversed(error.args[1]))
            raise ValueError(f"services call each other in a cycle: {cycle}") from None

    def with_callees(self, amount: Callable[[Service], float]) -> list[float]:
        """For each service, `amount` summed over one request to it and the calls that follow."""
        totals: dict[str, float] = {}
        for service in self.callees_first():
            below = sum(count * totals[name] for name, count in service.calls.items())
            totals[service.name] = amount(service) + below
        return [totals[service.name] for service in self.services]

    def offered(self, outside_rps: Sequence[float]) -> list[float]:
        """Each service's rate, given each one's traffic from outside."""
        rates = {s.name: rps for s, rps in zip(self.services, outside_rps, strict=True)}
        for caller in reversed(self.callees_first()):
            for name, count in caller.calls.items():
                rates[name] += count * rates[caller.name]
        return list(rates.values())

    def visits(self) -> NDArray[np.float64]:
        """[entry, service]: the calls to a service that one request at an entry comes to."""
        entries: Any = np.eye(len(self.services))
        return np.array(self.offered(entries)).T

    def slack(self, fastest: Iterable[float] | None = None) -> list[float]:
        """For each service, the least time that its own SLO or a caller's leaves for waiting."""
        if fastest is None:
            fastest = self.with_callees(lambda service: service.service_time)
        slack = {s.name: s.slo - least for s, least in zip(self.services, fastest, strict=True)}
        for caller in reversed(self.callees_first()):
            for name in caller.calls:
                slack[name] = min(slack[name], slack[caller.name])
        return list(slack.values())

    def node_groups(self) -> tuple[NodeGroup, ...]:
        """The nodes as given, or else enough of them that no replica is ever pending."""
        if self.nodes:
            return self.nodes
        # Room for pods that drain beside their replacements.
        pods = [s.replicas.max * (1 + math.ceil(s.drain / self.interval)) for s in self.services]
        roomy = NodeGroup.model_construct(
            cpu=sum(n * s.cpu for n, s in zip(pods, self.services, strict=True)),
            memory=sum(n * s.memory for n, s in zip(pods, self.services, strict=True)),
            pods=sum(pods),
        )
        return (roomy,)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_steps(self.episode, self.interval)
        names = [service.name for service in self.services]
        groups = self.node_groups()
        check_node_count(groups)
        most = max(service.replicas.max for service in self.services)
        drains = math.ceil(max(service.drain for service in self.services) / self.interval)
        if len(names) * most * (1 + drains) > MAX_PODS:
            raise ValueError(
                f"services x replicas.max x the steps of a drain make over {MAX_PODS:,} pods"
            )
        if self.neighbours and not self.has_real_nodes:
            raise ValueError("neighbours share nodes with the services; list the cluster's `nodes`")
        check_interference(self.services)
        for service in self.services:
            if names.count(service.name) > 1:
                raise ValueError(f"two services are named {service.name!r}")
            if cause := service.why_no_node(groups):
                hint = "" if self.has_real_nodes else "; list the cluster's `nodes`"
                raise ValueError(f"a replica of {service.name!r} {cause}{hint}")
            for callee in service.calls.keys() - names:
                raise ValueError(
                    f"{service.name!r} calls unknown {callee!r}; {suggest(callee, names)}"
                )
        fastest = self.with_callees(lambda service: service.service_time)
        for service, seconds in zip(self.services, fastest, strict=True):
            if service.slo <= seconds:
                raise ValueError(
                    f"the slo of {service.name!r} ({format_duration(service.slo)}) cannot be met: "
                    f"at the CPU limit, a request takes {seconds * 1000:g}ms without any wait"
                )
        return self
