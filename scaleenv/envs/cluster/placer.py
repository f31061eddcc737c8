"""A `Place-v0` policy as the scheduler of a cluster with node pools."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...control.placement.survey import Survey
from ...control.pools.manager import NodePoolManager
from ...jit import Bools, Floats, Ints, Records, step_kernel
from ...model.cluster import READY
from ...model.pods import LEDGER
from ..place.observation import HEAD, NODE_FEATURES, Scales, build_scales, observe


def placement_spaces(pools: NodePoolManager) -> tuple[spaces.Box, spaces.Discrete]:
    slots = pools.cluster.nodes.shape[1]
    width = HEAD + slots * len(NODE_FEATURES)
    return spaces.Box(-1.0, 1.0, (width,), np.float32), spaces.Discrete(slots)


class PolicyPlacer:
    """Shows the agent each pod as `Place-v0` would. Slots with no ready node fit nothing."""

    def __init__(self, agent: Any, pools: NodePoolManager) -> None:
        counts = np.array([pool.max for pool in pools.scenario.pools])
        weights = np.array([pod.weight for pod in pools.classes])
        self.agent, self.survey = agent, pools.survey
        self.scales = build_scales(pools.cluster, counts, weights / weights.sum(), pools.main)
        self.shown = np.zeros(1, LEDGER)
        self.shown["main"] = pools.main
        width = placement_spaces(pools)[0].shape
        self.observations = np.zeros((len(pools.pods.ledgers), *width), np.float32)

    def __call__(self, mask: Bools) -> Ints:
        _show(self.scales, self.shown, self.survey, mask, self.observations)
        nodes = np.zeros(len(mask), np.int64)
        nodes[mask] = self.agent.predict(self.observations[mask], deterministic=True)[0]
        return nodes


@step_kernel
def _show(
    scales: Scales, shown: Records, survey: Survey, mask: Bools, observations: Floats
) -> None:
    ledger, cluster, choices = shown[0], survey.pods.cluster, survey.choices
    for env, own in enumerate(survey.pods.ledgers):
        if not mask[env]:
            continue
        ledger.nodes_in_use, ledger.waiting, fragmented = own.nodes_in_use, 1, 0.0
        for resource in range(len(ledger.held)):
            ledger.capacity[resource] = ledger.held[resource] = 0
        for node, slot in enumerate(cluster.nodes[env]):
            choices[env, node].as_before = False
            fragmented += choices[env, node].fragmented * choices[env, node].fits
            for resource in range(len(ledger.held) if slot.phase == READY else 0):
                allocatable = cluster.allocatable[slot.kind, resource]
                ledger.capacity[resource] += allocatable
                ledger.held[resource] += allocatable - cluster.free[env, node, resource, 0]
        ledger.asked = ledger.held[ledger.main]
        observe(scales, survey, ledger, env, fragmented, observations[env])
