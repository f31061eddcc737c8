"""Stabilization: limits on how a replica count may change, whoever asks for the change."""

from typing import Annotated, Literal

from pydantic import Field

from .base import Section
from .units import HOUR, Duration

MAX_RATE_POLICIES = 8


class RatePolicy(Section):
    """At most `value` pods, or percent, of change within `period`."""

    type: Literal["Pods", "Percent"]
    value: int = Field(gt=0, le=10**6)
    period: Duration = Field(gt=0, le=HOUR / 2)


class ScalingRules(Section):
    """One direction of an HPA's `behavior`."""

    window: Duration = Field(le=HOUR)
    select: Literal["Max", "Min", "Disabled"] = "Max"
    policies: tuple[RatePolicy, ...] = Field(min_length=1, max_length=MAX_RATE_POLICIES)


class ScaleUp(ScalingRules):
    window: Duration = Field(0.0, le=HOUR)
    policies: tuple[RatePolicy, ...] = Field(
        (
            RatePolicy(type="Pods", value=4, period=15),
            RatePolicy(type="Percent", value=100, period=15),
        ),
        min_length=1,
        max_length=MAX_RATE_POLICIES,
    )


class ScaleDown(ScalingRules):
    window: Duration = Field(300.0, le=HOUR)
    policies: tuple[RatePolicy, ...] = Field(
        (RatePolicy(type="Percent", value=100, period=15),),
        min_length=1,
        max_length=MAX_RATE_POLICIES,
    )


class NoGuard(Section):
    kind: Literal["none"] = "none"


class CooldownGuard(Section):
    """After a change, the next one in the same direction waits this long."""

    kind: Literal["cooldown"] = "cooldown"
    up: Duration = 0.0
    down: Duration = 300.0


class WindowGuard(Section):
    """The HPA's `behavior`: rolling windows over the requests, then rate policies."""

    kind: Literal["window"] = "window"
    up: ScaleUp = ScaleUp()
    down: ScaleDown = ScaleDown()


class Ramp(Section):
    """Largest steps, and the least time before a decrease. The defaults are Katalyst's."""

    kind: str
    max_up: int = Field(10, ge=1, le=10**6)
    max_down: int = Field(2, ge=1, le=10**6)
    down_period: Duration = 30.0
    since: Literal["decrease", "change"] = "decrease"


class RampGuard(Ramp):
    kind: Literal["ramp"] = "ramp"


Guard = Annotated[NoGuard | CooldownGuard | WindowGuard | RampGuard, Field(discriminator="kind")]
