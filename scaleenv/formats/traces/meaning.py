"""Whether rows are single requests, counts per interval or rates."""

from dataclasses import dataclass

import numpy as np

from scaleenv.errors import InputError
from scaleenv.formats.tables import Column
from scaleenv.formats.traces import vocabulary
from scaleenv.formats.traces.times import Times
from scaleenv.formats.traces.trace import Values, spell_duration

_ASK = "pass --values count (requests per row) or --values rate (requests a second)"


@dataclass(frozen=True)
class Meaning:
    values: Values
    period: float  # the seconds that each figure is counted over
    reason: str
    notes: tuple[str, ...] = ()

    def spell(self) -> str:
        return f"{self.values} per {spell_duration(self.period)} ({self.reason})"


def rows_are_requests(times: Times, figure_columns: list[str]) -> bool:
    """Decides for a file that came with neither --values nor --column."""
    if any(map(vocabulary.names_load, figure_columns)):
        return False
    instants, rows_at_each = np.unique(times.seconds, return_counts=True)
    waits = np.diff(instants)
    if not waits.size:
        return not figure_columns
    usual_wait = np.quantile(waits, 0.5, method="lower")
    is_periodic = (
        np.mean(np.abs(waits - usual_wait) <= 0.1 * usual_wait) > 0.6
        and np.mean(rows_at_each == np.median(rows_at_each)) > 0.8
    )
    if is_periodic:
        return False
    if usual_wait <= 1 or all(map(vocabulary.names_request_detail, figure_columns)):
        return True
    raise InputError(
        f"{times.column.path}: the rows are unevenly spaced, so each may be one request or one "
        "measurement; pass --values events, --values count or --values rate"
    )


def find_meaning(
    column: Column, figures: np.ndarray, unit: str, step: float, values: Values | None
) -> Meaning:
    """Counts or rates: by the option, else the cells' unit, the title, or the figures."""
    is_load = vocabulary.unit_is_load(unit)
    unit_period = vocabulary.rate_period(unit) if is_load else None
    period = unit_period or vocabulary.rate_period(column.name)
    if values:
        ignored = () if is_load else (f"the unit {unit!r} in column {column.name!r} is ignored",)
        return Meaning(values, step if values == "count" else period or 1, "by --values", ignored)
    if not is_load:
        raise column.error(0, f"is in {unit!r}, not in requests; to use it anyway, {_ASK}")
    if period:
        return Meaning("rate", period, f"by the unit {unit!r}" if unit_period else "by its title")
    return _unstated_counts(column, figures, unit, step)


def _unstated_counts(column: Column, figures: np.ndarray, unit: str, step: float) -> Meaning:
    notes: tuple[str, ...] = ()
    if _keeps_rising(figures):
        if vocabulary.names_counter(column.name):
            raise InputError(
                f"{column.path}: column {column.name!r} keeps rising like a running total; export "
                "its rate or increase, or pass --values count if each row stands alone"
            )
        notes += (f"column {column.name!r} keeps rising, but is not read as a running total",)

    is_fractional = np.abs(figures - np.round(figures)) > 1e-6
    is_stated = vocabulary.names_count(column.name) or vocabulary.names_count(unit)
    if vocabulary.names_request_detail(column.name):
        raise InputError(
            f"{column.path}: column {column.name!r} may not hold requests; if it does, {_ASK}; "
            "if each row is one request, pass --values events"
        )
    if step != 1:  # at one row a second, counts are rates
        if not is_stated:
            column.refuse(is_fractional, f"may be a count or a rate; {_ASK}")
        if is_fractional.any() or not is_stated:
            notes += (
                f"column {column.name!r} is taken as requests per {spell_duration(step)}; "
                "pass --values rate if it holds requests a second",
            )
    return Meaning("count", step, "by its title" if is_stated else "assumed", notes)


def _keeps_rising(figures: np.ndarray) -> bool:
    changes = np.diff(figures)
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    return bool(rises >= 5 and falls <= rises / 50)  # a counter falls when its process restarts
