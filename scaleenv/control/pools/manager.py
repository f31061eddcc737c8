"""Node pools with their scheduler: orders for nodes are carried out, and pending pods bound."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...jit import Bools, Ints, inline, single, step_kernel
from ...model.binding import fits
from ...model.cluster import ABSENT, BOOTING, CPU, DRAINING, GPU, READY, resource_names
from ...model.fleet import Fleet, build_fleet
from ...model.node_life import drain, free_slot, has_fault, join, launch, pool_size, tick
from ...model.pods import NOBODY, grown
from ...model.scheduler import bind_to, next_pod
from ...scenario.pods import PodClass
from ...scenario.units import HOUR
from ..placement.profile import PROFILES, SCORERS, Profile, named_profiles
from ..placement.scheduler import Scheduler, Worksheet, choose
from ..placement.survey import Survey, build_survey, survey_nodes
from .trial import Trial, add_node, build_trial, price_left, undo, want_pending

_FGD = SCORERS.index("fgd")
_SCORE, _ASK, _RESUME = range(3)


class NodePoolManager:
    def __init__(self, scenario: Any, classes: Sequence[PodClass], size: int) -> None:
        self.scenario, self.classes = scenario, classes
        self.fleet = fleet = build_fleet(scenario, classes, scenario.interval, size)
        self.pods, self.cluster, self.trial = fleet.pods, fleet.cluster, build_trial(fleet)
        self.main = GPU if any(pod.gpus for pod in classes) else CPU
        self.survey = build_survey(self.pods, classes, self.main)
        # If it is set, it names a node for each row's `current` pod, in place of the scorers.
        self.placer: Callable[[Bools], Ints] | None = None
        self.offer_profiles(None)

    def offer_profiles(self, own: Profile | None) -> None:
        """The named ones, and after them a user's own."""
        profiles = [*named_profiles().values(), *filter(None, [own])]
        resources = resource_names(self.scenario.node_groups(), self.classes)
        self.sheet = Scheduler(profiles, self.cluster, resources).sheet

    def make_room(self, pods: int) -> None:
        if pods > self.pods.table.shape[1]:
            self.pods.table = grown(self.pods.table, pods)
            self.trial = build_trial(self.fleet)

    def add_first_nodes(self, mask: Bools) -> None:
        """Give the first pods nodes at once, best value first, whoever is to run them."""
        orders = self.sheet.orders
        profiles, orders["profile"] = orders["profile"].copy(), PROFILES.index("pack")
        self.schedule(mask, at_once=True)
        _add_first_nodes(self.trial, mask)
        orders["profile"] = profiles

    def schedule(self, mask: Bools, at_once: bool = False) -> None:
        """Bring the nodes up to the present, and bind the pending pods that fit."""
        placer, asking = None if at_once else self.placer, mask.copy()
        tables = self.fleet, self.survey, self.sheet, at_once
        _schedule(*tables, _ASK if placer else _SCORE, asking)
        while placer and asking.any():
            self.sheet.orders["node"] = placer(asking)
            _schedule(*tables, _RESUME, asking)

    def staying(self) -> Bools:
        phases = self.cluster.nodes["phase"]
        return (phases == READY) | (phases == BOOTING)

    def command(self, wanted: Bools, mask: Bools) -> None:
        """Launch a node in each wanted slot that has none, and drain those that are not wanted."""
        _command(self.fleet, wanted, mask)

    def metrics(self, row: int) -> dict[str, float]:
        totals = self.fleet.totals[row]
        return {
            "bill_usd": float(totals["bill"]),
            "node_hours": float(totals["node_seconds"] / HOUR),
            **{name: float(totals[name]) for name in ("launches", "drains", "nodes_lost")},
            "evictions": float(self.pods.census["evictions"][row].sum()),
        }


@step_kernel
def _schedule(
    fleet: Fleet, survey: Survey, sheet: Worksheet, at_once: bool, mode: int, mask: Bools
) -> None:
    """If it asks, a row stays masked at each pod, and resumes with its order's node."""
    pods, asks, resumes = fleet.pods, mode != _SCORE, mode == _RESUME
    for env, ledger in enumerate(pods.ledgers):
        if not mask[env]:
            continue
        if not resumes:
            tick(fleet, env, at_once)
        order, answered, first = sheet.orders[env], resumes, next_pod(pods, env)
        while first != NOBODY:
            pod = pods.table[env, ledger.current]
            order.pod_class, order.key, order.step = pod.pod_class, ledger.key, ledger.placed
            surveys = asks or sheet.profiles[order.profile].weights[_FGD] != 0.0
            if surveys and not answered:
                survey_nodes(survey, env, pod.pod_class)
            if not asks:
                choose(sheet, survey.choices[env], env, surveys)
            elif not answered:
                break
            node = order.node if pod.node == NOBODY else pod.node
            is_open = 0 <= node < fleet.machines.shape[1] and fits(
                fleet.cluster, env, pod.pod_class, node
            )
            bind_to(pods, env, ledger.current, node if is_open else first, 1)
            answered, first = False, next_pod(pods, env)
        mask[env] = first != NOBODY


@step_kernel
def _add_first_nodes(trial: Trial, mask: Bools) -> None:
    fleet, pods = trial.fleet, trial.fleet.pods
    for env, totals in enumerate(fleet.totals):
        while mask[env]:
            node = _best_value(trial, env)
            if node < 0:
                totals.launches, totals.last_launch = 0, -math.inf
                break
            launch(fleet, env, node)
            join(fleet, env, node)
            for pod_class in fleet.order:
                queue = pods.lists[env, pods.queues[pod_class]]
                while queue.pods and fits(fleet.cluster, env, pod_class, node):
                    bind_to(pods, env, queue.first, node, 1)
            while pods.constrained:  # under their rules, earlier nodes may now take more
                node = next_pod(pods, env)
                if node == NOBODY:
                    break
                bind_to(pods, env, pods.ledgers[env].current, node, 1)


@inline
def _best_value(trial: Trial, env: int) -> int:
    best, most = -1, single(0.0)
    for pool, own in enumerate(trial.fleet.pools):
        want_pending(trial, env)
        node, before = free_slot(trial.fleet, env, pool), price_left(trial, env)
        if node >= 0 and add_node(trial, env, trial.fleet.order, node):
            value = single(2) + single(
                min((before - price_left(trial, env)) / own.price, 2.0) - 1.0
            )
            if value > most:
                best, most = node, value
        undo(trial, env, 0)
    return best


@step_kernel
def _command(fleet: Fleet, wanted: Bools, mask: Bools) -> None:
    for env, totals in enumerate(fleet.totals):
        # Launches first, so that a pool at its least can swap a node.
        for sweep in range(2 if mask[env] else 0):
            for node, slot in enumerate(fleet.cluster.nodes[env]):
                if sweep == 0 and wanted[env, node] and slot.phase == ABSENT:
                    if has_fault(fleet, env, slot.kind, False):
                        totals.masked += 1
                    else:
                        launch(fleet, env, node)
                elif sweep and not wanted[env, node] and slot.phase not in (ABSENT, DRAINING):
                    if pool_size(fleet, env, slot.kind) > fleet.pools[slot.kind].min:
                        drain(fleet, env, node)
                    else:
                        totals.masked += 1
