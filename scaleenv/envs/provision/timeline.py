"""A log of the nodes at each step, and the panels that draw it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...jit import Floats, Ints
from ...model.cluster import ABSENT, BOOTING, CPU, DRAINING, MEMORY, READY
from ...scenario.units import HOUR
from .pools import ObservedPools

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PHASES = {READY: "ready", DRAINING: "draining", BOOTING: "booting"}
_MOST_LINES = 100


class Timeline:
    """`extra` names columns that the environment adds."""

    def __init__(self, size: int, steps: int, pools: int, extra: Sequence[str]) -> None:
        names = ("pending", "nodes", "booting", "draining", "fragmentation_pct", "bill_usd", *extra)
        self.columns = {name: np.zeros((size, steps)) for name in names}
        self.by_pool = np.zeros((size, steps, pools), np.int32)

    def write(self, pools: ObservedPools, rows: Ints, extra: Mapping[str, Floats]) -> None:
        totals, sizes = pools.fleet.totals[rows], pools.fleet.sizes[rows, :, :ABSENT]
        nodes, steps = sizes.sum(axis=1), totals["step"] - 1
        values = {
            "pending": pools.pods.ledgers["waiting"][rows],
            "nodes": nodes.sum(axis=1),
            "booting": nodes[:, BOOTING],
            "draining": nodes[:, DRAINING],
            "fragmentation_pct": 100 * pools.gauges["fragmentation"][rows],
            "bill_usd": totals["bill"],
        }
        for name, own in (values | {name: own[rows] for name, own in extra.items()}).items():
            self.columns[name][rows, steps] = own
        self.by_pool[rows, steps] = sizes.sum(axis=2)

    def history(self, pools: ObservedPools, row: int) -> dict[str, Any]:
        steps = pools.fleet.totals["step"][row]
        own = {name: column[row, :steps] for name, column in self.columns.items()}
        return {"step": np.arange(steps), **own}

    def draw(
        self,
        figure: "Figure",
        pools: ObservedPools,
        row: int,
        above: Mapping[str, str],
        losses: str,
    ) -> None:
        """`above` maps columns to their titles. `losses` is the column of the other costs."""
        history, interval = self.history(pools, row), pools.fleet.interval
        hours = (history["step"] + 1) * interval / HOUR
        heights = [1] * len(above) + [0.8, 1.8, 0.8, 1.2]
        *plain, pending, nodes, fragments, dollars = axes = figure.subplots(
            len(heights), sharex=True, height_ratios=heights
        )
        lines = [*zip(plain, above.items(), strict=True)]
        lines += [(pending, ("pending", "pending")), (fragments, ("fragmentation_pct", "fragm. %"))]
        for own, (column, title) in lines:
            own.plot(hours, history[column], color="#333333", linewidth=0.8)
            own.set(ylabel=title, ylim=(0, None))

        counts = self.by_pool[row, : len(hours)].T
        used = np.flatnonzero(counts.any(axis=1))[:12]
        if len(used):
            labels = [f" {pools.scenario.pools[i].title[:20]}".replace("$", "") for i in used]
            nodes.stackplot(
                hours, counts[used], labels=labels, colors=[f"C{i}" for i in used], step="pre"
            )
            nodes.legend(loc="upper left", bbox_to_anchor=(1, 1.1), fontsize=7, frameon=False)
        nodes.set_ylabel("nodes")
        costs = (history["bill_usd"], history[losses])
        labels = ["bill", losses.removesuffix("_usd")]
        dollars.stackplot(hours, costs, labels=labels, colors=("#a6cee3", "#e31a1c"))
        dollars.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, frameon=False)
        span = self.by_pool.shape[1] * interval / HOUR
        dollars.set(ylabel="$ so far", xlabel="hours", xlim=(0, span))
        for own in axes:
            own.spines[["top", "right"]].set_visible(False)
            own.tick_params(labelsize=8)
            own.yaxis.label.set_fontsize(8)
        figure.align_ylabels()


def node_shares(pools: ObservedPools, row: int) -> tuple[Ints, Floats]:
    """The slots that have a node, and [node, CPU and memory]: the share that is taken."""
    cluster = pools.cluster
    slots = np.flatnonzero(cluster.nodes["phase"][row] != ABSENT)
    allocatable = cluster.allocatable[cluster.nodes["kind"][row, slots], CPU : MEMORY + 1]
    return slots, 1 - cluster.free[row, slots, CPU : MEMORY + 1, 0] / allocatable


def describe_nodes(pools: ObservedPools, row: int) -> str:
    totals, (slots, shares) = pools.fleet.totals[row], node_shares(pools, row)
    now, pending = pools.pods.ledgers[["now", "waiting"]][row].item()
    lines = [f"{now / HOUR:.2f} h, ${totals['bill']:.2f} so far, {pending} pods pending"]
    width = max(len(pool.title) for pool in pools.scenario.pools)
    for slot, (cpu, memory) in zip(slots[:_MOST_LINES], shares, strict=False):
        node, pods = pools.cluster.nodes[row, slot], pools.pods.lists["pods"][row, slot]
        lines.append(
            f"{pools.scenario.pools[node['kind']].title:<{width}} {_PHASES[node['phase']]:<8} "
            f"{pods:3} pods  cpu {cpu:4.0%}  memory {memory:4.0%}"
        )
    if len(slots) > _MOST_LINES:
        lines.append(f"and {len(slots) - _MOST_LINES:,} more nodes")
    return "\n".join(lines) + "\n"
