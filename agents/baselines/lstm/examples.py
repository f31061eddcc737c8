"""Windows of metrics with what was needed a minute after each, and errors of forecasts on them."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from scaleenv import InputError, InputWarning
from scaleenv.control.keda import Keda, KedaOptions
from scaleenv.control.proactive import MetricWindows
from scaleenv.envs.autoscale.batch import AutoscaleBatch
from scaleenv.jit import Floats
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.base import Section
from scaleenv.scenario.units import DAY, HOUR, MINUTE
from scaleenv.workloads.streams import Split

from .network import THROUGHPUT, NeedLstm

# Pods, CPU and response time depend on who scales, so examples come from lean and lavish rules.
_TARGETS = (0.35, 0.55, 0.7, 0.85)
_MOST_SCORED = 6 * HOUR
_MOST_EXAMPLES = 250_000


class Examples(NamedTuple):
    """Needs are cores over a pod's request. Divided by a CPU target, they are replicas."""

    windows: Floats  # [example, time, metric]
    needed: Floats  # [example]
    needed_yesterday: Floats | None


class Errors(Section):
    """Absolute errors, in percent of the replicas that were needed."""

    lstm: float
    last_value: float
    yesterday: float | None

    def sentence(self) -> str:
        yesterday = "unknown" if self.yesterday is None else f"{self.yesterday:.1f}%"
        return (
            f"the LSTM's validation error is {self.lstm:.1f}% of the replicas needed "
            f"(last value: {self.last_value:.1f}%, same time yesterday: {yesterday})"
        )


def collect(
    scenario: AutoscaleScenario, split: Split, seed: int, episodes: int, window: int, skip: int = 0
) -> Examples:
    """The first `skip` steps of each episode give no examples, if it is longer than that."""
    each = math.ceil(episodes / len(_TARGETS))
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        batch: Any = AutoscaleBatch.build(each * len(_TARGETS), scenario, split, action="replicas")
    batch.seed(range(seed, seed + batch.size))
    batch.reset()
    specs, ahead = batch.services.specs, math.ceil(MINUTE / batch.interval)
    first = skip if window <= skip <= batch.steps - ahead else window - 1
    if first > batch.steps - ahead:
        raise InputError(
            f"proactive: episodes of {batch.steps} steps are too short to learn from a window of "
            f"{window} steps and the minute after it"
        )
    rules = [
        Keda([KedaOptions(target=target)] * len(specs), specs, batch.interval, each)
        for target in _TARGETS
    ]
    stride = math.ceil((batch.steps - first) * batch.readings.size / _MOST_EXAMPLES)
    taken = range(first, batch.steps - ahead + 1, stride)
    recent, windows, needs = MetricWindows(specs, batch.size, window), [], []
    for step in range(batch.steps + 1):
        latest = recent.add(batch.readings)
        if step in taken:
            windows.append(latest.copy())
        cores = batch.monitor.truth["offered"] * batch.services.actual["cpu_per_request"]
        needs.append((cores / specs["cpu"]).ravel().astype(np.float32))
        parts = zip(rules, np.split(batch.readings, len(rules)), strict=True)
        batch.step(np.concatenate([rule.decide(readings) for rule, readings in parts]))
    day = round(DAY / batch.interval)
    later, day_before = (np.array(taken) + ahead - back for back in (0, day))
    yesterday = np.array(needs)[day_before].ravel() if first >= day else None
    return Examples(np.concatenate(windows), np.array(needs)[later].ravel(), yesterday)


def collect_second_days(
    scenario: AutoscaleScenario, split: Split, seed: int, episodes: int, window: int
) -> Examples:
    """Examples that have a yesterday, where the load is long enough for that."""
    longer = scenario.model_copy(update={"episode": DAY + min(scenario.episode, _MOST_SCORED)})
    return collect(longer, split, seed, episodes, window, skip=round(DAY / scenario.interval))


def errors_of(network: NeedLstm, examples: Examples) -> Errors:
    def percent(forecast: Floats) -> float:
        return float(100 * abs(forecast - examples.needed).mean() / (examples.needed.mean() or 1))

    chunks = np.array_split(examples.windows, len(examples.windows) // 4096 + 1)
    yesterday = examples.needed_yesterday
    return Errors(
        lstm=percent(np.concatenate([network.predict(chunk) for chunk in chunks])),
        last_value=percent(examples.windows[:, -1, THROUGHPUT]),
        yesterday=None if yesterday is None else percent(yesterday),
    )
