"""Traces that must be refused, with the place, the cause and the option that settles it."""

import gzip
import re

import pandas as pd
import pytest

from scaleenv.errors import InputError
from scaleenv.formats import tables
from scaleenv.formats.traces import read_trace


def minutes(*cells, title="requests", separator=","):
    rows = [f"2024-03-15 13:{i:02}:00{separator}{cell}" for i, cell in enumerate(cells)]
    return "\n".join([f"time{separator}{title}", *rows]) + "\n"


def at(*times):
    return "time,requests\n" + "".join(f"{time},5\n" for time in times)


@pytest.fixture
def refusal(tmp_path):
    def write_and_refuse(content, **options):
        path = tmp_path / "trace.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with pytest.raises(InputError) as caught:
            read_trace(path, **options)
        assert str(caught.value).startswith(str(path))
        return str(caught.value)

    return write_and_refuse


GOOD = minutes(1, 3, 2)
EPOCH = 1710507600
CASES = {
    "empty": ("", "is empty"),
    "header only": ("time,requests\n", "no rows"),
    "one row": (minutes(1), "only one row"),
    "binary": (bytes(range(256)), "is not CSV"),
    "other json": ('{"status": "success"}', "JSON, but no series"),
    "cut json": ('{"data":\n{"result": [', "line 2: not valid JSON"),
    "json after text": ('HTTP/1.1 200 OK\n\n{"data": 1}', "line 1: not valid JSON"),
    "deep json": ("[" * 100_000, "nested too deep"),
    "failed query": ('{"status": "error", "error": "bad step"}', "error: bad step"),
    "no match": ('{"data": {"resultType": "matrix", "result": []}}', "holds no samples"),
    "no datapoints": ('{"Label": "RequestCount", "Datapoints": []}', "holds no samples"),
    "instant query": ('[{"metric": {}, "value": [1710507600, "1"]}]', "query_range"),
    "histograms": ('[{"metric": {}, "histograms": []}]', "histogram_count"),
    "uneven lists": ('{"Timestamps": [1, 2], "Values": [1]}', "more times than values"),
    "malformed export": ('{"Datapoints": [3]}', "malformed"),
    "forbidden": ('{"Timestamps": [], "Values": [], "StatusCode": "Forbidden"}', "Forbidden"),
    "negative sample": ('{"Timestamps": [0, 1], "Values": [1, -1]}', "sample 2: .*negative"),
    "cut gzip": (gzip.compress(GOOD.encode())[:-12], "cut short"),
    "cut parquet": (pd.DataFrame({"a": [1]}).to_parquet()[:-20], "as Parquet"),
    "all zeros": (minutes(0, 0), "zero throughout"),
    "no values": (minutes("", "NaN", 1), "fewer than two values"),
    "negative": (minutes(1, -2, 3), "line 3: '-2' in column 'requests' is negative"),
    "infinite": (minutes(1, "inf", 3), "line 3: 'inf' .* not a number"),
    "overflow": (minutes(1, "1e999", 3), "line 3: .* limit"),
    "garbage": (minutes(1, 2, "12abc"), "line 4: '12abc'"),
    "garbage first time": (GOOD.replace("2024-03-15 13:00:00", "oops"), "line 2: 'oops'"),
    "lines after titles": ("Title\n\n" + GOOD + "\n# x\n2024-03-15 13:03:00,?", r"line 9: '\?'"),
    "lines after a break": (minutes('1,"a\nb"', "2,", "x,", title="hits,note"), "line 5: 'x'"),
    "spreadsheet error": (GOOD + "#VALUE!,4", "line 5: '#VALUE!'"),
    "ragged": (minutes(1, 2, "3,4"), "line 4: .* 3 cell"),
    "bare decimal commas": (minutes("1,5", "2,5"), "line 2: .* 3 cell"),
    "open quote": (minutes("1,a", "2,a", '3,"b', "4,c", title="hits,note"), "line 4: a quote"),
    "two value columns": (minutes("1,5", "3,4", title="a,b"), "--column with one of 'a', 'b'"),
    "two time columns": (f"start,end,n\n{EPOCH},{EPOCH},1\n{EPOCH},{EPOCH},2", "--time-column"),
    "no time column": ("a,b\n5,1\n7,3", "--time-column"),
    "only even times": (f"time\n{EPOCH}\n{EPOCH + 60}\n{EPOCH + 120}", "--values events"),
    "count or rate": (minutes(1, 2.5, title="value"), "line 3: .*--values rate"),
    "not requests": (minutes("4 V", "5 V", title="bus"), "'V'.*--values"),
    "latency": (minutes(40, 50, title="latency"), "may not hold requests"),
    "mixed units": (minutes("4 rps", "5 rps", "6 rpm"), "line 4: .*unit"),
    "thousands or decimals": (minutes(5, "1.234", separator=";"), "line 3: .*--decimal"),
    "mixed marks": (minutes("1,5", "2,5", "3.5", separator=";"), "line 4: '3.5'"),
    "day or month": (at("01/02/2024 00:00", "01/02/2024 00:01"), "line 2: .*--date-order"),
    "no such date": (at("2024-02-29 00:00", "2024-02-30 00:00"), "line 3: .*valid date"),
    "zone abbreviation": (at("2024-02-01 00:00 CST", "2024-02-01 00:01 CST"), "--timezone"),
    "mixed offsets": (at("2024-02-01T00:00Z", "2024-02-01T00:01"), "line 3: .*offset"),
    "repeated time": (GOOD + "2024-03-15 13:01:00,3", "line 5: .*of line 3.*--timezone"),
    "long form": (
        "t,pod,value\n" + "".join(f"{EPOCH + 60 * (i // 2)},{'ab'[i % 2]},1\n" for i in range(8)),
        "2 series; pass --column .*pod=.a.*'sum'",
    ),
    "long form in turns": (
        "t,pod,value\n" + "".join(f"{EPOCH + 30 * i},{'ab'[i % 2]},1\n" for i in range(8)),
        "2 series; pass --column .*pod=.a.*'sum'",
    ),
    "off the grid": (at(*(EPOCH + s for s in (*range(0, 900, 60), 845))), "line 17: .*usual step"),
    "change of step": (
        at(*(EPOCH + s for s in (*range(0, 1200, 60), *range(1200, 6000, 300)))),
        "line 22: .*5 min apart",
    ),
    "stray year": (GOOD + "2042-03-15 13:03:00,1", "line 5: .*from the other rows"),
    "stray zero": (at(EPOCH, 0, EPOCH + 60, EPOCH + 120), "line 3: '0'"),
    "stray request": (f"t\n{EPOCH}.1\n{EPOCH}.3\n{EPOCH + 1}\n{EPOCH + 10**8}", "line 5: "),
    "far future": (GOOD + "9999-03-15 13:03:00,1", "line 5: .*1900 and 2200"),
    "too many steps": (at(*(EPOCH + s for s in (0, 1, 2, 10**7, 2 * 10**7))), "10,000,000 steps"),
}


@pytest.mark.parametrize("name", CASES)
def test_bad_files(refusal, name):
    content, expected = CASES[name]
    assert re.search(expected, refusal(content))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"column": "request"}, "did you mean 'requests'"),
        ({"column": "time"}, "holds the times"),
        ({"time_column": "when"}, "--time-column 'when' is not a column"),
        ({"timezone": "Berlin"}, "--timezone 'Berlin'"),
        ({"date_order": "european"}, "--date-order must be"),
        ({"values": "events", "column": "requests"}, "takes no --column"),
    ],
)
def test_bad_options(refusal, options, expected):
    assert expected in refusal(GOOD, **options)


def test_a_time_that_the_clocks_skipped(refusal):
    content = at("2024-03-31 01:00", "2024-03-31 02:00")
    assert re.search("line 3: .*never happened", refusal(content, timezone="Europe/Berlin"))


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_what_is_not_a_file(tmp_path, name):
    with pytest.raises(InputError, match="cannot be read"):
        read_trace(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "size", "content", "expected"),
    [
        ("MAX_BYTES", 50, GOOD, "50 bytes;"),
        ("MAX_BYTES", 1000, gzip.compress(b"0" * 100_000), "1,000 bytes once unpacked"),
        ("MAX_ROWS", 2, GOOD, "2 rows"),
        ("MAX_ROWS", 2, pd.DataFrame({"a": [1, 2, 3]}).to_parquet(), "2 rows"),
        ("MAX_COLUMNS", 1, GOOD, "1 columns"),
        ("MAX_CELLS", 5, GOOD, "5 cells"),
    ],
    ids=["bytes", "gzip bomb", "rows", "parquet rows", "columns", "cells"],
)
def test_size_limits(refusal, monkeypatch, limit, size, content, expected):
    monkeypatch.setattr(tables, limit, size)
    assert f"over the limit of {expected}" in refusal(content)


@pytest.mark.parametrize("separator", ",;")
def test_a_point_in_only_some_counts_may_group_thousands(refusal, tmp_path, separator):
    content = minutes("1.100", "950", "1.020", separator=separator)
    assert "decimal mark or a thousands mark" in refusal(content)
    (tmp_path / "grouped.csv").write_text(content)
    assert (60 * read_trace(tmp_path / "grouped.csv", decimal=",").rps).round().tolist() == [
        1100,
        950,
        1020,
    ]
