"""The loads that a rule may be fitted to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..jit import Floats
from ..model.specs import describe, offer
from ..scenario.autoscale import AutoscaleScenario
from ..workloads.demand import Demand
from ..workloads.streams import Episode

_SEED = 2**43


class Drawn(NamedTuple):
    """Requests a second at each service, calls included."""

    time_of_week: float  # at which the first rate begins
    rates: Floats  # [service, step]
    past: Floats  # [service, minute]


class TrainingSplit:
    """A cache's key too: by the scenario's content, and that of its files."""

    def __init__(self, scenario: AutoscaleScenario) -> None:
        self.scenario, self.key = scenario, scenario.identity()

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrainingSplit) and other.key == self.key

    def episodes(self, count: int) -> Iterator[Drawn]:
        scenario, (specs, calls) = self.scenario, describe(self.scenario)
        demand = Demand(scenario.loads(), "train", scenario.interval, scenario.steps)
        for number in range(count):
            episode = Episode("train", _SEED + number, 0)
            demand.draw(episode, rates := np.empty((len(specs), demand.steps + 1)))
            past = offer(specs, calls, demand.past(episode, rates))
            yield Drawn(demand.time_of_week(episode), offer(specs, calls, rates), past)
