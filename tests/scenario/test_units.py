"""Durations and quantities, as people type them."""

import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaleenv.scenario import units


def test_quantities_as_kubernetes_reads_them(data):
    cases = json.loads(data("kubernetes/quantity_cases.json").read_text())
    read = {text: units.parse_quantity(text) for text in cases["valid"]}
    assert read == {text: Fraction(value) for text, value in cases["valid"].items()}
    assert {units.parse_quantity(text) for text in cases["capped_at_int64_max"]} == {2**63 - 1}
    for text in cases["invalid"]:
        with pytest.raises(ValueError, match="not a quantity"):
            units.parse_quantity(text)


@pytest.mark.parametrize(
    ("value", "millis"), [("500m", 500), (2, 2000), (0.1, 100), (1.001, 1001), ("100u", 1)]
)
def test_cpu_is_rounded_up_to_whole_millicores(value, millis):
    assert units.parse_millis(value) == millis


@pytest.mark.parametrize("text", ["1e3Ki", "1e3m", "512MB", "1 Gi", "1K", "1,5", "", None, True])
def test_not_quantities(text):
    with pytest.raises(ValueError, match="not a quantity"):
        units.parse_quantity(text)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("250ms", 0.25),
        ("9ms", 0.009),
        ("100ms200ms", 0.3),
        ("500us", 0.0005),
        ("1h30m", 5400),
        ("1 h 30 m", 5400),
        ("1.1h", 3960),
        (".5m", 30),
        ("2d", 172_800),
        (45, 45),
        ("45", 45),
        (1e-05, 1e-05),
        ("0s", 0),
    ],
)
def test_durations(value, seconds):
    assert units.parse_duration(value) == seconds


@pytest.mark.parametrize(
    "value", ["", "1m30", "-5s", -5, "5M", "5min", "1,5s", "1.2.3s", "15:00", "nan", True, None]
)
def test_not_durations(value):
    with pytest.raises(ValueError, match="not a duration"):
        units.parse_duration(value)


@pytest.mark.parametrize("parse", [units.parse_duration, units.parse_quantity])
def test_a_long_run_of_digits_is_refused_without_being_matched(parse):
    with pytest.raises(ValueError, match="longer than 100 characters"):
        parse("1" * 100_000 + "x")


def test_the_largest_whole_unit_is_written():
    written = [units.format_duration(s) for s in (0, 0.009, 1.5, 90, 300, 86400, 1e-9)]
    assert written == ["0s", "9ms", "1500ms", "90s", "5m", "1d", "0.000000001s"]
    assert [units.format_bytes(n) for n in (0, 1000, 3 * 2**29)] == ["0", "1000", "1536Mi"]


@pytest.mark.property
@given(st.floats(0, 3650 * units.DAY), st.integers(0, 2**55))
def test_what_is_written_reads_back_exactly(number, amount):
    seconds = units.parse_duration(abs(number))
    assert units.parse_duration(units.format_duration(seconds)) == seconds
    assert units.parse_millis(units.format_millis(amount)) == amount
    assert units.parse_whole(units.format_bytes(amount)) == amount
