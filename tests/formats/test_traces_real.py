"""Real traces, checked against the standard library's reading of them."""

import csv
import json
from collections import Counter
from datetime import UTC, datetime

import numpy as np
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


def test_a_list_of_prometheus_series(data):
    path = data("kubernetes/files/metrics/prometheus-bare-result-list.json")
    with pytest.raises(InputError, match="holds 9 series"):
        read_trace(path)
    (raw,) = [s["values"] for s in json.loads(path.read_text()) if s["metric"]["job"] == "fourier"]
    trace = read_trace(path, column="job=fourier")
    assert (trace.step, trace.start) == (60, raw[0][0])
    assert trace.rps.tolist() == [float(value) for _, value in raw]


def test_series_scraped_at_different_steps_add_up(data):
    path = data("kubernetes/files/metrics/prometheus-bare-result-list.json")
    means = [np.mean([float(v) for _, v in s["values"]]) for s in json.loads(path.read_text())]
    assert read_trace(path, column="sum").rps.mean() == pytest.approx(sum(means), rel=0.005)


def test_the_examples_of_cloudwatch(data):
    with pytest.raises(InputError, match="only one sample"):
        read_trace(data("kubernetes/files/metrics/cloudwatch-get-metric-data.json"))
    path = data("kubernetes/files/metrics/cloudwatch-get-metric-statistics.json")
    with pytest.raises(InputError, match="is in 'Percent'"):
        read_trace(path)
    trace = read_trace(path, values="rate")
    for point in json.loads(path.read_text())["Datapoints"]:
        hour = (datetime.fromisoformat(point["Timestamp"]).timestamp() - trace.start) / 3600
        assert trace.rps[int(hour)] == point["Maximum"]


def test_one_service_of_a_long_table(data):
    path = data("measured/online-boutique.csv")
    with path.open() as file:
        rates = [float(row["tp"]) for row in csv.DictReader(file) if row["service"] == "frontend"]
    assert read_trace(path, column="tp{service=frontend}").rps.tolist() == rates
