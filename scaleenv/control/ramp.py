"""The slow-down rule, for replicas and for cores: largest steps, and pauses between changes."""

import numpy as np

from ..jit import Record, Records, inline, record
from ..scenario.autoscale import MAX_REPLICAS
from ..scenario.base import Section
from ..scenario.guards import CooldownGuard, Ramp, WindowGuard
from ..scenario.units import INSTANT

# No guard, a cooldown and a ramp are all the same rule with different numbers.
LIMITS = record(
    max_up=np.int64,
    max_down=np.int64,
    up_pause=np.float64,
    down_pause=np.float64,
    rise_pauses_fall=np.bool_,
    windowed=np.bool_,
)


def build_limits(rule: Section) -> Records:
    """One row. A rule that is neither a cooldown nor a ramp limits nothing here."""
    windowed = isinstance(rule, WindowGuard)
    limits = np.array([(MAX_REPLICAS, MAX_REPLICAS, 0, 0, False, windowed)], LIMITS)
    if isinstance(rule, CooldownGuard):
        limits["up_pause"], limits["down_pause"] = rule.up, rule.down
    elif isinstance(rule, Ramp):
        limits["max_up"], limits["max_down"] = rule.max_up, rule.max_down
        limits["down_pause"], limits["rise_pauses_fall"] = rule.down_period, rule.since == "change"
    return limits


@inline
def pauses(limits: Record, since_up: float, since_down: float) -> tuple[float, float]:
    """Seconds until a rise, and until a fall, is allowed."""
    since = min(since_up, since_down) if limits.rise_pauses_fall else since_down
    up, down = limits.up_pause - since_up, limits.down_pause - since
    return up if up > INSTANT else 0.0, down if down > INSTANT else 0.0


@inline
def slow_down(limits: Record, current: int, since_up: float, since_down: float) -> tuple[int, int]:
    """The lowest and highest size that pauses and largest steps allow."""
    up_left, down_left = pauses(limits, since_up, since_down)
    lowest = current if down_left > 0.0 else current - limits.max_down
    return lowest, current if up_left > 0.0 else current + limits.max_up
