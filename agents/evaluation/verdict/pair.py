"""A policy as it is deployed: it reads Prometheus, and publishes a count that the HPA follows."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from scaleenv.envs.playback import Outcome, Player, Settings
from scaleenv.jit import Ints, Records
from scaleenv.model.conditions import Condition
from scaleenv.model.monitoring import SAMPLE
from scaleenv.scenario.autoscale import SCRAPES_IN_WINDOW

from ...core.episodes import Driver, make_env
from ...core.interface import Recipe, batch_of
from ..recommender import recommend

_HAND_OVER = 10.0  # seconds: half of the chart's scrape of the metric, and half of an HPA's sync
_MEASURED = ["time", "time_of_day", "since_up", "since_down", "missing", "sample"]
_MEASURED += ["replicas", "ready", "starting", "pending"]
_RATES = [name for name in SAMPLE.names or () if SAMPLE[name].kind == "f"]


def play_pair(
    player: Player, recipe: Recipe, hpas: Settings, conditions: Sequence[Condition]
) -> list[Outcome]:
    """`hpas` are the services, each `following` the policy."""
    if not recipe.batched and len(conditions) > 1:
        return [play_pair(player, recipe, hpas, [one])[0] for one in conditions]
    whole: Any = player.scenario
    scenario = whole.application() if whole.task == "cluster" else whole
    env = make_env(recipe, len(conditions), scenario=scenario, split=player.split, mismatch=None)
    # Its own batch is never stepped. The reset gives it the load's past, as Prometheus does.
    seeds = player.prepare(batch := batch_of(env), conditions)
    agent = recipe.build(env)
    env.reset(seed=seeds if recipe.batched else seeds[0])
    publisher = _Publisher(Driver(agent, batch), scenario.metrics.scrape)
    return player.play([hpas] * len(conditions), conditions, publisher.counts)


class _Publisher:
    def __init__(self, driver: Any, scrape: float) -> None:
        self.driver, interval = driver, driver.batch.interval
        self.window: deque[Any] = deque(maxlen=max(round(SCRAPES_IN_WINDOW * scrape / interval), 1))
        self.on_the_way: deque[Ints] = deque(maxlen=1 + round((scrape / 2 + _HAND_OVER) / interval))

    def counts(self, readings: Records) -> Ints:
        """What the HPA reads now."""
        own = self.driver.batch.readings
        for name in _MEASURED:
            own[name] = readings[name]
        self.window.append(np.array([readings["sample"][name] for name in _RATES]))
        for name, mean in zip(_RATES, np.mean(self.window, axis=0), strict=True):
            own["sample"][name] = mean
        self.on_the_way.append(recommend(self.driver, self.driver.batch))
        return self.on_the_way[0]
