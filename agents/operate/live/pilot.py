"""From live readings to replica counts, by the simulator's own observation, actions and guard."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from scaleenv import Scenario
from scaleenv.control.hpa.controller import Hpa
from scaleenv.control.hpa.current import CurrentRule
from scaleenv.jit import Floats, Ints
from scaleenv.model.seasons import set_past

from ...baselines.base import Baseline
from ...core.episodes import Driver
from ...core.interface import Recipe
from ...evaluation.recommender import recommend
from .loading import make_env
from .metrics import Measured
from .queries import DEFAULTS
from .workload import Status

_IDLE = 0.1  # of a replica's CPU: what does not keep a service from going to zero


@dataclass
class _Memory:
    """Times are on the loop's clock."""

    began: float | None = None  # at its first sample
    replicas: int | None = None
    last_up: float = -math.inf
    last_down: float = -math.inf
    silent: int = 0

    def count_is(self, replicas: int, since: float) -> None:
        if self.replicas is not None and replicas > self.replicas:
            self.last_up = since
        elif self.replicas is not None and replicas < self.replicas:
            self.last_down = since
        self.replicas = replicas


class Pilot:
    """In each step: `read` the services, `decide`, then `record` what became of each count."""

    def __init__(self, recipe: Recipe, scenario: Scenario) -> None:
        env = make_env(scenario)
        self.batch: Any = env.unwrapped.batch
        self.agent = recipe.build(env)
        rule = getattr(self.agent, "controller", None)
        self.hpa = rule if isinstance(rule, Hpa | CurrentRule) else None
        if isinstance(rule, CurrentRule):
            rule.date = None
        self.readings = self.batch.readings[0]
        self.memories = [_Memory() for _ in self.readings]
        self.readings["missing"], self.batch.running[:] = True, True
        self.driver = Driver(self.agent, self.batch)
        self.decide()  # compiles now, and not between a reading and the write that rests on it
        self.driver = Driver(self.agent, self.batch)

    def metrics_read(self, service: int) -> list[str]:
        """A rule is not held up for want of a metric that it would never look at."""
        if self.hpa:
            return [metric for metric in DEFAULTS if metric in {"cpu", *self.hpa.reads(service)}]
        unread = ("p95", "late") if isinstance(self.agent, Baseline) else ()
        return [metric for metric in DEFAULTS if metric not in unread]

    def lacks_past(self, service: int) -> bool:
        return not self.hpa and self.memories[service].began is None

    def set_past(self, service: int, rps: Floats) -> None:
        set_past(self.batch.monitor.seasons, (0, service), rps)

    def read(
        self,
        service: int,
        now: float,
        local: datetime,
        status: Status | None,
        measured: Measured | None,
    ) -> None:
        reading, memory = self.readings[service], self.memories[service]
        if status:
            memory.count_is(status.replicas, now - self.batch.interval)
            # A rollout's extra pods would put the shares of the count out of range.
            ready = min(sum(pod.ready_since is not None for pod in status.pods), status.replicas)
            bound = min(sum(pod.bound for pod in status.pods), status.replicas)
            reading["replicas"], reading["ready"] = status.replicas, ready
            reading["starting"] = max(bound - ready, 0)
            reading["pending"] = status.replicas - max(bound, ready)
        reading["missing"] = measured is None
        if measured:
            reading["sample"], memory.silent = measured.sample, measured.silent
            memory.began = now if memory.began is None else memory.began
        # At time 0 every average starts afresh, so none remembers the void before the first sample.
        reading["time"] = 0.0 if memory.began is None else now - memory.began
        reading["time_of_day"] = (local.hour * 60 + local.minute) * 60 + local.second
        reading["weekday"] = local.weekday()
        reading["since_up"], reading["since_down"] = now - memory.last_up, now - memory.last_down

    def decide(self) -> Ints:
        """The counts that the agent asks for, as far as the bounds and the guard grant them."""
        return recommend(self.driver, self.batch)[0]

    def restrain(self, service: int, wanted: int) -> tuple[int, str | None]:
        """What of a count may be had, and why not all: the cautions that a simulator can spare."""
        reading, own = self.readings[service], self.batch.scenario.services[service]
        current, limits = int(reading["replicas"]), self.batch.guard.limits[0]
        if current == 0 < own.replicas.min:
            return 0, "someone has scaled it to zero"
        if wanted == current:
            return wanted, None
        if reading["time"] < limits["up_pause" if wanted > current else "down_pause"]:
            return current, "the guard's pause runs from the start, as earlier changes are unknown"
        if wanted > current:
            return wanted, None
        if not reading["ready"]:
            return current, "no pod is ready, so the load cannot be told"
        if silent := self.memories[service].silent:
            return current, f"{silent} ready pod(s) have no CPU sample, so load may be undercounted"
        each = (1000 * reading["sample"]["ready_cpu"] - own.idle_cpu) / (own.limit - own.idle_cpu)
        busy = min(math.ceil(each * reading["ready"] - _IDLE), current, own.replicas.max)
        if wanted < busy:
            return busy, f"the CPU in use fills {busy} replica(s)"
        return wanted, None

    def record(self, service: int, now: float, replicas: int) -> None:
        """Rate policies have counted on the change that was asked for: tell them the real one."""
        reading, memory = self.readings[service], self.memories[service]
        if memory.replicas is not None:
            memory.count_is(replicas, now)
        for owner in filter(None, (self.batch.guard, self.hpa)):
            events = owner.history[0, service]
            latest = events["time"] == reading["time"]
            events["change"][latest & (events["change"] != 0)] = replicas - reading["replicas"]
            if reading["missing"]:  # so a window of blind steps is no ground for a change
                events["proposal"][latest] = replicas
