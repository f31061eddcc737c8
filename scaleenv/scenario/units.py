"""Durations and Kubernetes quantities, read from and written as the text people type."""

import math
import re
from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
INT64_MAX = 2**63 - 1

_SECONDS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": 1.0, "ms": 1e-3, "us": 1e-6}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_DURATION_PART = re.compile(rf"({_NUMBER}) ?(ms|us|d|h|m|s) ?")
_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", start=1)}
_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate("num kMGTPE", start=-3)}
_QUANTITY = re.compile(rf"([+-]?{_NUMBER}(?:[eE][+-]?\d{{1,3}})?)([KMGTPE]i|[numkMGTPE])?")


def parse_duration(value: object) -> float:
    """Seconds in `250ms`, `1h30m` or a bare number."""
    text = str(value)
    if re.fullmatch(rf"{_NUMBER}(?:e[+-]?\d{{1,2}})?", text):
        return float(text)
    if not text or _DURATION_PART.sub("", text):
        raise ValueError(f"{value!r} is not a duration such as 250ms, 30s, 5m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))


def format_duration(seconds: float) -> str:
    """The largest unit that gives a whole number, so that the text reads back exactly."""
    for unit, size in _SECONDS.items():
        count = round(seconds / size)
        if count and count * size == seconds:
            return f"{count}{unit}"
    return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


def parse_quantity(value: object) -> Fraction:
    """A Kubernetes quantity, exactly: rounded up to a billionth, binary ones capped at int64."""
    match = _QUANTITY.fullmatch(str(value))
    if not match:
        raise ValueError(f"{value!r} is not a quantity such as 500m, 2 or 512Mi")
    number, suffix = Fraction(match[1]), match[2] or " "
    if suffix in _BINARY:
        amount = min(number * _BINARY[suffix], Fraction(INT64_MAX))
    else:
        amount = number * _DECIMAL[suffix]
    return Fraction(math.ceil(amount * 10**9), 10**9)


def parse_millis(value: object) -> int:
    return math.ceil(parse_quantity(value) * 1000)


def parse_whole(value: object) -> int:
    return math.ceil(parse_quantity(value))


def format_millis(millis: int) -> str:
    return f"{millis}m" if millis % 1000 else str(millis // 1000)


def format_bytes(amount: int) -> str:
    for suffix, size in reversed(_BINARY.items()):
        if amount and amount % size == 0:
            return f"{amount // size}{suffix}"
    return str(amount)


# The caps leave room to add amounts up and take percentages of them in int64.
Duration = Annotated[
    float,
    Field(ge=0, le=3650 * DAY),
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration),
]
Millis = Annotated[
    int, Field(ge=0, le=10**9), BeforeValidator(parse_millis), PlainSerializer(format_millis)
]
Bytes = Annotated[
    int, Field(ge=0, le=2**55), BeforeValidator(parse_whole), PlainSerializer(format_bytes)
]
Share = Annotated[float, Field(ge=0, le=1)]
