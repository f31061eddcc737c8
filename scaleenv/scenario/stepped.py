"""Scenarios whose episodes are a whole number of equal steps."""

from .units import format_duration

MAX_STEPS = 200_000


def count_steps(episode: float, interval: float) -> int:
    return int(episode / interval + 1e-9)


def check_steps(episode: float, interval: float) -> None:
    if not 1 <= count_steps(episode, interval) <= MAX_STEPS:
        raise ValueError(
            f"episode ({format_duration(episode)}) must be 1 to {MAX_STEPS:,} "
            f"times interval ({format_duration(interval)})"
        )
