"""The provisioning task on the batch core."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...control.placement.profile import PROFILES
from ...errors import InputError
from ...jit import Bools, Floats
from ...model.arrivals import begin, catch_up
from ...model.cluster import ABSENT
from ...model.fleet import redraw_fleet, reset_fleet
from ...model.pods import VACANT, grown
from ...scenario.provision import Day, OneBatch, ProvisionScenario
from ...scenario.units import HOUR
from ...workloads.pod_days import STAY, draw_batch, draw_day, most_at_once, usual_mix
from ...workloads.pod_streams import lifetime_pool, outliving
from ...workloads.streams import Episode, Split
from ..batch import Batch
from .pools import RESIZES, ObservedPools
from .step import ACCOUNT, REWARDS, TERMS, let_time_pass
from .timeline import Timeline, describe_nodes, node_shares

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
        self.pools = pools = ObservedPools(scenario, scenario.pods, size, self.terminates)
        pools.sheet.orders["profile"] = PROFILES.index(scenario.scheduler)
        self.stays = np.zeros((size, 0), STAY)  # in order of arrival
        self.accounts, self.terms = np.zeros(size, ACCOUNT), np.zeros((size, len(TERMS)))
        self.advanced = np.zeros((size, 2))  # of a batch's first two terms, what has been paid
        self.prices = (float(scenario.pending_weight), float(scenario.eviction))
        steps = 1 if self.terminates else scenario.steps
        extra = ("requested_usd_h", "waiting_usd")
        self.timeline = Timeline(size, steps * record, len(scenario.pools), extra)
        self.observations, self.observation_space = pools.observations, pools.observation_space
        self.action_space = {
            "pool": pools.pool_actions,
            "resize": spaces.MultiDiscrete([len(RESIZES)] * len(scenario.pools)),
            "nodes": spaces.MultiBinary(pools.cluster.nodes.shape[1]),
        }[scenario.action]
        # The worth of an average step's pods, which no episode's own load can shrink.
        hourly = usual_mix(scenario.arrivals, scenario.pods) @ pools.fleet.workloads["price"]
        self.usual = hourly if self.terminates else hourly * scenario.interval / HOUR
        self.actions = np.zeros((size, *(self.action_space.shape or ())))

    def _begin(self, mask: Bools) -> None:
        pools, pods = self.pools, self.pools.pods
        self.accounts[mask] = self.advanced[mask] = pods.ledgers[mask] = pods.census[mask] = 0
        pools.gauges[mask] = 0
        self.accounts["unit"][mask] = self.usual * (_BATCH_UNIT if self.terminates else 1)
        for row in np.flatnonzero(mask).tolist():
            self._draw(row)
        catch_up(pods, self.stays, 0.0, mask)
        if self.terminates:
            pools.schedule(mask, at_once=True)
        else:
            pools.add_first_nodes(mask)
        catch_up(pods, self.stays, 0.0, mask)  # so that the first pods have started
        pools.observe(mask)

    def _draw(self, row: int) -> None:
        scenario, fleet, episode = self.scenario, self.pools.fleet, self.episodes[row]
        arrivals, rng = scenario.arrivals, episode.rng("pods")
        if isinstance(arrivals, Day):
            stays, hour = draw_day(arrivals, scenario.pods, scenario.interval, scenario.steps, rng)
        else:
            stays, hour = draw_batch(arrivals, scenario.pods, rng), 0.0
        reset_fleet(fleet, scenario, row, episode, scenario.episode, hour)
        self.pools.make_room(2 * most_at_once(stays))
        self.stays = grown(self.stays, len(stays))
        self.stays[row, : len(stays)], fleet.pods.ledgers["pods"][row] = stays, len(stays)
        begin(fleet.pods, row)

    def _redraw(self, row: int, future: Episode) -> None:
        scenario, fleet, rng = self.scenario, self.pools.fleet, future.rng("pods")
        redraw_fleet(fleet, scenario, row, future, scenario.episode)
        if not isinstance(day := scenario.arrivals, Day):
            return
        ledger, hour = fleet.pods.ledgers[row], fleet.totals["time_of_day"][row]
        new, _ = draw_day(day, scenario.pods, scenario.interval, scenario.steps, rng, hour)
        # Pods that came together have one `leaves`, and still leave together.
        past, pods = self.stays[row, : ledger["arrived"]], fleet.pods.table[row, : ledger["rows"]]
        staying = past[past["leaves"] > ledger["now"]]
        ends, first = np.unique(staying["leaves"], return_index=True)
        usual, pool = lifetime_pool(day, scenario.pods, rng)
        came, own = staying["arrives"][first], usual[staying["pod_class"][first]]
        leaves = came + own * outliving((ledger["now"] - came) / own, pool, rng)
        for table, here in (
            (pods, pods["phase"] != VACANT),
            (past, past["leaves"] > ledger["now"]),
        ):
            table["leaves"][here] = leaves[np.searchsorted(ends, table["leaves"][here])]
        stays = np.append(past, new[new["arrives"] > ledger["now"]])
        self.stays = grown(self.stays, len(stays))
        self.stays[row, : len(stays)], ledger["pods"] = stays, len(stays)
        self.pools.make_room(2 * most_at_once(stays))

    def _advance(self, actions: Any) -> None:
        pools, stepped = self.pools, self.running.copy()
        acted = self._order(actions, stepped)
        self.terms[stepped] = 0.0
        if self.terminates:
            self._price_batch(stepped, acted)
        else:
            # Adding or draining a node takes no time, so that several can be done in one step.
            waited = stepped & ~acted if self.scenario.action == "pool" else stepped
            self._pass(self.scenario.interval, waited)
            catch_up(pools.pods, self.stays, float(self.scenario.startup), waited)
            pools.schedule(waited)
            if self.observes or self.record:
                pools.observe(stepped)
            self.running &= pools.fleet.totals["step"] < self.scenario.steps
        self.rewards[stepped] = self.terms[stepped, : len(REWARDS)].sum(axis=1)

    def _order(self, actions: Any, stepped: Bools) -> Bools:
        """Returns the rows in which a node was added, or for `pool` actions also drained."""
        if self.scenario.action == "pool":
            chosen = self.take_choices(actions, self.actions, self.pools.pool_actions.n)
            return self.pools.act(chosen, stepped)
        launches = self.pools.fleet.totals["launches"].copy()
        if self.scenario.action == "resize":
            chosen = self.take_choices(actions, self.actions, len(RESIZES))
            self.pools.resize(chosen, stepped)
        else:
            wanted = self.take_choices(actions, self.actions, 2) > 0
            self.pools.command(
                wanted | self.pools.staying() if self.terminates else wanted, stepped
            )
        return self.pools.fleet.totals["launches"] > launches

    def _price_batch(self, stepped: Bools, acted: Bools) -> None:
        """The batch is priced as an hour. Each node's price and pods are paid for when it comes."""
        pools = self.pools
        pools.schedule(stepped, at_once=True)
        pools.observe(stepped)
        over = stepped & ~(acted & (pools.offers["add"] >= 0).any(axis=1))
        gauges, nodes = pools.gauges, pools.cluster.nodes
        prices = (pools.fleet.pools["price"][nodes["kind"]] * (nodes["phase"] != ABSENT)).sum(
            axis=1
        )
        so_far = np.stack([gauges["demand"] - gauges["pending_price"], -prices], axis=1)
        so_far = np.where(over[:, None], 0.0, so_far / self.accounts["unit"][:, None])
        self.terms[stepped, :2] = (so_far - self.advanced)[stepped]
        self.advanced[stepped] = so_far[stepped]
        self._pass(HOUR, over)
        self.running &= ~over

    def _pass(self, seconds: float, mask: Bools) -> None:
        pools, accounts = self.pools, self.accounts
        let_time_pass(accounts, pools.fleet, self.prices, float(seconds), mask, self.terms)
        if self.record:
            losses = accounts["pending"] + accounts["evictions"]
            extra = {"requested_usd_h": pools.gauges["demand"], "waiting_usd": losses}
            self.timeline.write(pools, np.flatnonzero(mask), extra)

    def action_masks(self) -> Bools:
        if self.scenario.action == "nodes":
            raise InputError("action='nodes' has no mask")
        if self.scenario.action == "resize":
            return self.pools.resize_masks().reshape(self.size, -1)
        return self.pools.masks()

    def metrics(self, row: int) -> dict[str, float]:
        account, own = self.accounts[row], self.pools.metrics(row)
        cost = own["bill_usd"] + account["pending"] + account["evictions"]
        base = self.usual * max(self.pools.fleet.totals["step"][row], 1)
        return {
            "cost_index": float(cost / base),
            "bill_index": float(own["bill_usd"] / base),
            "pending_pct": float(100 * account["pending_seconds"] / (account["pod_seconds"] or 1)),
            **own,
            "masked_actions": float(self.pools.fleet.totals["masked"][row]),
            "load_index": float(account["requested"] / base),
        }

    def clock(self) -> Floats:
        """Intervals. Adding and draining take none, and nor does a batch."""
        return self.pools.fleet.totals["step"] * float(not self.terminates)

    def view(self, observation: Floats) -> dict[str, Floats]:
        return self.pools.view(observation)

    def history(self, row: int) -> dict[str, Any]:
        return self.timeline.history(self.pools, row)

    def draw(self, row: int, figure: "Figure") -> None:
        if not self.terminates:
            above = {"requested_usd_h": "pods, $/h"}
            return self.timeline.draw(figure, self.pools, row, above, "waiting_usd")
        axes, (slots, shares) = figure.subplots(), node_shares(self.pools, row)
        for offset, own, name in zip((-0.2, 0.2), shares.T, ("CPU", "memory"), strict=True):
            axes.bar(np.arange(len(slots)) + offset, 100 * own, 0.4, label=name)
        chosen = [
            self.scenario.pools[kind] for kind in self.pools.cluster.nodes["kind"][row, slots]
        ]
        titles = [pool.title[:20].replace("$", "") for pool in chosen]
        axes.set_xticks(range(len(slots)), titles, rotation=45, ha="right", fontsize=8)
        pending = self.pools.pods.ledgers["waiting"][row]
        title = f"{sum(pool.hourly for pool in chosen):.3f} dollars an hour, {pending} pods pending"
        axes.set(ylabel="% of allocatable taken", ylim=(0, 100), title=title)
        if len(slots):
            figure.legend(loc="outside right upper", frameon=False)

    def describe(self, row: int) -> str:
        return describe_nodes(self.pools, row)
