"""A whole plan for a co-location problem, by simulated annealing. See docs/colocation.md."""

from collections.abc import Callable

import numpy as np

from ...formats.tianchi.dataset import DataSet
from ...formats.tianchi.plans import PIECE, Plan
from .fleet_size import FleetSize
from .instances import InstanceSearch
from .options import AnnealOptions
from .pieces import PieceSearch

_SWEEPS, _PIECE_SWEEPS = 500, 160
_SIZING = range(25, 280)  # the sweeps in which machines are opened and closed
_SIZED = 300  # by when the closed ones are empty
_JOBS_SHARE = 0.35  # of the iterations
_COOLING, _PIECE_WARMTH = 75, 1 / 10


def anneal(
    data: DataSet, rounds: int, options: AnnealOptions, key: int, show: Callable[[float], None]
) -> Plan:
    """The instances first, and then the jobs around them. `show` takes the share that is done."""
    rng, budget = np.random.default_rng(key), options.budget(data)
    instances, fleet = InstanceSearch(data, rounds, rng), FleetSize(data, options.machines)
    # What one misplaced core costs falls with the square of a machine's size.
    hot, early = options.heat / fleet.usual_cores() ** 2, 1 - _JOBS_SHARE * bool(len(data.jobs))
    for sweep, temperature in enumerate(np.geomspace(hot, hot / _COOLING, _SWEEPS)):
        if sweep in _SIZING:
            fleet.adjust(instances.shares(), instances.tenants())
        elif sweep == _SIZING.stop:
            fleet.settle()
        wanted = fleet.is_open() if sweep < _SIZED else None
        instances.sweep(wanted, early * budget / _SWEEPS, temperature)
        show(early * (sweep + 1) / _SWEEPS)
    if not len(data.jobs):
        return Plan(instances.moves(), np.zeros(0, PIECE))

    moves, pieces = instances.moves(), PieceSearch(data, instances.final(), rng)
    temperatures = _PIECE_WARMTH * np.geomspace(hot, hot / _COOLING, _PIECE_SWEEPS)
    for sweep, temperature in enumerate(temperatures):
        pieces.sweep(sweep % 2 == 1, _JOBS_SHARE * budget / _PIECE_SWEEPS, temperature)
        show(early + _JOBS_SHARE * (sweep + 1) / _PIECE_SWEEPS)
    return Plan(moves, pieces.pieces())
