"""The scenario's guard, which stands between every agent and the replica count."""

from ..jit import Record, Records, inline
from ..scenario.guards import Guard, WindowGuard
from ..structs import Struct
from .behavior import DOWN, UP, build_history, build_rules, forget, rate_limit, remember, stabilize
from .ramp import build_limits, pauses, slow_down


class GuardState(Struct):
    limits: Records  # [1]
    rules: Records  # [direction], if windowed
    history: Records  # [env, service, event], if windowed


def build_guard(guard: Guard, interval: float, shape: tuple[int, int]) -> GuardState:
    window = guard if isinstance(guard, WindowGuard) else WindowGuard()
    rules = build_rules(window.up, window.down)
    return GuardState(build_limits(guard), rules, build_history(rules, interval, shape))


@inline
def begin(guard: GuardState, env: int, service: int, reading: Record) -> None:
    """Like a new HPA, a window starts with the present count as its first request."""
    forget(guard.history[env, service])
    remember(guard.history[env, service], reading.time, reading.replicas, 0)


@inline
def reach(
    guard: GuardState, env: int, service: int, spec: Record, reading: Record
) -> tuple[int, int]:
    """The lowest and highest count that the guard and the service's bounds allow now."""
    current = reading.replicas
    if guard.limits[0].windowed:
        history = guard.history[env, service]
        lowest = rate_limit(guard.rules[DOWN], history, reading.time, current, -1)
        highest = rate_limit(guard.rules[UP], history, reading.time, current, 1)
    else:
        lowest, highest = slow_down(guard.limits[0], current, reading.since_up, reading.since_down)
    return max(lowest, spec.min_replicas), min(highest, spec.max_replicas)


@inline
def grant(
    guard: GuardState, env: int, service: int, reading: Record, wanted: int, within: tuple[int, int]
) -> int:
    """The count that a request leads to, given the `reach`. A window remembers the request."""
    if not guard.limits[0].windowed:
        return min(max(wanted, within[0]), within[1])
    history = guard.history[env, service]
    stable = stabilize(guard.rules, history, reading.time, reading.replicas, wanted)
    granted = min(max(stable, within[0]), within[1])
    remember(history, reading.time, wanted, granted - reading.replicas)
    return granted


@inline
def cooldown_left(
    guard: GuardState, env: int, service: int, reading: Record
) -> tuple[float, float]:
    """The share of the wait before a rise, and before a fall, that is still to go."""
    limits = guard.limits[0]
    if not limits.windowed:
        up, down = pauses(limits, reading.since_up, reading.since_down)
        return up / max(limits.up_pause, 1e-9), down / max(limits.down_pause, 1e-9)
    up = down = 0.0
    for event in guard.history[env, service]:
        age = reading.time - event.time
        if event.proposal <= reading.replicas and age < guard.rules[UP].window:
            up = max(up, 1.0 - age / guard.rules[UP].window)
        if event.proposal >= reading.replicas and age < guard.rules[DOWN].window:
            down = max(down, 1.0 - age / guard.rules[DOWN].window)
    return up, down
