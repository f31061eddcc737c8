"""Whether a plan keeps the competition's rules, and its score if so."""

from typing import NoReturn

import numpy as np

from ...errors import InputError
from ...formats.tianchi.dataset import MINUTES, NOWHERE, RESOURCES, SLOT_MINUTES, UNIT, DataSet
from ...formats.tianchi.plans import Plan
from ...jit import Ints, Record, Records, kernel
from ..cluster import CPU, Cluster
from .score import alpha_terms, excesses
from .tables import bindings, by_minute, by_slot, hold, hold_all, lay_out, refine, room


def score_plan(data: DataSet, plan: Plan, source: str = "the plan") -> float:
    """Raises at the first line that breaks a rule, in the order in which the lines take effect."""
    referee = _Referee(data, source)
    referee.move(plan.moves)
    referee.run_jobs(plan.pieces)
    return referee.score(plan.pieces)


class _Referee:
    def __init__(self, data: DataSet, source: str) -> None:
        self.data, self.source = data, source
        self.cluster, self.instances = by_slot(data, 1), bindings(data.app_of, data.homes)
        lay_out(self.cluster, 0, self.instances)

    def move(self, moves: Records) -> None:
        """The preliminary round has one round, in which the old copy goes first."""
        data, overlap = self.data, self.data.rules == "semifinal"
        for number in np.unique(moves["round"]):
            own = moves[moves["round"] == number]
            again = np.setdiff1d(np.arange(len(own)), np.unique(own["instance"], True)[1])
            twice = own[again[:1]] if overlap else own[:0]
            before, own = self.instances.copy(), own[: again[0]] if len(twice) else own
            if (refused := _move(self.cluster, self.instances, own, overlap)) >= 0:
                self._refuse_move(own[refused], overlap, before, own[:refused])
            for move in twice:
                name = data.instances[move["instance"]]
                self._refuse(move, f"{name} moves a second time in round {number + 1}")
            if overlap:
                hold_all(self.cluster, 0, before[own["instance"]], -1)
        if len(unplaced := np.flatnonzero(self.instances["node"] == NOWHERE)):
            others = f", and so do {len(unplaced) - 1:,} more" * (len(unplaced) > 1)
            raise InputError(f"{self.source}: {data.instances[unplaced[0]]} ends unplaced{others}")

    def run_jobs(self, pieces: Records) -> None:
        jobs = self.data.jobs
        if not len(jobs):
            return
        minutes = by_minute(self.cluster, jobs)
        refine(self.cluster, minutes, 0)
        self.cluster = minutes
        good, cause = self._timely(pieces)
        placed = bindings(pieces["task"], pieces["machine"])
        if (refused := _run(minutes, placed[:good], pieces[:good])) >= 0:
            task, machine, start, count, _ = pieces[refused].tolist()
            asked = minutes.requests[task, :, : jobs.minutes[task]] * count
            cause = _shortage(asked, minutes.free[0, machine], start, 1)
            good, cause = refused, f"does not fit on {self.data.machines[machine]}: {cause}"
        if good < len(pieces):
            self._refuse(pieces[good], f"{jobs.names[pieces[good]['task']]} {cause}")
        counts = np.bincount(pieces["task"], pieces["count"], len(jobs)).astype(int)
        for task in np.flatnonzero(counts < jobs.counts).tolist():
            raise InputError(
                f"{self.source}: runs {counts[task]} of the {jobs.counts[task]} instances "
                f"of task {jobs.names[task]}"
            )

    def score(self, pieces: Records) -> float:
        tenants = self.data.tenants(self.instances["node"])
        used, over = tenants > 0, np.zeros(len(tenants))
        used[pieces["machine"]] = True
        excesses(self.cluster.free[0], self.data.capacity[:, CPU].copy(), over)
        base, each = alpha_terms(self.data.rules)
        return float(used.sum() + (base + each * tenants) @ over)

    def _timely(self, pieces: Records) -> tuple[int, str]:
        """How many pieces come before the first whose time or count is wrong, and its fault."""
        jobs, ends = self.data.jobs, np.zeros(len(self.data.jobs), np.int64)
        np.maximum.at(ends, pieces["task"], pieces["start"] + jobs.minutes[pieces["task"]])
        last_parent: dict[int, tuple[int, int]] = {}
        for parent, child in jobs.edges.tolist():
            last_parent[child] = max(last_parent.get(child, (0, 0)), (ends[parent], parent))
        left, minutes = jobs.counts.tolist(), jobs.minutes.tolist()
        for number, (task, _, start, count, _) in enumerate(pieces.tolist()):
            ready, parent = last_parent.get(task, (0, 0))
            left[task] -= count
            if start + minutes[task] > MINUTES:
                return number, f"ends at minute {start + minutes[task]}, after the day's {MINUTES}"
            if start < ready:
                return (
                    number,
                    f"starts at minute {start}; its parent {jobs.names[parent]} ends at {ready}",
                )
            if left[task] < 0:
                return number, f"runs more than its {jobs.counts[task]} instances"
        return len(pieces), ""

    def _refuse_move(self, move: Record, overlap: bool, before: Records, done: Records) -> NoReturn:
        data, machine = self.data, move["machine"]
        app = data.app_of[move["instance"]]
        present = np.delete(self.instances, [] if overlap else move["instance"])
        leaving = before[done["instance"]] if overlap else before[:0]
        apps = np.concatenate(
            [one["pod_class"][one["node"] == machine] for one in (present, leaving)]
        )
        cause = _shortage(data.demand[app], self.cluster.free[0, machine], 0, SLOT_MINUTES)
        cause = cause or _interference(data, app, np.bincount([app, *apps], None, len(data.apps)))
        if (leaving["node"] == machine).any():
            cause += " (the copies that leave it stay until the round ends)"
        name = f"{data.instances[move['instance']]} ({data.apps[app]})"
        self._refuse(move, f"{name} does not fit on {data.machines[machine]}: {cause}")

    def _refuse(self, entry: Record, cause: str) -> NoReturn:
        raise InputError(f"{self.source}, line {entry['line']}: {cause}")


def _shortage(asked: Ints, free: Ints, start: int, slot_minutes: int) -> str:
    for resource, name in enumerate(RESOURCES[: len(asked)]):
        left = np.maximum(free[resource, start : start + asked.shape[1]], 0)
        left = left if resource < 2 else left[:1]  # the others are kept in the first slot
        for slot in np.flatnonzero(asked[resource, : len(left)] > left):
            when = f" at minute {(start + slot) * slot_minutes}" * (resource < 2)
            needed, there = asked[resource, slot] / UNIT, left[slot] / UNIT
            return f"it needs {needed:.10g} of {name}{when}, and {there:.10g} is free"
    return ""


def _interference(data: DataSet, app: int, counts: Ints) -> str:
    holders, limited, most = data.limits.T
    most = most + (holders == limited)
    broken = (
        (counts[holders] > 0) & (counts[limited] > most) & ((holders == app) | (limited == app))
    )
    rule = broken.argmax()
    return (
        f"a machine with {data.apps[holders[rule]]} holds at most {most[rule]} of "
        f"{data.apps[limited[rule]]}, and this one would hold {counts[limited[rule]]}"
    )


@kernel
def _move(cluster: Cluster, instances: Records, moves: Records, overlap: bool) -> int:
    for number in range(len(moves)):
        instance, machine = instances[moves[number].instance], moves[number].machine
        if instance.node != NOWHERE and not overlap:
            hold(cluster, 0, instance, 0, -1)
        if not room(cluster, 0, instance, machine, 0, 1):
            return number
        instance.node = machine
        hold(cluster, 0, instance, 0, 1)
    return -1


@kernel
def _run(cluster: Cluster, placed: Records, pieces: Records) -> int:
    for number in range(len(pieces)):
        binding, start, count = placed[number], pieces[number].start, pieces[number].count
        if room(cluster, 0, binding, binding.node, start, count) < count:
            return number
        hold(cluster, 0, binding, start, count)
    return -1
