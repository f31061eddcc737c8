"""From Prometheus' answers to the sample that the simulator's monitor would have taken."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from string import Template

import numpy as np

from scaleenv.formats.prometheus import Prometheus, PrometheusError, Series
from scaleenv.jit import Floats, Record
from scaleenv.model.monitoring import SAMPLE
from scaleenv.scenario.autoscale import SCRAPES_IN_WINDOW
from scaleenv.scenario.gaps import pod_suffix
from scaleenv.scenario.units import INSTANT, MINUTE
from scaleenv.workloads.demand import PAST_MINUTES

from .queries import PER_POD, constant, newest_sample, ranged_series
from .workload import Pod, Workload

_SHARES, _LOADS = ("late", "dropped"), ("cpu", "rps")
_LOOK_BACK = 10 * MINUTE  # for the time between scrapes, which is measured again as often


class NoSample(Exception):
    """A metric is missing, stale or absurd."""


@dataclass(frozen=True)
class Measured:
    sample: Record
    silent: int = 0  # pods that have long been ready, and have no CPU sample


@dataclass
class Meter:
    """One workload's. Metrics that the agent never reads are left out of `queries`."""

    prometheus: Prometheus
    queries: Mapping[str, str]
    workload: Workload
    spec: Record
    given_window: float | None

    def __post_init__(self) -> None:
        self._last_seen: dict[str, float] = {}
        self.window = self.given_window or MINUTE
        self._window_until = math.inf if self.given_window else -math.inf

    def measure(self, pods: Sequence[Pod], now: float) -> Measured:
        # Pods that have just gone served requests in this window too.
        recent = {
            one: seen for one, seen in self._last_seen.items() if now - seen < 2 * self.window
        }
        self._last_seen = recent | {pod.pattern: now for pod in pods}
        if now >= self._window_until:
            self._fit_window(now)
        sample = np.zeros(1, SAMPLE)[0]
        silent = self._read_pods(sample, [pod for pod in pods if pod.bound], now)
        self._read_requests(sample)
        return Measured(sample, silent)

    def past(self, now: float) -> Floats:
        """Requests a second in the minutes before the one that `now` ends; NaN where unknown."""
        kind = "StatefulSet" if self.workload.kind == "statefulset" else "Deployment"
        every_revision = self.workload.name.replace(".", "[.]") + pod_suffix(kind)
        promql, end = self.promql("rps", every_revision), (now - INSTANT) // MINUTE * MINUTE
        start, past = end - (PAST_MINUTES - 1) * MINUTE, np.full(PAST_MINUTES, np.nan, np.float32)
        try:
            answer = self.prometheus.query_range(promql, start, end, MINUTE)
        except PrometheusError as error:
            raise NoSample(str(error)) from None
        if len(answer) != 1:
            raise NoSample(f"it gives {len(answer) or 'no'} series, not one: {promql}")
        sound = (answer[0].values >= 0) & np.isfinite(answer[0].values)
        past[np.rint((answer[0].times[sound] - start) / MINUTE).astype(int)] = answer[0].values[
            sound
        ]
        return past

    def promql(self, metric: str, *more_pods: str) -> str:
        return Template(self.queries[metric]).safe_substitute(
            namespace=self.workload.namespace,
            name=self.workload.name,
            pods="|".join(sorted([*self._last_seen, *more_pods]))
            or "-",  # an empty one would match no label
            window=f"{math.ceil(self.window)}s",
            slo=f"{self.spec['slo']:g}",
        )

    def _fit_window(self, now: float) -> None:
        """By the samples themselves, since cAdvisor stamps its own, and Thanos has no targets."""
        gaps = []
        for metric in self.queries.keys() & {*PER_POD, *_LOADS}:
            for selector in ranged_series(self.promql(metric)):
                try:
                    answer = self.prometheus.query(f"{selector}[{_LOOK_BACK:.0f}s]")
                except PrometheusError as error:
                    raise NoSample(f"{metric}: {error}") from None
                own = [np.median(np.diff(one.times)) for one in answer if len(one.times) > 1]
                gaps.append(np.median(own) if own else math.nan)
        if known := [gap for gap in gaps if gap > 0]:
            self.window = float(max(round(SCRAPES_IN_WINDOW * max(known)), 1))
        if len(known) == len(gaps):
            self._window_until = now + _LOOK_BACK

    def _read_pods(self, sample: Record, pods: Sequence[Pod], now: float) -> int:
        spec, names = self.spec, [pod.name for pod in pods]
        since = {pod.name: pod.ready_since for pod in pods if pod.ready_since is not None}
        settled = {name for name in since if now - since[name] >= self.window}
        idle = {"cpu": spec["idle_cpu"], "memory": spec["memory"] * spec["idle_memory"]}
        usage = {
            metric: self._by_pod(metric, names) for metric in PER_POD if metric in self.queries
        }
        for metric, amounts in usage.items():
            # A pod's first sample has its start-up in it, so it counts only if no other does.
            counted = (settled or since.keys()) & amounts.keys()
            if since and (not counted or 2 * len(counted) < len(settled)):
                among = len(settled or since)
                raise self._lacking(metric, f"{len(counted)} of {among} ready pods have a sample")
            sample[metric] = sum(amounts.values())
            each = fmean(amounts[name] for name in counted) if counted else idle[metric]
            sample[f"ready_{metric}"] = each
        sample["pods"], sample["settled"] = len(usage["cpu"]), len(settled & usage["cpu"].keys())
        return len(settled) - int(sample["settled"])

    def _read_requests(self, sample: Record) -> None:
        sample["latency"] = sample["p95"] = self.spec["fastest"]
        for metric in self.queries:
            # Without requests, latency and shares are 0 / 0.
            if metric in ("rps", "backlog") or (metric not in PER_POD and sample["rps"] > 0):
                sample[metric] = self._one_number(metric)
        sample["offered"], sample["p99"] = sample["rps"], sample["p95"]

    def _by_pod(self, metric: str, names: Collection[str]) -> dict[str, float]:
        if (number := constant(self.queries[metric])) is not None:
            return dict.fromkeys(names, number)
        answer = self._ask(metric)
        amounts = {one.labels.get("pod", ""): float(one.values[-1]) for one in answer}
        if len(amounts) < len(answer) or "" in amounts:
            raise self._lacking(metric, "it should give one series a pod: sum by (pod)")
        return {name: amounts[name] for name in names if 0 <= amounts.get(name, -1) < math.inf}

    def _one_number(self, metric: str) -> float:
        value = constant(self.queries[metric])
        if value is None:
            answer = self._ask(metric)
            if len(answer) != 1:
                raise self._lacking(metric, f"it gives {len(answer) or 'no'} series, not one")
            value = float(answer[0].values[-1])
        if metric in _SHARES and -0.1 <= value <= 1.1:  # two rates seldom divide exactly
            return min(max(value, 0.0), 1.0)
        if metric in _SHARES or not 0 <= value < math.inf:
            raise self._lacking(metric, f"it gives {value:g}")
        return value

    def _ask(self, metric: str) -> list[Series]:
        """A rate() sinks as its samples age, so load is read as of the newest, if that is fresh."""
        promql = self.promql(metric)
        try:
            if metric not in _LOADS or not (dating := newest_sample(promql)):
                return self.prometheus.query(promql)
            for newest in self.prometheus.query(dating):
                if newest.times[-1] - newest.values[-1] < self.window:
                    return self.prometheus.query(promql, float(newest.values[-1]))
            return []
        except PrometheusError as error:
            raise NoSample(f"{metric}: {error}") from None

    def _lacking(self, metric: str, cause: str) -> NoSample:
        return NoSample(f"{metric} is missing or stale ({cause}): {self.promql(metric)}")
