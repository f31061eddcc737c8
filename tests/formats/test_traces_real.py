"""Real traces, checked against the standard library's reading of them."""

import csv
from collections import Counter
from datetime import UTC, datetime

import pytest

from scaleenv.errors import InputError
from scaleenv.formats.traces import read_trace


def rows_of(path):
    with path.open() as file:
        _, *rows = csv.reader(file)
    return [(datetime.fromisoformat(t).replace(tzinfo=UTC).timestamp(), n) for t, n, *_ in rows]


@pytest.mark.parametrize(
    ("name", "step", "missing"),
    [
        ("nasa_jul95", 60, 0),
        ("worldcup98", 60, 0),
        ("servegen_m_large", 600, 0),
        ("nyc_taxi", 1800, 0),
        ("Twitter_volume_AMZN", 300, 0),
        ("elb_request_count_8c0756", 300, 8),
    ],
)
def test_counts(data, name, step, missing):
    path = data(f"requests/{name}.csv")
    trace, rows = read_trace(path), rows_of(path)
    assert (trace.step, trace.start, len(trace.rps)) == (step, rows[0][0], len(rows) + missing)
    assert all(trace.rps[int(time - trace.start) // step] == float(n) / step for time, n in rows)


def test_a_row_for_each_request(data):
    path = data("requests/AzureLLMInferenceTrace_conv.csv")
    trace = read_trace(path)
    counted = {trace.start + second: rps for second, rps in enumerate(trace.rps) if rps}
    assert counted == Counter(int(time) for time, _ in rows_of(path))


def test_a_grafana_export_with_units(data):
    path = data("kubernetes/files/metrics/grafana-formatted-units.csv")
    with pytest.raises(InputError, match="--column"):
        read_trace(path)
    with pytest.raises(InputError, match="is in 'V'"):
        read_trace(path, column="beacon_vbus")
    trace = read_trace(path, column="beacon_vbus", values="rate")
    assert (trace.step, trace.rps.max()) == (12 * 3600, 5.1)
