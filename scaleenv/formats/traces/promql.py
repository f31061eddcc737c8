"""What a title says of its figures where it is a query, as Grafana's often are."""

import math
import re
from contextlib import suppress

from scaleenv.scenario.units import DAY, HOUR, MINUTE, parse_duration

# The function, and its window, which VictoriaMetrics lets a query leave out.
_RANGED = re.compile(
    r"\b(i?rate|increase|delta|count_over_time)\((?:.{0,500}?\[([^\]:]{1,40})|\w{1,99}_\w)"
)
_FIGURE = r"\d+(?:\.\d+)?(?:e[-+]?\d{1,2})?"
_SCALING = re.compile(rf"([*/]) *({_FIGURE})\b|(?<![\w.])(?<![*/] )(?<![*/])({_FIGURE}) *\*")
_NOT_A_TOTAL = re.compile(r"\bhistogram_quantile\b|_(sum|bytes)(_total)?\b|^\W*avg\b")
_STEP = ("$__interval", "${__interval}")


def is_query(title: str) -> bool:
    return bool(_RANGED.search(title))


def is_ratio(title: str) -> bool:
    return is_query(title) and bool(re.search(r"/ *[^\d\s]", title))


def is_per_step(title: str) -> bool:
    found = _RANGED.search(title)
    return bool(found and found[2] in _STEP and "rate" not in found[1] and factor(title) == 1)


def totals_something_else(title: str) -> bool:
    """A latency, a size, a share, or the mean of some pods."""
    return is_ratio(title) or (is_query(title) and bool(_NOT_A_TOTAL.search(title)))


def factor(title: str) -> float:
    """What its constants multiply it by, as the 1000 that turns seconds into milliseconds."""
    terms = _SCALING.findall(title) if is_query(title) else ()
    figures = ((float(after or before), sign) for sign, after, before in terms)
    return math.prod(1 / figure if sign == "/" else figure for figure, sign in figures if figure)


def counted_over(title: str) -> float | None:
    """Seconds, before any constant: 1 for rate(), and its own window for increase()."""
    found = _RANGED.search(title)
    return found and (1.0 if "rate" in found[1] else _seconds(found[2]))


def period(title: str) -> float | None:
    """None where it does not say, or its constants do more than change the unit of time."""
    if not (found := _RANGED.search(title)) or not (plain := counted_over(title)):
        return None
    units = (1.0, MINUTE, HOUR, DAY, _seconds(found[2]))
    return next((one for one in units if one and math.isclose(one, plain * factor(title))), None)


def _seconds(window: str | None) -> float | None:
    with suppress(ValueError):
        return parse_duration((window or "").strip())
    return None
