"""Moves and swaps of instances, on the score of the final layout."""

import math

import numpy as np

from ...formats.tianchi.dataset import NOWHERE, SLOTS, UNIT, DataSet
from ...jit import Bools, Floats, Ints, Records, record, single, step_kernel, vectorised, whole
from ...model.cluster import CPU, MEMORY, Cluster
from ...model.colocation.score import KNEE, alpha_terms, quick_excess
from ...structs import Struct
from ...workloads.streams import uniform
from .options import accepted, hopeless, neighbourhoods, pick
from .paths import begin_paths, moves_of, try_move, try_swap

_GROUP = 24  # machines
_MOVES = 10  # one trial in so many is a move, and the others are swaps
# Alike instances could swap for ever. Of the changes within so many temperatures, a share is made.
_IDLE, _IDLE_MADE = 0.2, 0.1
_RENT = 10.0  # more than an instance costs anywhere else
_WIDTH = 112  # the slots, in whole vectors

MACHINE = record(
    per_core=np.float32,
    cost=np.float32,
    fee=np.float32,  # for being used
    rent=np.float32,  # for each instance, on a machine that is to be emptied
    memory=np.float32,  # left on average
    tenants=np.int32,
)


class Sketch(Struct):
    """The final layout in single precision. It ranks the trials; the model says what fits."""

    machines: Records
    loads: Floats  # [machine, slot]
    curves: Floats  # [app, slot], and a last row of zeros
    memory: Floats  # [app]: its mean, and a last zero
    alpha: Floats


class InstanceSearch:
    def __init__(self, data: DataSet, rounds: int, rng: np.random.Generator) -> None:
        self.rounds, self.paths = begin_paths(data, rounds)
        self.sketch, self.rng = _sketch(data), rng
        _redraw(self.sketch, self.paths)

    def sweep(self, wanted: Bools | None, iterations: float, temperature: float) -> None:
        """The `wanted` machines are paid for, and the others are emptied. Without, each costs 1."""
        sketch, paths, rng = self.sketch, self.paths, self.rng
        sketch.machines["fee"] = wanted is None
        wanted = self.tenants() > 0 if wanted is None else wanted
        sketch.machines["rent"] = _RENT * ~wanted
        if (paths["target"] == NOWHERE).any():
            order = np.lexsort((rng.random(len(wanted)), ~wanted))
            _house(self.rounds, sketch, paths, order, int(wanted.sum()))
        _redraw(sketch, paths)
        active = np.flatnonzero(wanted | (self.tenants() > 0))
        for group, members in neighbourhoods(active, _GROUP, paths["target"], rng):
            trials, key = (
                math.ceil(iterations * len(members) / len(paths)),
                int(rng.integers(2**62)),
            )
            _search(self.rounds, sketch, paths, group, members, trials, temperature, key)

    def shares(self) -> Floats:
        return self.sketch.loads[:, :SLOTS] * self.sketch.machines["per_core"][:, None]

    def tenants(self) -> Ints:
        return self.sketch.machines["tenants"]

    def final(self) -> Ints:
        return self.paths["target"].astype(np.int64)

    def moves(self) -> Records:
        return moves_of(self.paths)


def _sketch(data: DataSet) -> Sketch:
    machines = np.zeros(len(data.machines), MACHINE)
    machines["per_core"] = UNIT / data.capacity[:, CPU]
    curves = np.zeros((len(data.apps) + 1, _WIDTH), np.float32)
    curves[:-1, :SLOTS] = data.demand[:, CPU] / UNIT
    memory = np.append(data.demand[:, MEMORY].mean(axis=1) / UNIT, 0).astype(np.float32)
    held = np.bincount(data.homes + 1, memory[data.app_of], len(machines) + 1)[1:]
    machines["memory"] = data.capacity[:, MEMORY] / UNIT * 1.001 - held  # rounding errs generously
    loads = np.zeros((len(machines), _WIDTH), np.float32)
    return Sketch(machines, loads, curves, memory, np.array(alpha_terms(data.rules), np.float32))


@vectorised
def _cost(sketch: Sketch, machine: int, comes: int, goes: int, more: int) -> float:
    """With one app's instance added and another's taken away. The last app is none."""
    own, total = sketch.machines[machine], single(0)
    load, plus, minus = sketch.loads[machine], sketch.curves[comes], sketch.curves[goes]
    per_core, tenants = own.per_core, single(own.tenants + more)
    for slot in range(_WIDTH):
        total += quick_excess((load[slot] + plus[slot] - minus[slot]) * per_core - single(KNEE))
    alpha = sketch.alpha[0] + sketch.alpha[1] * tenants
    return (
        alpha * total * single(1 / SLOTS) + own.rent * tenants + own.fee * min(tenants, single(1))
    )


@vectorised
def _change(sketch: Sketch, machine: int, comes: int, goes: int, more: int, cost: float) -> None:
    own, load = sketch.machines[machine], sketch.loads[machine]
    plus, minus = sketch.curves[comes], sketch.curves[goes]
    for slot in range(_WIDTH):
        load[slot] += plus[slot] - minus[slot]
    own.memory += sketch.memory[goes] - sketch.memory[comes]
    own.tenants, own.cost = own.tenants + more, cost


@step_kernel
def _redraw(sketch: Sketch, paths: Records) -> None:
    """From the paths, so that rounding errors do not add up."""
    for machine in range(len(sketch.machines)):
        sketch.machines[machine].tenants = 0
        for slot in range(_WIDTH):
            sketch.loads[machine, slot] = 0
    for path in paths:
        if path.target != NOWHERE:
            sketch.machines[path.target].tenants += 1
            load, curve = sketch.loads[path.target], sketch.curves[path.pod_class]
            for slot in range(_WIDTH):
                load[slot] += curve[slot]
    none = len(sketch.curves) - 1
    for machine in range(len(sketch.machines)):
        sketch.machines[machine].cost = _cost(sketch, machine, none, none, 0)


@step_kernel
def _house(rounds: Cluster, sketch: Sketch, paths: Records, machines: Ints, wanted: int) -> None:
    """Puts each unplaced instance anywhere that it fits, on the first `wanted` if it can."""
    for number in range(len(paths)):
        for turn in range(len(machines) if paths[number].target == NOWHERE else 0):
            machine = machines[(number + turn) % wanted if turn < wanted else turn]
            if try_move(rounds, paths[number], machine):
                sketch.machines[machine].memory -= sketch.memory[paths[number].pod_class]
                break


@step_kernel
def _search(
    rounds: Cluster,
    sketch: Sketch,
    paths: Records,
    group: Ints,
    members: Ints,
    trials: int,
    temperature: float,
    key: int,
) -> None:
    for trial in range(trials):
        one, other = paths[pick(members, key, 0, trial)], paths[pick(members, key, 1, trial)]
        here, goes, moving = whole(one.target), whole(one.pod_class), trial % _MOVES == 0
        there = pick(group, key, 1, trial) if moving else whole(other.target)
        comes, more = (len(sketch.curves) - 1, 1) if moving else (whole(other.pod_class), 0)
        first, second = sketch.machines[here], sketch.machines[there]
        memory = sketch.memory[goes] - sketch.memory[comes]
        if here == there or goes == comes or memory > second.memory or -memory > first.memory:
            continue
        cost_there = _cost(sketch, there, goes, comes, more)
        rise = cost_there - second.cost - first.cost
        if hopeless(rise, temperature):
            continue
        cost_here = _cost(sketch, here, comes, goes, -more)
        rise += cost_here
        if not accepted(rise, temperature, key, trial):
            continue
        if abs(rise) < _IDLE * temperature and uniform(key, 2, trial, 0) > _IDLE_MADE:
            continue
        if try_move(rounds, one, there) if moving else try_swap(rounds, one, other):
            _change(sketch, here, comes, goes, -more, cost_here)
            _change(sketch, there, goes, comes, more, cost_there)
