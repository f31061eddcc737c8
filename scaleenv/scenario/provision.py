"""The scenario of the `provision` task."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..errors import suggest
from .base import Scenario, Section
from .load import PatternLoad
from .pods import PodClass, check_interference
from .pools import HasPools
from .stepped import check_steps, count_steps
from .units import DAY, HOUR, MINUTE, Duration

MAX_PODS = 2_000_000


class OneBatch(Section):
    """Pods that all wait at once: these `counts`, or else a number of them of a few classes."""

    kind: Literal["batch"] = "batch"
    counts: dict[str, Annotated[int, Field(ge=1, le=100_000)]] | None = Field(None, min_length=1)
    fewest: int = Field(20, ge=1)
    most: int = Field(60, ge=1, le=100_000)
    classes: int = Field(4, ge=1)


class Day(Section):
    """Groups of pods come at random, and leave when their time is up, served or not."""

    kind: Literal["day"] = "day"
    running: float = Field(100.0, ge=1e-6, le=200_000)  # pods, on average
    group: float = Field(3.0, ge=1, le=10_000)
    lifetime: Duration = Field(HOUR, gt=0)
    lifetime_spread: float = Field(1.0, ge=0, le=3)
    daily_swing: float = Field(4.0, ge=1, le=1000)
    drift: float = Field(0.3, ge=0, le=3)

    def wave(self) -> PatternLoad:
        return PatternLoad(mean_rps=1, daily_swing=self.daily_swing, drift=self.drift, noise=0)


class ProvisionScenario(HasPools, Scenario):
    task: Literal["provision"] = "provision"
    interval: Duration = Field(MINUTE, ge=1, le=HOUR)
    episode: Duration = DAY
    action: Literal["pool", "resize", "nodes"] = "pool"
    scheduler: Literal["spread", "pack", "least-fragmentation", "first-fit"] = "pack"
    pending_weight: float = Field(10.0, ge=0, le=1e9)
    eviction: Duration = 10 * MINUTE
    startup: Duration = 30.0
    arrivals: Annotated[OneBatch | Day, Field(discriminator="kind")] = Day()
    pods: tuple[PodClass, ...] = Field(
        (PodClass(name="app", cpu=1, memory=2 * 2**30),), min_length=1, max_length=2000
    )

    @property
    def steps(self) -> int:
        return count_steps(self.episode, self.interval)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.check_pools(self.pods)
        check_interference(self.pods)
        names, arrivals = [pod.name for pod in self.pods], self.arrivals
        if len(set(names)) < len(names):
            raise ValueError("two classes of pods have the same name")
        for pod in self.pods:
            if not self.prices.of(pod.cpu, pod.memory, pod.gpus):
                raise ValueError(f"a pod of {pod.name!r} asks for nothing that has a price")
        check_steps(self.episode, self.interval)
        if isinstance(arrivals, Day):
            shortest = min(pod.lifetime or arrivals.lifetime for pod in self.pods)
            if arrivals.running * self.episode / shortest > MAX_PODS:
                raise ValueError(f"arrivals: over {MAX_PODS:,} pods an episode")
            return self
        if arrivals.fewest > arrivals.most:
            raise ValueError(f"arrivals: fewest ({arrivals.fewest}) is above most")
        for name in (arrivals.counts or {}).keys() - names:
            raise ValueError(f"arrivals.counts: no pod {name!r}; {suggest(name, names)}")
        return self
