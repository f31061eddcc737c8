"""From a CSV or Parquet file, gzipped or not, to columns of text that know their line numbers."""

import csv
import gzip
import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from scaleenv.errors import InputError

MAX_BYTES = 512 * 2**20  # on disk, and again once unpacked
MAX_ROWS = 10_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000

# Ties go to the earlier one: a comma may be a decimal mark, and a space part of a date.
_SEPARATORS = "\t;|, "
_SAMPLE_LINES = 200
_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"]
_FIGURE = re.compile(r"^\W*\d|\d:\d\d")  # a number, date or time, as opposed to a label
_SIZE_UNIT = re.compile(r"[(\[]?(m|milli\w*|[KMGT]i?B|[KMGT]i)[)\]]?")
_SPACES_BETWEEN_CELLS = re.compile(
    r"(?<=\S) +(?! |$|\d\d?:\d\d|[AP]M\b|UTC\b|[+-]\d\d:?\d\d)", re.M
)


@dataclass(frozen=True)
class Column:
    path: Path
    name: str
    cells: pd.Series  # trimmed text, "" where empty, indexed by line number
    row_word: str  # "line", or "row" for Parquet

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.cells.index[row]}"

    def error(self, row: int, cause: str) -> InputError:
        """An error whose `cause` continues a sentence that opens with the cell."""
        cell = f"{self.cells.iloc[row][:60]!r} in column {self.name!r}"
        return InputError(f"{self.path}, {self.place(row)}: {cell} {cause}")

    def refuse(self, bad: np.ndarray | pd.Series, cause: str) -> None:
        """Raises `error` for the first row where `bad` holds, if there is one."""
        rows = np.flatnonzero(np.asarray(bad, dtype=bool))
        if rows.size:
            raise self.error(rows[0], cause)

    def take(self, rows: np.ndarray | list[int]) -> "Column":
        return replace(self, cells=self.cells.iloc[rows])


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame  # at least one row; a column with no title is called "column 3"
    separator: str | None  # None for Parquet

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, name: str) -> Column:
        return Column(self.path, name, self.cells[name], "line" if self.separator else "row")


def read_table(path: str | Path) -> Table:
    """Reads a table, telling its format by its content. Title, comment and empty rows go."""
    return parse_table(Path(path), read_bytes(Path(path)))


def parse_table(path: Path, data: bytes) -> Table:
    table = _parquet_table(path, data) if data.startswith(b"PAR1") else _text_table(path, data)
    if table.cells.empty:
        raise InputError(f"{path}: has a header but no rows")
    return _without_total(table) if len(table.cells) > 1 else table


def _without_total(table: Table) -> Table:
    """Spreadsheets often end on a sum."""
    labels = table.cells.iloc[:, 0]
    is_total = labels.iloc[-1].lower().rstrip(":") in ("total", "totals", "grand total", "sum")
    is_series = (labels.iloc[:-1] == labels.iloc[-1]).any()
    return replace(table, cells=table.cells.iloc[:-1]) if is_total and not is_series else table


def read_text(path: Path) -> str:
    """A text file, gzipped or not, with every kind of line end as a newline."""
    return _lines(path, read_bytes(path))


def read_bytes(path: Path) -> bytes:
    try:
        check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            is_gzip = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if is_gzip else file).read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    check_limit(path, len(data), MAX_BYTES, "bytes once unpacked")
    return data


def check_limit(path: Path, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{path}: is over the limit of {limit:,} {what}; cut it or aggregate it")


def check_shape(path: Path, rows: int, columns: int) -> None:
    check_limit(path, rows, MAX_ROWS, "rows")
    check_limit(path, columns, MAX_COLUMNS, "columns")
    check_limit(path, rows * columns, MAX_CELLS, "cells")


def _parquet_table(path: Path, data: bytes) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        unpacked = sum(
            file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)
        )
        check_limit(path, unpacked, MAX_BYTES, "bytes once unpacked")
        typed = file.read()
        typed = typed.select([i for i, field in enumerate(typed.schema) if _has_text_form(field)])
        cells = _frame([column.cast(pa.large_string()) for column in typed.columns])
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as Parquet ({error})") from None
    cells.index += 1
    cells.columns = _distinct_names(typed.column_names)
    return Table(path, cells, separator=None)


def _has_text_form(field: pa.Field) -> bool:
    # A duration would become a bare number, its unit lost.
    kinds = (pa.types.is_nested, pa.types.is_binary, pa.types.is_duration)
    return not any(is_kind(field.type) for is_kind in kinds)


def _text_table(path: Path, data: bytes) -> Table:
    text = _lines(path, data)
    sample = _sample(text)
    if not sample:
        raise InputError(f"{path}: is empty")
    try:
        separator = _declared_separator(text) or _likely_separator(list(sample.values()))
        if separator == " ":
            text, separator = _SPACES_BETWEEN_CELLS.sub("\t", text), "\t"
            sample = _sample(text)
        rows = {number: _split(line, separator) for number, line in sample.items()}
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from None

    header, first_line, width = _layout(rows)
    check_shape(path, text.count("\n") - first_line + 1, width)
    body = text.split("\n", first_line - 1)[-1]
    cells = _parse(path, body, separator, width, first_line)
    header = (header + [""] * width)[:width]
    cells.columns = _distinct_names(header)
    is_empty = (cells == "").all(axis="columns")
    first = cells.iloc[:, 0]
    is_comment = first.str.startswith("#") & ~first.isin(_SPREADSHEET_ERRORS)
    is_header = (cells == header).all(axis="columns")  # files joined end to end repeat it
    return Table(path, cells[~(is_empty | is_comment | is_header)], separator)


def decode(data: bytes) -> str:
    # JSON's rule for byte-order marks (UTF-8, 16 and 32) suits any text.
    return data.decode(json.detect_encoding(data), errors="replace")


def _lines(path: Path, data: bytes) -> str:
    text = decode(data)
    opening = text[:4096]
    if len(re.findall(r"[\x00-\x08]", opening)) > len(opening) / 200:
        raise InputError(f"{path}: is not CSV, gzipped CSV or Parquet; export it as one of them")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[!?h])', opening):
        raise InputError(f"{path}: holds JSON or markup, not a table; export it as CSV or Parquet")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n\x1a") + "\n"


def _sample(text: str) -> dict[int, str]:
    """The first lines that hold anything, by line number."""
    lines = text[: 2**20].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    return {
        number: line
        for number, line in enumerate(lines, start=1)
        if line.strip(_SEPARATORS + '"`') and not _declared_separator(line)
    }


def _declared_separator(text: str) -> str | None:
    declaration = re.match(r'"?sep=([\t -!#-~])', text, re.IGNORECASE)
    return declaration[1] if declaration else None


def _likely_separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreeing_lines(separator: str) -> int:
        widths = Counter(len(_split(line, separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    enough = sum(bool(re.search(r"\d", line)) for line in lines) / 2
    best = max(_SEPARATORS[:-1], key=agreeing_lines)
    if agreeing_lines(best) >= enough:
        return best
    # Spaces also occur within cells, so every line must agree, the header included.
    widths = {len(_SPACES_BETWEEN_CELLS.split(line)) for line in lines if line[0] != "#"}
    return " " if len(widths) == 1 and widths != {1} else ","


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _layout(rows: dict[int, list[str]]) -> tuple[list[str], int, int]:
    """The header (empty where there is none), the line where the body starts, and its width."""
    shapes = {line: tuple(bool(_FIGURE.search(c)) for c in row) for line, row in rows.items()}
    with_figures = Counter(shape for shape in shapes.values() if any(shape))
    if not with_figures:
        first = min(rows)
        return rows[first], first + 1, len(rows[first])
    usual = with_figures.most_common(1)[0][0]
    first_usual = next(line for line, shape in shapes.items() if shape == usual)
    width = len(usual)

    def labels(line: int) -> int:
        """How many of the line's cells are words above figures."""
        pairs = zip(rows[line], usual, strict=False)
        return sum(bool(cell) and figure and not _FIGURE.search(cell) for cell, figure in pairs)

    # A separator at the end of each row may be missing from the header.
    needed = width - (rows[first_usual][-1] == "")
    above = [line for line in rows if line < first_usual and len(rows[line]) >= needed]
    titles = [line for line in above if labels(line) and not shapes[line][usual.index(True)]]
    if titles:
        header = max(reversed(titles), key=lambda line: (labels(line), len({*rows[line]} - {""})))
        header -= header - 1 in titles and any(map(_SIZE_UNIT.fullmatch, rows[header]))
        names = [cell.lstrip("# ") for cell in rows[header]]
        below = rows.get(header + 1, [])
        has_units = len(below) == len(names) and not any(shapes[header + 1])
        has_units &= "" in below or any(map(_SIZE_UNIT.fullmatch, below))
        if has_units:
            names = [f"{name} {unit}".strip() for name, unit in zip(names, below, strict=True)]
        return names, header + 1 + has_units, width
    if len(rows.get(first_usual - 1, [])) > 1 and not any(shapes[first_usual - 1]):
        # Too short a header, as above unquoted decimal commas: parsing will say so.
        return rows[first_usual - 1], first_usual, len(rows[first_usual - 1])
    return [], min(above, default=first_usual), width


def _parse(path: Path, body: str, separator: str, width: int, first_line: int) -> pd.DataFrame:
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(separator + " \t`")[:1] in ("", "#"):
            skipped.append(row.number - 1)
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(i) for i in range(width)]
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader((body or "\n").encode()),
            # Only a single thread numbers the rows.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowException:
        if not ragged:
            raise InputError(f"{path}: has an unclosed quote, or a row of over 1 MiB") from None
        row = ragged[0]
        raise InputError(
            f"{path}, line {first_line + row.number - 1}: {row.text[:60]!r} has "
            f"{row.actual_columns} cell(s) where other rows have {width}"
        ) from None

    cells = _frame(parsed.columns)
    rows = len(cells) + len(skipped)
    cells.index = first_line + np.delete(np.arange(rows), skipped)
    if rows < body.count("\n"):  # some quoted cell spans lines
        breaks = sum(cells[i].str.count("\n").to_numpy(int) for i in cells)
        cells.index += np.cumsum(breaks) - breaks
        _refuse_swallowed_rows(path, cells.iloc[np.flatnonzero(breaks)], separator)
    return cells


def _refuse_swallowed_rows(path: Path, spanning: pd.DataFrame, separator: str) -> None:
    """A stray quote takes the rows after it into its cell, and parsing does not object."""
    for line, *row in spanning.itertuples():
        for later_line in (part for cell in row for part in cell.split("\n")[1:]):
            if later_line.count(separator) >= len(row) - 1 and re.search(r"\d", later_line):
                raise InputError(f"{path}, line {line}: a quote opens here and is not closed")


def _frame(columns: list[pa.ChunkedArray]) -> pd.DataFrame:
    texts = (pd.Series(column, dtype=pd.ArrowDtype(pa.large_string())) for column in columns)
    # Quotes survive parsing where a space precedes them.
    return pd.DataFrame({i: t.fillna("").str.strip(' \t\xa0"') for i, t in enumerate(texts)})


def _distinct_names(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, title in enumerate(header, start=1):
        names.append(title if title and title not in names else f"column {position}")
    return names
