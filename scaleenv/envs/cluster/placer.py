"""A `Place-v0` policy as the scheduler of a cluster with node pools."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...jit import Floats, Ints, Records, step_kernel
from ...model.cluster import READY, Cluster
from ...model.fleet import Fleet
from ...model.tenancy import HOST, LEDGER, NOBODY
from ..place.observation import HEAD, NODE_FEATURES, Yardsticks, build_yardsticks, observe
from ..pools.desk import Desk
from ..pools.scheduling import Scheduling


def placement_spaces(desk: Desk) -> tuple[spaces.Box, spaces.Discrete]:
    slots = desk.cluster.nodes.shape[1]
    width = HEAD + slots * len(NODE_FEATURES)
    return spaces.Box(-1.0, 1.0, (width,), np.float32), spaces.Discrete(slots)


class PolicyPlacer:
    """Shows the agent each pod as `Place-v0` would. Slots with no ready node fit nothing."""

    def __init__(self, agent: Any, desk: Desk) -> None:
        size, slots = desk.cluster.nodes.shape
        counts = np.array([pool.max for pool in desk.scenario.pools])
        weights, main = np.array([pod.weight for pod in desk.classes]), desk.scheduling.main
        self.agent = agent
        self.yardsticks = build_yardsticks(desk.cluster, counts, weights / weights.sum(), main)
        self.ledgers, self.hosts = np.zeros(1, LEDGER), np.zeros(slots, HOST)
        self.ledgers["main"] = main
        self.observations = np.zeros((size, *placement_spaces(desk)[0].shape), np.float32)

    def __call__(self, scheduling: Scheduling, fleet: Fleet, cluster: Cluster) -> Ints:
        orders = scheduling.scheduler.orders
        _show(
            self.yardsticks, self.ledgers, self.hosts, fleet, cluster, scheduling.survey.choices,
            orders, self.observations,
        )  # fmt: skip
        nodes, asked = np.zeros(len(orders), np.int64), orders["pod_class"] >= 0
        nodes[asked] = self.agent.predict(self.observations[asked], deterministic=True)[0]
        return nodes


@step_kernel
def _show(
    yardsticks: Yardsticks,
    ledgers: Records,
    hosts: Records,
    fleet: Fleet,
    cluster: Cluster,
    choices: Records,
    orders: Records,
    observations: Floats,
) -> None:
    ledger = ledgers[0]
    for env, order in enumerate(orders):
        if order.pod_class < 0:
            continue
        ledger.nodes_in_use, fragmented = 0, 0.0
        for resource in range(len(ledger.held)):
            ledger.capacity[resource] = ledger.held[resource] = 0
        for node, slot in enumerate(cluster.nodes[env]):
            occupied = fleet.machines[env, node].pods > 0
            hosts[node].first_pod = 0 if occupied else NOBODY
            ledger.nodes_in_use += occupied
            fragmented += choices[env, node].fragmented * choices[env, node].fits
            for resource in range(len(ledger.held) if slot.phase == READY else 0):
                allocatable = cluster.allocatable[slot.kind, resource]
                ledger.capacity[resource] += allocatable
                ledger.held[resource] += allocatable - cluster.free[env, node, resource, 0]
        ledger.asked, seen = ledger.held[ledger.main], observations[env]
        observe(
            yardsticks, cluster, ledger, hosts, choices[env], env, order.pod_class, fragmented, seen
        )
