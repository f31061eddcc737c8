"""How each task's random scenarios are put to one learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from scaleenv import Scenario
from scaleenv.jit import Bools, Floats, Ints
from scaleenv.scenario.place import PlaceScenario
from scaleenv.workloads.random_scenarios import place, provision
from scaleenv.workloads.random_scenarios.autoscale import random_services
from scaleenv.workloads.random_scenarios.draws import Draws

from ...core.interface import make_batch
from ..adapters import Adapter, Autoscaling, Placing, Provisioning

_SERVICES = 12  # of a scenario: a batch's step costs little more than one service's
_NODES = 64  # of a training episode
_MOST_POOLS = 8


@dataclass(frozen=True)
class Pretraining:
    example: str  # a built-in scenario, whose default settings it starts from
    scenario: Callable[[Draws], Scenario]  # to validate on
    world: Callable[[Draws, int], Adapter]  # a batch of that size to train on, all of one space
    batch_size: int


def _services(draw: Draws, size: int) -> Autoscaling:
    """Most hold unrelated services, which each seem to be alone."""
    kind = draw.weighted({"alone": 0.6, "neighbours": 0.05, "application": 0.35})
    scenario = random_services(draw, _SERVICES, kind == "application")
    own = Autoscaling(make_batch(scenario.model_copy(update={"randomize": True}), size))
    if kind == "alone":
        own.batch.trends["work_share"] = 1.0
    # Rough loads cost more and vary more, and would drown out the smooth ones.
    own.batch.seed([int(draw.rng.integers(2**40))] * size)
    own.batch.reset()
    rates = np.log(own.credit.visits.T @ own.batch.rates[0] + 1e-9)
    roughness = 0.25 + 6 * np.median(abs(rates[:, 4:] - rates[:, :-4]), axis=1)
    credit = own.credit
    credit.cores = roughness * (credit.cores if kind == "application" else credit.own_cores)
    return own


AUTOSCALER = Pretraining("autoscale/diurnal", lambda draw: random_services(draw, 1), _services, 8)


def _nodes(draw: Draws, size: int) -> Placing:
    keys = place.random_scenario(draw).to_dict()
    more = [group | {"count": 8 * group["count"]} for group in keys["nodes"]]
    scenario = PlaceScenario.model_validate(keys | {"nodes": more, "sample_nodes": _NODES})
    return Placing(make_batch(scenario, size))


PLACER = Pretraining("place/gpu-sharing", place.random_scenario, _nodes, 4)


class _Padded(Provisioning):
    """With more pools, which can do nothing, so that all scenarios have the same spaces."""

    def __init__(self, batch: Any) -> None:
        super().__init__(batch)
        pools, width = len(batch.scenario.pools), len(self.layout.row)
        self.more = (_MOST_POOLS - pools) * width
        self.observation_space = spaces.Box(-1, 1, (batch.observations.shape[1] + self.more,))
        self.action_space = spaces.Discrete(1 + 2 * _MOST_POOLS)
        self.real = np.r_[: 1 + pools, 1 + _MOST_POOLS : 1 + _MOST_POOLS + pools]

    def observations(self, observations: Floats) -> Floats:
        return np.hstack([observations, np.zeros((len(observations), self.more), np.float32)])

    def actions(self, actions: Ints) -> Ints:
        return np.searchsorted(self.real, actions)

    def masks(self) -> Bools:
        masks = np.zeros((self.batch.size, self.action_space.n), bool)
        masks[:, self.real] = super().masks()
        return masks


PROVISIONER = Pretraining(
    "provision/mixed-pools",
    provision.random_scenario,
    lambda draw, size: _Padded(make_batch(provision.random_scenario(draw), size)),
    batch_size=8,
)
