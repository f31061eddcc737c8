"""What a scenario still invents, guesses or cannot simulate, and how to get the real thing."""

import re
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .autoscale import AutoscaleScenario, Service
from .current import Current
from .load import Load, PatternLoad
from .meanings import UNREADABLE
from .scaling import HPA, Metric

_GRAVEST_FIRST = ("unreadable", "load", "cpu", "current", "price")
# The pods' names, after their owner's.
_POD_SUFFIXES = {"StatefulSet": "-[0-9]+", "ReplicaSet": "-[a-z0-9]{5}", "Pod": ""}
_POD_SUFFIXES |= {"ReplicationController": "-[a-z0-9]{5}"}
_POD_SUFFIXES |= {"DeploymentConfig": "-[0-9]+-[a-z0-9]{5}"}
_REVISION_AND_POD = "-[^aeiou-]{5,10}-[^aeiou-]{5}"  # Kubernetes' hashes have no vowels
_REPLICAS = {"Deployment": "kube_deployment_spec_replicas"}
_REPLICAS |= {"StatefulSet": "kube_statefulset_replicas"}
REQUEST_COUNTERS = (
    "http_requests_total",
    "http_request_duration_seconds_count",
    "http_server_requests_seconds_count",  # Micrometer
    "http_server_request_duration_seconds_count",  # OpenTelemetry
    "istio_requests_total",
)


class Gap(NamedTuple):
    service: str
    kind: Literal["unreadable", "load", "cpu", "current", "price"]
    what: str
    how: str


def gaps(scenario: AutoscaleScenario) -> list[Gap]:
    """Of the services that have a `current`, the gravest first."""
    found: list[Gap] = []
    called = {name for service in scenario.services for name in service.calls}
    for service, load in zip(scenario.services, scenario.loads(), strict=True):
        if (own := service.current) and own.replicas != 0:
            found += _of_measurements(service, own, load, service.name in called)
            found += [*_of_current(service, own), *_of_prices(scenario, service)]
    return sorted(found, key=lambda gap: _GRAVEST_FIRST.index(gap.kind))


def queries(service: Service, counter: str = REQUEST_COUNTERS[0]) -> dict[str, str]:
    """PromQL for a service's `load`, `cpu`, `replicas` and `memory`, by the usual names."""
    own = service.current or Current(replicas=1)
    kind, name = (own.workload or f"Pod/{service.name}").split("/")[-2:]
    name, namespace = (re.sub(r"[^\w-]", ".", text) for text in (name, own.namespace))
    # Without a namespace, workloads of one name must not be added up.
    where, by = (f'namespace="{namespace}",', "") if namespace else ("", " by (namespace) ")
    pods = f'{where}pod=~"{name}{pod_suffix(kind)}"'

    def each_container(resource: str, series: str) -> str:
        watched = own.watched(resource)
        only = f'container="{watched[0]}"' if len(watched) == 1 else 'container!~"|POD"'
        # By its highest, since two jobs may scrape the same kubelet.
        return f"max by (namespace, pod, container) ({series.format(f'{{{pods},{only}}}')})"

    cpu = each_container("cpu", "rate(container_cpu_usage_seconds_total{}[2m])")
    memory = each_container("memory", "container_memory_working_set_bytes{}")
    running = f'kube_pod_status_phase{{{pods},phase=~"Pending|Running"}}'
    replicas = f"sum{by}(max by (namespace, pod) ({running}))"
    if kind in _REPLICAS:
        replicas = f'max{by}({_REPLICAS[kind]}{{{where}{kind.lower()}="{name}"}})'
    inbound = ',reporter="destination"' if counter.startswith("istio") else ""
    return {
        "load": f"sum{by}(rate({counter}{{{pods}{inbound}}}[2m]))",
        "cpu": f"sum{by}({cpu})",
        "replicas": replicas,
        "memory": f"avg{by}(sum by (namespace, pod) ({memory}))",
    }


def _of_prices(scenario: AutoscaleScenario, service: Service) -> Iterator[Gap]:
    name, pools = service.name, getattr(scenario, "pools", ())
    for pool in [pool for pool in pools if pool.price and pool.price == pool.guessed_price][:1]:
        machine = pool.machine or pool.title
        how = f"Import again with its dollars an hour, as {_flag('machine', f'{machine}=PRICE')}."
        yield Gap(name, "price", f"The price of {machine} is not known.", how)


def _of_measurements(service: Service, own: Current, load: Load, is_called: bool) -> Iterator[Gap]:
    name, promql = service.name, queries(service)
    is_loaded = load.mean_rps != 0 or is_called
    if isinstance(load, PatternLoad) and load.mean_rps:
        yield Gap(
            name,
            "load",
            f"The load of {name} is invented.",
            f"Export a week or more of {promql['load']} by the minute, and import again with "
            f"{_flag('trace', f'{name}=FILE')}; or import with --prometheus URL.",
        )
    # A file of an earlier version names its workload, and does not say what it guessed.
    guess = own.guessed_cpu_per_request or (own.workload and service.cpu_per_request)
    if guess == service.cpu_per_request and not service.calibration and is_loaded:
        yield Gap(
            name,
            "cpu",
            f"The CPU that a request to {name} takes is guessed.",
            f"Export {promql['cpu']} and {promql['replicas']} over the days of the load, and "
            f"import again with {_flag('cpu', f'{name}=FILE')} "
            f"{_flag('replicas', f'{name}=FILE')}; or import with --prometheus URL.",
        )


def _of_current(service: Service, own: Current) -> Iterator[Gap]:
    name = service.name
    for cause in own.unsimulated:
        how = f"Put that right, and import {_dump(own)}, with any ScaledObjects and Rollouts."
        yield Gap(name, "current", f"`current` cannot be simulated for {name}: {cause}.", how)
    if (own.hpa or own.other_metrics) and not own.manifest:
        what = f"The scenario has only a summary of the HPA of {name}."
        yield Gap(name, "current", what, "Run `scaleenv import` again, which keeps the whole HPA.")
    if not (own.manifest and (scaling := own.scaling)):
        return
    if scaling.keda and scaling.keda.paused:
        how = "Remove the ScaledObject's autoscaling.keda.sh/paused annotations, and import again."
        yield Gap(name, "current", f"KEDA is paused for {name}.", how)
    subject = f"The {'HPA' if own.manifest['kind'] == HPA else 'ScaledObject'} of {name}"
    meanings = {metric: own.meaning(metric) for metric in scaling.metrics}
    for metric, meaning in meanings.items():
        if meaning and meaning.kind == UNREADABLE:
            count = service.replicas.initial
            stays = "it never scales" if count is None else f"it stays at {count}"
            fate = stays if own.is_blind else "it never scales down"
            because = f": {meaning.cause}" if meaning.cause else ""
            what = f"{subject} cannot read its {metric.name} metric, so {fate}{because}."
            yield Gap(name, "unreadable", what, _how_to_read(metric, name, own))
        elif lack := _unexplained(metric, own, service):
            yield Gap(name, "current", f"{subject} {lack[0]}.", lack[1])


def _how_to_read(metric: Metric, service: str, own: Current) -> str:
    how = (
        f"`kubectl describe hpa{_where(own)}` shows if that is so. Put it right, and import again."
    )
    if metric.resource in ("cpu", "memory"):
        how += f" If the pods get their requests from elsewhere, import {_dump(own)}"
        if metric.resource == "memory":
            how += f", or say what they use with {_explaining(service, metric, '60%')}"
        how += "."
    return how


def _unexplained(metric: Metric, own: Current, service: Service) -> tuple[str, str] | None:
    """What is not known of a metric, and how to say it."""
    meaning, name = own.meaning(metric), service.name
    if metric.target is None and not (meaning and meaning.factor == 0):
        return (
            f"has a {metric.name} trigger whose target is not known",
            "Spell out the scaler's default in the trigger's metadata; or if the trigger is never "
            f"active, import again with {_explaining(name, metric, '0')}.",
        )
    if metric.name in own.metrics:
        return None
    if meaning is None:
        return (
            f"watches {metric.name}, and only you can say what that measures",
            f"Import again with {_explaining(name, metric, 'MEANING')}: rps, concurrency, backlog, "
            "latency, or the value that it stays at, such as 0.",
        )
    if metric.resource == "memory":
        return (
            "watches memory, whose use is guessed",
            f"Look up {queries(service)['memory']}, and import again with that amount, as in "
            f"{_explaining(name, metric, '600Mi')}.",
        )
    if metric.resource == "cpu" and metric.container and len(own.watched("cpu")) > 1:
        return (
            f"watches the CPU of several containers, and {metric.container}'s share is guessed",
            f"Import again with that share, as in {_explaining(name, metric, 'cpu*0.8')}.",
        )
    return None


def _dump(own: Current) -> str:
    return f"`kubectl get deploy,sts,pods,hpa,limitrange{_where(own)} -o yaml`"


def _where(own: Current) -> str:
    return f" -n {shlex.quote(own.namespace)}" if own.namespace else ""


def _explaining(service: str, metric: Metric, meaning: str) -> str:
    return _flag("metric", f"{service}:{metric.name}={meaning}")


def _flag(name: str, value: str) -> str:
    return f"--{name} {shlex.quote(value)}"


def pod_suffix(kind: str) -> str:
    """A regular expression for what a workload adds to its name for a pod's, in any revision."""
    return _POD_SUFFIXES.get(kind, _REVISION_AND_POD)
