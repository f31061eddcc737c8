"""The simulator's latency under a measured load and measured replica counts."""

import math

import numpy as np

from scaleenv.jit import Floats, Ints, Record, inline, kernel
from scaleenv.model.latency import (
    NOBODY,
    Moments,
    constant,
    load,
    lognormal,
    repeated,
    share_longer,
    then,
    weighted,
)
from scaleenv.model.percentiles import step_percentile
from scaleenv.model.responses import quick_curve
from scaleenv.model.services import Services, build_services
from scaleenv.model.specs import describe
from scaleenv.model.traffic import forget_requests, serve_step
from scaleenv.scenario.autoscale import AutoscaleScenario, Replicas, Service

from .measurements import Measurements

_AMPLE = 1_000_000  # replicas


def calls_of(scenario: AutoscaleScenario, name: str) -> Service | None:
    """One service whose work takes as long as all the calls of a request do, with no wait."""
    whole: dict[str, Moments] = {}
    for service in scenario.callees_first():
        calls = constant(0.0)
        for callee, count in service.calls.items():
            calls = then(calls, repeated(whole[callee], count))
        if service.name == name:
            break
        whole[service.name] = then(calls, lognormal(service.service_time, service.work_spread))
    if not calls.first:
        return None
    spread = math.sqrt(max(calls.second / calls.first**2 - 1, 0))
    return Service.model_construct(name="", cpu_per_request=calls.first, work_spread=spread)


class Replay:
    """Rows are played in order, so that a backlog carries over from one to the next."""

    def __init__(self, service: Service, rows: Measurements, calls: Service | None) -> None:
        self.rows, self.callees = rows, (calls,) if calls else ()
        self.counts = np.maximum(np.round(rows.replicas), 1).astype(np.int64)
        self.rps = np.column_stack([rows.rps, np.zeros(len(rows.rps))])
        self.tables = build_services(self._scenario(service), 1)
        self.tables.deployments["ready"] = self.tables.deployments["bound"] = _AMPLE

    def statistic(self, service: Service, exceeded_by: float | None) -> Floats:
        """[row]: the quantile that a share of the requests exceed, or the mean."""
        return self._play(service, exceeded_by or 0.0, np.empty(0))[:, 0]

    def shares_within(self, service: Service, bounds: Floats) -> Floats:
        """[row, bound]: as in a histogram."""
        return self._play(service, 0.0, bounds)[:, 1:]

    def _scenario(self, service: Service) -> AutoscaleScenario:
        """Retries are in the load that was measured."""
        keys = {"load": None, "retries": None, "replicas": Replicas(max=self.counts.max())}
        own = service.model_copy(update=keys | {"calls": {one.name: 1 for one in self.callees}})
        services = (own, *self.callees)
        return AutoscaleScenario.model_construct(services=services, interval=self.rows.step)

    def _play(self, service: Service, exceeded_by: float, bounds: Floats) -> Floats:
        self.tables.actual[0] = describe(self._scenario(service))[0]
        out = np.empty((len(self.counts), 1 + len(bounds)))
        _play(self.tables, self.counts, self.rps, self.rows.step, exceeded_by, bounds, out)
        return out


@kernel
def _play(
    services: Services,
    counts: Ints,
    rps: Floats,
    step: float,
    exceeded_by: float,
    bounds: Floats,
    out: Floats,
) -> None:
    spec, deployment = services.actual[0, 0], services.deployments[0, 0]
    usage = services.usage[0, 0]
    forget_requests(services, 0)
    services.queues[0, 0, 0].wait = services.queues[0, 0, 1].wait = 0.0
    deployment.ready, backlog = 0, NOBODY
    for row, count in enumerate(counts):
        for place in range(deployment.ready, count):
            services.stacks[0, 0, place] = place
            services.pods.table[0, place].due = row * step if row else -math.inf
        deployment.ready = deployment.bound = count
        serve_step(services, 0, row * step, step, rps[row])
        quick, behind = load(usage.quick), load(usage.behind)
        out[row, 0] = quick.first + behind.first
        if exceeded_by:
            out[row, 0] = step_percentile(quick_curve(usage), behind, usage.slowest, exceeded_by)
        # A histogram counts a request when it ends, so a row's backlog is in the next row.
        earlier, backlog = backlog, _backlog(services.queues[0, 0, 0], spec)
        ended = max(usage.arrived + earlier.share - backlog.share, 1e-9)
        for place, bound in enumerate(bounds):
            longer = usage.arrived * (share_longer(quick, bound) + share_longer(behind, bound))
            longer += share_longer(earlier, bound) - share_longer(backlog, bound)
            out[row, 1 + place] = 1.0 - min(max(longer / ended, 0.0), 1.0)


@inline
def _backlog(queue: Record, spec: Record) -> Moments:
    """The latency of the requests in it, with their number for a share."""
    delay = min(queue.backlog / max(queue.throughput, 1e-9), spec.timeout)
    wait = then(constant(delay), lognormal(queue.wait, 1.0))
    return weighted(then(wait, load(queue.service_time)), queue.backlog)
