"""A reclaiming episode as a picture, and its present moment as text."""

from typing import TYPE_CHECKING

import numpy as np

from ...jit import Floats, Records
from ...scenario.reclaim import ReclaimScenario
from ...scenario.units import DAY, MINUTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BAR_WIDTH = 48
_MOST_PANELS = 4


def panel_count(pools: int) -> int:
    """Many pools are drawn as one."""
    return pools if pools <= _MOST_PANELS else 1


def draw_timeline(figure: "Figure", scenario: ReclaimScenario, log: Records, steps: int) -> None:
    """`log` is [step, pool]. Under the pools come the reclaimed cores and the missed requests."""
    names, node = [pool.name for pool in scenario.services], scenario.node
    panels = {name: [pool] for pool, name in enumerate(names)}
    if panel_count(len(names)) < len(names):
        panels = {f"all {len(names)} pools": list(range(len(names)))}
    heights = [*[3.0] * len(panels), 1.2, 1.2]
    *above, left, missed = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    minutes = (np.arange(len(log)) + 1) * scenario.interval / MINUTE
    for axes, (title, pools) in zip(above, panels.items(), strict=True):
        _draw_pools(axes, minutes, log[:, pools])
        if len(names) > 1:
            axes.set_title(title, loc="left", fontsize="medium", pad=2, parse_math=False)
    figure.legend(
        *above[0].get_legend_handles_labels(), loc="outside upper left", ncols=3, frameon=False
    )

    reclaimed = node.cpus - node.system - log["cores"].sum(axis=1)
    left.fill_between(minutes, reclaimed, step="pre", color="#b2df8a", linewidth=0)
    left.set(ylabel="reclaimed", ylim=(0, node.cpus))
    failing = (log["rps"] * (log["late_pct"] + log["dropped_pct"])).sum(axis=1)
    share = failing / np.maximum(log["rps"].sum(axis=1), 1e-12)
    missed.fill_between(minutes, share, step="pre", color="#d62728", linewidth=0.6)
    missed.set_yscale("symlog", linthresh=1)
    missed.set_yticks((0, 1, 10, 100), ("0", "1", "10", "100"))
    missed.set(ylabel="late, %", ylim=(0, 100), xlabel="minutes")
    missed.set_xlim(0, steps * scenario.interval / MINUTE)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)


def _draw_pools(axes: "Axes", minutes: Floats, log: Records) -> None:
    cores, usage, raw = (log[name].sum(axis=1) for name in ("cores", "usage", "requirement"))
    axes.fill_between(minutes, cores, step="pre", color="#a6cee3", linewidth=0, label="cores kept")
    axes.step(minutes, raw, color="#ff7f00", linewidth=0.6, label="raw requirement")
    axes.step(minutes, usage, color="#222222", linewidth=0.8, label="usage")
    axes.set(ylabel="cores", ylim=(0, 1.15 * cores.max(initial=1)))


def describe(scenario: ReclaimScenario, readings: Records, states: Records) -> str:
    names, node = [pool.name for pool in scenario.services], scenario.node
    minutes, second = divmod(int(readings["time_of_day"][0] % DAY), 60)
    reclaimed = node.cpus - node.system - states["size"].sum()
    lines = [
        f"{minutes // 60:02}:{minutes % 60:02}:{second:02}  "
        f"{reclaimed:g} of {node.cpus} cores reclaimed  (# busy, . idle)"
    ]
    shrink = max(1.0, node.available / _BAR_WIDTH)
    for name, state in zip(names, states, strict=True):
        bar = ("#" * round(state["usage"] / shrink)).ljust(round(state["size"] / shrink), ".")
        lines.append(
            f"{name:<{max(map(len, names))}}  wait {1e6 * state['sched_wait']:6.0f} us  "
            f"late {state['late'] + state['dropped']:6.1%}  "
            f"{state['usage']:5.1f}/{state['size']:<3g} {bar}"
        )
    return "\n".join(lines) + "\n"
