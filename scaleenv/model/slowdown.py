"""How much slower than the scenario says a replica is, measured as CPU over throughput."""

from ..jit import Record, inline

_PACE, _FULL = 0.1, 0.95


@inline
def measure_slowdown(spec: Record, reading: Record, interval: float) -> None:
    """From the steps in which the same warm pods served throughout."""
    sample, served = reading.sample, reading.sample.rps
    if reading.time == 0.0:
        reading.slowdown, reading.measurements, reading.backlog_before = 1.0, 0, 0.0
    if sample.backlog > 0.0 or reading.backlog_before > 0.0:
        growth = (sample.backlog - reading.backlog_before) / interval
        served = served * (1.0 - sample.dropped) - growth
    reading.backlog_before = sample.backlog
    is_warm = spec.warmup == 0.0 or reading.since_up > spec.startup + spec.warmup + interval
    if served > 0.0 and sample.settled == sample.pods > 0 and is_warm and not reading.missing:
        each = sample.pods * (sample.ready_cpu - spec.idle_cpu) / served / spec.cpu_per_request
        # Where workers run out before the CPU does, more CPU a request slows a replica less.
        cpu_bound = spec.replica_rps * spec.cpu_per_request / (spec.limit - spec.idle_cpu)
        slowdown = 1.0 + cpu_bound * (min(max(each, 0.1), 10.0) - 1.0)
        if sample.ready_cpu > _FULL * spec.limit and sample.backlog == 0.0:
            slowdown = max(slowdown, reading.slowdown)  # more may have come than was served
        # The first reading cannot tell how a backlog grew, so the next replaces it.
        reading.measurements += reading.time > 0.0
        pace = max(_PACE, 1.0 / max(reading.measurements, 1))
        reading.slowdown += pace * (slowdown - reading.slowdown)
