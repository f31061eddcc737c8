"""Traces that must be read, and to the right values."""

import gzip
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scaleenv.errors import InputError
from scaleenv.formats.traces import read_trace

START = datetime(2024, 3, 15, 13, 0)
START_SECONDS = 1710507600  # date -ud '2024-03-15 13:00' +%s
PLAIN = (
    "timestamp,requests\n2024-03-15 13:00:00,120\n2024-03-15 13:01:00,60\n2024-03-15 13:02:00,180\n"
)
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "trace.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(path, **options)

    return write_and_read


def minutes(cells, title="requests", spell=str, separator=";"):
    rows = [(spell(START + timedelta(minutes=i)), str(cell)) for i, cell in enumerate(cells)]
    return "\n".join(separator.join(row) for row in [("time", title), *rows])


def assert_is_plain(trace):
    assert (trace.rps.tolist(), trace.step, trace.start) == ([2, 1, 3], 60, START_SECONDS)


FILES = {
    "plain": PLAIN,
    "gzip": gzip.compress(PLAIN.encode()),
    "utf-8 mark": PLAIN.encode("utf-8-sig"),
    "utf-16 tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "latin-1 title": ("Requêtes\n" + PLAIN).encode("latin-1"),
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "semicolons": PLAIN.replace(",", ";"),
    "bars": PLAIN.replace(",", " | "),
    "spaces": PLAIN.replace(",", "   "),
    "sep row": "sep=^\n" + PLAIN.replace(",", "^"),
    "titles": "Traffic report,\nExported,2024-04-01\n\n" + PLAIN,
    "comments": "# from the balancer\n" + PLAIN + "# end\n",
    "empty rows": PLAIN.replace("120\n", "120\n\n,\n  \n"),
    "units row": PLAIN.replace("requests\n", "load\n,req/min\n"),
    "total": PLAIN + "Total,360\n",
    "no header": PLAIN.partition("\n")[2],
    "repeated header": PLAIN.replace("120\n", "120\ntimestamp,requests\n"),
    "trailing separators": PLAIN.replace("0\n", "0,\n"),
    "row numbers": ",t,requests\n0,1710507600,120\n1,1710507660,60\n2,1710507720,180",
    "unsorted": "t,hits\n1710507720,180\n1710507600,120\n1710507660,60",
    "jitter": "t,hits\n1710507600,120\n1710507661,60\n1710507719,180",
    "date and time apart": PLAIN.replace("timestamp", "Date,Time").replace(" ", ","),
    "a note over two lines": PLAIN.replace("\n", ",\n").replace("60,", '60,"up\nand down"'),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_the_same_however_it_is_saved(read, name):
    assert_is_plain(read(FILES[name]))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%dT%H:%M:%S.%f+05:30",
        "%Y-%m-%d %H:%M:%S -0700 MST",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S,000",
        "%a, %d %b %Y %H:%M:%S GMT",
        "[%d/%b/%Y:%H:%M:%S -0400]",
        "%B %d, %Y @ %H:%M:%S.000",
        "%Y%m%d%H%M",
        "%Y%m%dT%H%M%SZ",
    ],
)
def test_start_is_the_wall_clock_time_as_written(read, form):
    assert_is_plain(read(minutes([120, 60, 180], spell=lambda time: time.strftime(form))))


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_epochs_in_any_unit(read, per_second):
    def spell(time):
        return str(int(time.replace(tzinfo=UTC).timestamp()) * per_second)

    assert_is_plain(read(minutes([120, 60, 180], spell=spell)))
    in_tokyo = read(minutes([120, 60, 180], spell=spell), timezone="Asia/Tokyo")
    assert in_tokyo.start == START_SECONDS + 9 * 3600


def test_spreadsheet_dates_and_elapsed_time_are_noted(read):
    serial = read("time,requests\n45366.541667,120\n45366.542361,60\n45366.543056,180")
    assert_is_plain(serial)
    assert "spreadsheet" in serial.notes[0]
    elapsed = read("minute,requests\n0,120\n1,60\n2,180")
    assert (elapsed.rps.tolist(), elapsed.step, elapsed.start) == ([2, 1, 3], 60, 0)
    assert "units of 1 min" in elapsed.notes[0]


@pytest.mark.parametrize(
    ("order", "day"), [("day-first", "2024-02-01"), ("month-first", "2024-01-02")]
)
def test_date_order_settles_an_ambiguous_date(read, order, day):
    trace = read("t,hits\n01/02/2024 00:00,1\n01/02/2024 00:01,2", date_order=order)
    assert trace.start == pd.Timestamp(day).timestamp()


@pytest.mark.parametrize(
    ("title", "cells", "options", "rps"),
    [
        ("rps", ["1,5", "2.000,25"], {}, [1.5, 2000.25]),
        ("rps", ["1,234,567", "1e3"], {}, [1234567, 1000]),
        ("rps", ["1\xa0234,5", "1'000"], {}, [1234.5, 1000]),
        ("rps", ["1,234", "2"], {"decimal": ","}, [1.234, 2]),
        ("rps", ["1,234", "2"], {"decimal": "."}, [1234, 2]),
        ("web", ["850 req/s", "1.2K req/s", "0", "500 mreq/s"], {}, [850, 1200, 0, 0.5]),
        ("web", ["120 rpm", "6 K rpm"], {}, [2, 100]),
        ("requests", ["600", "1.2 K", "6 Mil"], {}, [10, 20, 100_000]),
        ("Requests/5min", [600, 300], {}, [2, 1]),
        ("RequestCount", [600, 300], {}, [10, 5]),
        ("sum(rate(http_requests_total[5m]))", [600, 300], {}, [600, 300]),
        ("sum(increase(http_requests_total[5m]))", [600, 300], {}, [2, 1]),
        ("sum(increase(hits_total[5m])) / 300", [600, 300], {}, [600, 300]),
        ("sum(increase(hits_total[5m]))/5", [600, 300], {}, [10, 5]),
        ("sum(increase(hits_total[2m30s:15s]))", [600, 300], {}, [4, 2]),
        ("increase(hits_total[$__interval])", [600, 300], {}, [10, 5]),
        ("round(sum(rate(hits_total[1m])*60))", [600, 300], {}, [10, 5]),
        ("300 * sum(rate(hits_total[5m]))", [600, 300], {}, [2, 1]),
        ("rate(hits_total) * 60", [600, 300], {}, [10, 5]),
        ("rate (5m) [req/min]", [600, 300], {}, [10, 5]),
        ("value", [600, 300], {"values": "rate"}, [600, 300]),
        ("rps", [600, 300], {"values": "count"}, [10, 5]),
        ("hits;calls", ["60;6", "120;12"], {"column": "Calls"}, [0.1, 0.2]),
    ],
)
def test_figures_become_requests_a_second(read, title, cells, options, rps):
    trace = read(minutes(cells, title), **options)
    assert trace.rps == pytest.approx(rps)
    assert trace.notes == ()


def test_a_bare_value_column_is_noted(read):
    assert "--values rate" in read(minutes([120, 60], "value")).notes[0]


@pytest.mark.parametrize(("gaps", "rps"), [("hold", [1, 2, 2, 2, 9]), ("zero", [1, 2, 0, 0, 9])])
def test_gaps_never_see_the_future(read, gaps, rps):
    lines = minutes(["", 1, 2, "NaN", "absent", 9], "rps").splitlines()
    trace = read("\n".join(line for line in lines if "absent" not in line), gaps=gaps)
    assert trace.rps.tolist() == rps
    assert trace.start == START_SECONDS + 60
    assert trace.describe()["gaps"] == "1 (2 min in all, the longest 2 min)"
    assert len(trace.notes) == 2


@pytest.mark.parametrize("day", [(2024, 3, 30), (2024, 10, 26)], ids=["forward", "back"])
@pytest.mark.parametrize("step", [900, 3600])
@pytest.mark.parametrize("direction", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(("form", "zone"), [("%F %T%z", None), ("%F %T", "Europe/Berlin")])
def test_a_clock_change_leaves_no_gap_and_no_repeat(read, day, step, direction, form, zone):
    first = datetime(*day, 22, tzinfo=BERLIN).timestamp()
    rows = [f"{datetime.fromtimestamp(first + i * step, BERLIN):{form}},{i}" for i in range(30)]
    trace = read("\n".join(["time,rps", *rows[::direction]]), timezone=zone)
    assert trace.rps.tolist() == list(range(30))
    assert (trace.step, trace.start % 86400) == (step, 22 * 3600)
    assert "clocks change by 1 h" in trace.notes[0]


@pytest.mark.parametrize("others", ["", ",200,512"])
def test_a_row_for_each_request_is_counted_by_the_second(read, others):
    rows = [f"2024-03-15 13:00:{second}{others}" for second in ("00.1", "03.9", "00.7", "01.0")]
    trace = read("\n".join(["time" + (others and ",status,bytes"), *rows]))
    assert (trace.rps.tolist(), trace.step, trace.start) == ([2, 1, 0, 1], 1, START_SECONDS)


def test_a_log_of_whole_seconds_is_not_taken_for_long_form(read):
    counts = np.random.default_rng(0).poisson(20, 60)
    rows = [
        f"{START_SECONDS + i},/home,200" for i, count in enumerate(counts) for _ in range(count)
    ]
    assert read("\n".join(["ts,path,status", *rows])).rps.tolist() == counts.tolist()


def test_a_long_log_gets_wider_bins(read):
    trace = read(f"ts\n{START_SECONDS}\n{START_SECONDS + 10**7}\n{START_SECONDS + 12 * 10**6}")
    assert trace.step == 10
    assert trace.rps.sum() * trace.step == pytest.approx(3)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("kind", ["int64", "float32", "Int32"])
def test_parquet_with_a_time_index(read, zone, kind):
    index = pd.date_range(START, periods=3, freq="min", tz=zone)
    frame = pd.DataFrame({"requests": [120, 60, 180]}, index).astype(kind).assign(tags=[[1]] * 3)
    assert_is_plain(read(frame.to_parquet()))


def test_describe(read):
    described = read(PLAIN).describe()
    del described["file"]
    assert described == {
        "rows": "3",
        "times": "column 'timestamp': dates, no time zone",
        "values": "column 'requests': count per 1 min (by its title)",
        "step": "1 min",
        "span": "3 min from 2024-03-15 13:00:00",
        "mean": "2 requests/s",
        "peak": "3 requests/s at 2024-03-15 13:02:00",
        "gaps": "none",
    }


@pytest.mark.property
@settings(max_examples=40)
@given(
    rates=st.lists(st.integers(1, 10**8).map(lambda n: n / 100), min_size=2, max_size=30),
    step=st.sampled_from([1, 15, 60, 300, 3600, 86400]),
    separator=st.sampled_from(";\t|"),
    mark=st.sampled_from(".,"),
    form=st.sampled_from(["%FT%T", "%FT%T-03:00", "%d/%m/%Y %T", "%b %d %Y %I:%M:%S %p"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    random=st.randoms(),
)
def test_what_is_written_is_read(
    tmp_path_factory, rates, step, separator, mark, form, encoding, random
):
    rows = [
        f"{START + timedelta(seconds=i * step):{form}}{separator}" + f"{rate}".replace(".", mark)
        for i, rate in enumerate(rates)
    ]
    random.shuffle(rows)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_text("\n".join([f"time{separator}rps", *rows]), encoding)
    trace = read_trace(path)
    assert (trace.rps.tolist(), trace.step, trace.start) == (rates, step, START_SECONDS)


@pytest.mark.property
@settings(max_examples=100)
@given(
    content=st.sampled_from([c.encode() if isinstance(c, str) else c for c in FILES.values()]),
    at=st.integers(0, 110),
    cut=st.integers(0, 30),
    junk=st.binary(max_size=4) | st.text('0123456789,;."-:+eTZ# \n', max_size=6).map(str.encode),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(
    tmp_path_factory, content, at, cut, junk
):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(content[:at] + junk + content[at + cut :])
    try:
        trace = read_trace(path)
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert np.isfinite(trace.rps).all() and trace.rps.min() >= 0 and trace.describe()
