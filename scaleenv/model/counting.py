"""The counters that affinity, spread and interference read, and the verdict of those rules."""

from ..jit import Record, inline, routine
from .cluster import DRAINING, Cluster
from .rules import AFFINITY, FITS, INTERFERENCE, NO_DOMAIN, NO_TOPOLOGY, OWN_DOMAIN, SPREAD

_ABSENT = 2**30  # added to the count of a domain that has no node, which is then never the lowest


@inline
def domain_of(cluster: Cluster, env: int, counter: int, node: int) -> int:
    domain = cluster.domains[counter, cluster.nodes[env, node].kind]
    return node if domain == OWN_DOMAIN else domain


@inline
def count_at(cluster: Cluster, env: int, counter: int, node: int) -> int:
    domain = domain_of(cluster, env, counter, node)
    return 0 if domain == NO_DOMAIN else cluster.counts[env, domain, counter]


@inline
def clear_counts(cluster: Cluster, env: int) -> None:
    for tally in cluster.tallies[env]:
        tally.total = 0
    for domain in range(cluster.counts.shape[1]):
        for counter in range(cluster.counts.shape[2]):
            cluster.counts[env, domain, counter] = 0
    update_domains(cluster, env)


@routine
def update_domains(cluster: Cluster, env: int) -> None:
    """Spread is over the domains that have a node, so call this when one comes or goes."""
    for counter in range(cluster.counts.shape[2]):
        tally, counts = cluster.tallies[env, counter], cluster.counts[env, :, counter]
        if not tally.for_spread:
            continue
        for domain in range(len(counts)):
            counts[domain] |= _ABSENT
        tally.domains, tally.lowest = 0, _ABSENT
        for node in range(cluster.nodes.shape[1]):
            domain = domain_of(cluster, env, counter, node)
            known = cluster.nodes[env, node].phase <= DRAINING
            if known and domain != NO_DOMAIN and counts[domain] >= _ABSENT:
                counts[domain] -= _ABSENT
                tally.domains, tally.lowest = tally.domains + 1, min(tally.lowest, counts[domain])


@inline
def count_pod(cluster: Cluster, env: int, pod_class: Record, node: int, pods: int) -> None:
    for i in range(pod_class.first_membership, pod_class.end):
        counter = cluster.rules[i].counter
        domain = domain_of(cluster, env, counter, node)
        if domain == NO_DOMAIN:
            continue
        tally, counts = cluster.tallies[env, counter], cluster.counts[env, :, counter]
        was_lowest = counts[domain] == tally.lowest
        counts[domain] += pods
        tally.total += pods
        if tally.for_spread and was_lowest:
            tally.lowest = _ABSENT
            for count in counts:
                tally.lowest = min(tally.lowest, count)


@inline
def broken_rule(cluster: Cluster, env: int, pod_class: Record, node: int) -> int:
    """The first hard rule that the pod would break on this node, or FITS."""
    for i in range(pod_class.first_hard, pod_class.first_soft):
        rule = cluster.rules[i]
        if rule.kind == INTERFERENCE:  # always by node. An app may have a thousand of these
            here = cluster.counts[env, node]
            applies = rule.other < 0 or here[rule.other] > 0
            if applies and here[rule.counter] + rule.itself > rule.limit:
                return INTERFERENCE
            continue
        tally = cluster.tallies[env, rule.counter]
        count = count_at(cluster, env, rule.counter, node)
        has_domain = domain_of(cluster, env, rule.counter, node) != NO_DOMAIN
        if rule.kind == SPREAD:
            if not has_domain:
                return NO_TOPOLOGY
            lowest = tally.lowest if tally.domains >= rule.other else 0
            holds = count + rule.itself - lowest <= rule.limit
        elif rule.kind == AFFINITY:
            # The first of a group that wants its own kind has to go somewhere.
            holds = has_domain and (count > 0 or (tally.total == 0 and rule.itself > 0))
        else:
            holds = count == 0
        if not holds:
            return rule.kind
    return FITS
