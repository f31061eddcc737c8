"""Node pools under command: the orders that an agent or a rule gives, and what it is shown."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ...control.pools.cluster_autoscaler import ClusterAutoscaler
from ...control.pools.karpenter import Karpenter
from ...control.pools.rule import NodeRule
from ...control.pools.trial import build_trial
from ...control.pools.waste_cost import WasteCost
from ...jit import Bools, Floats, Ints, Records, step_kernel
from ...model.cluster import ABSENT, BOOTING, DRAINING, READY, Cluster
from ...model.fleet import Fleet, build_fleet
from ...model.node_life import drain, is_struck, launch, pool_size
from ...scenario.pods import PodClass
from ..features import labelled
from ..threads import spread
from .observation import GAUGES, HEAD, OFFER, POOL_FEATURES, TOTAL_FEATURES, WIDTH, Sight, observe
from .scheduling import PROFILES, Scheduling

RULES: dict[str, type[NodeRule]] = {
    "cluster-autoscaler": ClusterAutoscaler,
    "karpenter": Karpenter,
    "waste-cost": WasteCost,
}
WAIT = 0


class Desk:
    """The `pool` action is WAIT, then one to add to each pool, then one to drain from each."""

    def __init__(
        self, scenario: Any, classes: Sequence[PodClass], size: int, one_batch: bool
    ) -> None:
        self.scenario, self.classes, self.one_batch = scenario, classes, one_batch
        self.fleet, self.cluster = build_fleet(scenario, classes, scenario.interval, size)
        self.scheduling = Scheduling(scenario.node_groups(), classes, self.cluster)
        self.trial, pools = build_trial(self.cluster, 0), len(scenario.pools)
        self.sight = Sight(
            offers=np.zeros((size, pools), OFFER),
            gauges=np.zeros(size, GAUGES),
            typical=self.scheduling.survey.typical,
            observations=np.zeros((size, HEAD + pools * WIDTH), np.float32),
        )
        self.observation_space = spaces.Box(-1.0, 1.0, (HEAD + pools * WIDTH,), np.float32)
        self.pool_actions = spaces.Discrete(1 + 2 * pools)
        self._observe = spread(observe, size, scratch="trial")

    def found(self, roster: Records, mask: Bools) -> None:
        """Give the first pods nodes at once, best value first, whoever is to run them."""
        orders, books = self.scheduling.scheduler.orders, self.fleet.books
        profiles, orders["profile"] = orders["profile"].copy(), PROFILES.index("pack")
        growing = mask.copy()
        self.schedule(roster, growing, at_once=True)
        while not self.one_batch and growing.any():
            self.look(roster, growing)
            seen = self.view(self.sight.observations)
            merits = seen["takes_any"] * (2 + seen["worth_for_price"])
            growing = self.act((1 + merits.argmax(axis=1)) * merits.any(axis=1), growing)
            self.schedule(roster, growing, at_once=True)
        orders["profile"] = profiles
        if not self.one_batch:
            books["launches"][mask], books["last_launch"][mask] = 0, -np.inf

    def schedule(self, roster: Records, mask: Bools, at_once: bool = False) -> None:
        if len(self.trial.residents) != roster.shape[1]:
            self.trial = build_trial(self.cluster, roster.shape[1])
        self.scheduling.run(self.fleet, self.cluster, roster, mask, at_once)

    def look(self, roster: Records, mask: Bools) -> None:
        self._observe(
            self.sight, self.fleet, self.cluster, roster, self.trial, self.scheduling.main,
            self.one_batch, mask,
        )  # fmt: skip

    def consult(self, rule: NodeRule, roster: Records, mask: Bools) -> Bools:
        return rule.decide(self.fleet, self.cluster, roster, self.trial, mask)

    def staying(self) -> Bools:
        phases = self.cluster.nodes["phase"]
        return (phases == READY) | (phases == BOOTING)

    def command(self, wanted: Bools, mask: Bools) -> None:
        """Launch a node in each wanted slot that has none, and drain those that are not wanted."""
        _command(self.fleet, self.cluster, wanted, mask)

    def act(self, actions: Ints, mask: Bools) -> Bools:
        """Carry out `pool` actions. Returns the rows in which a node was added or drained."""
        acted = mask.copy()
        _act(self.fleet, self.cluster, self.sight.offers, actions, self.one_batch, acted)
        return acted

    def masks(self) -> Bools:
        adds, drains = self.sight.offers["add"] >= 0, self.sight.offers["drain"] >= 0
        # A batch has no time to wait for, unless nothing else is left.
        waits = ~(adds.any(axis=1, keepdims=True) & self.one_batch)
        return np.hstack([waits, adds, drains])

    def view(self, observation: Floats) -> dict[str, Floats]:
        return labelled(observation, TOTAL_FEATURES, POOL_FEATURES)

    def metrics(self, row: int) -> dict[str, float]:
        books = self.fleet.books[row]
        return {
            "bill_usd": float(books["bill"]),
            "node_hours": float(books["node_seconds"] / 3600),
            "launches": float(books["launches"]),
            "drains": float(books["drains"]),
            "nodes_lost": float(books["nodes_lost"]),
            "evictions": float(books["evicted_pods"]),
        }


@step_kernel
def _command(fleet: Fleet, cluster: Cluster, wanted: Bools, mask: Bools) -> None:
    for env, books in enumerate(fleet.books):
        # Launches first, so that a pool at its least can swap a node.
        for launching in (True, False):
            for node in range(wanted.shape[1] if mask[env] else 0):
                phase, pool = cluster.nodes[env, node].phase, cluster.nodes[env, node].kind
                if launching and wanted[env, node] and phase == ABSENT:
                    if is_struck(fleet, env, pool, False):
                        books.masked += 1
                    else:
                        launch(fleet, cluster, env, node)
                elif not (launching or wanted[env, node] or phase in (ABSENT, DRAINING)):
                    if pool_size(fleet, cluster, env, pool) > fleet.pools[pool].min:
                        drain(fleet, cluster, env, node)
                    else:
                        books.masked += 1


@step_kernel
def _act(
    fleet: Fleet, cluster: Cluster, offers: Records, actions: Ints, one_batch: bool, acted: Bools
) -> None:
    pools = len(fleet.pools)
    for env, action in enumerate(actions):
        if not acted[env]:
            continue
        offer, adding = offers[env, (action - 1) % pools], action <= pools
        node = -1 if action == WAIT else offer.add if adding else offer.drain
        masked = node < 0 and action != WAIT
        for pool in range(pools if node < 0 and one_batch else 0):
            if node < 0 <= offers[env, pool].add:
                node, adding, masked = offers[env, pool].add, True, True
        fleet.books[env].masked += masked
        acted[env] = node >= 0
        if node >= 0 and adding:
            launch(fleet, cluster, env, node)
        elif node >= 0:
            drain(fleet, cluster, env, node)
