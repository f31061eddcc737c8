"""From a file of any format to its table, or to its series if it is an export in JSON."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scaleenv.errors import InputError
from scaleenv.formats import tables
from scaleenv.formats.tables import Column, Table
from scaleenv.formats.traces import columns
from scaleenv.formats.traces.dates import DateOrder
from scaleenv.formats.traces.exports import Export, find_exports, parse_json
from scaleenv.formats.traces.numbers import Decimal
from scaleenv.formats.traces.series import MAX_SERIES, Series, split_table
from scaleenv.formats.traces.times import Times, read_times

_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_JSON_AFTER_TEXT = re.compile(r'^\{\s*"\w+" ?:', re.MULTILINE)  # parsing will name the line


@dataclass(frozen=True)
class Spelling:
    """How times and numbers are written, where a file leaves it open."""

    time_column: str | None = None
    date_order: DateOrder | None = None
    decimal: Decimal | None = None
    timezone: str | None = None

    def times(self, column: Column, separator: str | None) -> Times:
        return read_times(
            column,
            date_order=self.date_order,
            timezone=self.timezone,
            decimal=self.decimal,
            separator=separator,
        )


def read_series(path: Path, spelling: Spelling) -> list[Series]:
    """Every series in a file."""
    content = read_file(path, spelling)
    if isinstance(content, list):
        return content
    table, times = content
    return split_table(table, times, columns.find_figure_columns(table, times.column.name))


def read_file(path: Path, spelling: Spelling) -> tuple[Table, Times] | list[Series]:
    data = tables.read_bytes(path)
    opening = tables.decode(data[:4096])
    if _JSON.match(opening) or _JSON_AFTER_TEXT.search(opening):
        documents = parse_json(path, tables.decode(data))
        if exports := find_exports(path, documents):
            return _exported_series(path, exports, spelling)
        table = _table_of_records(path, documents)
    else:
        table = tables.parse_table(path, data)
    if len(table.cells) < 2:
        raise InputError(f"{path}: has only one row, and a trace needs at least two")
    time_column = columns.find_time_column(table, spelling.time_column)
    return table, spelling.times(time_column, table.separator)


def _exported_series(path: Path, exports: list[Export], spelling: Spelling) -> list[Series]:
    lengths = [len(export.times) for export in exports]
    if not any(lengths):
        raise InputError(f"{path}: holds no samples; check the query's names and its time range")
    if max(lengths) == 1:
        raise InputError(
            f"{path}: has only one sample in a series, and a trace needs at least two; "
            "export a range of time (from Prometheus, with query_range)"
        )
    tables.check_limit(path, len(exports), MAX_SERIES, "series")
    tables.check_limit(path, sum(lengths), tables.MAX_ROWS, "samples")
    stamps = Column(path, "time", _cells([t for export in exports for t in export.times]), "sample")
    times, found, end = spelling.times(stamps, None), [], 0
    values = _cells([value for export in exports for value in export.values])
    for export in filter(lambda export: export.times, exports):
        rows = np.arange(end, end := end + len(export.times))
        figures = Column(path, export.name, values, "sample")
        known = {key: getattr(export, key) for key in ("unit", "source", "notes")}
        found.append(
            Series(export.name, export.title, export.labels, times, figures, None, rows, **known)
        )
    return found


def _table_of_records(path: Path, documents: list[Any]) -> Table:
    records = documents[0] if len(documents) == 1 else documents
    if not (records and isinstance(records, list) and all(isinstance(r, dict) for r in records)):
        raise InputError(
            f"{path}: holds JSON, but no series from Prometheus, CloudWatch, Datadog, Grafana or "
            "Graphite, and no list of records"
        )
    names = list(dict.fromkeys(name for record in records for name in record))
    tables.check_shape(path, len(records), len(names))
    cells = {name: _cells([record.get(name) for record in records]) for name in names}
    return Table(path, pd.DataFrame(cells), separator=None)


def _cells(values: list[Any]) -> pd.Series:
    """As a table would hold them. A ratio's infinity is no measurement."""
    gone = (None, math.inf, -math.inf)
    texts = ["" if v in gone else str(v).encode(errors="replace").strip() for v in values]
    array = pa.array(texts, pa.large_string())
    return pd.Series(array, range(1, len(texts) + 1), dtype=pd.ArrowDtype(array.type))
