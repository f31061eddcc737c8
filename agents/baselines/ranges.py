"""Spans of time for `-tuned` to try: whole steps, the short ones more finely."""

from typing import TYPE_CHECKING, Any

from scaleenv.scenario.units import format_duration

if TYPE_CHECKING:
    from optuna import Trial


def suggest_duration(trial: "Trial", name: str, longest: float, scenario: Any) -> str:
    """From none to `longest`."""
    steps = trial.suggest_int(name, 1, int(longest / scenario.interval) + 1, log=True) - 1
    return format_duration(steps * scenario.interval)


def suggest_period(trial: "Trial", name: str, longest: float, scenario: Any) -> str:
    """From one step to `longest`."""
    steps = trial.suggest_int(name, 1, max(int(longest / scenario.interval), 1), log=True)
    return format_duration(steps * scenario.interval)
