"""A first start for each task, such that the jobs' load follows the room that is left."""

import numpy as np

from ...formats.tianchi.dataset import MINUTES, UNIT, Jobs
from ...jit import Floats, Ints, kernel, vectorised
from ...model.cluster import CPU
from ...workloads.streams import uniform

_TRIALS = 600  # for each task
_NUDGE = 40  # minutes


def timetable(jobs: Jobs, room: Floats, key: int) -> Ints:
    """It lowers the sum of load squared over `room`, which is least if they are in proportion."""
    latest = MINUTES - jobs.longest_chains(jobs.minutes)
    earliest = np.zeros(len(jobs), np.int64)
    for parent, child in jobs.edges.tolist():
        earliest[child] = max(earliest[child], earliest[parent] + jobs.minutes[parent])
    cores, load = jobs.requests[:, CPU] * jobs.counts / UNIT, np.zeros(MINUTES + 1)
    np.add.at(load, earliest, cores)
    np.subtract.at(load, earliest + jobs.minutes, cores)
    first = np.searchsorted(jobs.graphs, jobs.graphs)
    end = np.searchsorted(jobs.graphs, jobs.graphs, side="right")
    bounds = np.column_stack([earliest, latest, first, end, *jobs.first_edges()[[first, end]]])
    starts, weights = earliest.copy(), 1 / (room + 0.01 * room.mean() + 1e-9)
    _descend(
        jobs.edges, jobs.minutes, cores, bounds, starts, starts.copy(), load.cumsum(), weights, key
    )
    return starts


@kernel
def _descend(
    edges: Ints,
    minutes: Ints,
    cores: Floats,
    bounds: Ints,
    starts: Ints,
    tried: Ints,
    load: Floats,
    weights: Floats,
    key: int,
) -> None:
    """A trial gives one task a new start, and pushes aside the tasks that are in its way."""
    for trial in range(_TRIALS * len(starts)):
        task, luck = trial % len(starts), uniform(key, 0, trial, 0)
        own = bounds[task]
        earliest, latest, first, end = own[0], own[1], own[2], own[3]
        if uniform(key, 1, trial, 0) < 0.5:
            earliest, latest = (
                max(earliest, starts[task] - _NUDGE),
                min(latest, starts[task] + _NUDGE),
            )
        tried[task] = earliest + int(luck * (latest - earliest + 1))
        later = tried[task] > starts[task]
        for step in range(own[5] - own[4]):
            edge = edges[own[4] + step if later else own[5] - 1 - step]
            overlap = max(tried[edge[0]] + minutes[edge[0]] - tried[edge[1]], 0)
            tried[edge[1] if later else edge[0]] += overlap if later else -overlap
        rise = 0.0
        for one in range(first, end):
            rise += _shift(load, weights, starts[one], tried[one], minutes[one], cores[one])
        for one in range(first, end):
            if rise > 0:
                _shift(load, weights, tried[one], starts[one], minutes[one], cores[one])
                tried[one] = starts[one]
            starts[one] = tried[one]


@vectorised
def _shift(load: Floats, weights: Floats, old: int, new: int, minutes: int, cores: float) -> float:
    rise = 0.0
    if old != new:
        for start, change in ((old, -cores), (new, cores)):
            own, weight = load[start:], weights[start:]
            for minute in range(minutes):
                rise += weight[minute] * change * (2 * own[minute] + change)
                own[minute] += change
    return rise
