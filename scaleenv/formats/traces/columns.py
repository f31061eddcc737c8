"""Which columns hold the times, and which might hold the load."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scaleenv.errors import InputError, suggest
from scaleenv.formats.tables import Column, Table
from scaleenv.formats.traces.dates import CLOCK, STAMP
from scaleenv.formats.traces.numbers import is_missing, is_number
from scaleenv.formats.traces.patterns import matches
from scaleenv.formats.traces.times import SMALLEST_EPOCH, is_compact
from scaleenv.formats.traces.vocabulary import names_load, names_time


def find_time_column(table: Table, name: str | None) -> Column:
    """The times; a column of dates is joined with a column of times of day."""
    column = named_column(table, name, "--time-column") if name else _only_time_column(table)
    clocks = [other for other in table.names if _mostly(table, other, CLOCK)]
    dates = [
        other for other in table.names if is_dated(table, other) and not _has_clock(table, other)
    ]
    if len(clocks) == len(dates) == 1 and column.name in clocks + dates:
        cells = table.cells[dates[0]].str.cat(table.cells[clocks[0]], sep=" ")
        return replace(
            column, name=f"{dates[0]} + {clocks[0]}", cells=cells.astype(column.cells.dtype)
        )
    return column


def find_figure_columns(table: Table, time_name: str) -> list[str]:
    """The columns that hold figures, or that should by their title."""
    others = [name for name in table.names if name != time_name and not is_dated(table, name)]
    figures = [name for name in others if names_load(name) or is_numeric(table, name)]
    return [name for name in figures if not _only_orders_rows(table, name)]


def named_column(table: Table, name: str, flag: str) -> Column:
    for spell in (str, str.casefold):
        for candidate in table.names:
            if spell(candidate) == spell(name.strip()):
                return table.column(candidate)
    raise InputError(f"{table.path}: {flag} {name!r} is not a column; {suggest(name, table.names)}")


def spell_names(names: list[str]) -> str:
    shown = ", ".join(repr(name if len(name) <= 80 else f"{name[:77]}...") for name in names[:12])
    return shown if len(names) <= 12 else f"{shown} and {len(names) - 12} more"


def _only_time_column(table: Table) -> Column:
    dated = [name for name in table.names if is_dated(table, name)]
    titled = [name for name in table.names if names_time(name)]
    epochs = [name for name in table.names if _is_epoch(table, name) and not names_load(name)]
    found = (
        [name for name in dated if _has_clock(table, name)]
        or [name for name in epochs if name in titled]
        or dated
        or epochs
        or titled
    )
    if len(found) == 1:
        return table.column(found[0])
    problem = "several columns hold times" if found else "no column holds times that can be read"
    names = spell_names(found or table.names)
    raise InputError(f"{table.path}: {problem}; pass --time-column with one of {names}")


def _sample(table: Table, name: str) -> pd.Series:
    """Up to 200 of the column's filled cells, from all over the file."""
    cells = table.cells[name]
    spread = cells.iloc[:: len(cells) // 200 + 1]
    if is_missing(spread).all():
        spread = cells
    return spread[~is_missing(spread)].head(200)


def _mostly(table: Table, name: str, pattern: str) -> bool:
    return _is_most(matches(_sample(table, name), pattern))


def _is_most(holds: np.ndarray) -> bool:
    return bool(holds.any() and holds.mean() >= 0.5)


def is_dated(table: Table, name: str) -> bool:
    return _mostly(table, name, STAMP) or (is_compact(table.cells[name]) and not names_load(name))


def _has_clock(table: Table, name: str) -> bool:
    return _mostly(table, name, r".*\d:\d\d.*|\d{8}T?\d{4}.*")


def is_numeric(table: Table, name: str) -> bool:
    return _is_most(is_number(_sample(table, name)))


def _is_epoch(table: Table, name: str) -> bool:
    return _is_most(_plain_numbers(_sample(table, name)) >= SMALLEST_EPOCH)


def _only_orders_rows(table: Table, name: str) -> bool:
    """Row numbers, or the time over again."""
    if name == "__index_level_0__" or (names_time(name) and _is_epoch(table, name)):
        return True
    steps = np.diff(_plain_numbers(table.cells[name].head(200)))
    return name == table.names[0] and len(table.names) > 2 and bool((steps == 1).all())


def _plain_numbers(cells: pd.Series) -> np.ndarray:
    return pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float)
