"""What a placement was worth: the reward's terms, and the episode's metrics."""

import numpy as np

from ...jit import Floats, Record, Records, inline, record
from ...model.cluster import CPU, MEMORY
from ...model.fragmentation import STRANDED_CPU, STRANDED_MEMORY, breakdown
from ...model.pods import Pods
from ...scenario.units import HOUR

TERMS = ("reward_fragmentation", "reward_idle", "allocated", "fragmented", "pending_pods", "cost")
_UNIT = 1000  # a GPU, or a core

ACCOUNT = record(
    steps=np.int64,
    masked=np.int64,
    refused=np.int64,  # that have been counted as cost
    pod_class=np.int64,  # of the last step
    node=np.int64,
    lifetime=np.float64,
    gain=np.float64,  # the last step's fall in fragmentation
    gains=np.float64,
    first_fragmented=np.float64,
    idle_seconds=np.float64,  # that have been charged
    time=np.float64,
    arrived_pct=np.float64,
    allocated_pct=np.float64,
    fragmentation_pct=np.float64,
    fragmentation_sum=np.float64,
    nodes_in_use_sum=np.float64,
    pending=np.int64,
)
LOGGED = ("node", "time", "arrived_pct", "allocated_pct", "fragmentation_pct", "pending")


@inline
def settle(
    account: Record, ledger: Record, fragmented: float, filling: bool, over: bool, terms: Floats
) -> None:
    capacity = ledger.capacity[ledger.main]
    idle, per_capacity = capacity - ledger.held[ledger.main], 100.0 / max(capacity, 1)
    account.time, account.pending = ledger.now, ledger.waiting - (not over)
    account.arrived_pct = ledger.asked * per_capacity
    account.allocated_pct = ledger.held[ledger.main] * per_capacity
    account.fragmentation_pct = 100.0 * fragmented / max(idle, 1)
    if account.steps == 0:
        account.first_fragmented = fragmented
        return
    account.fragmentation_sum += account.fragmentation_pct
    account.nodes_in_use_sum += ledger.nodes_in_use
    account.gains += account.gain
    terms[0] = account.gain / _UNIT
    terms[2], terms[3] = ledger.held[ledger.main] / _UNIT, fragmented / _UNIT
    terms[4], terms[5] = account.pending, ledger.refused - account.refused
    account.refused = ledger.refused
    if filling:
        # Whatever the steps were paid, the return is the first fragmentation less the last idle.
        terms[1] = (account.first_fragmented - idle - account.gains) / _UNIT if over else 0.0
    else:
        idle_seconds = capacity * ledger.now - ledger.held_seconds
        terms[1] = (account.idle_seconds - idle_seconds) / (_UNIT * HOUR)
        account.idle_seconds = idle_seconds


def episode_metrics(
    account: Record, pods: Pods, typical: Records, row: int, filling: bool
) -> dict[str, float]:
    """A fill is judged by its end, and continuing time by its mean."""
    ledger = pods.ledgers[row]
    allocated, fragmentation = account["allocated_pct"], account["fragmentation_pct"]
    nodes, steps = ledger["nodes_in_use"], account["steps"]
    if not filling and steps and ledger["now"]:
        capacity = max(ledger["capacity"][ledger["main"]], 1)
        allocated = 100 * ledger["held_seconds"] / (capacity * ledger["now"])
        fragmentation = account["fragmentation_sum"] / steps
        nodes = account["nodes_in_use_sum"] / steps
    stranded = breakdown(pods.cluster, typical, row).sum(axis=0)
    idle = np.maximum(ledger["capacity"] - ledger["held"], 1)
    metrics = {
        "allocated_pct": allocated,
        "fragmentation_pct": fragmentation,
        "pods_refused": ledger["refused"],
        "pods_preempted": pods.census["evictions"][row].sum(),
        "wait_s": ledger["waited"] / max(ledger["arrived"], 1),
        "nodes_in_use": nodes,
        "stranded_cpu_pct": 100 * stranded[STRANDED_CPU] / idle[CPU],
        "stranded_memory_pct": 100 * stranded[STRANDED_MEMORY] / idle[MEMORY],
        "masked_actions": account["masked"],
    }
    return {name: float(value) for name, value in metrics.items()}
