"""Each service's own HPA, ScaledObject or fixed count, as the scenario records it."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from ...errors import InputError
from ...jit import Floats, Ints, Record, Records, inline, kernel, record
from ...scenario.autoscale import Service
from ...scenario.current import Current
from ...scenario.meanings import LATENCIES, TOTALS, UNREADABLE, Meaning
from ...scenario.scaling import Behavior, Metric, Scaling, Schedule
from ...scenario.units import HOUR
from .. import keda
from ..behavior import RULES, build_history, build_rules, forget, remember
from ..triggers import read_trigger
from .controller import tally
from .proposal import AVERAGE_VALUE, METRIC, POD_AVERAGE, UNAVAILABLE, UNUSED, UTILIZATION, VALUE
from .sync import SETTINGS, sync

_SIGNALS = (*TOTALS, *LATENCIES, "constant")  # the first three are read_trigger's
_CPU, _MEMORY, _LATENCY, _P95, _P99, _CONSTANT = range(3, 9)
_MADE_OF = {"concurrency": ("rps", "latency", "dropped", "backlog"), "p99": ("p95",)}
_SCALED, _HELD = -1, -2  # in place of a fixed count
_STAND_IN = Metric("cpu", "Resource", "Utilization", 80)
_MEBIBYTE = 2.0**20  # in thousandths of a byte, a few pods' memory would overflow

# Where a metric's value comes from: `factor` times a signal's mean over `window` steps.
SOURCE = record(
    kind=np.int64,
    target=np.int64,
    signal=np.int64,
    factor=np.float64,
    window=np.int64,
    per_pod=np.bool_,
    is_memory=np.bool_,
    is_custom=np.bool_,
    request=np.float64,
    activation=np.float64,
)


def current_settings(services: Sequence[Service]) -> list[Current]:
    for service in services:
        if service.current is None:
            raise InputError(
                f"current: service {service.name!r} has no `current` key to say how it is scaled "
                "today; `scaleenv import` writes one from your manifests"
            )
    return [service.current for service in services if service.current]


class CurrentRule:
    """`rows` has each environment's services. `date` says when a row began; None is live."""

    def __init__(
        self,
        rows: Sequence[Sequence[Service]],
        specs: Records,
        interval: float,
        date: Callable[[int], datetime] | None,
    ) -> None:
        self.specs, self.interval, self.date = specs, interval, date
        shape = (len(rows), len(specs))
        self.fixed = np.full(shape, _SCALED)
        self.settings, self.rules = np.zeros(shape, SETTINGS), np.zeros((*shape, 2), RULES)
        self.kedas, self.states = np.zeros(shape, keda.SETTINGS), np.zeros(shape, keda.STATE)
        self.crons: list[tuple[int, int, int, Schedule, float]] = []

        alike: dict[int, list[int]] = {}
        for env, services in enumerate(rows):
            alike.setdefault(id(services), []).append(env)
        listed = [own.scaling for envs in alike.values() for own in current_settings(rows[envs[0]])]
        most = max([len(scaling.metrics) for scaling in listed if scaling], default=1)
        self.sources, self.metrics = np.zeros((*shape, most), SOURCE), np.zeros(most, METRIC)
        for envs in alike.values():
            for number, service in enumerate(rows[envs[0]]):
                self._set(envs, number, service)
        self.history = build_history(self.rules, interval, shape)
        self.recent = np.zeros((*self.sources.shape, max(self.sources["window"].max(), 1)))
        self.cron_places = tuple(np.array([cron[:2] for cron in self.crons], int).reshape(-1, 2).T)
        self.cron_changes = np.zeros(len(self.crons))

    def _set(self, envs: list[int], number: int, service: Service) -> None:
        own, bounds = current_settings([service])[0], service.replicas
        scaling: Scaling | None = own.scaling
        if scaling is None or (scaling.keda and scaling.keda.paused):
            count = scaling.keda.paused_replicas if scaling and scaling.keda else own.replicas
            fixed = _HELD if count is None else min(max(count, bounds.min), bounds.max)
            self.fixed[envs, number] = fixed
            return
        most = min(scaling.max or bounds.max, bounds.max)
        fewest = min(max(scaling.min, bounds.min, 1), most)
        tolerances = (scaling.down_tolerance, scaling.up_tolerance)
        self.settings[envs, number] = (fewest, most, *tolerances, scaling.behavior is not None)
        behavior = scaling.behavior or Behavior()
        self.rules[envs, number] = build_rules(behavior.up, behavior.down)
        meanings = [(metric, own.meaning(metric)) for metric in scaling.metrics]
        known = [(m, one) for m, one in meanings if one and (m.target or not one.factor)]
        self.kedas[envs, number] = (0, 0.0, 0.0, math.inf, False)  # an HPA alone is never polled
        if scaler := scaling.keda:
            # A trigger that is not simulated may be active, and KEDA waits for one that fails.
            fails = any(not metric.resource for metric in own.measuring(UNREADABLE))
            is_sure = len(known) == len(meanings) and not fails
            to_zero = scaler.to_zero and bounds.min == 0 and is_sure
            self.kedas[envs, number] = (0, 0.0, scaler.cooldown, scaler.polling, to_zero)
        for place, (metric, meaning) in enumerate(known or [(_STAND_IN, Meaning("cpu"))]):
            self.sources[envs, number, place] = _source(metric, meaning, service, self.interval)
            if metric.schedule:
                self.crons += [(e, number, place, metric.schedule, meaning.factor) for e in envs]

    def decide(self, readings: Records) -> Ints:
        if self.crons:
            self._follow_schedules(readings["time"][self.cron_places])
        counts = np.empty(readings.shape, np.int64)
        _scale_all(
            self.fixed, self.settings, self.rules, self.history, self.kedas, self.states,
            self.sources, self.recent, self.metrics, self.specs, readings, self.interval, counts,
        )  # fmt: skip
        return counts

    def publish(self, counts: Ints) -> None:
        """[env, service]: the value of each autoscaler's last metric, which is a constant."""
        last = (self.sources["kind"] != UNUSED).sum(axis=2, keepdims=True) - 1
        np.put_along_axis(self.sources["factor"], last, counts[..., None], axis=2)

    def reads(self, service: int) -> set[str]:
        """The fields of a sample that its metrics go by."""
        sources = self.sources[0, service]
        signals = {_SIGNALS[signal] for signal in sources["signal"][sources["kind"] != UNUSED]}
        return {field for signal in signals for field in _MADE_OF.get(signal, (signal,))}

    def _now(self, env: int, seconds: float) -> datetime:
        if self.date is None:
            return datetime.now(UTC)
        start = self.date(env)
        return (start.astimezone(UTC) if start.tzinfo else start) + timedelta(seconds=seconds)

    def _follow_schedules(self, times: Floats) -> None:
        for cron in np.flatnonzero((times == 0) | (times >= self.cron_changes)):
            env, number, place, schedule, count = self.crons[cron]
            is_active, lasting = schedule.at(self._now(env, times[cron]))
            self.sources["factor"][env, number, place] = count * is_active
            # A naive clock skips no hour in spring, so it is read again within each.
            self.cron_changes[cron] = times[cron] + (lasting % HOUR or HOUR)


def _source(
    metric: Metric, meaning: Meaning, service: Service, interval: float
) -> tuple[object, ...]:
    """A row of SOURCE."""
    if meaning.kind == UNREADABLE:
        return (UNAVAILABLE, 1, _CONSTANT, 0.0, 1, False, False, False, 0.0, math.inf)
    is_memory, per_pod = metric.resource == "memory", bool(metric.resource or metric.type == "Pods")
    unit = _MEBIBYTE if is_memory else 1.0
    request = service.request(metric) / (_MEBIBYTE if is_memory else 1000)
    factor = meaning.factor * request if meaning.is_share else meaning.factor / unit
    if metric.container and service.current and metric.name not in service.current.metrics:
        factor *= service.usual_share(metric)
    target = 1.0 if metric.schedule else metric.target or 1.0
    if metric.target_type == "Utilization":
        kind = UTILIZATION
    else:
        kind = POD_AVERAGE if per_pod else VALUE if metric.target_type == "Value" else AVERAGE_VALUE
        target *= 1000 / unit
    return (
        kind,
        min(max(round(target), 1), keda.MOST_MILLIS),
        _SIGNALS.index(meaning.kind),
        factor,
        max(round(meaning.window / interval), 1),
        per_pod or meaning.per_pod,
        is_memory,
        metric.type == "Pods",
        request,
        math.inf if metric.resource else metric.activation,  # CPU and memory wake nothing
    )


@kernel
def _scale_all(
    fixed: Ints,
    settings: Records,
    rules: Records,
    history: Records,
    kedas: Records,
    states: Records,
    sources: Records,
    recent: Floats,
    metrics: Records,
    specs: Records,
    readings: Records,
    interval: float,
    counts: Ints,
) -> None:
    for env in range(readings.shape[0]):
        for service in range(readings.shape[1]):
            reading, past = readings[env, service], history[env, service]
            count = fixed[env, service]
            if count != _SCALED:
                counts[env, service] = reading.replicas if count == _HELD else count
                continue
            own, state = settings[env, service], states[env, service]
            if reading.time == 0.0:
                state.polled = state.active = -math.inf
                forget(past)
                remember(past, 0.0, reading.replicas, 0)
            active, step = 0.0, round(reading.time / interval)
            for place in range(len(metrics)):
                source = sources[env, service, place]
                value = _value(source, recent[env, service, place], specs[service], reading, step)
                _fill(metrics[place], source, reading, value)
                active += source.kind != UNUSED and value > source.activation
            count = reading.replicas
            if kedas[env, service].polling < math.inf:
                count = keda.poll(kedas[env, service], state, reading, active, own.min)
            if count == reading.replicas:
                count = sync(own, rules[env, service], past, metrics, reading.time, count)
            counts[env, service] = count


@inline
def _value(source: Record, recent: Floats, spec: Record, reading: Record, step: int) -> float:
    value = _signal(source, spec, reading)
    if source.window > 1:
        recent[step % source.window], total = value, 0.0
        for slot in range(source.window):
            if step == 0:
                recent[slot] = value
            total += recent[slot]
        value = total / source.window
    if source.per_pod and source.signal < _CPU:
        value /= max(reading.sample.settled, 1)
    return value * source.factor


@inline
def _signal(source: Record, spec: Record, reading: Record) -> float:
    sample, signal = reading.sample, source.signal
    if signal < _CPU:
        return read_trigger(signal, spec, reading)
    if signal == _CPU:
        return sample.ready_cpu if source.per_pod else sample.cpu
    if signal == _MEMORY:
        return sample.memory / max(sample.pods, 1) if source.per_pod else sample.memory
    if signal == _CONSTANT:
        return 1.0
    return sample.latency if signal == _LATENCY else sample.p95 if signal == _P95 else sample.p99


@inline
def _fill(metric: Record, source: Record, reading: Record, value: float) -> None:
    if source.kind in (UTILIZATION, POD_AVERAGE):
        # A pod has memory once it runs, CPU that counts once it has served a whole sample, and a
        # custom metric no sooner.
        sampled = min(reading.sample.pods, reading.ready + reading.starting)
        counted = sampled if source.is_memory else min(reading.sample.settled, reading.ready)
        sampled = counted if source.is_custom else sampled
        total = min(counted * value, keda.MOST_MILLIS / 1000)
        tally(metric, reading, sampled, counted, source.request, total)
    else:
        metric.value, metric.counted = round(min(value * 1000, keda.MOST_MILLIS)), reading.ready
    metric.kind, metric.target = source.kind, source.target
    if reading.missing and source.kind != UNUSED:
        metric.kind = UNAVAILABLE
