"""Whole-service metrics that Knative and KEDA scale on. Unlike CPU, they are there at zero pods."""

from ..jit import Record, inline

TRIGGERS = ("rps", "concurrency", "backlog")
_RPS, _CONCURRENCY, _BACKLOG = range(3)


def full_load(trigger: str, spec: Record) -> float:
    """The trigger's value for one pod that is never idle. For a backlog: a second of its work."""
    return float(spec["replica_rps"] * (spec["fastest"] if trigger == "concurrency" else 1.0))


@inline
def read_trigger(trigger: int, spec: Record, reading: Record) -> float:
    sample = reading.sample
    if trigger == _RPS:
        return sample.rps
    if trigger == _BACKLOG:
        return sample.backlog
    # Little's law holds only for a queue that has settled; a backlog is counted as it stands.
    if sample.backlog > 0.0:
        return sample.backlog + reading.ready * spec.replica_rps * spec.fastest
    return sample.rps * (1.0 - sample.dropped) * sample.latency
