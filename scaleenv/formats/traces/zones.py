"""Time zones, and the hours that clock changes skip or repeat."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from scaleenv.errors import InputError
from scaleenv.formats.tables import Column


def find_zone(column: Column, name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"{column.path}: --timezone {name!r} is not a zone's name, such as Europe/Berlin or UTC"
        ) from None


def offset_at(instant: float, zone: ZoneInfo) -> float:
    wall = datetime.fromtimestamp(instant, zone).replace(tzinfo=UTC)
    return float(round(wall.timestamp() - instant))


def to_utc(column: Column, wall: np.ndarray, zone: ZoneInfo) -> np.ndarray:
    """Seconds since 1970 in UTC, for what the clocks of `zone` showed."""
    stamps = pd.DatetimeIndex(np.floor(wall).astype("int64").astype("datetime64[s]"))
    summer, winter = (
        stamps.tz_localize(zone, ambiguous=np.full(len(wall), is_summer), nonexistent="NaT")
        for is_summer in (True, False)
    )
    column.refuse(
        np.asarray(summer.isna()),
        f"never happened in {zone}: the clocks went forward (see --timezone)",
    )
    earlier, later = np.minimum(summer.asi8, winter.asi8), np.maximum(summer.asi8, winter.asi8)

    repeated = np.flatnonzero(earlier != later)
    if wall[0] > wall[-1]:  # newest first
        repeated = repeated[::-1]
    years = stamps.year.to_numpy()[repeated]
    for year in np.unique(years):
        rows = repeated[years == year]
        second_pass = rows[_is_second_pass(wall[rows])]
        earlier[second_pass] = later[second_pass]
    return earlier + wall % 1


def _is_second_pass(wall: np.ndarray) -> np.ndarray:
    """Which rows of a repeated hour, oldest first, come after the clocks went back."""
    steps = np.diff(wall, prepend=wall[0])
    # Logs are a little out of order all the time; the clock change is the largest step back.
    if steps.min() < -60:
        # In long form, each series in turn goes through the hour twice.
        turns = np.cumsum(steps < 0.9 * steps.min())
        return turns % 2 == 1 if turns[-1] % 2 else np.arange(len(wall)) >= steps.argmin()
    # Hourly rows, or rows sorted by their text, show each time twice running.
    is_paired = len(wall) == 2 * len(np.unique(wall))
    return pd.Series(wall).duplicated().to_numpy() & is_paired
