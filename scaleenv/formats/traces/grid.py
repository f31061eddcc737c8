"""From rows in time order to a regular grid."""

from typing import Literal

import numpy as np

from scaleenv.formats.traces.times import Times
from scaleenv.formats.traces.trace import spell_duration

Gaps = Literal["hold", "zero"]

MAX_POINTS = 10_000_000
_BINS = (1, 10, 60, 600, 3600)
_JITTER = 0.3  # of a step
_NEW_STEP_ROWS = 12  # this many equal gaps running are a change of step


def refuse_stray_time(times: Times) -> None:
    """One mistyped year would otherwise bury the trace under filled points."""
    waits = np.diff(times.seconds)
    longest = waits.max()
    if len(waits) > 1 and longest > max(86400, 10 * (waits.sum() - longest)):
        row = _beside_longest_wait(waits)
        cause = f"lies {spell_duration(longest)} from the other rows; correct it or split the file"
        raise times.column.error(row, cause)


def refuse_repeated_time(times: Times) -> None:
    repeats = np.flatnonzero(np.diff(times.seconds) == 0)
    if repeats.size:
        clocks = "" if times.is_zoned else "pass --timezone if the clocks went back, "
        raise times.column.error(
            repeats[0] + 1,
            f"repeats the time of {times.column.place(repeats[0])}; keep one row for each time, "
            f"add a column that names each series, {clocks}"
            "or pass --values events if each row is one request",
        )


def bin_requests(times: Times) -> tuple[np.ndarray, float, float]:
    """Requests a second, the bins' width, and the first bin's start."""
    span = times.seconds[-1] - times.seconds[0]
    step = next(width for width in _BINS if span / width < MAX_POINTS - 1)
    bins = (times.seconds // step).astype(np.int64)
    return np.bincount(bins - bins[0]) / step, float(step), float(bins[0] * step)


def find_slots(times: Times) -> tuple[np.ndarray, float]:
    """Each row's place on the grid, and the grid's step. The times must differ."""
    waits = np.diff(times.seconds)
    step = _usual_step(waits)
    # Counted from row to row, so that a drifting or restarted scraper stays on the grid.
    strides = np.round(waits / step)
    if strides.sum() >= MAX_POINTS:
        raise times.column.error(
            _beside_longest_wait(waits),
            f"stretches the trace past the limit of {MAX_POINTS:,} steps of {spell_duration(step)}",
        )
    is_off_grid = (strides <= 1) & (np.abs(waits / step - 1) > _JITTER)
    if is_off_grid.any():
        row = int(is_off_grid.argmax())
        raise times.column.error(
            row + 1,
            f"comes {spell_duration(waits[row])} after {times.column.place(row)}, but the usual "
            f"step is {spell_duration(step)}; if each row is one request, pass --values events",
        )
    return np.concatenate([[0], np.cumsum(strides)]).astype(np.int64), step


def refuse_change_of_step(times: Times, slots: np.ndarray, step: float) -> None:
    """Counts over longer intervals would pass for bursts between gaps."""
    strides = np.diff(slots)
    starts = np.flatnonzero(np.diff(strides, prepend=0))
    lengths = np.diff(starts, append=len(strides))
    changes = starts[(lengths >= _NEW_STEP_ROWS) & (strides[starts] > 1)]
    if changes.size:
        other = spell_duration(strides[changes[0]] * step)
        raise times.column.error(
            changes[0],
            f"starts rows {other} apart, where others are {spell_duration(step)} apart; "
            "counts need one step, so export the file with one",
        )


def fill_grid(slots: np.ndarray, rps: np.ndarray, gaps: Gaps) -> tuple[np.ndarray, tuple[int, ...]]:
    """The grid from the first slot to the last, and each gap's length."""
    strides = np.diff(slots, append=slots[-1] + 1)
    if gaps == "hold":  # interpolating would tell an agent of the future
        grid = np.repeat(rps, strides)
    else:
        grid = np.zeros(strides.sum())
        grid[slots - slots[0]] = rps
    return grid, tuple((strides[strides > 1] - 1).tolist())


def _usual_step(waits: np.ndarray) -> float:
    # A low quantile, since in a quiet trace most waits may span missing rows.
    short = np.quantile(waits, 0.25, method="lower")
    single = waits[(waits > 0.6 * short) & (waits < 1.6 * short)]
    mean = single.mean()
    # Jitter blurs the mean; the roundest number within the blur is the step that was meant.
    blur = max(np.ptp(single) / np.sqrt(len(single)), 1e-6)
    rounded = (float(round(mean / unit) * unit) for unit in (3600, 60, 5, 1, 0.1, 0.001))
    return next((step for step in rounded if step and abs(step - mean) <= blur), float(mean))


def _beside_longest_wait(waits: np.ndarray) -> int:
    """The row at the longest wait, on the side that has fewer rows."""
    before = int(waits.argmax())
    return before if before < len(waits) / 2 else before + 1
