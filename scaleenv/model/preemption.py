"""kube-scheduler's choice of the pods to evict for one that fits nowhere."""

import math

from ..jit import inline
from .binding import bind, fits, unbind
from .cluster import Cluster
from .tenancy import NOBODY, Pods, priority

_FEWEST_CANDIDATES = 100
_SHIFT = 2**31  # so that every victim adds to the sum, whatever its priority's sign

# The top victim's priority, the priorities' sum, the victims, and minus the top one's start.
Harm = tuple[int, int, int, float]


@inline
def choose_victims(pods: Pods, cluster: Cluster, env: int, pod_class: int) -> int:
    """The node where eviction does the least harm, or NOBODY. Its victims are left marked."""
    nodes = cluster.nodes.shape[1]
    wanted = max(nodes // 10, _FEWEST_CANDIDATES)
    best, least = NOBODY, (2**62, 0, 0, math.inf)
    for node in range(nodes):
        harm = _try_node(pods, cluster, env, pod_class, node)
        if harm[2] > 0:
            if harm < least:
                best, least = node, harm
            wanted -= 1
            if wanted == 0:
                break
    return best


@inline
def _try_node(pods: Pods, cluster: Cluster, env: int, pod_class: int, node: int) -> Harm:
    """Remove all the lesser pods, then put back those that leave room, the most important first."""
    table, own = pods.table[env], cluster.classes[pod_class].priority
    first = pods.hosts[env, node].first_pod
    while first != NOBODY and priority(cluster, table[first]) >= own:
        table[first].victim = False
        first = table[first].next_on_node
    top = total = victims = 0
    started, at = 0.0, first
    while at != NOBODY:
        unbind(cluster, env, table[at])
        at = table[at].next_on_node
    helps, at = first != NOBODY and fits(cluster, env, pod_class, node), first
    while at != NOBODY:
        pod = table[at]
        bind(cluster, env, pod)
        pod.victim = helps and not fits(cluster, env, pod_class, node)
        if pod.victim:
            unbind(cluster, env, pod)
            if victims == 0:
                top, started = priority(cluster, pod), pod.since
            total, victims = total + priority(cluster, pod) + _SHIFT, victims + 1
        at = pod.next_on_node
    at = first
    while at != NOBODY:
        if table[at].victim:
            bind(cluster, env, table[at])
        at = table[at].next_on_node
    return top, total, victims, -started
