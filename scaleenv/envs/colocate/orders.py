"""The two kinds of action. Each comes to an order: a machine or NOWHERE, a start and a count."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...formats.tianchi.dataset import MINUTES, NOWHERE
from ...jit import Bools, Ints, Records, kernel
from ...model.cluster import Cluster
from ...model.colocation.state import NOTHING, RUN
from ...model.colocation.tables import room

if TYPE_CHECKING:
    from .batch import ColocateBatch


class Candidates:
    """The number of a candidate. One that is not on offer stands for the first."""

    def __init__(self, batch: "ColocateBatch") -> None:
        self.batch, self.width, self.taken = batch, batch.scenario.candidates, np.zeros(batch.size)
        self.space: spaces.Space[Any] = spaces.Discrete(self.width)
        self.offers = np.zeros((batch.size, self.width, 3), np.int64)
        self.offered, self.orders = (
            np.zeros(batch.size, np.int64),
            np.zeros((batch.size, 3), np.int64),
        )

    def take(self, actions: Any) -> Ints:
        choices = self.batch.take_choices(actions, self.taken, self.width)
        _look_up(choices, self.offers, self.offered, self.batch.state.ledgers, self.orders)
        return self.orders

    def masks(self) -> Bools:
        return np.arange(self.width) < np.maximum(self.offered, 1)[:, None]


class Direct:
    """Any machine, with one more for none; any minute; any count, with 0 for the usual piece."""

    def __init__(self, batch: "ColocateBatch") -> None:
        self.batch, self.taken = batch, np.zeros((batch.size, 3))
        widest = batch.sampler.counts.max(initial=0)
        self.limits = np.array([batch.sampler.machines + 1, MINUTES, widest + 1])
        self.space: spaces.Space[Any] = spaces.MultiDiscrete(self.limits)
        self.offers, self.offered = (
            np.zeros((batch.size, 0, 3), np.int64),
            np.zeros(batch.size, np.int64),
        )

    def take(self, actions: Any) -> Ints:
        orders = self.batch.take_choices(actions, self.taken, self.limits)
        orders[orders[:, 0] == self.limits[0] - 1, 0] = NOWHERE
        return orders

    def masks(self) -> Bools:
        """Whether a piece fits depends on all three parts, so it is offered every machine."""
        state, (machines, starts, counts) = self.batch.state, map(np.arange, self.limits)
        ledgers, fitting = (
            state.ledgers[:, None],
            np.ones((len(self.taken), len(machines)), np.bool_),
        )
        _fitting(self.batch.slots, state.ledgers, state.subjects, fitting)
        in_window = (ledgers["earliest"] <= starts) & (starts <= ledgers["latest"])
        return np.hstack([fitting, in_window, counts <= ledgers["left"]])


@kernel
def _look_up(choices: Ints, offers: Ints, offered: Ints, ledgers: Records, orders: Ints) -> None:
    for env in range(len(choices)):
        masked = choices[env] >= max(offered[env], 1)
        ledgers[env].masked += masked
        for part in range(3):
            offer = offers[env, 0 if masked else choices[env], part]
            orders[env, part] = offer if offered[env] else NOWHERE


@kernel
def _fitting(slots: Cluster, ledgers: Records, subjects: Records, fitting: Bools) -> None:
    for env in range(len(ledgers)):
        for node in range(0 if ledgers[env].kind in (RUN, NOTHING) else slots.nodes.shape[1]):
            subject = subjects[env]
            fitting[env, node] = node == subject.node or room(slots, env, subject, node, 0, 1) > 0
