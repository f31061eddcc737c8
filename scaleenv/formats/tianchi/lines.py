"""The competition's files have no header, and lines of any width."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..tables import read_text

LARGEST = 10**9  # which leaves room to add millionths up in int64


class Line(NamedTuple):
    path: Path
    number: int
    cells: list[str]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {cause}")

    def expect(self, columns: str, optional: int = 0) -> list[str]:
        """The cells, with empty ones for the `optional` last columns."""
        width = columns.count(",") + 1
        if not width - optional <= len(self.cells) <= width:
            text = ",".join(self.cells)[:60]
            raise self.error(f"expected `{columns}` between commas, not {text!r}")
        return self.cells + [""] * (width - len(self.cells))

    def amount(self, text: str, what: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value <= LARGEST:
            header = " (these files have no header)" if self.number == 1 else ""
            raise self.error(f"{what} is {text[:30]!r}, not a number from 0 to {LARGEST:,}{header}")
        return value

    def whole(self, text: str, what: str, least: int = 0) -> int:
        value = self.amount(text, what)
        if value != int(value) or value < least:
            raise self.error(f"{what} is {text}, not a whole number of {least} or more")
        return int(value)

    def find(self, name: str, known: Mapping[str, int], what: str) -> int:
        if name not in known:
            raise self.error(f"unknown {what} {name[:60]!r}")
        return known[name]


def read_lines(path: Path) -> list[Line]:
    """Those that hold anything, without the empty cells at their end."""
    lines = []
    for number, text in enumerate(read_text(path).split("\n"), start=1):
        if text := text.rstrip(', \t"'):
            lines.append(Line(path, number, [cell.strip(' \t"') for cell in text.split(",")]))
    return lines


def number_names(lines: Iterable[Line], what: str) -> dict[str, int]:
    """By the first column, in order."""
    numbers: dict[str, int] = {}
    for line in lines:
        if (name := line.cells[0]) in numbers or not name:
            raise line.error(f"{what} {name!r} is listed twice" if name else f"no {what} is named")
        numbers[name] = len(numbers)
    return numbers
