"""Pods that come and go by themselves: from event to event, or once a step."""

import math

import numpy as np

from ..jit import Bools, Ints, Records, inline, record, step_kernel
from ..scenario.units import INSTANT
from .pods import NOBODY, RUNNING, STARTING, VACANT, Pods, assign, clear, create, delete, run
from .scheduler import next_pod

ARRIVAL = record(pod_class=np.int64, arrives=np.float64, lifetime=np.float64)


@step_kernel
def begin(pods: Pods, env: int) -> None:
    clear(pods, env)
    ledger, free = pods.ledgers[env], pods.cluster.free[env]
    ledger.next_leaves = math.inf
    for node in range(len(free)):
        for resource in range(len(ledger.capacity)):
            ledger.capacity[resource] += free[node, resource, 0]


@inline
def start(pods: Pods, env: int, row: int, node: int, devices: int, lifetime: float) -> None:
    """It runs at once, and its whole lifetime again after a preemption."""
    ledger, pod = pods.ledgers[env], pods.table[env, row]
    assign(pods, env, row, node, devices, 1)
    run(pods, env, pod)
    pod.leaves = ledger.now + lifetime
    ledger.next_leaves = min(ledger.next_leaves, pod.leaves)


@inline
def wait_for_pod(pods: Pods, arrivals: Records, demand: Ints, env: int) -> None:
    """Let time pass until some node takes a pod, or the episode is over."""
    ledger = pods.ledgers[env]
    while next_pod(pods, env) == NOBODY:
        arrival = arrivals[ledger.arrived].arrives if ledger.arrived < ledger.pods else math.inf
        over = min(arrival, ledger.next_leaves) > ledger.end
        then = min(arrival, ledger.next_leaves, ledger.end)
        ledger.held_seconds += ledger.held[ledger.main] * (then - ledger.now)
        ledger.now = then
        _give_up(pods, env, -math.inf if over else ledger.patience)
        if over:
            return
        if ledger.next_leaves <= arrival:
            _depart(pods, env)
        else:
            pod_class = arrivals[ledger.arrived].pod_class
            pods.table[env, create(pods, env, pod_class)].number = ledger.arrived
            ledger.asked, ledger.arrived = ledger.asked + demand[pod_class], ledger.arrived + 1


@inline
def _give_up(pods: Pods, env: int, patience: float) -> None:
    ledger = pods.ledgers[env]
    for queue in pods.lists[env, pods.cluster.nodes.shape[1] : pods.terminating]:
        while queue.pods and ledger.now - pods.table[env, queue.first].since > patience:
            ledger.waited += min(ledger.now - pods.table[env, queue.first].since, ledger.patience)
            ledger.refused += 1
            delete(pods, env, queue.first)


@inline
def _depart(pods: Pods, env: int) -> None:
    ledger = pods.ledgers[env]
    ledger.next_leaves = math.inf
    for row, pod in enumerate(pods.table[env, : ledger.rows]):
        if pod.phase == RUNNING and pod.leaves <= ledger.now:
            delete(pods, env, row)
        elif pod.phase == RUNNING:
            ledger.next_leaves = min(ledger.next_leaves, pod.leaves)


@step_kernel
def catch_up(pods: Pods, stays: Records, startup: float, mask: Bools) -> None:
    """Up to the present, pods leave on time whether they were served or not, and others come."""
    for env, ledger in enumerate(pods.ledgers):
        if not mask[env]:
            continue
        for row, pod in enumerate(pods.table[env, : ledger.rows]):
            if pod.leaves <= ledger.now and pod.phase != VACANT:
                delete(pods, env, row)
            elif pod.phase == STARTING and pod.since + startup <= ledger.now + INSTANT:
                run(pods, env, pod)
        while ledger.arrived < ledger.pods and stays[env, ledger.arrived].arrives <= ledger.now:
            stay, ledger.arrived = stays[env, ledger.arrived], ledger.arrived + 1
            pods.table[env, create(pods, env, stay.pod_class)].leaves = stay.leaves
