"""Durations and Kubernetes quantities, read from and written as the text people type."""

import math
import re
from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

MINUTE, HOUR, DAY, WEEK = 60.0, 3600.0, 86400.0, 604800.0
INSTANT = 1e-6  # times closer than this are the same time
INT64_MAX = 2**63 - 1
_LONGEST_TEXT = 100  # matching takes cubic time on a long run of digits

_NANOS = {"d": 86400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9}
_NANOS |= {"ms": 10**6, "us": 10**3}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_EXPONENT = r"[eE][+-]?\d{1,3}"
_DURATION_PART = re.compile(rf"({_NUMBER}) ?(ms|us|d|h|m|s) ?")
_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", start=1)}
_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate("num kMGTPE", start=-3)}
_QUANTITY = re.compile(rf"([+-]?{_NUMBER}(?:{_EXPONENT}$)?)([KMGTPE]i|[numkMGTPE])?")


def _text(value: object) -> str:
    text = str(value)
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"{text[:20]!r}... is longer than {_LONGEST_TEXT} characters")
    return text


def parse_duration(value: object) -> float:
    """Seconds in `250ms`, `1h30m` or a bare number, to the nearest nanosecond."""
    text = _text(value)
    if re.fullmatch(rf"{_NUMBER}(?:{_EXPONENT})?", text):
        parts = [(text, "s")]
    elif text and not _DURATION_PART.sub("", text):
        parts = _DURATION_PART.findall(text)
    else:
        raise ValueError(f"{value!r} is not a duration such as 250ms, 30s, 5m or 1h30m")
    nanos = round(sum(Fraction(number) * _NANOS[unit] for number, unit in parts))
    if nanos > 3650 * _NANOS["d"]:
        raise ValueError(f"{value!r} is longer than the limit of 3650d")
    return nanos / 10**9


def format_duration(seconds: float) -> str:
    """The largest unit that gives a whole number, so that the text reads back exactly."""
    nanos = round(Fraction(str(seconds)) * 10**9)
    for unit, size in _NANOS.items():
        if nanos and nanos % size == 0:
            return f"{nanos // size}{unit}"
    return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


def parse_quantity(value: object) -> Fraction:
    """A Kubernetes quantity, exactly: rounded up to a billionth, binary ones capped at int64."""
    match = _QUANTITY.fullmatch(_text(value))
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
def _capped_millis(value: object) -> int:
    millis = parse_millis(value)
    if not 0 <= millis <= 10**9:
        raise ValueError(f"{value!r} is outside 0 to 1,000,000 cores")
    return millis


def _capped_bytes(value: object) -> int:
    amount = parse_whole(value)
    if not 0 <= amount <= 2**55:
        raise ValueError(f"{value!r} is outside 0 to 32Pi")
    # Kubernetes itself writes 0.1Gi as 107374182400m, so only tiny amounts are taken for slips.
    if str(value).endswith("m") and 0 < amount < 1024:
        raise ValueError(
            f"{value!r} is in thousandths of a byte; did you mean {str(value)[:-1]}Mi?"
        )
    return amount


# The parsers hold these types' own bounds: a `Field` here would replace those that a key adds.
Duration = Annotated[float, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
Millis = Annotated[int, BeforeValidator(_capped_millis), PlainSerializer(format_millis)]
Bytes = Annotated[int, BeforeValidator(_capped_bytes), PlainSerializer(format_bytes)]
Share = Annotated[float, Field(ge=0, le=1)]
