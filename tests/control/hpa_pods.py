"""Which of a Deployment's pods the HPA believes, given each pod's status."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scaleenv.control.hpa.proposal import METRIC

CPU_INITIALIZATION_PERIOD = 300.0
INITIAL_READINESS_DELAY = 30.0


@dataclass(frozen=True)
class PodStatus:
    """Amounts are milli-units. Ages are seconds before now."""

    usage: int | None
    request: int = 0
    phase: Literal["Pending", "Running", "Failed"] = "Running"
    deleting: bool = False
    ready: bool = True
    age: float = 3600.0
    readiness_age: float = 3600.0  # since Ready last changed
    sample_age: float = 30.0  # since its sample's window began

    def still_starting(self) -> bool:
        """Whether its CPU sample may be start-up work."""
        if self.age < CPU_INITIALIZATION_PERIOD:
            return not self.ready or self.sample_age > self.readiness_age
        return not self.ready and self.age - self.readiness_age < INITIAL_READINESS_DELAY


def tally_pods(pods: Iterable[PodStatus], kind: int, target: int, *, is_cpu: bool):
    metric = np.zeros((), METRIC)
    metric["kind"], metric["target"] = kind, target
    for pod in pods:
        if pod.deleting or pod.phase == "Failed":
            continue
        if pod.phase == "Pending":
            group = "unready"
        elif pod.usage is None:
            group = "missing"
        elif is_cpu and pod.still_starting():
            group = "unready"
        else:
            group = "counted"
            metric["value"] += pod.usage
        metric[group] += 1
        metric[f"{group}_request"] += pod.request
    return metric[()]
