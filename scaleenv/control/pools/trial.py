"""What if: pods are bound, and nodes added or emptied, in the real tables, and all is undone."""

import numpy as np

from ...jit import Ints, Records, inline, record, routine
from ...model.binding import bind, fits, how_many, tightest_devices
from ...model.cluster import BOOTING, CPU, GPU, MEMORY, READY, SET_ASIDE, Cluster
from ...model.fleet import Fleet
from ...model.node_life import may_evict, nodes_in, pool_size, set_phase
from ...model.pods import NOBODY, PENDING
from ...structs import Struct

MOST_HEADROOM = 1000
_BOUND, _WANTED, _PHASE = range(3)

# For a change of phase, `count` holds the old one.
_ENTRY = record(
    change=np.int32, pod_class=np.int32, node=np.int32, count=np.int32, devices=np.int64
)
_STATE = record(depth=np.int64, left=np.int64)


class Trial(Struct):
    fleet: Fleet
    cluster: Cluster
    states: Records  # [env]
    log: Records  # [env, entry]
    left: Ints  # [env, pod class]: pods that still need a node
    touched: Ints  # [env, node]: the entries that are about it


def build_trial(fleet: Fleet) -> Trial:
    (size, nodes), classes = fleet.machines.shape, len(fleet.workloads)
    entries = 3 * fleet.pods.table.shape[1] + 4 * (nodes + classes + MOST_HEADROOM)
    return Trial(
        fleet=fleet,
        cluster=fleet.cluster,
        states=np.zeros(size, _STATE),
        log=np.zeros((size, entries), _ENTRY),
        left=np.zeros((size, classes), np.int64),
        touched=np.zeros((size, nodes), np.int32),
    )


@inline
def mark(trial: Trial, env: int) -> int:
    """A point to `undo` to."""
    return trial.states[env].depth


@inline
def unserved(trial: Trial, env: int) -> int:
    return trial.states[env].left


@routine
def _do(
    trial: Trial, env: int, change: int, pod_class: int, node: int, count: int, devices: int
) -> None:
    entry = trial.log[env, mark(trial, env)]
    entry.change, entry.pod_class, entry.node = change, pod_class, node
    entry.count, entry.devices = count, devices
    _apply(trial, env, mark(trial, env), 1)


@routine
def undo(trial: Trial, env: int, to: int) -> None:
    while mark(trial, env) > to:
        _apply(trial, env, mark(trial, env) - 1, -1)


@inline
def _apply(trial: Trial, env: int, depth: int, way: int) -> None:
    state, entry = trial.states[env], trial.log[env, depth]
    state.depth, count = state.depth + way, way * entry.count
    trial.touched[env, entry.node] += way * (entry.change != _WANTED)
    if entry.change == _PHASE:
        phase, entry.count = entry.count, trial.cluster.nodes[env, entry.node].phase
        return set_phase(trial.fleet, env, entry.node, phase)
    if entry.change == _BOUND:
        bind(trial.cluster, env, entry.pod_class, entry.node, entry.devices, count, 0)
        count = -count
    trial.left[env, entry.pod_class] += count
    state.left += count


@inline
def want(trial: Trial, env: int, pod_class: int, count: int) -> None:
    if count:
        _do(trial, env, _WANTED, pod_class, 0, count, 0)


@routine
def pack(trial: Trial, env: int, order: Ints, first: int, end: int) -> None:
    """First fit, of the pods that are left and in this order of classes, on a range of nodes."""
    cluster, left = trial.cluster, trial.left[env]
    for pod_class in order:
        node, pod = first, cluster.classes[pod_class]
        while left[pod_class] > 0 and node < end:
            if not fits(cluster, env, pod_class, node):
                node += 1
                continue
            count = (
                how_many(cluster, env, pod_class, node, left[pod_class])
                if left[pod_class] > 1
                else 1
            )
            devices = tightest_devices(cluster.devices[env, node], pod)
            _do(trial, env, _BOUND, pod_class, node, count, devices)
            if pod.first_hard < pod.first_soft:  # under its rules, an earlier node may now do
                node = first


@inline
def pack_anywhere(trial: Trial, env: int, order: Ints) -> None:
    pack(trial, env, order, 0, trial.touched.shape[1])


@routine
def add_node(trial: Trial, env: int, order: Ints, node: int) -> int:
    """Bring up a node in this slot, and fill it. Returns how many pods it took."""
    before = unserved(trial, env)
    pretend(trial, env, node, READY)
    pack(trial, env, order, node, node + 1)
    return before - unserved(trial, env)


@routine
def want_pending(trial: Trial, env: int) -> None:
    for pod_class, census in enumerate(trial.fleet.pods.census[env]):
        want(trial, env, pod_class, census.pods[PENDING] + trial.fleet.asked[env, pod_class])


@routine
def forget(trial: Trial, env: int, below: int) -> None:
    """Stop looking for nodes for the pods whose priority is below this."""
    for pod_class, count in enumerate(trial.left[env]):
        if trial.cluster.classes[pod_class].priority < below:
            want(trial, env, pod_class, -count)


@inline
def pretend(trial: Trial, env: int, node: int, phase: int) -> None:
    _do(trial, env, _PHASE, 0, node, phase, 0)


@routine
def await_booting(trial: Trial, env: int) -> None:
    """Leave only the pods that neither the ready nor the booting nodes will take."""
    for node in range(trial.touched.shape[1] if nodes_in(trial.fleet, env, BOOTING) else 0):
        if trial.cluster.nodes[env, node].phase == BOOTING:
            pretend(trial, env, node, READY)
    pack_anywhere(trial, env, trial.fleet.order)


@routine
def remove_node(trial: Trial, env: int, node: int) -> None:
    """Its pods are then among those that are left."""
    pods = trial.fleet.pods
    pretend(trial, env, node, SET_ASIDE)
    at = pods.lists[env, node].first
    while at != NOBODY:
        pod = pods.table[env, at]
        if pods.constrained:  # or else nothing looks at that node again
            _do(trial, env, _BOUND, pod.pod_class, node, -1, pod.devices)
        else:
            want(trial, env, pod.pod_class, 1)
        at = pod.next


@routine
def is_removable(trial: Trial, env: int, node: int) -> bool:
    """Not if a budget is used up, or the pool at its least, or if this trial counts on the node."""
    fleet, slot = trial.fleet, trial.cluster.nodes[env, node]
    if slot.phase != READY or trial.touched[env, node]:
        return False
    at = fleet.pods.lists[env, node].first if fleet.budgeted else NOBODY
    while at != NOBODY and may_evict(fleet, env, fleet.pods.table[env, at].pod_class):
        at = fleet.pods.table[env, at].next
    return at == NOBODY and pool_size(fleet, env, slot.kind) > fleet.pools[slot.kind].min


@routine
def price_left(trial: Trial, env: int) -> float:
    price = 0.0
    for pod_class, count in enumerate(trial.left[env]):
        price += count * trial.fleet.workloads[pod_class].price
    return price


@routine
def amount_left(trial: Trial, env: int, resource: int) -> int:
    amount = 0
    for pod_class, count in enumerate(trial.left[env]):
        amount += count * trial.cluster.requests[pod_class, resource, 0]
    return amount


@inline
def requested(cluster: Cluster, env: int, node: int, resource: int) -> int:
    allocatable = cluster.allocatable[cluster.nodes[env, node].kind, resource]
    return allocatable - cluster.free[env, node, resource, 0]


@inline
def utilization(fleet: Fleet, env: int, node: int) -> float:
    """The Cluster Autoscaler's: the GPU share, or else the larger of CPU's and memory's."""
    cluster, kind, share = fleet.cluster, fleet.cluster.nodes[env, node].kind, 0.0
    if cluster.allocatable[kind, GPU] > 0:
        return requested(cluster, env, node, GPU) / cluster.allocatable[kind, GPU]
    for resource in range(CPU, MEMORY + 1):
        daemons = fleet.pools[kind].daemons[resource]
        used = requested(cluster, env, node, resource) + daemons
        share = max(share, used / (cluster.allocatable[kind, resource] + daemons))
    return share
