"""Each service's own HPA, or its fixed count, as the scenario records it."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...jit import Ints, Records
from ...scenario.autoscale import Service
from ...scenario.current import Behavior, Current
from ...scenario.guards import ScaleDown, ScaleUp
from .controller import Hpa, HpaOptions


class _Recorded(HpaOptions):
    """With the whole of `behavior`, which a command line has no room for."""

    scaling: Behavior = Behavior()

    def directions(self) -> tuple[ScaleUp, ScaleDown]:
        return self.scaling.up, self.scaling.down


def current_settings(services: Sequence[Service]) -> list[Current]:
    for service in services:
        if service.current is None:
            raise InputError(
                f"current: service {service.name!r} has no `current` key to say how it is scaled "
                "today; `scaleenv import` writes one from your manifests"
            )
    return [service.current for service in services if service.current]


class CurrentRule:
    def __init__(
        self, settings: Sequence[Current], specs: Records, interval: float, size: int
    ) -> None:
        self.hpa = Hpa([_as_options(own) for own in settings], specs, interval, size)
        self.fixed = np.array([own.replicas is not None for own in settings])
        wanted = [own.replicas or 0 for own in settings]
        self.counts = np.clip(wanted, specs["min_replicas"], specs["max_replicas"])

    def decide(self, readings: Records) -> Ints:
        return np.where(self.fixed, self.counts, self.hpa.decide(readings))


def _as_options(own: Current) -> HpaOptions:
    return _Recorded.model_construct(
        target=own.target or 0.0,  # which the controller takes for no such metric
        memory_target=own.memory_target,
        rps_target=own.rps_target,
        min=own.min,
        tolerance=own.tolerance,
        behavior=own.behavior is not None,
        scaling=own.behavior or Behavior(),
    )
