"""An autoscaling episode as a picture, and its present moment as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...jit import Bools, Records
from ...scenario.units import DAY, HOUR, MINUTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BAR_WIDTH = 60


def draw_timeline(
    figure: "Figure", log: Records, specs: Records, entries: Bools, interval: float, steps: int
) -> None:
    """`log` is [step, service]. Replicas are summed; latency is the worst of the `entries`."""
    pods, latency = figure.subplots(2, sharex=True, height_ratios=(3, 1.3))
    hours = (np.arange(len(log)) + 1) * interval / HOUR
    needed = (log["rps"] / specs["replica_rps"]).sum(axis=1)
    ready = log["ready"].sum(axis=1)
    running = ready + log["starting"].sum(axis=1)
    bands = {
        "ready": (0, ready, "#a6cee3"),
        "starting": (ready, running, "#fdbf6f"),
        "pending": (running, log["replicas"].sum(axis=1), "#cab2d6"),
    }
    for label, (low, high, colour) in bands.items():
        pods.fill_between(hours, low, high, step="pre", color=colour, linewidth=0, label=label)
    pods.plot(hours, needed, color="#222222", linewidth=0.8, label="load, in fully busy replicas")
    pods.set(ylabel="replicas", ylim=(0, None), xlim=(0, steps * interval / HOUR))
    pods.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderpad=0)

    against_slo = (log["p95_ms"] / (1000 * specs["slo"])).max(axis=1, where=entries, initial=0.01)
    latency.axhline(1, color="#999999", linestyle="--", linewidth=0.8)
    latency.plot(hours, against_slo, color="#d62728", linewidth=0.8)
    latency.set(yscale="log", ylim=(0.1, 100), ylabel="p95 / SLO", xlabel="hours")
    latency.set_yticks((0.1, 1, 10, 100), ("0.1", "1", "10", "100"))
    for axes in (pods, latency):
        axes.spines[["top", "right"]].set_visible(False)


def describe(names: Sequence[str], readings: Records, truth: Records) -> str:
    hour, minute = divmod(int(readings["time_of_day"][0] % DAY / MINUTE), 60)
    lines = [f"{hour:02}:{minute:02}  (# ready, + starting, . pending)"]
    shrink = max(1.0, readings["replicas"].max() / _BAR_WIDTH)
    for name, reading, sample in zip(names, readings, truth, strict=True):
        marks = {"#": reading["ready"], "+": reading["starting"], ".": reading["pending"]}
        bar = "".join(mark * int(np.ceil(count / shrink)) for mark, count in marks.items())
        lines.append(
            f"{name:<{max(map(len, names))}} {sample['rps']:8.1f} rps  "
            f"p95 {1000 * sample['p95']:5.0f} ms  late {sample['late']:6.1%}  "
            f"{reading['ready']:3}/{reading['replicas']:<3} {bar}"
        )
    return "\n".join(lines) + "\n"
