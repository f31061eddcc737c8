"""How a service is scaled today, which the baseline `current` repeats."""

from typing import Self

from pydantic import Field, model_validator

from .base import Section, SparseSection
from .guards import ScaleDown, ScaleUp
from .units import Millis

DEFAULT_TOLERANCE = 0.1


class Behavior(Section):
    up: ScaleUp = ScaleUp()
    down: ScaleDown = ScaleDown()


class Current(SparseSection):
    """A fixed count of `replicas`, or an HPA. docs/your-cluster.md explains each key."""

    sparse_keys = frozenset({"namespace", "other_metrics"})

    workload: str | None = Field(None, pattern=r"^([^/]+/)*[^/]+/[^/]+$")
    namespace: str = ""
    hpa: str | None = None
    replicas: int | None = Field(None, ge=0)
    target: float | None = Field(None, ge=0.01, le=100)
    memory_target: float | None = Field(None, ge=0.01, le=100)
    rps_target: float | None = Field(None, ge=0.001)
    min: int | None = Field(None, ge=1)
    tolerance: float = Field(DEFAULT_TOLERANCE, ge=0, le=1)
    behavior: Behavior | None = None
    running_cpu: Millis | None = Field(None, gt=0)
    other_metrics: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if (self.replicas is not None) == any((self.target, self.memory_target, self.rps_target)):
            raise ValueError("takes either `replicas` or an HPA's targets, such as `target`")
        return self
