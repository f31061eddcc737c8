"""The lateness that is left with no wait anywhere, which no autoscaler can take away."""

import numpy as np

from ..jit import Floats, Records, kernel
from .latency import MOMENTS, load, lognormal, repeated, share_longer, store, then


def least_late(specs: Records, calls: Records, rps: Floats) -> float:
    """A percentage of the requests from outside, of which each service gets `rps`."""
    return float(100 * late_by_work(specs, calls) @ rps / (rps.sum() or 1.0))


def late_by_work(specs: Records, calls: Records) -> Floats:
    """[service]: a share of its requests."""
    _late_by_work(specs, calls, np.zeros(len(specs), MOMENTS), shares := np.zeros(len(specs)))
    return shares


@kernel
def _late_by_work(specs: Records, calls: Records, latencies: Records, shares: Floats) -> None:
    for i in range(len(specs) - 1, -1, -1):
        service = specs[i].next_in_flow
        spec = specs[service]
        latency = lognormal(spec.service_time, spec.work_spread)
        for call in calls[spec.first_call : spec.end_call]:
            latency = then(latency, repeated(load(latencies[call.callee]), call.count))
        store(latencies[service], latency)
        shares[service] = share_longer(latency, spec.slo)
