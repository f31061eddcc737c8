"""Node pools as an agent has them: what it is shown, and the `pool` and `resize` actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ...control.pools.manager import NodePoolManager
from ...jit import Bools, Floats, Ints, Records, step_kernel
from ...model.fleet import Fleet
from ...model.node_life import drain, launch
from ...scenario.pods import PodClass
from ..features import labelled
from ..threads import spread
from .observation import HEAD, POOL_FEATURES, TOTAL_FEATURES, WIDTH, build_observer, observe

WAIT = 0
RESIZES = ("hold", "grow to fit", "add one", "drain one", "drain all that can go")
_GROW, _ADD, _DRAIN, _DRAIN_ALL = range(1, len(RESIZES))
_TAKES_ANY = HEAD + POOL_FEATURES.index("takes_any")


class ObservedPools(NodePoolManager):
    """The `pool` action is WAIT, then one to add to each pool, then one to drain from each."""

    def __init__(
        self, scenario: Any, classes: Sequence[PodClass], size: int, one_batch: bool
    ) -> None:
        super().__init__(scenario, classes, size)
        self.one_batch = one_batch
        self.observer = observer = build_observer(
            self.fleet, self.survey.typical, self.main, one_batch
        )
        self.offers, self.gauges = observer.offers, observer.gauges
        self.observations = observer.observations
        self.observation_space = spaces.Box(-1.0, 1.0, self.observations.shape[1:], np.float32)
        self.pool_actions = spaces.Discrete(1 + 2 * len(scenario.pools))
        self._observe = spread(observe, size)

    def observe(self, mask: Bools) -> None:
        self._observe(self.observer, self.trial, mask)

    def act(self, actions: Ints, mask: Bools) -> Bools:
        """Carry out `pool` actions. Returns the rows in which a node was added or drained."""
        acted = mask.copy()
        _act(self.fleet, self.offers, actions, self.one_batch, acted)
        return acted

    def masks(self) -> Bools:
        adds, drains = self.offers["add"] >= 0, self.offers["drain"] >= 0
        # A batch has no time to wait for, unless nothing else is left.
        waits = ~(adds.any(axis=1, keepdims=True) & self.one_batch)
        return np.hstack([waits, adds, drains])

    def resize_masks(self) -> Bools:
        """[row, pool, choice]"""
        adds, drains = self.offers["add"] >= 0, self.offers["drain"] >= 0
        helps = self.observations[:, _TAKES_ANY::WIDTH] > 0
        return np.stack([np.ones_like(adds), helps, adds, drains, drains], axis=-1)

    def resize(self, choices: Ints, mask: Bools) -> None:
        """The pools take turns, so each counts on what those before it added or drained."""
        pools = choices.shape[1]
        allowed = np.take_along_axis(self.resize_masks(), choices[..., None], axis=2)[..., 0]
        self.fleet.totals["masked"] += (~allowed).sum(axis=1) * mask
        choices = choices * allowed * mask[:, None]
        for pool in np.flatnonzero(choices.any(axis=0)).tolist():
            own = choices[:, pool]
            orders, acting = 1 + pool + pools * (own >= _DRAIN), own > 0
            while (acting := acting & self.resize_masks()[np.arange(len(own)), pool, own]).any():
                self.act(orders, acting)
                if self.one_batch:
                    self.schedule(acting, at_once=True)
                self.observe(acting)
                acting &= (own == _GROW) | (own == _DRAIN_ALL)

    def view(self, observation: Floats) -> dict[str, Floats]:
        return labelled(observation, TOTAL_FEATURES, POOL_FEATURES)


@step_kernel
def _act(fleet: Fleet, offers: Records, actions: Ints, one_batch: bool, acted: Bools) -> None:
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
        fleet.totals[env].masked += masked
        acted[env] = node >= 0
        if node >= 0 and adding:
            launch(fleet, env, node)
        elif node >= 0:
            drain(fleet, env, node)
