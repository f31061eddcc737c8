"""A data set as clusters: apps over the day's slots, and tasks over its minutes."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...formats.tianchi.dataset import MINUTES, NOWHERE, SLOT_MINUTES, SLOTS, DataSet, Jobs
from ...jit import Ints, Record, Records, kernel, routine
from ..binding import bind, fits, how_many
from ..cluster import BINDING, MEMORY, NODE, POD_CLASS, TALLY, Cluster
from ..rules import INTERFERENCE, MEMBERSHIP, OWN_DOMAIN, RULE, STATIC

DISK = MEMORY + 1
_COUNT = np.int16  # there is one for each app on each machine


def machine_kinds(data: DataSet) -> tuple[Ints, Ints]:
    """[kind, resource], from the least CPU to the most, and each machine's kind."""
    allocatable, kinds = np.unique(data.capacity, axis=0, return_inverse=True)
    return allocatable, kinds.reshape(-1)


def by_slot(data: DataSet, size: int, machines: int | None = None) -> Cluster:
    """Its pod classes are the apps. With `machines`, the caller says which kind each is."""
    allocatable, kinds = machine_kinds(data)
    nodes = np.zeros((size, machines or len(kinds)), NODE)
    nodes["kind"] = kinds[: nodes.shape[1]]
    classes = np.zeros(len(data.apps), POD_CLASS)
    classes["slots"] = SLOTS
    rules, counters = _interference(data, classes)
    return Cluster(
        allocatable=allocatable,
        requests=data.demand,
        classes=classes,
        static=np.zeros((len(classes), len(allocatable)), STATIC),
        rules=rules,
        domains=np.full((counters, len(allocatable)), OWN_DOMAIN),
        nodes=nodes,
        free=np.zeros((*nodes.shape, *data.demand.shape[1:]), np.int64),
        devices=np.zeros((*nodes.shape, 0), np.int32),
        tenants=np.zeros((*nodes.shape, 0), np.int32),
        counts=np.zeros((*nodes.shape, counters), _COUNT),
        tallies=np.zeros((size, counters), TALLY),
    )


def by_minute(slots: Cluster, jobs: Jobs) -> Cluster:
    """The same nodes, with the tasks for pod classes. `refine` fills it from the final layout."""
    classes = np.zeros(len(jobs), POD_CLASS)
    classes["slots"] = jobs.minutes
    return replace(
        slots,
        requests=np.repeat(jobs.requests[:, :, None], jobs.minutes.max(initial=0), axis=2),
        classes=classes,
        static=np.zeros((len(jobs), len(slots.allocatable)), STATIC),
        free=np.zeros((*slots.nodes.shape, MEMORY + 1, MINUTES if len(jobs) else 0), np.int64),
    )


def refine(slots: Cluster, minutes: Cluster, env: int) -> None:
    fine = minutes.free[env].reshape(-1, MEMORY + 1, SLOTS, SLOT_MINUTES)
    fine[:] = slots.free[env, :, : MEMORY + 1, :, None]


@routine
def room(cluster: Cluster, env: int, binding: Record, node: int, start: int, wanted: int) -> int:
    """How many of the wanted pods of the binding's class the node takes, from slot `start` on."""
    if not fits(cluster, env, binding.pod_class, node, start):
        return 0
    return how_many(cluster, env, binding.pod_class, node, wanted, start) if wanted > 1 else 1


@routine
def hold(cluster: Cluster, env: int, binding: Record, start: int, count: int) -> None:
    bind(cluster, env, binding.pod_class, binding.node, binding.devices, count, start)


def bindings(classes: Ints, nodes: Ints) -> Records:
    table = np.zeros(len(classes), BINDING)
    table["pod_class"], table["node"] = classes, nodes
    return table


def lay_out(cluster: Cluster, env: int, instances: Records) -> None:
    """The starting layout is taken as it is, unchecked."""
    cluster.free[env] = cluster.allocatable[cluster.nodes["kind"][env], :, None]
    cluster.counts[env] = cluster.tallies[env] = 0
    hold_all(cluster, env, instances, 1)


@kernel
def hold_all(cluster: Cluster, env: int, instances: Records, count: int) -> None:
    for instance in instances:
        if instance.node != NOWHERE:
            hold(cluster, env, instance, 0, count)


def _interference(data: DataSet, classes: Records) -> tuple[Records, int]:
    """The rules and how many counters they read. Writes where each class's lie."""
    holder, limited, most = data.limits.T
    named = np.bincount(data.limits[:, :2].ravel(), minlength=len(classes))
    replicas = np.bincount(data.app_of, minlength=len(classes)) * (named > 0)
    if replicas.max() > (limit := np.iinfo(_COUNT).max // 2):  # a moving instance counts twice
        raise InputError(f"{data.apps[int(replicas.argmax())]} has over {limit:,} instances")
    # The counters that are read most lie together, in a few lines of the cache.
    counted = np.argsort(-named, kind="stable")[: np.count_nonzero(named)]
    counter = np.zeros(len(classes), np.int64)
    counter[counted] = np.arange(len(counted))
    itself, cross = holder == limited, holder != limited
    blocks = [  # the class, then the fields of a rule
        (holder, INTERFERENCE, counter[limited], most + itself, itself, -1),
        (limited[cross], INTERFERENCE, counter[limited[cross]], most[cross], 1,
         counter[holder[cross]]),
        (counted, MEMBERSHIP, counter[counted], 0, 0, -1),
    ]  # fmt: skip
    owner, *fields = np.hstack([np.broadcast_arrays(*block) for block in blocks])
    order, rules = np.argsort(owner, kind="stable"), np.zeros(len(owner), RULE)
    for name, values in zip(RULE.names or (), fields, strict=True):
        rules[name] = values[order]
    ends = np.searchsorted(owner[order], np.arange(len(classes) + 1))
    classes["first_hard"], classes["end"] = ends[:-1], ends[1:]
    classes["first_soft"] = classes["first_membership"] = ends[1:] - (named > 0)
    return rules, len(counted)
