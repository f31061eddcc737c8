"""What if: pods are bound, and nodes added or emptied, in the real tables, and all is undone."""

import numpy as np

from ...jit import Ints, Records, inline, record, routine
from ...model.binding import bind, fits, tightest_devices, unbind
from ...model.cluster import BINDING_FIELDS, BOOTING, CPU, GPU, MEMORY, READY, SET_ASIDE, Cluster
from ...model.counting import update_domains
from ...model.fleet import Fleet
from ...structs import Struct

MOST_HEADROOM = 1000
_BOUND, _UNBOUND, _WANTED, _PHASE = range(4)

# For a change of phase, `devices` holds the old one; for wanted pods, their number.
_ENTRY = record(**BINDING_FIELDS, change=np.int64)
_STATE = record(env=np.int64, depth=np.int64, left=np.int64)


class Trial(Struct):
    """Scratch for one environment at a time."""

    state: Records  # [1]
    log: Records
    left: Ints  # [pod class]: pods that still need a node
    residents: Ints  # places in the roster, node by node
    ends: Ints  # [node]: where its residents end


def build_trial(cluster: Cluster, pods: int) -> Trial:
    classes, nodes = len(cluster.classes), cluster.nodes.shape[1]
    return Trial(
        state=np.zeros(1, _STATE),
        log=np.zeros(2 * (pods + nodes + classes + MOST_HEADROOM), _ENTRY),
        left=np.zeros(classes, np.int64),
        residents=np.zeros(pods, np.int64),
        ends=np.zeros(nodes, np.int64),
    )


@routine
def begin(trial: Trial, fleet: Fleet, roster: Records, env: int) -> None:
    trial.state[0].env, listed = env, 0
    for node, machine in enumerate(fleet.machines[env]):
        trial.ends[node], listed = listed, listed + machine.pods
    for place, pod in enumerate(roster):
        if pod.node >= 0:
            trial.residents[trial.ends[pod.node]] = place
            trial.ends[pod.node] += 1


@inline
def _first_resident(trial: Trial, node: int) -> int:
    return trial.ends[node - 1] if node else 0


@inline
def mark(trial: Trial) -> int:
    """A point to `undo` to."""
    return trial.state[0].depth


@inline
def unserved(trial: Trial) -> int:
    return trial.state[0].left


@inline
def _note(trial: Trial, change: int, pod_class: int, node: int, devices: int, left: int) -> None:
    state = trial.state[0]
    entry = trial.log[state.depth]
    entry.change, entry.pod_class, entry.node, entry.devices = change, pod_class, node, devices
    state.depth, state.left = state.depth + 1, state.left + left
    trial.left[pod_class] += left


@routine
def undo(trial: Trial, cluster: Cluster, to: int) -> None:
    state, moved = trial.state[0], False
    while state.depth > to:
        state.depth -= 1
        entry = trial.log[state.depth]
        if entry.change == _PHASE:
            cluster.nodes[state.env, entry.node].phase, moved = entry.devices, True
            continue
        back = -entry.devices if entry.change == _WANTED else 1 if entry.change == _BOUND else -1
        if entry.change != _WANTED:
            unbind(cluster, state.env, entry, back)
        trial.left[entry.pod_class] += back
        state.left += back
    if moved:
        update_domains(cluster, state.env)


@inline
def want(trial: Trial, pod_class: int, count: int) -> None:
    if count:
        _note(trial, _WANTED, pod_class, 0, count, count)


@routine
def set_phase(trial: Trial, cluster: Cluster, node: int, phase: int) -> None:
    slot = cluster.nodes[trial.state[0].env, node]
    _note(trial, _PHASE, 0, node, slot.phase, 0)
    slot.phase = phase
    update_domains(cluster, trial.state[0].env)


@routine
def pack(trial: Trial, cluster: Cluster, order: Ints, first: int, end: int) -> None:
    """First fit, of the pods that are left and in this order of classes, on a range of nodes."""
    env = trial.state[0].env
    for pod_class in order:
        node = first
        while trial.left[pod_class] > 0 and node < end:
            if not fits(cluster, env, pod_class, node):
                node += 1
                continue
            pod = cluster.classes[pod_class]
            taken = tightest_devices(cluster.devices[env, node], pod)
            _note(trial, _BOUND, pod_class, node, taken, -1)
            bind(cluster, env, trial.log[mark(trial) - 1])
            if pod.first_hard < pod.first_soft:  # under its rules, an earlier node may now do
                node = first


@routine
def add_node(trial: Trial, cluster: Cluster, order: Ints, node: int) -> int:
    """Bring up a node in this slot, and fill it. Returns how many pods it took."""
    before = unserved(trial)
    set_phase(trial, cluster, node, READY)
    pack(trial, cluster, order, node, node + 1)
    return before - unserved(trial)


@routine
def await_booting(trial: Trial, fleet: Fleet, cluster: Cluster) -> None:
    """Leave only the pending pods that neither the ready nor the booting nodes will take."""
    env = trial.state[0].env
    for node, slot in enumerate(cluster.nodes[env]):
        if slot.phase == BOOTING:
            set_phase(trial, cluster, node, READY)
    for pod_class, count in enumerate(fleet.census[env]):
        want(trial, pod_class, count.pending)
    pack(trial, cluster, fleet.order, 0, len(trial.ends))


@routine
def remove_node(trial: Trial, cluster: Cluster, roster: Records, node: int) -> None:
    """Its pods are then among those that are left."""
    set_phase(trial, cluster, node, SET_ASIDE)
    for place in trial.residents[_first_resident(trial, node) : trial.ends[node]]:
        pod = roster[place]
        _note(trial, _UNBOUND, pod.pod_class, node, pod.devices, 1)
        unbind(cluster, trial.state[0].env, pod)


@routine
def may_be_drained(trial: Trial, fleet: Fleet, roster: Records, node: int) -> bool:
    """Not if a budget is used up, or if this trial counts on the node for other pods."""
    env, allowed = trial.state[0].env, True
    for place in trial.residents[_first_resident(trial, node) : trial.ends[node]]:
        own = roster[place].pod_class
        allowed &= fleet.census[env, own].unavailable < fleet.tenants[own].budget
    for entry in trial.log[: mark(trial)]:
        allowed &= entry.change == _WANTED or entry.node != node
    return allowed


@routine
def worth_left(trial: Trial, fleet: Fleet) -> float:
    worth = 0.0
    for pod_class, count in enumerate(trial.left):
        worth += count * fleet.tenants[pod_class].worth
    return worth


@routine
def amount_left(trial: Trial, cluster: Cluster, resource: int) -> int:
    amount = 0
    for pod_class, count in enumerate(trial.left):
        amount += count * cluster.requests[pod_class, resource, 0]
    return amount


@inline
def requested(cluster: Cluster, env: int, node: int, resource: int) -> int:
    allocatable = cluster.allocatable[cluster.nodes[env, node].kind, resource]
    return allocatable - cluster.free[env, node, resource, 0]


@routine
def utilization(fleet: Fleet, cluster: Cluster, env: int, node: int) -> float:
    """The Cluster Autoscaler's: the GPU share, or else the larger of CPU's and memory's."""
    kind, share = cluster.nodes[env, node].kind, 0.0
    if cluster.allocatable[kind, GPU] > 0:
        return requested(cluster, env, node, GPU) / cluster.allocatable[kind, GPU]
    for resource in (CPU, MEMORY):
        daemons = fleet.pools[kind].daemons[resource]
        used = requested(cluster, env, node, resource) + daemons
        share = max(share, used / (cluster.allocatable[kind, resource] + daemons))
    return share
