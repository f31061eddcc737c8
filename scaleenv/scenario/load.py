"""Where a service's requests come from: a pattern, a recorded trace or a user's function."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from ..plugins import Code
from .base import Section, spell_out_function
from .units import DAY, HOUR, MINUTE, WEEK, Duration, Share

# Fitted to real traces; docs/scenarios.md has the statistics side by side.
_PATTERNS: dict[str, dict[str, float]] = {
    "constant": {},
    "diurnal": {"daily_swing": 4.0, "drift": 0.38, "drift_time": 4 * HOUR, "noise": 0.08},
    "bursty": {
        "daily_swing": 3.0,
        "drift": 0.27,
        "drift_time": HOUR,
        "noise": 0.28,
        "bursts_per_day": 7,
        "burst_height": 1.0,
        "burst_rise": MINUTE,
        "burst_fall": 8 * MINUTE,
    },
    "flash-crowd": {
        "daily_swing": 3.0,
        "drift": 0.35,
        "drift_time": 12 * HOUR,
        "noise": 0.04,
        "bursts_per_day": 1,
        "burst_height": 3.0,
        "burst_rise": 30 * MINUTE,
        "burst_fall": 2 * HOUR,
    },
}


class Event(Section):
    """Load that comes by the clock. It is due `at` after Monday's midnight, and then `every`."""

    every: Duration = Field(DAY, ge=MINUTE, le=WEEK)
    at: Duration = Field(0.0, le=WEEK)
    lasts: Duration = Field(gt=0)
    height: float = Field(1.0, gt=0, le=1000)
    ramp: Duration = Field(30.0, gt=0)
    jitter: Duration = 0.0
    days: Literal["all", "weekdays", "weekends"] = "all"

    @model_validator(mode="after")
    def _ends_in_time(self) -> Self:
        if self.ramp > self.lasts:
            raise ValueError("ramp is longer than lasts")
        if self.jitter + self.lasts + self.ramp > self.every:
            raise ValueError(
                "jitter + lasts + ramp is longer than every, so it would overlap itself"
            )
        return self


class LoadSchedule(Section):
    events: tuple[Event, ...] = Field((), max_length=100)
    weekend: float = Field(1.0, ge=0, le=1000)
    fails: Share = 0.0


class PatternLoad(Section):
    """A daily wave, times slow drift, times noise, plus bursts. A pattern is a set of defaults."""

    pattern: Literal["constant", "diurnal", "bursty", "flash-crowd"] = "diurnal"
    mean_rps: float = Field(160.0, ge=0, le=1e9)
    daily_swing: float = Field(1.0, ge=1, le=1000)
    peak_time: Duration = Field(15 * HOUR, le=DAY)
    drift: float = Field(0.0, ge=0, le=3)
    drift_time: Duration = Field(HOUR, gt=0)
    noise: float = Field(0.0, ge=0, le=3)
    bursts_per_day: float = Field(0.0, ge=0, le=1000)
    burst_height: float = Field(1.0, ge=0, le=1000)
    burst_rise: Duration = Field(MINUTE, gt=0, le=DAY)
    burst_fall: Duration = Field(10 * MINUTE, gt=0, le=DAY)
    idle_share: float = Field(0.0, ge=0, le=0.999)
    idle_time: Duration = Field(20 * MINUTE, ge=1)
    schedule: LoadSchedule | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_from_pattern(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        return _PATTERNS.get(str(keys.get("pattern", "diurnal")), {}) | keys


class TraceLoad(Section):
    """A file of request counts or rates. The keys after `mean_rps` say how to read it."""

    trace: str
    mean_rps: float | None = Field(None, gt=0, le=1e9)
    column: str | None = None
    time_column: str | None = None
    values: Literal["count", "rate", "counter", "events"] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    gaps: Literal["hold", "zero"] = "hold"


class FunctionLoad(Section):
    """`function(times, rng)` gives the requests a second at each of an episode's times."""

    function: Code
    mean_rps: float | None = Field(None, gt=0, le=1e9)


def _variant(load: Any) -> str:
    keys = load if isinstance(load, dict) else getattr(type(load), "model_fields", ())
    return next((f"<{key}>" for key in ("trace", "function") if key in keys), "<pattern>")


Load = Annotated[
    Annotated[PatternLoad, Tag("<pattern>")]
    | Annotated[TraceLoad, Tag("<trace>")]
    | Annotated[FunctionLoad, Tag("<function>")],
    Discriminator(_variant),
    BeforeValidator(spell_out_function),
]
