"""The provisioning task on the batch core."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...errors import InputError
from ...jit import Bools, Floats, Records
from ...model.cluster import ABSENT, BINDING
from ...model.fleet import VACANT, open_books
from ...scenario.provision import Day, OneBatch, ProvisionScenario
from ...scenario.units import HOUR
from ...workloads.pod_days import STAY, draw_batch, draw_day, most_at_once, usual_mix
from ...workloads.streams import Split
from ..batch import Batch
from ..pools.desk import Desk
from ..pools.scheduling import PROFILES
from ..pools.timeline import Timeline, describe_nodes, node_shares
from .resizing import RESIZES, resize, resize_masks
from .step import ACCOUNT, TERMS, Guests, come_and_go, let_time_pass

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BATCH_UNIT = 0.1  # of an average batch's worth


class ProvisionBatch(Batch):
    task = "provision"
    default_scenario = "provision/mixed-pools"
    term_names = TERMS
    scenario: ProvisionScenario

    def __init__(self, scenario: ProvisionScenario, size: int, split: Split, record: bool) -> None:
        super().__init__(scenario, size, split, record)
        self.terminates = isinstance(scenario.arrivals, OneBatch)
        self.desk = desk = Desk(scenario, scenario.pods, size, self.terminates)
        desk.scheduling.scheduler.orders["profile"] = PROFILES.index(scenario.scheduler)
        self.guests = Guests(
            stays=np.zeros((size, 0), STAY),
            arrived=np.zeros(size, np.int64),
            roster=np.zeros((size, 0), BINDING),
            leaves=np.zeros((size, 0)),
        )
        self.accounts, self.terms = np.zeros(size, ACCOUNT), np.zeros((size, len(TERMS)))
        self.advanced = np.zeros((size, 2))  # of a batch's first two terms, what has been paid
        self.prices = (scenario.pending_weight, float(scenario.eviction), float(scenario.startup))
        steps = 1 if self.terminates else scenario.steps
        extra = ("requested_usd_h", "waiting_usd")
        self.timeline = Timeline(size, steps * record, len(scenario.pools), extra)
        self.observations, self.observation_space = desk.sight.observations, desk.observation_space
        self.action_space = {
            "pool": desk.pool_actions,
            "resize": spaces.MultiDiscrete([len(RESIZES)] * len(scenario.pools)),
            "nodes": spaces.MultiBinary(desk.cluster.nodes.shape[1]),
        }[scenario.action]
        # The worth of an average step's pods, which no episode's own load can shrink.
        hourly = usual_mix(scenario.arrivals, scenario.pods) @ desk.fleet.tenants["worth"]
        self.usual = hourly if self.terminates else hourly * scenario.interval / HOUR
        self.actions = np.zeros((size, *(self.action_space.shape or ())))

    @property
    def roster(self) -> Records:
        return self.guests.roster

    def _begin(self, mask: Bools) -> None:
        desk = self.desk
        self.accounts[mask], self.advanced[mask], self.guests.arrived[mask] = 0, 0.0, 0
        self.accounts["unit"][mask] = self.usual * (_BATCH_UNIT if self.terminates else 1)
        desk.cluster.nodes["phase"][mask] = ABSENT
        for row in np.flatnonzero(mask).tolist():
            self._draw(row)
        come_and_go(self.guests, desk.fleet, desk.cluster, mask, True)
        desk.scheduling.nominated[mask] = -1
        desk.found(self.roster, mask)
        self.roster["due"][mask] = 0.0
        desk.schedule(self.roster, mask, at_once=True)
        desk.look(self.roster, mask)

    def _draw(self, row: int) -> None:
        scenario, fleet, episode = self.scenario, self.desk.fleet, self.episodes[row]
        arrivals, rng = scenario.arrivals, episode.rng("pods")
        if isinstance(arrivals, Day):
            stays, hour = draw_day(arrivals, scenario.pods, scenario.interval, scenario.steps, rng)
        else:
            stays, hour = draw_batch(arrivals, scenario.pods, rng), 0.0
        open_books(fleet, scenario, row, episode, scenario.episode, hour)
        self._make_room(len(stays) + 1, 2 * most_at_once(stays))
        self.guests.stays[row] = (0, np.inf, np.inf)
        self.guests.stays[row, : len(stays)], self.roster["node"][row] = stays, VACANT

    def _make_room(self, stays: int, places: int) -> None:
        def grown(table: Any, length: int, filler: Any) -> Any:
            if length <= table.shape[1]:
                return table
            more = np.zeros((self.size, length + length // 8 - table.shape[1]), table.dtype)
            more[:] = filler
            return np.concatenate([table, more], axis=1, dtype=table.dtype)

        self.guests = replace(
            self.guests,
            stays=grown(self.guests.stays, stays, (0, np.inf, np.inf)),
            roster=grown(self.roster, places, (0, VACANT, 0, 0)),
            leaves=grown(self.guests.leaves, places, 0),
        )

    def _advance(self, actions: Any) -> None:
        desk, stepped = self.desk, self.running.copy()
        acted = self._order(actions, stepped)
        self.terms[stepped] = 0.0
        if self.terminates:
            self._settle_batch(stepped, acted)
        else:
            # Adding or draining a node takes no time, so that several can be done in one step.
            waited = stepped & ~acted if self.scenario.action == "pool" else stepped
            self._pass(self.scenario.interval, waited)
            come_and_go(self.guests, desk.fleet, desk.cluster, waited, False)
            desk.schedule(self.roster, waited)
            desk.look(self.roster, stepped)
            self.running &= desk.fleet.books["step"] < self.scenario.steps
        self.rewards[stepped] = self.terms[stepped].sum(axis=1)

    def _order(self, actions: Any, stepped: Bools) -> Bools:
        """Returns the rows in which a node was added, or for `pool` actions also drained."""
        if self.scenario.action == "pool":
            chosen = self.take_choices(actions, self.actions, self.desk.pool_actions.n)
            return self.desk.act(chosen, stepped)
        launches = self.desk.fleet.books["launches"].copy()
        if self.scenario.action == "resize":
            chosen = self.take_choices(actions, self.actions, len(RESIZES))
            resize(self.desk, self.roster, chosen, stepped)
        else:
            wanted = self.take_choices(actions, self.actions, 2) > 0
            self.desk.command(wanted | self.desk.staying() if self.terminates else wanted, stepped)
        return self.desk.fleet.books["launches"] > launches

    def _settle_batch(self, stepped: Bools, acted: Bools) -> None:
        """The batch is priced as an hour. Each node's price and pods are paid for when it comes."""
        desk = self.desk
        desk.schedule(self.roster, stepped, at_once=True)
        desk.look(self.roster, stepped)
        over = stepped & ~(acted & (desk.sight.offers["add"] >= 0).any(axis=1))
        gauges, nodes = desk.sight.gauges, desk.cluster.nodes
        prices = (desk.fleet.pools["price"][nodes["kind"]] * (nodes["phase"] != ABSENT)).sum(axis=1)
        so_far = np.stack([gauges["demand"] - gauges["pending_worth"], -prices], axis=1)
        so_far = np.where(over[:, None], 0.0, so_far / self.accounts["unit"][:, None])
        self.terms[stepped, :2] = (so_far - self.advanced)[stepped]
        self.advanced[stepped] = so_far[stepped]
        self._pass(HOUR, over)
        self.running &= ~over

    def _pass(self, seconds: float, mask: Bools) -> None:
        desk, accounts = self.desk, self.accounts
        let_time_pass(
            accounts, desk.fleet, desk.cluster, self.roster, self.prices, float(seconds), mask,
            self.terms,
        )  # fmt: skip
        if self.record:
            losses = accounts["pending"] + accounts["evictions"]
            extra = {"requested_usd_h": desk.sight.gauges["demand"], "waiting_usd": losses}
            self.timeline.write(desk, np.flatnonzero(mask), extra)

    def action_masks(self) -> Bools:
        if self.scenario.action == "nodes":
            raise InputError("action='nodes' has no mask")
        if self.scenario.action == "resize":
            return resize_masks(self.desk).reshape(self.size, -1)
        return self.desk.masks()

    def metrics(self, row: int) -> dict[str, float]:
        account, own = self.accounts[row], self.desk.metrics(row)
        cost = own["bill_usd"] + account["pending"] + account["evictions"]
        base = self.usual * max(self.desk.fleet.books["step"][row], 1)
        return {
            "cost_index": float(cost / base),
            "bill_index": float(own["bill_usd"] / base),
            "pending_pct": float(100 * account["pending_seconds"] / (account["pod_seconds"] or 1)),
            **own,
            "masked_actions": float(self.desk.fleet.books["masked"][row]),
            "load_index": float(account["requested"] / base),
        }

    def clock(self) -> Floats:
        """Intervals. Adding and draining take none, and nor does a batch."""
        return self.desk.fleet.books["step"] * float(not self.terminates)

    def view(self, observation: Floats) -> dict[str, Floats]:
        return self.desk.view(observation)

    def history(self, row: int) -> dict[str, Any]:
        return self.timeline.history(self.desk, row)

    def draw(self, row: int, figure: "Figure") -> None:
        if not self.terminates:
            above = {"requested_usd_h": "pods, $/h"}
            return self.timeline.draw(figure, self.desk, row, above, "waiting_usd")
        axes, (slots, shares) = figure.subplots(), node_shares(self.desk, row)
        for offset, own, name in zip((-0.2, 0.2), shares.T, ("CPU", "memory"), strict=True):
            axes.bar(np.arange(len(slots)) + offset, 100 * own, 0.4, label=name)
        pools = [self.scenario.pools[kind] for kind in self.desk.cluster.nodes["kind"][row, slots]]
        titles = [pool.title[:20].replace("$", "") for pool in pools]
        axes.set_xticks(range(len(slots)), titles, rotation=45, ha="right", fontsize=8)
        pending = self.desk.fleet.census["pending"][row].sum()
        title = f"{sum(pool.hourly for pool in pools):.3f} dollars an hour, {pending} pods pending"
        axes.set(ylabel="% of allocatable taken", ylim=(0, 100), title=title)
        if len(slots):
            figure.legend(loc="outside right upper", frameon=False)

    def describe(self, row: int) -> str:
        return describe_nodes(self.desk, row)
