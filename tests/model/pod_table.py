"""What must always hold of a pod table, worked out the slow way."""

import numpy as np

from scaleenv.model.cluster import DRAINING
from scaleenv.model.pods import NOBODY, PENDING, RUNNING, STARTING, TERMINATING, VACANT


def checked_pods(pods, services=None):
    """A copy of the first environment's rows."""
    cluster, ledger = pods.cluster, pods.ledgers[0]
    table, nodes = pods.table[0, : ledger["rows"]].copy(), cluster.nodes[0]
    holding = table[table["phase"] >= STARTING]
    free = cluster.allocatable[nodes["kind"]].copy()
    np.subtract.at(free, holding["node"], cluster.requests[holding["pod_class"], :, 0])
    np.testing.assert_equal(cluster.free[0, :, :, 0], free)
    assert free.min() >= 0 <= cluster.devices.min(initial=0)

    bound = holding[holding["phase"] != TERMINATING]
    assert (nodes["phase"][bound["node"]] <= DRAINING).all()
    assert ledger["nodes_in_use"] == len(set(bound["node"]))
    assert ledger["waiting"] == (table["phase"] == PENDING).sum()
    counts = np.zeros_like(pods.census["pods"][0])
    np.add.at(counts, (table["pod_class"], table["phase"]), 1)
    np.testing.assert_equal(pods.census["pods"][0, :, PENDING:], counts[:, PENDING:])

    lists = len(pods.lists[0])
    by_phase = {PENDING: pods.queues[table["pod_class"]], TERMINATING: lists - 2, VACANT: lists - 1}
    homes = np.select([table["phase"] == own for own in by_phase], by_phase.values(), table["node"])
    for number, own in enumerate(pods.lists[0]):
        rows, at = [], own["first"]
        while at != NOBODY:
            rows, at = [*rows, at], table["next"][at]
        assert sorted(rows) == np.flatnonzero(homes == number).tolist()
        if number < lists - 2:
            order = [
                (-cluster.classes["priority"][p["pod_class"]], p["since"]) for p in table[rows]
            ]
            assert (order, len(rows)) == (sorted(order), own["pods"])

    for service, deployment in enumerate(services.deployments[0]) if services else ():
        stack = table[services.stacks[0, service, : deployment["replicas"]]]
        sizes = np.diff([0, *deployment[["ready", "bound", "replicas"]].item()])
        assert stack["phase"].tolist() == np.repeat([RUNNING, STARTING, PENDING], sizes).tolist()
        assert (stack["pod_class"] == service).all()
        assert len(stack) == counts[service, PENDING:TERMINATING].sum()
    return table
