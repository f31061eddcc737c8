"""Dates and times of day written as text."""

import re
from datetime import UTC
from typing import Literal, get_args

import numpy as np
import pandas as pd
from dateutil import parser

from scaleenv.formats.tables import Column
from scaleenv.formats.traces.patterns import extract, matches, to_floats

DateOrder = Literal["day-first", "month-first"]

CLOCK = (
    r"(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?"
    r"[ \x{202f}]*(?P<half>[AaPp]\.?[Mm]\.?)?"
    r" *(?P<zone>[A-Z]{1,5}|z)?(?P<offset>[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?)?"
    r"(?: [A-Z]{3,5}| \(.*\))?"
)
_DATE = (
    r"(?P<date>(?:[A-Za-z]{3,9},? )?"  # a weekday
    r"(?:\d{1,4}[-/. ]+(?:\d\d?|[A-Za-z]{3,9})[-/., ]+\d{1,4}|[A-Za-z]{3,9}\.? +\d\d?,? \d{4}))"
)
STAMP = rf"['\[]?{_DATE}(?:(?:[Tt_:]|,? +(?:at |@ )?){CLOCK})?\]?"

_MAX_DATES = 40_000  # over a century of days


def read_stamps(
    column: Column, order: DateOrder | None, zone_is_known: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    """Wall-clock seconds since 1970, offsets from UTC (NaN where none), and the dates' form."""
    column.refuse(~matches(column.cells, STAMP), "is not a date and time")
    parts = extract(column.cells, STAMP)
    midnights, form = _midnights(column, parts["date"], order)
    return midnights + _time_of_day(column, parts), _offsets(column, parts, zone_is_known), form


def _midnights(column: Column, dates: pd.Series, order: DateOrder | None) -> tuple[np.ndarray, str]:
    # Rows share few dates, so each is parsed once.
    codes, distinct = pd.factorize(dates)
    column.refuse(codes >= _MAX_DATES, f"takes the file past {_MAX_DATES:,} different dates")
    readings = {
        candidate: np.array([_midnight(date, candidate) for date in distinct])[codes]
        for candidate in ([order] if order else get_args(DateOrder))
    }
    failures = {candidate: np.isnan(reading).sum() for candidate, reading in readings.items()}
    best = min(readings, key=lambda candidate: failures[candidate])
    is_ordered = re.match(r"\D*\d\d?[-/. ]+\d\d?[-/. ]", distinct[0])
    column.refuse(np.isnan(readings[best]), f"is not a {best if is_ordered else 'valid'} date")
    # Nobody writes the month first with dots.
    if len(readings) == 2 and not any(failures.values()) and "." not in distinct[0]:
        column.refuse(
            readings["day-first"] != readings["month-first"],
            "may have the day or the month first; pass --date-order day-first or month-first",
        )
    return readings[best], f"{best} dates" if is_ordered else "dates"


def _midnight(date: str, order: DateOrder) -> float:
    year_first = bool(re.match(r"\D*\d{4}", date))
    try:
        day = parser.parse(date, dayfirst=order == "day-first" and not year_first)
    except (ValueError, OverflowError):
        return np.nan
    # It swaps the day and the month where that helps.
    figures = re.findall(r"\d+", date)
    is_swapped = len(figures) == 3 and int(figures[year_first or order == "day-first"]) != day.month
    return np.nan if is_swapped else day.replace(tzinfo=UTC).timestamp()


def _time_of_day(column: Column, parts: pd.DataFrame) -> np.ndarray:
    hour, minute, second = (
        to_floats(parts[field].replace("", "0").str.replace(",", "."))
        for field in ("hour", "minute", "second")
    )
    has_half = (parts["half"] != "").to_numpy(bool)
    column.refuse(has_half & (hour > 12), "is not a time on a 12-hour clock")
    is_afternoon = parts["half"].str.lower().str.startswith("p").to_numpy(bool)
    hour = np.where(has_half, hour % 12 + 12 * is_afternoon, hour)
    return 3600 * hour + 60 * minute + second


def _offsets(column: Column, parts: pd.DataFrame, zone_is_known: bool) -> np.ndarray:
    codes, distinct = pd.factorize(parts["offset"])
    offsets = np.array([_offset_seconds(offset) for offset in distinct])[codes]
    is_utc = parts["zone"].isin(["Z", "z", "UTC", "GMT"]).to_numpy(bool)
    offsets[is_utc & np.isnan(offsets)] = 0
    if not zone_is_known:
        column.refuse(
            (parts["zone"] != "").to_numpy(bool) & np.isnan(offsets),
            "abbreviates its time zone; name it with --timezone, such as Europe/Berlin",
        )
    return offsets


def _offset_seconds(offset: str) -> float:
    match = re.fullmatch(r"([+-])(\d\d??):?(\d\d)?", offset)
    if not match:
        return np.nan
    return int(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3] or 0))
