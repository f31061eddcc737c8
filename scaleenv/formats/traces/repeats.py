"""Refuses rows that are not one series with one row for each time."""

import numpy as np

from scaleenv.formats.tables import Table
from scaleenv.formats.traces.times import Times
from scaleenv.formats.traces.vocabulary import names_series

_LONG_FORM = (
    "the file looks like long form, with a series for each {!r}; "
    "export one series, their sum, or a column for each"
)


def refuse_several_series(table: Table, times: Times, load_name: str) -> None:
    """The times must be in order."""
    labels = [name for name in table.names if name not in (load_name, times.column.name)]
    _refuse_repeated_times(table, times, labels)
    # Pods scraped in turn share no time, and would pass for one series with a shorter step.
    for name in filter(names_series, labels):
        column = table.column(name)
        codes, _ = column.cells.loc[times.column.cells.index].factorize()
        if np.count_nonzero(np.diff(codes)) > max(2, len(codes) / 3):
            row = int(np.argmax(column.cells != column.cells.iloc[0]))
            raise column.error(row, f"starts a second series: {_LONG_FORM.format(name)}")


def _refuse_repeated_times(table: Table, times: Times, labels: list[str]) -> None:
    repeats = np.flatnonzero(np.diff(times.seconds) == 0)
    if not repeats.size:
        return
    row = repeats[0]
    pair = table.cells.loc[times.column.cells.index[row : row + 2]]
    differing = [name for name in labels if pair[name].nunique() == 2]
    events = "pass --values events if each row is one request"
    if differing and len(repeats) >= len(times.seconds) / 4:
        advice = f"{_LONG_FORM.format(max(differing, key=names_series))} (or {events})"
    elif times.is_zoned:
        advice = f"keep one row for each time, or {events}"
    else:
        advice = f"keep one row for each time, pass --timezone if the clocks went back, or {events}"
    raise times.column.error(row + 1, f"repeats the time of {times.column.place(row)}; {advice}")
