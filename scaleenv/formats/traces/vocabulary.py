"""What column titles and the units in cells say about the figures."""

import re
from typing import NamedTuple

from scaleenv.formats.traces import promql

_SECONDS_IN = {
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["us", "microseconds"], 1e-6),
    **dict.fromkeys(["ms", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}
_RATE_PERIODS = {
    **dict.fromkeys(["rps", "qps", "tps", "reqps", "ops"], 1.0),
    **dict.fromkeys(["rpm", "qpm", "tpm", "opm", "reqpm"], 60.0),
}
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9}

_TIME = {"time", "timestamp", "ts", "t", "date", "datetime", "epoch", "unix", "elapsed", "arrival"}
_COUNT = {"count", "counts", "request", "requests", "req", "reqs", "hits", "calls", "queries"}
_COUNT |= {"invocations", "views", "pageviews", "visits", "arrivals"}
_DETAIL = {"id", "status", "code", "token", "tokens", "bytes", "size", "length", "port"}
_DETAIL |= {"latency", "duration", "response"}

_SERIES = {"series", "metric", "label", "name", "service", "app", "job", "pod", "instance", "host"}
_SERIES |= {"deployment", "workload", "container", "namespace", "field", "legend"}
_NUMBERED_LABELS = (
    ["code"],
    ["status"],
    ["status", "code"],
    ["response", "code"],
    ["le"],
    ["port"],
)
_OTHER_MEASURES = {"cpu", "memory", "mem", "utilization"}


class Unit(NamedTuple):
    multiplier: float
    name: str  # without the multiplier: "req/s" for "K req/s"


def words(title: str) -> list[str]:
    """`RequestCount/5min` gives request, count, per, 5, min."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).replace("/", " per ")
    return re.findall(r"[^\W\d_]+|[0-9]+", spaced.lower())


def names_time(title: str) -> bool:
    if names_load(title) or names_request_detail(title):
        return False
    return bool(_TIME.intersection(words(title))) or time_unit(title) is not None


def time_unit(title: str) -> float | None:
    """Seconds in the unit that a title such as `elapsed_ms` names."""
    return next((_SECONDS_IN[word] for word in words(title) if word in _SECONDS_IN), None)


def names_request_detail(title: str) -> bool:
    """Whether the column describes single requests, as a status or a size does."""
    return bool(_DETAIL.intersection(words(title)))


def names_series(title: str) -> bool:
    return bool(_SERIES.intersection(words(title)))


def names_label(title: str) -> bool:
    """Whether a column tells series apart, even if it holds numbers."""
    said = words(title)
    return said in _NUMBERED_LABELS or (len(said) == 1 and said[0] in _SERIES and title.isalpha())


def names_other_measure(title: str) -> bool:
    return bool(_OTHER_MEASURES.intersection(words(title)))


def names_failures(title: str) -> bool:
    return bool({"error", "errors", "failed", "failure", "failures"}.intersection(words(title)))


def names_thousands(title: str) -> bool:
    return bool(re.search(r"[(\[](k|K|M)[)\]]|(?i:\b(thousands|millions)\b)", title))


def names_one_replica(title: str) -> bool:
    """Its load stays level as replicas come and go, so it is not the service's."""
    return bool(re.search(r"\bper (target|pod|replica|instance)\b", " ".join(words(title))))


def names_count(title: str) -> bool:
    return bool(_COUNT.intersection(words(title))) and not _TIME.intersection(words(title))


def names_counter(title: str) -> bool:
    return bool({"total", "cumulative", "counter"}.intersection(words(title)))


def names_prometheus_counter(title: str) -> bool:
    """By its naming rules. A colon marks a recording rule, which may be anything."""
    return ":" not in title and bool(re.search(r"_(total|count)\b", title))


def names_load(title: str) -> bool:
    if names_request_detail(title):
        return False
    return names_count(title) or rate_period(title) is not None or words(title) == ["value"]


def rate_period(title: str) -> float | None:
    """The seconds that a rate is counted over: 60 for `req/min`, None for what is no rate."""
    if promql.is_query(title):
        return promql.period(title)
    said = words(title)
    per_unit = re.findall(r"\bper (?:([1-9]\d{0,5}) )?(\w+)", " ".join(said))
    window = re.findall(r":increase([1-9]\d{0,5})([smhd])\b", title)  # a recording rule
    for length, unit in window + per_unit:
        if unit in _SECONDS_IN:
            return int(length or 1) * _SECONDS_IN[unit]
    for word in said:
        if word in _RATE_PERIODS:
            return _RATE_PERIODS[word]
    is_rate = {"rate", "irate", "throughput"}.intersection(said) or said == ["tp"]
    return 1.0 if is_rate else None


def parse_unit(text: str) -> Unit:
    """Splits what follows a number. Grafana writes `1.2K req/s`, `1.2 kreq/s` and `3 Mil`."""
    for prefix, multiplier in _MULTIPLIERS.items():
        rest = text.removeprefix(prefix).strip()
        if text.startswith(prefix) and (not rest or _is_request_unit(rest)):
            return Unit(multiplier, rest)
    if text.startswith("m") and _is_request_unit(text[1:]):
        return Unit(1e-3, text[1:].strip())
    return Unit(1.0, text)


def unit_is_load(name: str) -> bool:
    return not name or _is_request_unit(name)


def _is_request_unit(text: str) -> bool:
    said = words(text)
    return bool(said) and said[0] in {"per", "c", "r", *_COUNT, *_RATE_PERIODS}
