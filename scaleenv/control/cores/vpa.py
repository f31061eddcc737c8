"""The recommender of Kubernetes' Vertical Pod Autoscaler: a percentile of a decaying histogram."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from ...jit import Floats, Record, Records, inline, kernel, record
from ...scenario.base import Section
from ...scenario.units import DAY, INSTANT, MINUTE, Duration

# A container's usage falls in buckets that begin 0.01 cores wide, and each is 5% wider.
_FIRST_WIDTH, _GROWTH, _BUCKETS = 0.01, 1.05, 176

RULE = record(
    percentile=np.float64,
    margin=np.float64,
    half_life=np.float64,
    period=np.float64,
    extra=np.float64,
    pods=np.float64,
    request=np.float64,
)
MEMORY = record(
    sampled_at=np.float64,
    usage=np.float64,  # summed over the steps since then
    steps=np.int64,
    target=np.float64,
    weights=(np.float64, _BUCKETS),
)


class VpaOptions(Section):
    """`extra` is not the VPA's, and is there for tuning."""

    percentile: float = Field(0.9, gt=0, le=1)
    margin: float = Field(0.15, ge=-1, le=100)
    half_life: Duration = Field(DAY, gt=0)
    period: Duration = Field(MINUTE, gt=0)
    extra: float = Field(0.0, ge=-1024, le=1024)


class Vpa:
    def __init__(
        self, options: Sequence[VpaOptions], specs: Records, interval: float, size: int
    ) -> None:
        self.rules = np.zeros(len(specs), RULE)
        for name in VpaOptions.model_fields:
            self.rules[name] = [getattr(own, name) for own in options]
        self.rules["pods"], self.rules["request"] = specs["pods"], specs["cpu"]
        self.memories = np.zeros((size, len(specs)), MEMORY)

    def decide(self, readings: Records) -> Floats:
        """[row, pool]: raw requirements. Call it once a step."""
        _follow(self.rules, readings, self.memories)
        return self.memories["target"] * self.rules["pods"] + self.rules["extra"]


@kernel
def _follow(rules: Records, readings: Records, memories: Records) -> None:
    for env in range(len(memories)):
        for pool in range(len(rules)):
            rule, reading, memory = rules[pool], readings[env, pool], memories[env, pool]
            if reading.time == 0.0:  # an endless age empties the histogram
                memory.sampled_at, memory.usage, memory.steps = -math.inf, 0.0, 0
                memory.target = rule.request
            if not reading.missing:
                memory.usage += reading.usage
                memory.steps += 1
            age = reading.time - memory.sampled_at
            if memory.steps and age >= rule.period - INSTANT:
                _add(memory, memory.usage / memory.steps / rule.pods, 0.5 ** (age / rule.half_life))
                memory.target = _percentile(memory, rule.percentile) * (1.0 + rule.margin)
                memory.sampled_at, memory.usage, memory.steps = reading.time, 0.0, 0


@inline
def _add(memory: Record, usage: float, decay: float) -> None:
    for bucket in range(_BUCKETS):
        memory.weights[bucket] *= decay
    place = math.log(usage * (_GROWTH - 1.0) / _FIRST_WIDTH + 1.0) / math.log(_GROWTH)
    memory.weights[min(int(place), _BUCKETS - 1)] += 1.0


@inline
def _percentile(memory: Record, share: float) -> float:
    """The upper end of the bucket that holds it."""
    total = below = 0.0
    for bucket in range(_BUCKETS):
        total += memory.weights[bucket]
    end = 0
    while below < share * total and end < _BUCKETS:
        below += memory.weights[end]
        end += 1
    return _FIRST_WIDTH * (_GROWTH**end - 1.0) / (_GROWTH - 1.0)
