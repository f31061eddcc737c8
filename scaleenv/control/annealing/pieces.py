"""The machine and the minute of each piece of a job, on the final layout."""

import math

import numpy as np

from ...formats.tianchi.dataset import MINUTES, NOWHERE, SLOT_MINUTES, UNIT, DataSet, Jobs
from ...formats.tianchi.plans import PIECE
from ...jit import (
    Floats,
    Ints,
    Record,
    Records,
    inline,
    record,
    single,
    step_kernel,
    vectorised,
    whole,
)
from ...model.cluster import BINDING_FIELDS, CPU, MEMORY, Cluster
from ...model.colocation.score import KNEE, alpha_terms, quick_excess
from ...model.colocation.tables import bindings, by_minute, by_slot, hold, lay_out, refine, room
from ...structs import Struct
from ...workloads.streams import uniform
from .options import accepted, neighbourhoods, pick
from .timetable import timetable

_GROUP = 12  # machines
_PIECE_SHARE = 0.03  # of a usual machine's CPU or memory, unless one instance is more
_USABLE = 0.78  # of the room under the knee, how much pieces can fill
_FILLED = 0.9  # how full they get a machine of their own
_NUDGE, _LOOKS = 20, 24

# `node` is NOWHERE until it has a place.
PART = record(**BINDING_FIELDS, start=np.int64, count=np.int64, minutes=np.int64, cores=np.float32)


class Sketch(Struct):
    """In single precision. It ranks the trials; the model says what fits."""

    over: Floats  # [machine, minute]: the CPU share less the knee
    per_core: Floats  # [machine]
    weight: Floats  # [machine]: of a minute's excess
    windows: Ints  # [task, first and last start]


class PieceSearch:
    def __init__(self, data: DataSet, final: Ints, rng: np.random.Generator) -> None:
        """`final` is each instance's machine."""
        self.jobs, self.rng, slots = data.jobs, rng, by_slot(data, 1)
        self.cluster, cores = by_minute(slots, data.jobs), data.capacity[:, CPU] / UNIT
        lay_out(slots, 0, bindings(data.app_of, final))
        refine(slots, self.cluster, 0)
        tenants, (base, each) = data.tenants(final), alpha_terms(data.rules)
        under = slots.free[0, :, CPU] / data.capacity[:, CPU, None] - (1 - KNEE)
        hosts, offered = _hosts(data.jobs, cores, tenants, under)
        starts = timetable(data.jobs, offered.repeat(SLOT_MINUTES), self._key())
        self.parts = parts = _cut(data.jobs, np.median(data.capacity[hosts], axis=0), starts)
        self.sketch = Sketch(
            over=(-under).astype(np.float32).repeat(SLOT_MINUTES, axis=1),
            per_core=(1 / cores).astype(np.float32),
            weight=((base + each * tenants) / MINUTES).astype(np.float32),
            windows=np.zeros((len(data.jobs), 2), np.int64),
        )
        _widen(self.sketch.windows, data.jobs, parts, later=True)
        order = np.argsort(-parts["cores"] * rng.uniform(0.8, 1, len(parts)))
        everywhere = np.append(hosts, np.setdiff1d(np.arange(len(cores)), hosts))
        _settle(self.cluster, self.sketch, parts, order, everywhere, len(hosts), self._key())
        self.hosts = np.union1d(hosts, parts["node"][parts["node"] != NOWHERE])

    def sweep(self, later: bool, iterations: float, temperature: float) -> None:
        sketch, parts = self.sketch, self.parts
        _widen(sketch.windows, self.jobs, parts, later)
        for group, members in neighbourhoods(self.hosts, _GROUP, parts["node"], self.rng):
            trials = math.ceil(iterations * len(members) / len(parts))
            _search(self.cluster, sketch, parts, group, members, trials, temperature, self._key())

    def pieces(self) -> Records:
        return _merged(self.parts[self.parts["node"] != NOWHERE])

    def _key(self) -> int:
        return int(self.rng.integers(2**62))


def _hosts(jobs: Jobs, cores: Floats, tenants: Ints, under: Floats) -> tuple[Ints, Floats]:
    """The machines in use and those that jobs get for their own, and the cores they offer by slot.

    With no instance on it, a machine's excess is cheap, so a full one is better than a new one.
    """
    used, spare = np.flatnonzero(tenants), np.flatnonzero(tenants == 0)
    free = _USABLE * cores[used] @ np.maximum(under[used], 0)
    needed = jobs.mean_cores() - free.mean()
    spare = spare[np.argsort(-cores[spare], kind="stable")]
    own = spare[_FILLED * (cores[spare].cumsum() - cores[spare] / 2) < needed]
    own = own if len(used) + len(own) else spare[:1]
    return np.append(used, own), free + _FILLED * cores[own].sum()


def _cut(jobs: Jobs, capacity: Floats, starts: Ints) -> Records:
    bounds = _PIECE_SHARE * capacity[: MEMORY + 1] // np.maximum(jobs.requests, 1)
    sizes = np.maximum(bounds.min(axis=1), 1).astype(np.int64)
    numbers = -(-jobs.counts // sizes)
    tasks = np.repeat(np.arange(len(jobs)), numbers)
    parts = np.zeros(len(tasks), PART)
    parts["pod_class"], parts["node"], parts["count"] = tasks, NOWHERE, sizes[tasks]
    parts["count"][numbers.cumsum() - 1] -= numbers * sizes - jobs.counts
    parts["start"], parts["minutes"] = starts[tasks], jobs.minutes[tasks]
    parts["cores"] = parts["count"] * jobs.requests[tasks, CPU] / UNIT
    return parts


def _widen(windows: Ints, jobs: Jobs, parts: Records, later: bool) -> None:
    """Gives the idle time between two tasks to the parent, or else to the child."""
    first_parts = np.searchsorted(parts["pod_class"], np.arange(len(jobs)))
    first, last = (way.reduceat(parts["start"], first_parts) for way in (np.minimum, np.maximum))
    parents, children = jobs.edges.T
    windows[:, 0], windows[:, 1] = 0, MINUTES - jobs.minutes
    ends = first[children] if later else last[parents] + jobs.minutes[parents]
    np.maximum.at(windows[:, 0], children, ends)
    np.minimum.at(windows[:, 1], parents, ends - jobs.minutes[parents])


def _merged(parts: Records) -> Records:
    places = np.column_stack([parts["pod_class"], parts["node"], parts["start"]])
    places, which = np.unique(places, axis=0, return_inverse=True)
    pieces = np.zeros(len(places), PIECE)
    pieces["task"], pieces["machine"], pieces["start"] = places.T
    pieces["count"] = np.bincount(which.reshape(-1), parts["count"])
    return pieces


@vectorised
def _rise(sketch: Sketch, part: Record, machine: int, start: int, sign: float) -> float:
    over, total = sketch.over[machine, start:], single(0)
    share = single(sign) * part.cores * sketch.per_core[machine]
    for minute in range(part.minutes):
        total += quick_excess(over[minute] + share) - quick_excess(over[minute])
    return total * sketch.weight[machine]


@vectorised
def _draw(sketch: Sketch, part: Record, machine: int, start: int, sign: float) -> None:
    over, share = (
        sketch.over[machine, start:],
        single(sign) * part.cores * sketch.per_core[machine],
    )
    for minute in range(part.minutes):
        over[minute] += share


@inline
def _hold(cluster: Cluster, sketch: Sketch, part: Record, sign: float) -> None:
    hold(cluster, 0, part, part.start, int(sign) * part.count)
    _draw(sketch, part, whole(part.node), part.start, sign)


@inline
def _fits(cluster: Cluster, part: Record, machine: int, start: int) -> bool:
    return room(cluster, 0, part, machine, start, part.count) == part.count


@inline
def _start(sketch: Sketch, part: Record, near: int, key: int, trial: int) -> int:
    """Anywhere in the task's window, or in every other trial, close to `near`."""
    first, last = sketch.windows[part.pod_class, 0], sketch.windows[part.pod_class, 1]
    if trial % 2:
        near = min(max(near, first), last)
        first, last = max(first, near - _NUDGE), min(last, near + _NUDGE)
    return first + int(uniform(key, 3, trial, 0) * (last - first + 1))


@step_kernel
def _settle(
    cluster: Cluster,
    sketch: Sketch,
    parts: Records,
    order: Ints,
    machines: Ints,
    wanted: int,
    key: int,
) -> None:
    """Each part takes the best of a few places on the first `wanted` machines, or else any."""
    for number in order:
        part, least = parts[number], np.inf
        start, offset = part.start, int(uniform(key, 0, number, 0) * wanted)
        for turn in range(_LOOKS + 2 * len(machines)):
            if turn >= _LOOKS and part.node != NOWHERE:
                break
            if turn < _LOOKS:
                machine = pick(machines[:wanted], key, 1, number * _LOOKS + turn)
            else:
                machine = machines[(turn - _LOOKS) // 2]
            at = (
                _start(sketch, part, start, key, 2 * (offset + turn) + (turn < _LOOKS))
                if turn % 2
                else start
            )
            rise = _rise(sketch, part, machine, at, 1.0)
            if rise < least and _fits(cluster, part, machine, at):
                least, part.node, part.start = rise, machine, at
        if part.node != NOWHERE:
            _hold(cluster, sketch, part, 1.0)


@step_kernel
def _search(
    cluster: Cluster,
    sketch: Sketch,
    parts: Records,
    group: Ints,
    members: Ints,
    trials: int,
    temperature: float,
    key: int,
) -> None:
    """A part is lifted, and lands at one of a few places by their costs, its own among them."""
    for visit in range(0, trials, _LOOKS):
        part = parts[pick(members, key, 0, visit)]
        _hold(cluster, sketch, part, -1.0)
        cost = _rise(sketch, part, whole(part.node), part.start, 1.0)
        for trial in range(visit, visit + _LOOKS):
            machine = whole(part.node) if trial % 8 == 1 else pick(group, key, 1, trial)
            start = _start(sketch, part, part.start, key, trial)
            there = _rise(sketch, part, machine, start, 1.0)
            if accepted(there - cost, temperature, key, trial) and _fits(
                cluster, part, machine, start
            ):
                cost, part.node, part.start = there, machine, start
        _hold(cluster, sketch, part, 1.0)
