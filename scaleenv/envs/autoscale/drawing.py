"""An autoscaling episode as a picture, and its present moment as text."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...jit import Bools, Floats, Records
from ...scenario.units import DAY, HOUR, MINUTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BAR_WIDTH = 60
_MOST_PANELS = 12


def draw_timeline(
    figure: "Figure",
    names: Sequence[str],
    log: Records,
    specs: Records,
    entries: Bools,
    interval: float,
    steps: int,
) -> None:
    """`log` is [step, service]. A panel for each service; latency is the worst of the `entries`."""
    hours = (np.arange(len(log)) + 1) * interval / HOUR
    needed = log["rps"] / specs["replica_rps"]
    panels = _panels(names, log["replicas"].sum(axis=0) * specs["cpu"])
    rows, columns = panel_grid(len(names))
    grid = figure.add_gridspec(rows + 1, columns, height_ratios=(*[3] * rows, 0.9 + 0.4 * rows))
    latency = figure.add_subplot(grid[-1, :])
    for place, (title, services) in enumerate(panels.items()):
        pods = figure.add_subplot(grid[divmod(place, columns)], sharex=latency)
        _draw_pods(pods, hours, log[:, services], needed[:, services].sum(axis=1))
        pods.tick_params(labelbottom=columns > 1 and place + columns >= len(panels))
        pods.set_ylabel("" if place % columns else "replicas")
        if len(names) > 1:
            pods.set_title(title, loc="left", fontsize="medium", pad=2, parse_math=False)
    figure.legend(
        *pods.get_legend_handles_labels(), loc="outside upper left", ncols=4, frameon=False
    )

    against_slo = (log["p95_ms"] / (1000 * specs["slo"])).max(axis=1, where=entries, initial=0.01)
    latency.axhline(1, color="#999999", linestyle="--", linewidth=0.8)
    latency.plot(hours, against_slo, color="#d62728", linewidth=0.8)
    latency.set(yscale="log", ylim=(0.1, 100), ylabel="p95 / SLO", xlabel="hours")
    latency.set_xlim(0, steps * interval / HOUR)
    latency.set_yticks((0.1, 1, 10, 100), ("0.1", "1", "10", "100"))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)


def panel_grid(services: int) -> tuple[int, int]:
    """Rows and columns."""
    panels = min(services, _MOST_PANELS)
    columns = math.ceil(panels / 4)
    return math.ceil(panels / columns), columns


def _panels(names: Sequence[str], cores: Floats) -> dict[str, list[int]]:
    """Each panel's services. Where there are too many, the smallest share the last."""
    if len(names) <= _MOST_PANELS:
        return {name: [service] for service, name in enumerate(names)}
    by_size = np.argsort(-cores, kind="stable").tolist()
    largest, others = sorted(by_size[: _MOST_PANELS - 1]), by_size[_MOST_PANELS - 1 :]
    return {names[i]: [i] for i in largest} | {f"the other {len(others)} services": others}


def _draw_pods(axes: "Axes", hours: Floats, log: Records, needed: Floats) -> None:
    ready = log["ready"].sum(axis=1)
    running = ready + log["starting"].sum(axis=1)
    bands = {
        "ready": (0, ready, "#a6cee3"),
        "starting": (ready, running, "#fdbf6f"),
        "pending": (running, log["replicas"].sum(axis=1), "#cab2d6"),
    }
    for label, (low, high, colour) in bands.items():
        axes.fill_between(hours, low, high, step="pre", color=colour, linewidth=0, label=label)
    axes.plot(hours, needed, color="#222222", linewidth=0.8, label="load, in fully busy replicas")
    axes.set_ylim(0, 1.08 * max(axes.dataLim.ymax, 1) if len(log) else 1)
    axes.locator_params("y", integer=True)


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
