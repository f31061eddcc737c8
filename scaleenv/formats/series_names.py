"""Series' names in Prometheus' notation, `metric{label="value"}`, which Grafana also writes."""

import re
from typing import NamedTuple

_MATCHER = r'\s*([^=!,{}"]+?)\s*(!?=)\s*(?:"((?:[^"\\]|\\.)*)"|([^,{}"]*?))\s*(?:,|$)'
_BRACES = re.compile(r'\{(?:[^{}"]|"[^"]*")*\}')
_LONGEST = 2_000


class Matcher(NamedTuple):
    label: str
    is_equal: bool
    value: str


def join_name(metric: str, labels: dict[str, str]) -> str:
    pairs = ", ".join(f'{label}="{value}"' for label, value in labels.items())
    return f"{metric}{{{pairs}}}" if pairs else metric


def split_name(name: str) -> tuple[str, dict[str, str]]:
    """A name's metric and its labels. A query keeps its text, less the labels in it."""
    metric, matchers = parse_selector(name)
    labels = {matcher.label: matcher.value for matcher in matchers if matcher.is_equal}
    return labels.pop("__name__", None) or _BRACES.sub("", metric[:_LONGEST]), labels


def parse_selector(text: str) -> tuple[str, list[Matcher]]:
    """What stands before the braces, and what is in them. Quotes are optional."""
    metric, brace, rest = text.strip().partition("{")
    inside, matchers = rest.removesuffix("}"), []
    if not (brace and rest.endswith("}")) or len(text) > _LONGEST:
        return text.strip(), []
    while inside.strip():
        found = re.match(_MATCHER, inside)
        if not found:
            return text.strip(), []
        matchers.append(Matcher(found[1], found[2] == "=", found[3] or found[4] or ""))
        inside = inside[found.end() :]
    return metric.strip(), matchers
