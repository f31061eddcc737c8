"""A cluster's nodes and devices as they fill, as a picture and as text."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...jit import Floats
from ...model import refusals
from ...model.cluster import CPU, GPU, MEMORY
from ...model.pods import NOBODY
from ...scenario.pods import DEVICE
from ...scenario.units import HOUR, format_bytes, format_millis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .batch import PlaceBatch

_MOST_LINES = 100
_LONGEST_NAME, _LETTERS_ACROSS = 14, 125
_LEVELS = "·▁▂▃▄▅▆▇█"


def fullness(batch: "PlaceBatch", row: int) -> Floats:
    """[node, CPU, memory, then each device]: the share taken; NaN where there is no device."""
    cluster = batch.cluster
    capacity = cluster.allocatable[cluster.nodes["kind"][row]]
    host = 1 - cluster.free[row, :, : MEMORY + 1, 0] / capacity[:, CPU : MEMORY + 1]
    present = np.arange(cluster.devices.shape[2]) * DEVICE < capacity[:, GPU, None]
    return np.hstack([host, np.where(present, 1 - cluster.devices[row] / DEVICE, np.nan)])


def draw_cluster(figure: "Figure", batch: "PlaceBatch", row: int) -> None:
    grid, curve = figure.subplots(2, height_ratios=(1.6, 1))
    _draw_nodes(figure, grid, batch, row)
    history, filling = batch.history(row), batch.terminates
    along = history["arrived_pct"] if filling else history["time"] / HOUR
    main = "GPUs" if batch.main == GPU else "CPU"
    curve.plot(along, history["allocated_pct"], color="#1f78b4", label=f"{main} allocated")
    fragmented = history["fragmentation_pct"]
    curve.plot(along, fragmented, color="#d62728", linewidth=0.8, label="fragmented, of the idle")
    load = getattr(batch.scenario.arrivals, "load", 0)
    end = 100 * load if filling else batch.pods.ledgers["end"][row] / HOUR
    curve.set(xlim=(0, end or 1), ylim=(0, 102), ylabel="%")
    curve.set_xlabel("arrived load, % of capacity" if filling else "hours")
    curve.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0)
    curve.spines[["top", "right"]].set_visible(False)


def _draw_nodes(figure: "Figure", axes: Any, batch: "PlaceBatch", row: int) -> None:
    kinds = batch.cluster.nodes["kind"][row]
    shares = fullness(batch, row)[np.argsort(kinds, kind="stable")].T
    gaps = {"edgecolors": "white", "linewidth": 0.5} if len(kinds) <= 150 else {}
    mesh = axes.pcolormesh(100 * shares, cmap="YlGnBu", vmin=0, vmax=100, **gaps)
    figure.colorbar(mesh, ax=axes, label="% taken", pad=0.01, aspect=12)
    names = ["CPU", "memory", *(f"GPU {device}" for device in range(len(shares) - 2))]
    axes.set_yticks(np.arange(len(names)) + 0.5, names, fontsize=8)
    counts = np.bincount(kinds)
    roomy = np.flatnonzero(counts > len(kinds) / 25)
    middles = (counts.cumsum() - counts / 2)[roomy]
    labels = [_shortened(batch.groups[kind].name) for kind in roomy]
    room = _LETTERS_ACROSS * counts[roomy] / len(kinds)
    crowded = any(len(label) > letters for label, letters in zip(labels, room, strict=True))
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(middles, labels, fontsize=8, **slant)
    axes.set_xticks(counts.cumsum(), minor=True)
    axes.tick_params(length=0)
    axes.tick_params(which="minor", length=3)
    axes.spines[:].set_visible(False)


def _shortened(name: str) -> str:
    """The nodes of a real cluster differ at the end of their names."""
    name = name.replace("$", "")
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def describe(batch: "PlaceBatch", row: int) -> str:
    account, pod_class = batch.accounts[row], batch.pod_classes()[row]
    lines = [
        f"allocated {account['allocated_pct']:.1f}%, "
        f"fragmented {account['fragmentation_pct']:.1f}% of the idle, {account['pending']} pending"
    ]
    by_node: list[list[str]] = [[] for _ in batch.cluster.nodes[row]]
    if pod_class != NOBODY:
        pod, by_node = batch.classes[pod_class], batch.reasons(row, None)
        asks = f"cpu {format_millis(pod.cpu)}, memory {format_bytes(pod.memory)}, gpus {pod.gpus:g}"
        lines += [f"next: {pod.name} ({asks})", refusals.summary(by_node)]
    width = max(len(group.name) for group in batch.groups)
    for node, (cpu, memory, *devices) in enumerate(fullness(batch, row)[:_MOST_LINES]):
        name = batch.groups[batch.cluster.nodes["kind"][row, node]].name
        bars = "".join(" " if np.isnan(x) else _LEVELS[int(np.ceil(8 * x))] for x in devices)
        state = f"{node:3} {name:<{width}} cpu {cpu:4.0%} memory {memory:4.0%} {bars}"
        lines.append(f"{state}  {', '.join(by_node[node])}".rstrip())
    if len(by_node) > _MOST_LINES:
        lines.append(f"and {len(by_node) - _MOST_LINES:,} more nodes")
    return "\n".join(lines) + "\n"
