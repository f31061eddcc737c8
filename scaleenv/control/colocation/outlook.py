"""What the present instance or piece would do to a machine.

An instance's own machine is seen as if the instance had left it, so that all compare.
"""

from typing import NamedTuple

import numpy as np

from ...formats.tianchi.dataset import MINUTES, SLOTS
from ...jit import Floats, Ints, inline, single, vectorised
from ...model.cluster import CPU, Cluster
from ...model.colocation.score import KNEE, quick_excess
from ...model.colocation.state import RUN, Colocation, alpha

_EARLY_KNEE = 0.42
_GRAIN = 2.0**-24


class Outlook(NamedTuple):
    opens: bool  # which adds 1 to the score
    rise: float  # of the score, apart from that
    stand_in: float  # the rise of alpha x (exp(CPU share) - 1), which has no knee
    early_rise: float  # the rise of alpha x the square of the share over a lower knee
    excess: float  # that each instance on the machine pays, before
    overflow: float  # the rise of that, in cores and with no alpha
    peak: float  # the CPU share, after. For a piece these are over its own minutes
    mean: float
    deviation: float
    correlation: float  # between its curve and the machine's


@inline
def look(
    state: Colocation, minutes: Cluster, env: int, node: int, start: int, count: int
) -> Outlook:
    ledger, subject, machine = state.ledgers[env], state.subjects[env], state.machines[env, node]
    load, per_core = state.shares[env, node], single(1 / machine.cores)
    tenants, joins, day = machine.tenants, 1, SLOTS
    if ledger.kind == RUN:
        task = state.tasks[ledger.item]
        load, curve = state.rows[env, 0, : task.minutes], state.rows[env, 1]
        _flat(
            minutes.free[env, node, CPU, start:], machine.capacity, task.cores * count, load, curve
        )
        joins, day = 0, MINUTES
    else:
        curve = state.curves[subject.pod_class]
    staying = ledger.kind != RUN and subject.node == node
    tenants -= staying
    sums = _sums(load, curve, per_core, single(staying))
    before, after = alpha(ledger, tenants) / day, alpha(ledger, tenants + joins) / day
    moments = len(load)
    mean, own_mean = sums[7] / moments, sums[8] / moments
    variance, own_variance = sums[9] / moments - mean**2, sums[10] / moments - own_mean**2
    covariance = sums[11] / moments - mean * own_mean
    return Outlook(
        tenants + machine.pieces == 0,
        after * sums[1] - before * sums[0],
        after * sums[3] - before * sums[2],
        after * sums[5] - before * sums[4],
        sums[0] / moments,
        (sums[1] - sums[0]) * machine.cores / day,
        np.float64(sums[6]),
        mean + own_mean,
        np.sqrt(max(variance + own_variance + 2 * covariance, 0.0)),
        covariance / np.sqrt((abs(variance) + 1e-6) * (abs(own_variance) + 1e-6)),
    )


@vectorised
def _flat(free: Ints, capacity: int, cores: float, load: Floats, curve: Floats) -> None:
    per_unit = 1 / capacity
    for minute in range(len(load)):
        load[minute], curve[minute] = 1 - free[minute] * per_unit, cores


@vectorised
def _sums(load: Floats, curve: Floats, per_core: float, staying: float) -> tuple[float, ...]:
    """The compiler drops those that a caller does not read."""
    zero, knee, early = single(0), single(KNEE), single(_EARLY_KNEE)
    excess = more_excess = smooth = more_smooth = square = more_square = zero
    peak = np.int32(0)  # in _GRAINs: a maximum of floats is not vectorised
    total = own_total = squares = own_squares = products = zero
    for moment in range(len(load)):
        own = curve[moment] * per_core
        before = load[moment] - staying * own
        after = before + own
        excess, more_excess = (
            excess + quick_excess(before - knee),
            more_excess + quick_excess(after - knee),
        )
        smooth, more_smooth = smooth + quick_excess(before), more_smooth + quick_excess(after)
        above, more_above = max(before - early, zero), max(after - early, zero)
        square, more_square = square + above * above, more_square + more_above * more_above
        peak = max(peak, np.int32(min(after, single(100)) * single(1 / _GRAIN)))
        total, own_total = total + before, own_total + own
        squares, own_squares = squares + before * before, own_squares + own * own
        products += before * own
    return (
        excess, more_excess, smooth, more_smooth, square, more_square, single(peak * _GRAIN),
        total, own_total, squares, own_squares, products,
    )  # fmt: skip
