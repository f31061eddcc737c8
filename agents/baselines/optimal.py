"""The cheapest nodes for a batch of pods, by integer programming over the ways to fill a node."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import LinearConstraint, milp

from scaleenv import InputError
from scaleenv.envs.provision.batch import ProvisionBatch
from scaleenv.jit import Floats, Ints
from scaleenv.model.pods import PENDING
from scaleenv.model.rules import FITS
from scaleenv.scenario.constraints import HOSTNAME, ZONE, selects
from scaleenv.scenario.pods import PodClass
from scaleenv.scenario.provision import OneBatch, ProvisionScenario

from .base import Baseline

_MOST_PATTERNS = 300_000
_MOST_SECONDS = 60


class Optimal(Baseline):
    """It also says which pod goes where, and the environment checks each binding as usual."""

    role = "bound"
    env_options: ClassVar[Mapping[str, Any]] = {"action": "nodes"}
    batch: ProvisionBatch

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: ProvisionScenario) -> Any:
        if not isinstance(scenario.arrivals, OneBatch):
            raise InputError(f"agent {name}: plans one batch, and not a day")
        if scenario.faults or any(pool.min for pool in scenario.pools):
            raise InputError(f"agent {name}: plans for pools with no faults and no `min`")
        for pod in scenario.pods:
            if what := _unsupported(pod, scenario.pods):
                raise InputError(f"agent {name}: cannot plan for {what}, which {pod.name!r} has")
        return super().parse(name, options, scenario)

    def decide(self) -> Any:
        pools = self.batch.pools
        wanted = pools.staying()
        for row in np.flatnonzero(self.batch.running & ~wanted.any(axis=1)).tolist():
            table, slots = (
                pools.pods.table[row, : pools.pods.ledgers["rows"][row]],
                pools.fleet.pools["first"].copy(),
            )
            loads = {}
            for pool, pattern in _plan(self.batch, pools.pods.census["pods"][row, :, PENDING]):
                loads[slots[pool]], wanted[row, slots[pool]] = pattern, True
                slots[pool] += 1
            for pod_class in range(len(pools.classes)):
                places = np.flatnonzero(
                    (table["phase"] == PENDING) & (table["pod_class"] == pod_class)
                )
                nodes = self._in_turns(
                    [node for node in loads for _ in range(loads[node][pod_class])]
                )
                table["node"][places[: len(nodes)]] = nodes
        return wanted.astype("int8")

    def _in_turns(self, nodes: list[int]) -> list[int]:
        """Zone after zone, so that a spread holds at each binding and not only at the end."""
        kinds, pools = self.batch.pools.cluster.nodes["kind"][0], self.batch.scenario.pools
        zones = [pools[kinds[node]].zone for node in nodes]
        turns = [zones[:i].count(zone) for i, zone in enumerate(zones)]
        return [node for _, node in sorted(zip(turns, nodes, strict=True))]


def _unsupported(pod: PodClass, everyone: Sequence[PodClass]) -> str | None:
    def only_itself(match: Any) -> bool:
        own = pod.all_labels().items()
        return [pod] == [
            other
            for other in everyone
            if (
                own <= other.all_labels().items()
                if match is None
                else selects(match, other.all_labels())
            )
        ]

    if pod.gpus != pod.devices:
        return "shared GPUs"
    if pod.interference or any(not term.weight for term in pod.pod_affinity):
        return "interference or required pod affinity"
    apart = [term for term in pod.pod_anti_affinity if not term.weight]
    if any(term.topology != HOSTNAME or not only_itself(term.match) for term in apart):
        return "anti-affinity other than to its own kind on a node"
    hard = [spread for spread in pod.spread if spread.hard]
    if any(one.topology not in (HOSTNAME, ZONE) or not only_itself(one.match) for one in hard):
        return "spread other than of its own kind over nodes or zones"
    return None


def _most_on_a_node(pod: PodClass) -> int:
    limits = [one.max_skew for one in pod.spread if one.hard and one.topology == HOSTNAME]
    return min([*limits, *(1 for term in pod.pod_anti_affinity if not term.weight)], default=2**31)


def _patterns(room: Ints, requests: Ints, most: Ints) -> Ints:
    """[pattern, class]: the ways to fill a node to which nothing can be added."""
    patterns = np.zeros((1, len(most)), np.int64)
    for pod_class in np.flatnonzero(most):
        asked = requests[pod_class] > 0
        spare = (room - patterns @ requests)[:, asked] // requests[pod_class, asked]
        options = np.minimum(spare.min(axis=1), most[pod_class]) + 1
        if options.sum() > _MOST_PATTERNS:
            raise InputError(f"agent optimal: over {_MOST_PATTERNS:,} ways to fill one node")
        patterns = np.repeat(patterns, options, axis=0)
        patterns[:, pod_class] = np.arange(len(patterns)) - np.repeat(
            options.cumsum() - options, options
        )
    left = room - patterns @ requests
    growable = (patterns < most) & (requests <= left[:, None]).all(axis=2)
    return patterns[~growable.any(axis=1) & patterns.any(axis=1)]


class _Program:
    """Whole-number variables, added a block at a time, and linear constraints on them."""

    def __init__(self) -> None:
        self.costs: list[float] = []
        self.rows: list[tuple[dict[int, float], float, float]] = []

    def variables(self, costs: Sequence[float] | Floats) -> Ints:
        self.costs += list(costs)
        return np.arange(len(self.costs) - len(costs), len(self.costs))

    def require(self, *terms: tuple[Any, Any], low: float = -np.inf, high: float = np.inf) -> None:
        """Each term is some variables and their factors."""
        pairs = (np.broadcast(np.atleast_1d(where), factors) for where, factors in terms)
        self.rows.append(({int(i): float(f) for pair in pairs for i, f in pair}, low, high))

    def solve(self) -> Ints:
        matrix = np.zeros((len(self.rows), len(self.costs)))
        for row, (factors, _, _) in zip(matrix, self.rows, strict=True):
            row[list(factors)] = list(factors.values())
        _, lows, highs = zip(*self.rows, strict=True)
        limits = {"mip_rel_gap": 1e-7, "time_limit": _MOST_SECONDS}
        bounds = LinearConstraint(matrix, lows, highs)
        result = milp(self.costs, constraints=bounds, integrality=1, options=limits)
        if not result.success:
            raise InputError(f"agent optimal: no proven optimum within {_MOST_SECONDS} s")
        return np.round(result.x).astype(np.int64)


def _plan(batch: ProvisionBatch, counts: Ints) -> list[tuple[int, Ints]]:
    """Each node's pool and pods. It leaves pods pending only if the pools cannot hold them."""
    cluster, pools, classes = batch.pools.cluster, batch.scenario.pools, batch.scenario.pods
    most = np.minimum(counts, [_most_on_a_node(pod) for pod in classes])
    allowed = cluster.static["refusal"] == FITS
    filled = [
        _patterns(cluster.allocatable[pool], cluster.requests[:, :, 0], most * allowed[:, pool])
        for pool in range(len(pools))
    ]
    patterns, pool_of = np.vstack(filled), np.repeat(range(len(pools)), list(map(len, filled)))
    names, zones = np.unique([pool.zone for pool in pools], return_inverse=True)
    program, prices = _Program(), batch.pools.fleet.pools["price"]
    nodes = program.variables(prices[pool_of] / prices.min())
    for number, pool in enumerate(pools):
        program.require((nodes[pool_of == number], 1), high=pool.max)
    placed = {}
    for own in np.flatnonzero(counts):
        placed[own] = program.variables([0] * len(names))
        stranded = program.variables([prices.max() / prices.min() * (counts.sum() + 1)])
        program.require((placed[own], 1), (stranded, 1), low=counts[own], high=counts[own])
        by_zone = [zones[pool_of] == zone for zone in range(len(names))]
        for zone, here in enumerate(by_zone):
            program.require((nodes[here], patterns[here, own]), (placed[own][zone], -1), low=0)
        for spread in classes[own].spread:
            if spread.hard and spread.topology == ZONE:
                eligible = [nodes[here & allowed[own, pool_of]] for here in by_zone]
                _require_spread(program, spread, placed[own], eligible, int(counts.sum()) + 1)

    answer = program.solve()
    left = {own: answer[where] for own, where in placed.items()}
    plan: list[tuple[int, Ints]] = []
    for pattern in np.repeat(nodes, answer[nodes]):
        pods, zone = np.zeros(len(classes), np.int64), zones[pool_of[pattern]]
        for own, by_zone_left in left.items():
            pods[own] = min(patterns[pattern, own], by_zone_left[zone])
            by_zone_left[zone] -= pods[own]
        plan.append((int(pool_of[pattern]), pods))
    return plan


def _require_spread(
    program: _Program, spread: Any, placed: Ints, nodes_by_zone: list[Ints], big: int
) -> None:
    """The skew is over the zones that have a node, and from 0 if those are too few."""
    used, (lowest, enough) = program.variables([0] * len(placed)), program.variables([0, 0])
    for pods, is_used, nodes in zip(placed, used, nodes_by_zone, strict=True):
        program.require((is_used, 1), high=1)
        program.require((nodes, 1), (is_used, -1), low=0)
        program.require((nodes, 1), (is_used, -big), high=0)
        program.require((lowest, 1), (pods, -1), (is_used, big), high=big)
        program.require((pods, 1), (lowest, -1), high=spread.max_skew)
    program.require((enough, 1), high=1)
    program.require((lowest, 1), (enough, -big), high=0)
    program.require((used, 1), (enough, -spread.min_domains), low=0)
