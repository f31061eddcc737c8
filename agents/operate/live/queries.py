"""The PromQL behind each metric: the defaults, and the user's own."""

import math
import re
from collections.abc import Sequence
from string import Template

from scaleenv import InputError
from scaleenv.errors import suggest

_PODS = 'namespace="$namespace",pod=~"$pods"'
_CONTAINERS = f'{{{_PODS},container!="",container!="POD"}}[$window]'


def _requests(part: str, only: str = "") -> str:
    return f"rate(http_request_duration_seconds_{part}{{{_PODS}{only}}}[$window])"


_ALL = f"sum({_requests('count')})"
_ON_TIME = _requests("bucket", ',le=~"$slo([.]0)?"')
_FAILED = _requests("count", ',code=~"5.."')

# By a container's highest, since two jobs may scrape the same kubelet.
_BY_POD = "sum by (pod) (max by (pod, container) ({}))"
DEFAULTS = {
    "cpu": _BY_POD.format(f"rate(container_cpu_usage_seconds_total{_CONTAINERS})"),
    "memory": _BY_POD.format(f"last_over_time(container_memory_working_set_bytes{_CONTAINERS})"),
    "rps": _ALL,
    "latency": f"sum({_requests('sum')}) / {_ALL}",
    "p95": f"histogram_quantile(0.95, sum by (le) ({_requests('bucket')}))",
    "late": f"1 - sum({_ON_TIME}) / {_ALL}",
    "dropped": f"(sum({_FAILED}) or vector(0)) / {_ALL}",
    "backlog": "0",
}
PER_POD = ("cpu", "memory")
PLACEHOLDERS = ("namespace", "name", "pods", "window", "slo")

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"""
_LABELS = rf"""\{{(?:{_STRING}|[^"'`}}])*\}}"""
_SELECTOR = re.compile(rf"[A-Za-z_:][\w:]*(?:\s*{_LABELS})?|{_LABELS}")
_RANGE = re.compile(r"\[[^\]]+\]")


def choose_queries(given: Sequence[str], services: Sequence[str]) -> list[dict[str, str]]:
    """Each service's, from `[SERVICE.]METRIC=PROMQL`."""
    common: dict[str, str] = {}
    own: dict[str, dict[str, str]] = {service: {} for service in services}
    for text in given:
        key, _, promql = text.partition("=")
        service, _, metric = key.rpartition(".")
        if metric not in DEFAULTS or not promql.strip():
            hint = "should be METRIC=PROMQL" if metric in DEFAULTS else suggest(metric, DEFAULTS)
            raise InputError(f"--query {key}: {hint}")
        if service and service not in own:
            raise InputError(f"--query {key}: no service {service!r}; {suggest(service, own)}")
        (own[service] if service else common)[metric] = _checked(key, metric, promql.strip())
    return [DEFAULTS | common | queries for queries in own.values()]


def constant(promql: str) -> float | None:
    try:
        return float(promql)
    except ValueError:
        return None


def ranged_series(promql: str) -> list[str]:
    """The selectors that it reads over a range."""
    found = re.findall(rf"{_STRING}|({_SELECTOR.pattern})(\s*\[)?", promql)
    return list(dict.fromkeys(series for series, is_ranged in found if is_ranged))


def newest_sample(promql: str) -> str | None:
    """A query for the time of the newest sample that this one reads over a range."""
    stamps = [f"timestamp({series})" for series in ranged_series(promql)]
    return f"max({' or '.join(stamps)})" if stamps else None


def _checked(key: str, metric: str, promql: str) -> str:
    if (number := constant(promql)) is not None:
        if metric in ("cpu", "rps") or not 0 <= number < math.inf:
            raise InputError(f"--query {key}: cannot be the constant {promql}")
        return promql
    for name in set(Template(promql).get_identifiers()).difference(PLACEHOLDERS):
        raise InputError(f"--query {key}: unknown ${name}; {suggest(name, PLACEHOLDERS)}")
    # Asked for a bare series, Prometheus passes off a sample five minutes old as the present one.
    if _SELECTOR.fullmatch(promql):
        return f"last_over_time({promql}[$window])"
    if not _RANGE.search(re.sub(_STRING, "", promql)):
        raise InputError(
            f"--query {key}: could not tell stale samples from fresh ones; read each series "
            "over a range, as in sum(last_over_time(SERIES[$window]))"
        )
    return promql
