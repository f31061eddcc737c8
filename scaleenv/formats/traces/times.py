"""A column of times in any form, as seconds on one steady clock."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from scaleenv.formats.tables import Column
from scaleenv.formats.traces.dates import STAMP, DateOrder, read_stamps
from scaleenv.formats.traces.numbers import Decimal, is_number, read_numbers
from scaleenv.formats.traces.patterns import matches
from scaleenv.formats.traces.trace import spell_duration
from scaleenv.formats.traces.vocabulary import time_unit
from scaleenv.formats.traces.zones import find_zone, offset_at, to_utc

SMALLEST_EPOCH = 1e8  # seconds, in 1973; smaller numbers count from the trace's start
_EPOCH_UNITS = {"nanoseconds": 1e9, "microseconds": 1e6, "milliseconds": 1e3, "seconds": 1.0}
_SPREADSHEET_1970 = 25569  # days since 30 December 1899
_YEAR_1900, _YEAR_2200 = -2_208_988_800, 7_258_118_400
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:T?([0-2]\d)([0-5]\d)([0-5]\d)?(Z)?)?$"


@dataclass(frozen=True)
class Times:
    column: Column
    seconds: np.ndarray  # since 1970, a row each: UTC if `is_zoned`, else the file's own clock
    is_zoned: bool
    start_offset: float  # what turns the earliest of them into wall-clock time
    read_as: str
    notes: tuple[str, ...]

    @property
    def utc_offset(self) -> float | None:
        return self.start_offset if self.is_zoned else None

    def take(self, rows: np.ndarray) -> "Times":
        return replace(self, column=self.column.take(rows), seconds=self.seconds[rows])


class _Reading(NamedTuple):
    seconds: np.ndarray
    form: str
    offsets: tuple[float, float] | None = None  # at the start and the end, if seconds are UTC
    notes: tuple[str, ...] = ()


def read_times(
    column: Column,
    *,
    date_order: DateOrder | None,
    timezone: str | None,
    decimal: Decimal | None,
    separator: str | None,
) -> Times:
    zone = find_zone(column, timezone) if timezone else None
    column = _spell_out_compact(column)
    opening = column.cells.head(100)
    if (is_number(opening) & ~matches(opening, STAMP)).mean() > 0.5:
        column.refuse(~is_number(column.cells), "is not a time")
        reading = _from_numbers(column.name, read_numbers(column, decimal, separator))
    else:
        reading = _from_iso(column) or _from_text(column, date_order, zone is not None)
    seconds, form, offsets, notes = reading
    column.refuse((seconds < _YEAR_1900) | (seconds > _YEAR_2200), "is not between 1900 and 2200")

    if zone:
        seconds = seconds if offsets else to_utc(column, seconds, zone)
        offsets = offset_at(seconds.min(), zone), offset_at(seconds.max(), zone)
    start_offset, end_offset = offsets or (0.0, 0.0)
    if start_offset != end_offset:
        shift = spell_duration(abs(end_offset - start_offset))
        notes += (f"the clocks change by {shift}; times of day follow the first row's clock",)
    clock = str(zone or _spell_offset(start_offset)) if offsets else "no time zone"
    read_as = f"column {column.name!r}: {form}, {clock}"
    return Times(column, seconds, offsets is not None, start_offset, read_as, notes)


def is_compact(cells: pd.Series) -> bool:
    """Whether they read like 20240131 or 20240131T2359, which would pass for numbers."""
    return bool(matches(cells.head(100), _COMPACT).all())


def _spell_out_compact(column: Column) -> Column:
    if not is_compact(column.cells):
        return column
    cells = column.cells.str.replace(_COMPACT, r"\1-\2-\3 \4:\5:\6\7", regex=True)
    return replace(column, cells=cells.str.replace(r" ?:+(Z?)$", r"\1", regex=True))


def _from_numbers(title: str, numbers: np.ndarray) -> _Reading:
    typical = np.median(numbers)
    for name, per_second in _EPOCH_UNITS.items():
        if typical >= SMALLEST_EPOCH * per_second:
            return _Reading(numbers / per_second, f"epoch {name}", offsets=(0.0, 0.0))
    unit = time_unit(title)
    if unit is None and numbers.min() > _SPREADSHEET_1970 and typical < 3 * _SPREADSHEET_1970:
        note = f"the numbers in column {title!r} are taken as a spreadsheet's dates"
        seconds = np.round((numbers - _SPREADSHEET_1970) * 86400)
        return _Reading(seconds, "spreadsheet dates", notes=(note,))
    note = f"column {title!r} has no dates, so it is taken as time since a midnight"
    size = spell_duration(unit or 1)
    return _Reading(numbers * (unit or 1), "elapsed time", notes=(f"{note}, in units of {size}",))


def _from_iso(column: Column) -> _Reading | None:
    """The common case, much faster than `_from_text`. None if any cell is not strict ISO."""
    cells = pa.array(column.cells)
    for zone in (None, "UTC"):
        try:
            cells[:100].cast(pa.timestamp("ns", zone))  # failing takes long over many rows
            stamps = cells.cast(pa.timestamp("ns", zone))
        except pa.ArrowInvalid:
            continue
        whole, nanoseconds = np.divmod(np.asarray(stamps.cast(pa.int64())), 10**9)
        seconds = whole + nanoseconds / 1e9
        if zone is None:
            return _Reading(seconds, "dates")
        ends = column.take([int(seconds.argmin()), int(seconds.argmax())])
        return _Reading(seconds, "dates", _from_text(ends, None, zone_is_known=False).offsets)
    return None


def _from_text(column: Column, order: DateOrder | None, zone_is_known: bool) -> _Reading:
    wall, offsets, form = read_stamps(column, order, zone_is_known)
    lacks_offset = np.isnan(offsets)
    if lacks_offset.all():
        return _Reading(wall, form)
    if lacks_offset.mean() > 0.5:
        column.refuse(~lacks_offset, "has an offset from UTC, which other rows lack")
    column.refuse(lacks_offset, "lacks the offset from UTC that other rows have")
    seconds = wall - offsets
    return _Reading(seconds, form, (offsets[seconds.argmin()], offsets[seconds.argmax()]))


def _spell_offset(offset: float) -> str:
    hours, minutes = divmod(round(abs(offset) / 60), 60)
    return f"UTC{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"
