"""From one series, or several to add up, to amounts a second at places on one grid."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from scaleenv.errors import InputError
from scaleenv.formats.tables import Column
from scaleenv.formats.traces import grid
from scaleenv.formats.traces.meaning import Meaning
from scaleenv.formats.traces.numbers import is_missing
from scaleenv.formats.traces.series import Series
from scaleenv.formats.traces.times import Times
from scaleenv.formats.traces.vocabulary import rate_period

MAX_FIGURE = 1e15

ReadFigures = Callable[[Column, Series], tuple[np.ndarray, str]]
Explain = Callable[[Series, Column, np.ndarray, str, float], Meaning]  # figures, unit, step


@dataclass(frozen=True)
class Samples:
    start: float  # of the first slot, on the clock of `times`
    step: float
    slots: np.ndarray  # rising from 0; those left out are gaps
    amounts: np.ndarray
    rows: int
    times: Times
    meaning: Meaning
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Part:
    series: Series
    times: Times  # of all its rows, in order
    present: np.ndarray  # the rows that have a value
    cells: Column
    figures: np.ndarray
    unit: str


def sample(chosen: list[Series], read: ReadFigures, explain: Explain) -> Samples:
    parts = [part for series in chosen if (part := _read_part(series, read))]
    if not parts or max(len(part.present) for part in parts) < 2:
        path, name = chosen[0].figures.path, chosen[0].name
        raise InputError(f"{path}: column {name!r} has fewer than two values")
    longest = max(parts, key=lambda part: len(part.times.seconds))
    grid.refuse_stray_time(longest.times)
    slots, step = grid.find_slots(longest.times)
    # A series that never moves, such as a count of errors, says nothing of its kind.
    lead = max(parts, key=lambda part: np.count_nonzero(np.diff(part.figures)))
    _refuse_unlike(parts, lead)
    meaning = explain(lead.series, lead.cells, lead.figures, lead.unit, step)
    if meaning.values == "count":
        grid.refuse_change_of_step(longest.times, slots, step)

    notes = longest.times.notes + lead.series.notes + meaning.notes
    if meaning.values == "counter":
        notes += _notes_on_counters(parts)
    if len(parts) > 1 or meaning.values == "counter":
        start, slots, amounts = _added_up(parts, longest, step, meaning)
    else:
        present = longest.present
        if at_ends := len(slots) - 1 - (present[-1] - present[0]):
            notes += (f"{at_ends:,} row(s) with no value at the start or the end are left out",)
        start, slots = float(longest.times.seconds[present[0]]), slots[present]
        amounts = longest.figures / meaning.period
    rows = sum(len(part.times.seconds) for part in parts)
    return Samples(start, step, slots - slots[0], amounts, rows, longest.times, meaning, notes)


def _read_part(series: Series, read: ReadFigures) -> _Part | None:
    times, cells = series.in_order()
    present = np.flatnonzero(~is_missing(cells.cells))
    if not present.size:
        return None
    own_step = _steady_step(times.seconds[present])
    if own_step and own_step > 1.2 * np.quantile(np.diff(times.seconds), 0.25):
        # Grafana joins series on time, so the empty rows are another series' samples.
        times, cells, present = times.take(present), cells.take(present), np.arange(len(present))
    grid.refuse_repeated_time(times)
    cells = replace(cells.take(present), name=series.name)
    figures, unit = read(cells, series)
    cells.refuse(figures < 0, "is negative")
    cells.refuse(figures > MAX_FIGURE, f"is over the limit of {MAX_FIGURE:g}")
    return _Part(series, times, present, cells, figures, unit or series.unit)


def _steady_step(seconds: np.ndarray) -> float | None:
    waits = np.diff(seconds)
    if len(waits) < 5:
        return None
    usual = float(np.median(waits))
    return usual if np.mean(np.abs(waits - usual) <= 0.1 * usual) >= 0.9 else None


def _refuse_unlike(parts: list[_Part], lead: _Part) -> None:
    def kind(part: _Part) -> object:
        return part.unit, rate_period(part.series.title)

    for part in parts:
        if part.figures.any() and kind(part) != kind(lead):
            raise InputError(
                f"{part.cells.path}: {part.series.name!r} and {lead.series.name!r} differ in "
                "their units, so they cannot be added; narrow the choice, as in sum(web*)"
            )


def _notes_on_counters(parts: list[_Part]) -> tuple[str, ...]:
    falls = sum((np.diff(part.figures) < 0).sum() for part in parts)
    lone = sum(len(part.figures) == 1 for part in parts)
    notes = {
        f"the running total falls {falls:,} time(s), which is taken as a restart": falls,
        f"{lone:,} series with a single sample give no rate, and are left out": lone,
    }
    return tuple(note for note, count in notes.items() if count)


def _added_up(
    parts: list[_Part], longest: _Part, step: float, meaning: Meaning
) -> tuple[float, np.ndarray, np.ndarray]:
    """As in PromQL, a series adds nothing where it has no value. Where none has, there is a gap."""
    anchor = longest.times.seconds[0]
    ends = [(part.times.seconds[[0, -1]] - anchor) / step for part in parts]
    if np.ptp(ends) >= grid.MAX_POINTS:
        raise InputError(f"{longest.cells.path}: spans over {grid.MAX_POINTS:,} steps")
    first, last = round(np.min(ends)) - 1, round(np.max(ends)) + 1
    total, is_known = np.zeros(last - first + 1), np.zeros(last - first + 1, bool)
    for part in parts:
        slots, amounts = _spread(part, anchor, step, meaning)
        inside = (slots >= first) & (slots <= last)
        own, where, counts = np.unique(slots[inside], return_inverse=True, return_counts=True)
        total[own - first] += np.bincount(where, amounts[inside], len(own)) / counts
        is_known[own - first] = True
    known = np.flatnonzero(is_known)
    if len(known) < 2:
        raise InputError(f"{longest.cells.path}: has too few values to give two rates")
    return float(anchor + (first + known[0]) * step), known, total[known]


def _spread(
    part: _Part, anchor: float, step: float, meaning: Meaning
) -> tuple[np.ndarray, np.ndarray]:
    """The slots that a series covers, and its amount a second in each."""
    seconds = part.times.seconds[part.present]
    # From its own first sample, so that jitter half-way between two slots changes nothing.
    slots = round((seconds[0] - anchor) / step) + np.round((seconds - seconds[0]) / step).astype(
        int
    )
    if meaning.values == "counter":
        slots, widths, amounts = slots[:-1], np.diff(slots), _rates(seconds, part.figures)
    else:
        own_step = _steady_step(part.times.seconds) or step
        widths = np.full(len(slots), round(own_step / step))
        amounts = part.figures / (own_step if meaning.values == "count" else meaning.period)
    widths = np.maximum(widths, 1)
    within = np.arange(widths.sum()) - np.repeat(np.cumsum(widths) - widths, widths)
    slots, amounts = np.repeat(slots, widths) + within, np.repeat(amounts, widths)
    return slots[~np.isnan(amounts)], amounts[~np.isnan(amounts)]


def _rates(seconds: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """After a restart a counter holds what came since, as PromQL's rate() takes it."""
    waits, rises = np.diff(seconds), np.diff(totals)
    rates, since_restart = rises / waits, totals[1:] / waits
    # A sum of counters falls only part of the way when one restarts, and what came is unknown.
    is_from_zero = since_restart <= 2 * rates.max(initial=0)
    return np.where(rises >= 0, rates, np.where(is_from_zero, since_restart, np.nan))
