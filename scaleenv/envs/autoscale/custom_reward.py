"""A user's own function as the reward."""

from typing import NamedTuple

from ...jit import Floats, Ints
from ...model.monitoring import Monitor
from ...model.services import Services
from ...plugins import checked_rewards, import_callable


class Step(NamedTuple):
    """The truth about one step. Each array is [environment, service]."""

    requests: Floats  # that came from users, and not from other services
    late: Floats  # shares of a service's requests, its callees included
    dropped: Floats
    latency: Floats  # seconds, on average
    p95: Floats
    p99: Floats
    backlog: Floats
    cpu: Floats  # cores in use
    memory: Floats  # bytes in use
    core_seconds: Floats  # that pods held
    replicas: Ints
    ready: Ints
    change: Ints  # of the replica count


class CustomReward:
    def __init__(self, reference: str) -> None:
        self.name, self.function = reference, import_callable(reference)
        self.by_service: Floats | None = None  # the last rewards, if the function splits them

    def __call__(self, services: Services, monitor: Monitor, before: Ints) -> Floats:
        """`before` is the replica counts that the step began with."""
        truth, readings, usage = monitor.truth.copy(), monitor.readings.copy(), services.usage
        step = Step(
            requests=usage["outside"].copy(),
            core_seconds=usage["pod_seconds"] * services.specs["cpu"],
            replicas=readings["replicas"],
            ready=readings["ready"],
            change=readings["replicas"] - before,
            **{name: truth[name] for name in Step._fields if name in (truth.dtype.names or ())},
        )
        rewards = checked_rewards(self.name, self.function(step), [truth.shape, (len(truth),)])
        self.by_service = rewards if rewards.ndim == 2 else None
        return rewards.reshape(len(truth), -1).sum(axis=1)
