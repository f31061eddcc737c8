"""Exports of Prometheus, Grafana and CloudWatch, counters, and files with several series."""

import gzip
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from formats.loopback import matrix
from hypothesis import given, settings
from hypothesis import strategies as st

from scaleenv.errors import InputError
from scaleenv.formats.traces import read_trace

START = 1_710_507_600
RPS = [2.0, 1.0, 3.5, 3.0, 0.5, 4.0, 2.5, 1.5]
TIMES = [START + 60 * i for i in range(len(RPS))]
COUNTS = [int(60 * rate) for rate in RPS]
RATES = list(zip(TIMES, RPS, strict=True))
TOTALS = list(zip([*TIMES, TIMES[-1] + 60], np.cumsum([9000, *COUNTS]).tolist(), strict=True))


def iso(time, form="%FT%TZ"):
    return datetime.fromtimestamp(time, UTC).strftime(form)


def table(header, row, samples=RATES):
    return "\n".join([header, *(row(time, value) for time, value in samples)])


def datapoints(**statistics):
    points = [
        {"Timestamp": iso(time), "Unit": "Count", **{k: v[i] for k, v in statistics.items()}}
        for i, time in enumerate(TIMES)
    ]
    return {"Label": "RequestCount", "Datapoints": points[1::2] + points[::2]}


def metric_data(rows, **more):
    stamps, values = [iso(TIMES[i]) for i in rows], [COUNTS[i] for i in rows]
    result = {"Id": "m1", "Label": "RequestCount", "Timestamps": stamps, "Values": values}
    return {"MetricDataResults": [result], "Messages": [], **more}


def in_a_row(*documents):
    return "\n".join(map(json.dumps, documents))


FRAME = {
    "schema": {
        "meta": {"executedQueryString": "Expr: sum(increase(hits_total[1m]))\nStep: 1m0s"},
        "fields": [{"name": "Time", "type": "time"}, {"name": "Value", "type": "number"}],
    },
    "data": {"values": [[1000 * time for time in TIMES], COUNTS]},
}
COUNTER = 'http_requests_total{code=""200"", path=""/s""}'
ONE_SERIES = {
    "reply": matrix(({}, RATES)),
    "reply's data": matrix(({"job": "ops"}, RATES))["data"],
    "reply's result": matrix(({"code": "200"}, RATES))["data"]["result"],
    "reply's values": matrix(({}, RATES))["data"]["result"][0]["values"],
    "rate a minute": table("Time,sum(rate(x[5m])) * 60", lambda t, v: f"{t},{60 * v}"),
    "overlapping pages": in_a_row(matrix(({}, RATES[:5])), matrix(({}, RATES[4:]))),
    "list of pages": [matrix(({}, RATES[:5])), matrix(({}, RATES[5:]))],
    "saved query": {"query": "increase(x[1m])"} | matrix(({}, zip(TIMES, COUNTS, strict=True))),
    "recording rule": matrix(({"__name__": "job:http_requests_total:rate5m"}, RATES)),
    "counter": matrix(({"__name__": "http_requests_total", "code": "200"}, TOTALS)),
    "histogram's count": matrix(({"__name__": "http_request_duration_seconds_count"}, TOTALS)),
    "sum of counters": matrix(({}, TOTALS)),
    "victoriametrics": {"metric": {}, "values": RPS, "timestamps": [1000 * t for t in TIMES]},
    "statistics": datapoints(Sum=COUNTS),
    "all statistics": datapoints(Average=[1] * 8, Sum=COUNTS, SampleCount=COUNTS),
    "only datapoints": datapoints(Sum=COUNTS)["Datapoints"],
    "statistics a second": json.dumps(datapoints(Average=RPS)).replace('"Count', '"Count/Second'),
    "metric data": metric_data(range(7, -1, -1)),
    "metric data in pages": in_a_row(metric_data([7, 6], NextToken="x"), metric_data(range(6))),
    "cloudwatch's console": table(
        "Id,m1\nStatusCode,Complete\nMessages,\nFull label,ELB RequestCount\nLabel,RequestCount",
        lambda t, v: f"{iso(t, '%Y/%m/%d %T')},{60 * v}",
    ),
    "grafana's frames": [FRAME],
    "grafana's inspector": {"request": {}, "response": {"results": {"A": {"frames": [FRAME]}}}},
    "graphite": [{"target": "web.rps", "datapoints": [[v, t] for t, v in RATES]}],
    "records": [{"time": iso(t), "rps": v} for t, v in RATES],
    "grafana's labels": table('"Time","{path=""/m""}"', lambda t, v: f"{t}000,{v}"),
    "grafana's lack of labels": table('"Time","{}"', lambda t, v: f"{t}000,{v}"),
    "grafana's counter": table(f'"Time","{COUNTER}"', lambda t, v: f"{t}000,{v}", TOTALS),
    "grafana's rows": table("sep=;\nSeries;Time;Value", lambda t, v: f"rate(x);{iso(t)};{v}"),
    "running total": table("time,cumulative hits", lambda t, v: f"{t},{v}", TOTALS),
    "gzipped UTF-16": gzip.compress(json.dumps(matrix(({}, RATES)), indent=1).encode("utf-16")),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("exports") / "export"

    def write_and_read(content, **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(path, **options)

    return write_and_read


@pytest.mark.parametrize("name", ONE_SERIES)
def test_each_form_gives_the_same_trace(read, name):
    trace = read(ONE_SERIES[name])
    assert (trace.start, trace.step, trace.gaps) == (START, 60, ())
    assert trace.rps == pytest.approx(RPS)


FACTORS = {("web", "200"): 1, ("web", "500"): 2, ("api", "200"): 4}
ROWS = [(t, app, code, k * v) for t, v in RATES for (app, code), k in FACTORS.items()]
NAMES = [f'"{{app=""{app}"", code=""{code}""}}"' for app, code in FACTORS]
SEVERAL = {
    "reply": matrix(
        *(({"app": a, "code": c}, [(t, k * v) for t, v in RATES]) for (a, c), k in FACTORS.items())
    ),
    "wide": table(",".join(["Time", *NAMES]), lambda t, v: f"{t},{v},{2 * v},{4 * v}"),
    "long": "\n".join(["Time,app,code,rps", *(",".join(map(str, row)) for row in ROWS)]),
    "series to rows": "\n".join(
        ["Time,Metric,Value", *(f"{r[0]},{NAMES[i % 3]},{r[3]}" for i, r in enumerate(ROWS))]
    ),
    "records": [dict(zip(("time", "app", "code", "rps"), row, strict=True)) for row in ROWS],
}


@pytest.mark.parametrize("form", SEVERAL)
@pytest.mark.parametrize(
    ("column", "factor"),
    [
        ("api", 4),
        ("code=500", 2),
        ('{app="web", code="200"}', 1),
        ("sum", 7),
        ("sum(web)", 3),
        ("sum(code!=5*)", 5),
    ],
)
def test_column_picks_series_or_adds_them_up(read, form, column, factor):
    trace = read(SEVERAL[form], column=column)
    assert (trace.start, trace.step) == (START, 60)
    assert trace.rps == pytest.approx(factor * np.array(RPS))


@pytest.mark.parametrize("form", SEVERAL)
def test_several_series_are_never_added_unasked(read, form):
    with pytest.raises(InputError, match=r"holds 3 series; pass --column with one of '(.*?)'") as e:
        read(SEVERAL[form])
    assert read(SEVERAL[form], column=str(e.value).split("'")[1]).rps == pytest.approx(RPS)
    with pytest.raises(InputError, match=r"'web' matches 2 series.*'sum\(web\)'"):
        read(SEVERAL[form], column="web")
    with pytest.raises(InputError, match="'db' is no column or series"):
        read(SEVERAL[form], column="db")


def test_columns_called_like_labels_are_still_wide(read):
    content = table("time,app,db", lambda t, v: f"{t},{60 * v},{120 * v}")
    assert read(content, column="app").rps == pytest.approx(RPS)
    assert read(content, column="sum").rps == pytest.approx(3 * np.array(RPS))


def test_series_joined_on_time_keep_their_own_step(read):
    content = table("Time,a,b", lambda t, v: f"{t},{60 * v},\n{t + 17},,{120 * v}")
    assert read(content, column="b").rps == pytest.approx(2 * np.array(RPS))
    assert read(content, column="sum").rps == pytest.approx(3 * np.array(RPS))


def test_series_in_turn_through_a_clock_change(read):
    times = [
        datetime.fromtimestamp(1729983600 + 900 * i, ZoneInfo("Europe/Berlin")) for i in range(16)
    ]
    rows = [f"{name};{t:%F %T};{i + 1} rps" for name in "abc" for i, t in enumerate(times)]
    trace = read("\n".join(["Series;Time;Value", *rows]), column="b", timezone="Europe/Berlin")
    assert trace.rps.tolist() == list(range(1, 17))


@pytest.mark.parametrize(
    ("totals", "rps"),
    [
        ([600, 720, 840, 60, 180, 300], [2, 2, 1, 2, 2]),  # a restart, as PromQL takes it
        ([9000, 9060, 9180, 5000, 5180, 5240], [1, 2, 2, 3, 1]),  # of one pod in a sum
        ([0, 60, "NaN", "NaN", 420, 480], [1, 2, 2, 2, 1]),
    ],
)
def test_a_counter_that_falls_or_pauses_makes_no_burst(read, totals, rps):
    trace = read(matrix(({"__name__": "hits_total"}, zip(TIMES, totals, strict=False))))
    assert (trace.values, trace.rps.tolist()) == ("counter", rps)


def test_a_short_table_of_a_counter_that_restarts(read):
    samples = zip(TIMES, [600, 720, 840, 60, 180, 300], strict=False)
    trace = read(table("time,http_requests_total", "{},{}".format, samples))
    assert trace.rps.tolist() == [2, 2, 1, 2, 2]
    assert "restart" in trace.notes[0]


def test_what_is_not_finite_is_a_gap(read):
    trace = read(matrix(({}, zip(TIMES, [1.5, "NaN", "+Inf", 2], strict=False))), gaps="zero")
    assert (trace.rps.tolist(), trace.gaps) == ([1.5, 0, 0, 2], (2,))


def test_an_unnamed_total_needs_the_option(read):
    content = table("time,n", lambda t, v: f"{t},{v}", TOTALS)
    assert "--values counter" in read(content).notes[0]
    assert read(content, values="counter").rps == pytest.approx(RPS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (datapoints(Average=[1] * 8), "export the statistic Sum"),
        (matrix(({"__name__": "container_cpu_usage_seconds_total"}, TOTALS)), "may not hold"),
        (matrix(({"__name__": "request_duration_seconds"}, RATES)), "may not hold"),
        (matrix(({"__name__": "hits_total"}, [(t, 7) for t in TIMES])), "never rises"),
        (table("time,a,b", lambda t, v: f"{t},{v} rps,{v} rpm"), "cannot be added"),
    ],
)
def test_what_is_no_load_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, column="sum")


@pytest.mark.parametrize(
    "title",
    [
        "sum(increase(hits_total[$__rate_interval]))",
        "sum(rate(hits_total[5m])) / 1000",
        "avg(rate(hits_total[5m]))",
        "sum(rate(errors_total[5m])) / sum(rate(hits_total[5m]))",
        "histogram_quantile(0.95, rate(wait_seconds_bucket[5m]))",
        "sum(rate(container_cpu_usage_seconds_total[5m]))",
        "sum(rate(sent_bytes_total[5m]))",
        "RequestCountPerTarget",
        "Error rate",
        "Requests (k)",
    ],
)
def test_a_title_that_is_no_plain_load_needs_the_option(read, title):
    content = table(f'Time,"{title}"', lambda t, v: f"{t},{v}")
    with pytest.raises(InputError, match="--values"):
        read(content)
    assert read(content, values="rate").rps == pytest.approx(RPS)


def test_an_export_that_stops_at_a_page_says_so(read):
    assert "NextToken" in read(metric_data(range(8), NextToken="x")).notes[0]
    assert "NextToken" in read([metric_data(range(8), NextToken="x")]).notes[0]


@pytest.mark.parametrize("partial", [True, False])
def test_a_partial_answer_says_so(read, partial):
    reply = matrix(({"__name__": "rps"}, RATES)) | {"isPartial": partial}
    for export in (reply, [reply]):
        assert any("partial" in note for note in read(export).notes) == partial


@pytest.mark.property
@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 5))
def test_counters_of_pods_that_come_and_go_keep_every_request(read, seed, pods):
    rng, series, requests = np.random.default_rng(seed), [], 0
    for pod in range(pods):
        count = rng.integers(3, 40)
        times = START + rng.uniform(0, 600) + 15 * np.arange(count) + rng.uniform(0, 0.01, count)
        totals = rng.integers(1, 500, count).cumsum()
        requests += totals[-1] - totals[0]
        labels = {"__name__": "hits_total", "pod": str(pod)}
        series.append((labels, zip(times.tolist(), totals.tolist(), strict=True)))
    trace = read(matrix(*series), column="sum", gaps="zero")
    assert trace.rps.sum() * trace.step == pytest.approx(requests, rel=2e-3)
