"""What the services' load says of the nodes that they will need, in the price of their pods."""

import math

import numpy as np

from ...jit import Bools, Floats, Ints, Records, inline, record, step_kernel
from ...model.cluster import BOOTING, GPU, READY
from ...model.fleet import Fleet
from ...model.pods import NOBODY, PENDING, RUNNING
from ...model.rules import FITS
from ...model.seasons import SEASONS
from ...structs import Struct
from ..autoscale.batch import AutoscaleBatch
from ..features import squash, write
from ..provision.pools import ObservedPools

OUTLOOK_FEATURES = (
    "asked",
    "nodes_to_load",
    "pods_to_load",
    "load_now",
    "load_10m",
    "load_1h",
    "load_peak",
    "load_ahead",
    "late",
    "cluster_size",
)
ROOM_FEATURES = ("room", "room_after", "strain")
_AS_CHEAP = 1.25  # as the cheapest pool for a service, for the price of what is allocatable
_CALM = 0.7  # of a service's capacity
_TINY = 1e-6

_POOL = record(probe=np.int64, holds=np.float64)  # a pod class, and how many an empty node takes


class Outlook(Struct):
    fleet: Fleet
    readings: Records  # [env, service]
    trends: Records  # [env, service]
    gauges: Records  # [env]
    offers: Records  # [env, pool]
    lost: Ints  # [env, service]: scratch
    pools: Records
    suits: Bools  # [pool, service]: whether the pool is among the cheapest for it
    smallest: float  # node, by the price of what is allocatable


def build_outlook(observed: ObservedPools, apps: AutoscaleBatch) -> Outlook:
    """A pool's room is measured in pods of the service that it suits and that costs most in all."""
    fleet, weights = observed.fleet, [pod.weight for pod in observed.classes]
    cluster, own = fleet.cluster, fleet.pools
    holds = cluster.allocatable[:, None] / np.maximum(cluster.requests[..., 0], _TINY)
    holds = np.where(cluster.requests[..., 0] > 0, holds, np.inf).min(axis=2) // 1
    takes = (cluster.static["refusal"].T == FITS) & (holds > 0)
    dearness = np.where(takes, (own["price"] / own["allocatable_price"])[:, None], np.inf)
    suits = takes & (dearness <= _AS_CHEAP * dearness.min(axis=0))
    suits = np.where(suits.any(axis=1, keepdims=True), suits, takes).copy()
    pools = np.zeros(len(own), _POOL)
    pools["probe"] = (suits * weights * fleet.workloads["price"]).argmax(axis=1)
    pools["holds"] = holds[np.arange(len(own)), pools["probe"]]
    tables = apps.readings, apps.trends, observed.gauges, observed.offers, 0 * fleet.asked
    return Outlook(fleet, *tables, pools, suits, own["allocatable_price"].min())


@step_kernel
def look_ahead(outlook: Outlook, at: int, mask: Bools, observations: Floats) -> None:
    fleet = outlook.fleet
    for env, gauges in enumerate(outlook.gauges):
        if not mask[env]:
            continue
        asked = now = recent = ten_minutes = hour = peak = ahead = late = _TINY
        for service, reading in enumerate(outlook.readings[env]):
            trend, price = outlook.trends[env, service], fleet.workloads[service].price
            each, growth = price * reading.slowdown, 0.0
            for season in range(len(SEASONS)):
                growth += reading.trust[season] * reading.later[season]
            asked += price * fleet.asked[env, service]
            now, recent, peak = (
                now + each * trend.now,
                recent + each * trend.recent,
                peak + each * trend.peak,
            )
            ten_minutes, hour = ten_minutes + each * trend.ten_minutes, hour + each * trend.hour
            ahead += each * trend.now * growth
            late += each * trend.now * (reading.sample.late + reading.sample.dropped)
        head = (
            squash(8.0 * asked / (gauges.demand + outlook.smallest)),
            _ratio(gauges.supply, 2.0 * recent, 3.0),
            _ratio(gauges.demand, 1.6 * recent, 3.0),
            _ratio(now, recent, 6.0),
            _ratio(recent, ten_minutes, 6.0),
            _ratio(recent, hour, 3.0),
            _ratio(peak, recent, 3.0),
            squash(10.0 * (ahead - _TINY) / now),
            math.sqrt(min((late - _TINY) / now, 1.0)),
            _ratio(gauges.supply, 8.0 * outlook.smallest, 1.0),
        )
        write(observations[env], at, head)
        probe, room = -1, 0
        for pool, own in enumerate(outlook.pools):
            if own.probe != probe:
                probe, room = own.probe, _room(fleet, env, own.probe)
            load, price = outlook.smallest, fleet.workloads[own.probe].price
            for service, trend in enumerate(outlook.trends[env]):
                load += outlook.suits[pool, service] * fleet.workloads[service].price * trend.recent
            row = (
                squash(4.0 * room * price / load),
                squash(4.0 * (room - own.holds) * price / load),
                _strain(outlook, env, outlook.offers[env, pool].drain),
            )
            write(observations[env], at + len(head) + pool * len(row), row)


@inline
def _ratio(amount: float, reference: float, gain: float) -> float:
    return squash(2.0 * gain * (amount - reference) / (amount + reference))


@inline
def _strain(outlook: Outlook, env: int, node: int) -> float:
    """The most that any service's load would be over its ready pods, without those on the node."""
    pods, lost, most = outlook.fleet.pods, outlook.lost[env], 0.0
    at = NOBODY if node < 0 else pods.lists[env, node].first
    while at != NOBODY:
        lost[pods.table[env, at].pod_class] += pods.table[env, at].phase == RUNNING
        at = pods.table[env, at].next
    for service, reading in enumerate(outlook.readings[env]):
        if lost[service]:
            load = reading.slowdown * outlook.trends[env, service].now
            most, lost[service] = max(most, load / (reading.ready - lost[service] + _TINY)), 0
    return squash(4.0 * (max(most, _CALM) - _CALM))


@inline
def _room(fleet: Fleet, env: int, pod_class: int) -> int:
    """How many more the nodes that will stay could take, after those that are waiting."""
    cluster, pod = fleet.cluster, fleet.cluster.classes[pod_class]
    room = -fleet.pods.census[env, pod_class].pods[PENDING] - fleet.asked[env, pod_class]
    for node, slot in enumerate(cluster.nodes[env]):
        if slot.phase in (READY, BOOTING) and cluster.static[pod_class, slot.kind].refusal == FITS:
            most = math.inf
            for resource in range(GPU):
                request = cluster.requests[pod_class, resource, 0]
                if request:
                    most = min(most, cluster.free[env, node, resource, 0] / request)
            shares = 0
            for left in cluster.devices[env, node]:
                shares += left // max(pod.share, 1)
            room += int(min(most, shares / pod.devices) if pod.devices else most)
    return room
