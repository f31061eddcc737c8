"""The steps from a file to a `Trace`."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from scaleenv.errors import InputError
from scaleenv.formats.tables import Column, Table, read_table
from scaleenv.formats.traces import columns, grid
from scaleenv.formats.traces.dates import DateOrder
from scaleenv.formats.traces.grid import Gaps
from scaleenv.formats.traces.meaning import find_meaning, rows_are_requests
from scaleenv.formats.traces.numbers import Decimal, is_missing, read_quantities
from scaleenv.formats.traces.repeats import refuse_several_series
from scaleenv.formats.traces.times import Times, read_times
from scaleenv.formats.traces.trace import Trace, Values, spell_gaps

MAX_FIGURE = 1e15


def read_trace(
    path: str | Path,
    *,
    column: str | None = None,
    time_column: str | None = None,
    values: Values | None = None,
    date_order: DateOrder | None = None,
    decimal: Decimal | None = None,
    timezone: str | None = None,
    gaps: Gaps = "hold",
) -> Trace:
    """Reads a request trace. The options settle what the file leaves open: see docs/traces.md."""
    _check_choice(path, "--values", values, Values)
    _check_choice(path, "--date-order", date_order, DateOrder)
    _check_choice(path, "--decimal", decimal, Decimal)
    _check_choice(path, "--gaps", gaps, Gaps)
    if column and values == "events":
        raise InputError(f"{path}: --values events counts rows, so it takes no --column")

    table = _without_total(read_table(path))
    if len(table.cells) < 2:
        raise InputError(f"{path}: has only one row, and a trace needs at least two")
    times = read_times(
        columns.find_time_column(table, time_column),
        date_order=date_order,
        timezone=timezone,
        decimal=decimal,
        separator=table.separator,
    )
    candidates = columns.find_figure_columns(table, times.column.name)
    if values == "events" or (not values and not column and rows_are_requests(times, candidates)):
        return _from_requests(times, ignored=[] if values else candidates)
    load = _load_column(table, column, candidates)
    if load.name == times.column.name:
        raise InputError(f"{path}: --column {load.name!r} holds the times (see --time-column)")
    return _from_series(table, times, load, values, decimal, gaps)


def _check_choice(path: str | Path, flag: str, given: str | None, choices: object) -> None:
    if given is not None and given not in get_args(choices):
        allowed = " or ".join(map(repr, get_args(choices)))
        raise InputError(f"{path}: {flag} must be {allowed}, not {given!r}")


def _without_total(table: Table) -> Table:
    """Spreadsheets often end on a sum."""
    has_total = str(table.cells.iloc[-1, 0]).lower().rstrip(":") in ("total", "grand total", "sum")
    return replace(table, cells=table.cells.iloc[:-1]) if has_total else table


def _load_column(table: Table, name: str | None, candidates: list[str]) -> Column:
    if name:
        return columns.named_column(table, name, "--column")
    if len(candidates) == 1:
        return table.column(candidates[0])
    if candidates:
        names = columns.spell_names(candidates)
        problem = f"several columns hold figures; pass --column with one of {names}"
    else:
        problem = f"none of the columns {columns.spell_names(table.names)} holds counts or rates"
    raise InputError(f"{table.path}: {problem}; if each row is one request, pass --values events")


def _from_requests(times: Times, ignored: list[str]) -> Trace:
    notes = times.notes
    if ignored:
        notes += (f"each row is taken as one request, ignoring {columns.spell_names(ignored)}",)
    steps_back = np.flatnonzero(np.diff(times.seconds) < -3000)
    if not times.is_zoned and len(steps_back) == 1:
        place = times.column.place(steps_back[0] + 1)
        notes += (f"the time steps back at {place}; if the clocks did, pass --timezone",)

    times = times.take(np.argsort(times.seconds, kind="stable"))
    grid.refuse_stray_time(times)
    rps, step, start = grid.bin_requests(times)
    if len(rps) < 2:
        raise InputError(f"{times.column.path}: all its requests fall within one second")
    return Trace(
        path=times.column.path,
        rps=rps,
        step=step,
        start=start + times.start_offset,
        rows=len(times.seconds),
        gaps=(),
        values="events",
        times_read_as=times.read_as,
        values_read_as="events: a row for each request",
        notes=notes,
    )


def _from_series(
    table: Table,
    times: Times,
    load: Column,
    values: Values | None,
    decimal: Decimal | None,
    gaps: Gaps,
) -> Trace:
    order = np.argsort(times.seconds, kind="stable")
    times, load = times.take(order), load.take(order)
    refuse_several_series(table, times, load.name)
    grid.refuse_stray_time(times)
    slots, step = grid.find_slots(times)

    present = np.flatnonzero(~is_missing(load.cells))
    load = load.take(present)
    figures, unit = _read_load(load, decimal, table.separator)
    meaning = find_meaning(load, figures, unit, step, values)
    if meaning.values == "count":
        grid.refuse_change_of_step(times, slots, step)
    rps, gap_lengths = grid.fill_grid(slots[present], figures / meaning.period, gaps)

    notes = times.notes + meaning.notes
    if gap_lengths:
        filling = "the previous value (--gaps zero if they were idle)" if gaps == "hold" else "zero"
        notes += (f"gaps are filled with {filling}: {spell_gaps(gap_lengths, step)}",)
    if at_ends := len(slots) - 1 - (present[-1] - present[0]):
        notes += (f"{at_ends:,} row(s) with no value at the start or the end are left out",)
    return Trace(
        path=table.path,
        rps=rps,
        step=step,
        start=float(times.seconds[present[0]] + times.start_offset),
        rows=len(slots),
        gaps=gap_lengths,
        values=meaning.values,
        times_read_as=times.read_as,
        values_read_as=f"column {load.name!r}: {meaning.spell()}",
        notes=notes,
    )


def _read_load(
    load: Column, decimal: Decimal | None, separator: str | None
) -> tuple[np.ndarray, str]:
    if len(load.cells) < 2:
        raise InputError(f"{load.path}: column {load.name!r} has fewer than two values")
    figures, unit = read_quantities(load, decimal, separator)
    load.refuse(figures < 0, "is negative")
    load.refuse(figures > MAX_FIGURE, f"is over the limit of {MAX_FIGURE:g}")
    if not figures.any():
        raise InputError(f"{load.path}: column {load.name!r} is zero throughout")
    return figures, unit
