"""Feasibility and fragmentation as plain loops over every running pod, with no table or counter."""

from typing import NamedTuple

from scaleenv.scenario.constraints import HOSTNAME, selects


class Running(NamedTuple):
    pod: object
    node: int
    devices: int  # a bit for each


def devices_left(nodes, running, node):
    here = [one for one in running if one.node == node]
    return [
        1000 - sum(one.pod.device_share for one in here if one.devices >> device & 1)
        for device in range(nodes[node].gpus)
    ]


def has_room(nodes, running, pod, node):
    together, host = [pod, *(one.pod for one in running if one.node == node)], nodes[node]
    return (
        len(together) <= host.pods
        and sum(one.cpu for one in together) <= host.cpu
        and sum(one.memory for one in together) <= host.memory
        and sum(one.resources.get("x", 0) for one in together) <= host.resources.get("x", 0)
        and sum(left >= pod.device_share for left in devices_left(nodes, running, node))
        >= pod.devices
    )


def feasible(nodes, running, pod, node):
    host = nodes[node]

    def domain(topology, at):
        return at if topology == HOSTNAME else nodes[at].labels.get(topology)

    def near(topology):
        own = domain(topology, node)
        return [x.pod for x in running if own is not None and domain(topology, x.node) == own]

    def required(terms):
        return [term for term in terms if not term.weight]

    def spread_holds(spread, topologies):
        def counted(other):
            if spread.match is None:
                return pod.all_labels().items() <= other.all_labels().items()
            return selects(spread.match, other.all_labels())

        eligible = [
            at
            for at in range(len(nodes))
            if pod.selects_node(nodes[at]) and all(domain(t, at) is not None for t in topologies)
        ]
        if node not in eligible:
            return False
        counts = {domain(spread.topology, at): 0 for at in eligible}
        for one in running:
            if one.node in eligible:
                counts[domain(spread.topology, one.node)] += counted(one.pod)
        lowest = min(counts.values()) if len(counts) >= spread.min_domains else 0
        return counts[domain(spread.topology, node)] + counted(pod) - lowest <= spread.max_skew

    def affinity_holds(term):
        def wanted(other):
            return all(selects(one.match, other.all_labels()) for one in required(pod.pod_affinity))

        anywhere = any(wanted(x.pod) and domain(term.topology, x.node) is not None for x in running)
        is_first = wanted(pod) and not anywhere and domain(term.topology, node) is not None
        return is_first or any(map(wanted, near(term.topology)))

    together = [pod, *near(HOSTNAME)]
    hard = [spread for spread in pod.spread if spread.hard]
    return (
        not (pod.is_cordoned_off(host) or pod.untolerated(host, soft=False))
        and pod.selects_node(host)
        and pod.takes_model(host)
        and has_room(nodes, running, pod, node)
        and all(spread_holds(spread, [one.topology for one in hard]) for spread in hard)
        and all(map(affinity_holds, required(pod.pod_affinity)))
        and not any(
            selects(term.match, other.all_labels())
            for term in required(pod.pod_anti_affinity)
            for other in near(term.topology)
        )
        and not any(
            selects(term.match, pod.all_labels())
            and domain(term.topology, node) is not None
            and domain(term.topology, node) == domain(term.topology, one.node)
            for one in running
            for term in required(one.pod.pod_anti_affinity)
        )
        and all(
            sum(other.all_labels()["app"] == app for j, other in enumerate(together) if j != i)
            <= most
            for i, one in enumerate(together)
            for app, most in one.interference.items()
        )
    )


def fragmented_gpu(typical, host, cpu_left, devices):
    """`typical` holds pairs of a pod and its weight."""
    total = 0
    for pod, weight in typical:
        roomy = [left for left in devices if left >= pod.device_share]
        barred = pod.is_cordoned_off(host) or pod.untolerated(host, soft=False)
        welcome = not barred and pod.selects_node(host) and pod.takes_model(host)
        runs = welcome and 0 < pod.devices <= len(roomy) and pod.cpu <= cpu_left
        total += weight * (sum(devices) - (sum(roomy) if runs else 0))
    return total
