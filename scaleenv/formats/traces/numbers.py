"""Numbers as people write them: decimal commas, grouped thousands, units."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from scaleenv.formats.tables import Column
from scaleenv.formats.traces.patterns import extract, matches, to_floats
from scaleenv.formats.traces.vocabulary import parse_unit

Decimal = Literal[".", ","]

_MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "no data"]
_GROUPING = " '_\u2019\xa0\u202f"
_NUMBER_AND_UNIT = (
    rf"(?P<number>[-+]?[.,]?\d(?:[\d.,{_GROUPING}]*\d)?(?:[eE][-+]?\d+)?)"
    r"[ \xa0]*(?P<unit>[A-Za-zµ°%/][A-Za-z/ .]*)?"
)
_PLAIN = r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?"


def is_missing(cells: pd.Series) -> np.ndarray:
    return cells.str.lower().isin(_MISSING).to_numpy(bool)


def is_number(cells: pd.Series) -> np.ndarray:
    return matches(cells, _NUMBER_AND_UNIT)


def read_numbers(column: Column, decimal: Decimal | None, separator: str | None) -> np.ndarray:
    """The cells, which carry no unit, as floats."""
    # Between commas a point is decimal, unless only some figures have one, as 1.100 beside 950.
    point_is_decimal = decimal == "." or (decimal is None and separator in (",", None))
    if separator == "," and not decimal and matches(column.cells, r"\d{1,3}").any():
        point_is_decimal = not matches(column.cells, r"0|[1-9]\d{0,2}(\.\d{3})?").all()
    if point_is_decimal and matches(column.cells, _PLAIN).all():
        return to_floats(column.cells)
    mark = decimal or _decimal_mark(column)
    fits = matches(column.cells, _spelling(mark))
    column.refuse(~fits, f"is not a number with {mark!r} as its decimal mark (see --decimal)")
    digits = column.cells.str.replace(f"[{_grouping(mark)}]", "", regex=True)
    return to_floats(digits.str.replace(",", "."))


def read_quantities(
    column: Column, decimal: Decimal | None, separator: str | None
) -> tuple[np.ndarray, str]:
    """The cells as floats, with multipliers such as K applied, and the unit that they share."""
    if matches(column.cells, _PLAIN).all():  # the common case, several times as fast
        return read_numbers(column, decimal, separator), ""
    column.refuse(~is_number(column.cells), "is not a number")
    parts = extract(column.cells, _NUMBER_AND_UNIT)
    digits = replace(column, cells=parts["number"])
    numbers = read_numbers(digits, decimal, separator)

    codes, spellings = pd.factorize(parts["unit"])
    units = [parse_unit(spelling) for spelling in spellings]
    numbers = numbers * np.array([unit.multiplier for unit in units])[codes]
    # Zero is zero in any unit, and is often written with none.
    names = pd.Series(np.array([unit.name for unit in units], dtype=object)[codes])
    usual = names[numbers != 0].mode().get(0, "")
    others = f"are in {usual!r}" if usual else "have none"
    column.refuse((names != usual) & (numbers != 0), f"differs in its unit: other cells {others}")
    return numbers, usual


def read_in_units(
    column: Column,
    decimal: Decimal | None,
    separator: str | None,
    sizes: dict[str, float],
    unstated: float,
) -> tuple[np.ndarray, bool]:
    """For cells such as `950 ms` and `1.2 s`. Also says whether any cell has a unit."""
    column.refuse(~is_number(column.cells), "is not a number")
    parts = extract(column.cells, _NUMBER_AND_UNIT)
    codes, units = pd.factorize(parts["unit"])
    factors = np.array([sizes.get(unit, np.nan) if unit else unstated for unit in units])[codes]
    column.refuse(np.isnan(factors), f"has none of the units {', '.join(sizes)}")
    numbers = read_numbers(replace(column, cells=parts["number"]), decimal, separator)
    return numbers * factors, any(units)


def _decimal_mark(column: Column) -> Decimal:
    with_point = matches(column.cells, _spelling("."))
    with_comma = matches(column.cells, _spelling(","))
    if with_point.all() and with_comma.all():
        column.refuse(
            column.cells.str.contains("[.,]"),
            "may have a decimal mark or a thousands mark; pass --decimal . or --decimal ,",
        )
    return "," if with_comma.sum() > with_point.sum() else "."


def _spelling(mark: Decimal) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_grouping(mark)}]\d{{3}})+"
    return rf"[-+]?((\d+|{grouped})([{mark}]\d+)?|[{mark}]\d+)([eE][-+]?\d+)?"


def _grouping(mark: Decimal) -> str:
    return _GROUPING + ("," if mark == "." else ".")
