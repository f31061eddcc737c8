"""Machines over the day, as a heat map and as text."""

from typing import TYPE_CHECKING

import numpy as np

from ...formats.tianchi.dataset import MINUTES, SLOT_MINUTES, SLOTS
from ...jit import Ints
from ...model.colocation.score import KNEE
from ...model.colocation.state import NOTHING, RUN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .batch import ColocateBatch

_MOST_LINES = 100
_LEVELS = "·▁▂▃▄▅▆▇█"


def _ordered(batch: "ColocateBatch", row: int) -> Ints:
    """The largest first, and of one size, the busiest."""
    cores = batch.state.machines["cores"][row]
    return np.lexsort((-batch.cpu_shares(row).mean(axis=1), -cores))


def draw_day(figure: "Figure", batch: "ColocateBatch", row: int) -> None:
    from matplotlib import colormaps

    grid, total = figure.subplots(2, sharex=True, height_ratios=(2.4, 1))
    shares, used, order = batch.cpu_shares(row), batch.used(row), _ordered(batch, row)
    cores, hours = batch.state.machines["cores"][row], MINUTES / 60
    image = grid.imshow(
        np.where(used[:, None], 100 * shares, np.nan)[order],
        cmap=colormaps["RdBu_r"].with_extremes(bad="#bbbbbb"),
        vmin=0, vmax=200 * KNEE, aspect="auto", extent=(0, hours, len(order), 0),
    )  # fmt: skip
    figure.colorbar(image, ax=grid, label="% of CPU; red costs extra", pad=0.01, aspect=14)
    sizes, first, counts = np.unique(cores[order], return_index=True, return_counts=True)
    roomy = counts > len(order) / 25
    labels = [
        f"{count:,} with {size:g} cores"
        for count, size in zip(counts[roomy], sizes[roomy], strict=True)
    ]
    grid.set_yticks((first + counts / 2)[roomy], labels)
    grid.hlines(first[first > 0], 0, hours, color="black", linewidth=0.8)
    grid.tick_params(axis="y", length=0)
    grid.set_title(f"{_status(batch, row)}; grey machines are empty", loc="left", fontsize=10)

    edges, services = np.arange(SLOTS + 1) * SLOT_MINUTES / 60, cores @ batch.state.shares[row]
    if batch.state.ledgers["pieces"][row]:
        total.stairs(cores @ shares, edges, fill=True, color="#fdbf6f", label="jobs")
    total.stairs(services, edges, fill=True, color="#a6cee3", label="services")
    total.axhline(
        KNEE * cores[used].sum(), color="black", linewidth=0.8, label="half of the used machines"
    )
    total.set(xlim=(0, hours), xlabel="hours", ylabel="cores")
    total.legend(loc="lower center", ncols=3, framealpha=1)
    total.spines[["top", "right"]].set_visible(False)


def _status(batch: "ColocateBatch", row: int) -> str:
    ledger = batch.state.ledgers[row]
    stage = {NOTHING: "done", RUN: "jobs"}.get(ledger["kind"], f"round {ledger['round'] + 1}")
    lost = ledger["unplaced_instances"] + ledger["unplaced_tasks"]
    status = f"{stage}: score {ledger['score']:,.2f} on {ledger['used']:,} machines"
    return status + f", with {lost:,} instances unplaced" * bool(lost)


def describe(batch: "ColocateBatch", row: int) -> str:
    lines, shares, order = [_status(batch, row)], batch.cpu_shares(row), _ordered(batch, row)
    names = [batch.data.machines[machine] for machine in batch.samples[row].machines]
    for node in order[:_MOST_LINES]:
        machine, peaks = batch.state.machines[row, node], shares[node].reshape(-1, 2).max(axis=1)
        bars = "".join(_LEVELS[level] for level in np.ceil(8 * peaks.clip(0, 1) - 1e-4).astype(int))
        about = f"{machine['cores']:3g} cores {machine['tenants']:3} instances"
        lines.append(f"{names[node]:<{max(map(len, names))}} {about} {bars}")
    if len(order) > _MOST_LINES:
        lines.append(f"and {len(order) - _MOST_LINES:,} more machines")
    return "\n".join(lines) + "\n"
