"""How near to `optimal` any choice of nodes can come, when the scheduler fills each in turn."""

from functools import cache

from scaleenv.envs.provision.batch import ProvisionBatch
from scaleenv.model.cluster import GPU
from scaleenv.model.pods import PENDING
from scaleenv_agents import evaluate

BATCHES = 200


def main() -> None:
    batch = ProvisionBatch.build(BATCHES, "provision/batch", "test")
    batch.seed(range(BATCHES))
    batch.reset()
    cluster, fleet = batch.pools.cluster, batch.pools.fleet
    requests = cluster.requests[fleet.order, :GPU, 0].tolist()
    pools = list(zip(fleet.pools["price"], cluster.allocatable[:, :GPU].tolist(), strict=True))

    @cache
    def cheapest(pending: tuple[int, ...]) -> float:
        """Over every sequence of pools. Their `max` is left out, which can only lower it."""
        bills = [0.0] if not any(pending) else []
        for price, room in pools:
            left = list(pending)
            for i in (i for i, count in enumerate(pending) if count):
                taken = min(left[i], *(a // b for a, b in zip(room, requests[i], strict=True)))
                left[i] -= taken
                room = [a - taken * b for a, b in zip(room, requests[i], strict=True)]
            if tuple(left) != pending:
                bills.append(price + cheapest(tuple(left)))
        return min(bills)

    pending = fleet.pods.census["pods"][:, fleet.order, PENDING]
    floors = [cheapest(tuple(row)) for row in pending.tolist()]
    optimal = evaluate("provision/batch", ["optimal"], BATCHES)["bill_usd"]
    print(f"the best sequence of nodes is {sum(floors) / optimal.sum() - 1:.1%} over optimal")


if __name__ == "__main__":
    main()
