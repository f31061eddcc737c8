"""A pod's life: pending, starting, ready, draining."""

import math

from ..jit import Bools, Ints, Record, Records, inline, kernel
from ..workloads.streams import uniform
from .cluster import Cluster, bind, first_fit, unbind
from .services import Services

_STARTUP_STREAM = 0
INSTANT = 1e-6  # times closer than this are the same time


@kernel
def scale(
    services: Services,
    cluster: Cluster,
    clocks: Records,
    interval: float,
    targets: Ints,
    mask: Bools,
) -> None:
    """Set each service's replica count, and start or stop pods to match."""
    for env in range(len(clocks)):
        if not mask[env]:
            continue
        clock = clocks[env]
        now = clock.step * interval
        # All leave before any arrive, so that room freed by one service is open to the others.
        for service in range(len(services.specs)):
            deployment, target = services.deployments[env, service], targets[env, service]
            if target > deployment.replicas:
                deployment.last_up = now
            elif target < deployment.replicas:
                deployment.last_down = now
            deployment.replicas = target
            _release_drained(services, cluster, env, service, now)
            _remove_surplus(services, cluster, env, service, now)
        for service in range(len(services.specs)):
            start_missing(services, cluster, env, service, clock, now)


@inline
def start_missing(
    services: Services, cluster: Cluster, env: int, service: int, clock: Record, now: float
) -> None:
    """Bind pending pods while they fit. Nodes are taken in order: only the fit matters here."""
    spec, deployment = services.specs[service], services.deployments[env, service]
    key, step, node = clock.key, clock.step, 0
    usual, spread = spec.startup / spec.probe, spec.startup_spread
    while deployment.bound < deployment.replicas:
        node = first_fit(cluster, env, service, node)
        if node < 0:
            return
        pod = services.pods[env, service, deployment.bound]
        pod.pod_class, pod.node = service, node
        luck = uniform(key, _STARTUP_STREAM, step, (service << 20) + deployment.bound)
        probes = math.ceil(usual * (1.0 + spread * (2.0 * luck - 1.0)) - INSTANT)
        pod.due = now + probes * spec.probe
        bind(cluster, env, pod)
        deployment.bound += 1


@inline
def promote(services: Services, env: int, service: int, now: float) -> float:
    """Mark as ready the pods that have started by `now`. Returns when the next one will have."""
    deployment, next_due = services.deployments[env, service], math.inf
    for place in range(deployment.ready, deployment.bound):
        pod = services.pods[env, service, place]
        if pod.due <= now + INSTANT:
            other = services.pods[env, service, deployment.ready]
            pod.node, other.node = other.node, pod.node
            pod.due, other.due = other.due, pod.due
            deployment.ready += 1
        else:
            next_due = min(next_due, pod.due)
    return next_due


@inline
def _remove_surplus(
    services: Services, cluster: Cluster, env: int, service: int, now: float
) -> None:
    """Like a ReplicaSet: pending pods go first, then starting ones, then the newest."""
    deployment, drain = services.deployments[env, service], services.specs[service].drain
    while deployment.bound > deployment.replicas:
        deployment.bound -= 1
        pod = services.pods[env, service, deployment.bound]
        if deployment.bound < deployment.ready and drain > 0.0:
            pod.due = now + drain
            services.leaving[env, service, deployment.draining] = pod
            deployment.draining += 1
        else:
            unbind(cluster, env, pod)
    deployment.ready = min(deployment.ready, deployment.bound)


@inline
def _release_drained(
    services: Services, cluster: Cluster, env: int, service: int, now: float
) -> None:
    deployment, staying = services.deployments[env, service], 0
    for place in range(deployment.draining):
        pod = services.leaving[env, service, place]
        if pod.due <= now + INSTANT:
            unbind(cluster, env, pod)
        else:
            services.leaving[env, service, staying] = pod
            staying += 1
    deployment.draining = staying
