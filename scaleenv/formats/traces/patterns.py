"""Regular expressions over whole columns, run by Arrow (so in RE2's syntax, in linear time)."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def matches(cells: pd.Series, pattern: str) -> np.ndarray:
    """Which cells match from end to end."""
    return np.asarray(pc.match_substring_regex(pa.array(cells), f"^(?:{pattern})$"), dtype=bool)


def extract(cells: pd.Series, pattern: str) -> pd.DataFrame:
    """A column for each named group, "" where it took no part. Every cell must match."""
    groups = pc.extract_regex(pa.array(cells), f"^(?:{pattern})$")
    return (
        pa.Table.from_struct_array(groups)
        .to_pandas(types_mapper=pd.ArrowDtype)
        .set_axis(cells.index)
    )


def to_floats(cells: pd.Series) -> np.ndarray:
    return np.asarray(pa.array(cells).cast(pa.float64()))
