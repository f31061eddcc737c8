"""A workload as a service: what its manifests say, and assumptions for what they cannot."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...scenario.autoscale import MAX_REPLICAS, Service
from ...scenario.current import Current
from ...scenario.pods import ASSUMED_CPU, ASSUMED_MEMORY, PodClass
from ...scenario.units import format_bytes, format_duration, format_millis
from ...scenario.validation import validate
from ..kubernetes import pod_request
from .hpas import hpa_keys
from .workloads import Workload

_SERVICE_TIME, _LONGEST_SERVICE_TIME, _SHORTEST_SLO = 0.025, 1.0, 0.25
_SLO_IN_SERVICE_TIMES = 10
_BUSY = 0.6  # the share of its CPU limit that a replica is assumed to be sized for
_PEAK_OF_MAX = 0.8  # the share of maxReplicas that the peak is assumed to need
_DIURNAL_PEAK = 3.2  # that pattern's 99th percentile over its mean


@dataclass(frozen=True)
class Recorded:
    """A trace: the keys of its `load`, and the 99th percentile of its training part."""

    load: Mapping[str, Any]
    peak_rps: float


@dataclass
class Draft:
    """A service on its way to the file. `remarks` are comments on single keys."""

    workload: Workload
    pod: PodClass
    keys: dict[str, Any] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.pod.name

    @property
    def most(self) -> int:
        return int(self.keys["replicas"]["max"])

    @property
    def usual(self) -> int:
        bounds = self.keys["replicas"]
        return int(min(max(self.workload.replicas or 1, bounds["min"]), bounds["max"]))

    def note(self, text: str) -> None:
        self.workload.notes.append(text)


def draft_service(workload: Workload, name: str, trace: Recorded | None, awake: bool) -> Draft:
    """One that is scaled to zero stays there, unless it is to be `awake`."""
    with workload.manifest.blamed():
        draft = Draft(workload, workload.pod().model_copy(update={"name": name}))
        running = _size(draft)
    if workload.replicas == 0 and awake:
        draft.note("it is scaled to zero, but is taken as running")
    idle = workload.replicas == 0 and not awake
    if workload.hpa and not idle:
        with workload.hpa.blamed():
            bounds, current = _scaled_by_hpa(draft, running)
    else:
        bounds, current = _fixed(draft, trace is not None, idle)
    if running["cpu"] != draft.pod.cpu:
        current["running_cpu"] = format_millis(running["cpu"])
    with workload.manifest.blamed():
        limit = _limit(draft, running["cpu"] or draft.pod.cpu, current.get("target", 0))
        startup, draft.remarks["startup"] = workload.startup()
    load = _demand(draft, limit, bounds["max"], current, trace)
    draft.keys |= {
        "startup": format_duration(startup),
        "balancer": "per-replica",
        "replicas": bounds,
        "load": {"pattern": "constant", "mean_rps": 0} if idle else load,
        "current": _identity(workload) | current,
    }
    if not (trace or idle):
        draft.remarks["load"] = "invented"
    return draft


def _size(draft: Draft) -> dict[str, int]:
    """Returns the requests of the containers that go on running."""
    running, sizes = dict(draft.workload.running_request()), {}
    for key, assumed, spell in (
        ("cpu", ASSUMED_CPU, format_millis),
        ("memory", ASSUMED_MEMORY, format_bytes),
    ):
        if not running.get(key):
            running[key] = assumed
            draft.note(f"no {key} request, so {spell(assumed)} is assumed")
            draft.remarks[key] = "assumed"
        sizes[key] = max(getattr(draft.pod, key), running[key])
    draft.pod = draft.pod.model_copy(update=sizes)
    draft.keys = {"name": draft.name, "cpu": format_millis(sizes["cpu"]), "cpu_limit": None}
    draft.keys["memory"] = format_bytes(sizes["memory"])
    if (share := running["memory"] / sizes["memory"]) < 1:
        for key in ("idle_memory", "busy_memory"):
            draft.keys[key] = _rounded(share * Service.model_fields[key].default)
            draft.remarks[key] = "assumed"
    return running


def _scaled_by_hpa(draft: Draft, running: dict[str, int]) -> tuple[dict[str, int], dict[str, Any]]:
    hpa: Any = draft.workload.hpa
    fewest, most = hpa.spec.get("minReplicas"), int(hpa.spec["maxReplicas"])
    if not 0 <= (fewest := 1 if fewest is None else int(fewest)) <= most:
        raise ValueError(f"minReplicas ({fewest}) is outside 0 to maxReplicas ({most})")
    if fewest == 0:
        draft.note("its HPA's minReplicas of 0 is taken as 1")
    if most > MAX_REPLICAS:
        draft.note(f"its HPA's maxReplicas is cut to {MAX_REPLICAS:,}")
    whole = {"cpu": draft.pod.cpu, "memory": draft.pod.memory}
    current = hpa_keys(hpa, draft.workload, running, whole)
    validate(Current, current, lambda _: hpa.place)
    containers = draft.workload.running_containers()
    unsized = not all(pod_request({"containers": [one]})["cpu"] for one in containers)
    if unsized and "target" in current and hpa is not draft.workload.manifest:
        draft.note("a container has no CPU request, so a real HPA cannot scale it on utilization")
    most = min(most, MAX_REPLICAS)
    return {"min": min(max(fewest, 1), most), "max": most}, {"hpa": hpa.name} | current


def _fixed(draft: Draft, traced: bool, idle: bool) -> tuple[dict[str, int], dict[str, Any]]:
    if idle:
        draft.note("it is scaled to zero, and stays so; import it with a --trace to have it run")
        return {"min": 0, "max": 1, "initial": 0}, {"replicas": 0}
    count = min(draft.workload.replicas or 1, MAX_REPLICAS)
    bounds = {"min": min(count, 2), "max": min(max(3 * count, 10), MAX_REPLICAS)}
    if draft.workload.kind not in ("Deployment", "Rollout", "DeploymentConfig") and not traced:
        draft.note(f"a {draft.workload.kind} with no HPA or trace, so no agent may scale it")
        bounds = {"min": count, "max": count}
    else:
        draft.note("no HPA, so `current` is a fixed count, and other agents' bounds are assumed")
    return bounds | {"initial": count}, {"replicas": count}


def _limit(draft: Draft, request: int, target: float) -> int:
    spec, containers = draft.workload.spec, draft.workload.running_containers()
    limits = [(one.get("resources") or {}).get("limits") or {} for one in [spec, *containers]]

    def cpu(own: Mapping[str, Any]) -> int:
        return pod_request({"containers": [{"resources": {"limits": own}}]})["cpu"]

    asked = [pod_request({"containers": [one]})["cpu"] for one in containers]
    limit = cpu(limits[0]) or sum(map(max, map(cpu, limits[1:]), asked))
    if not (cpu(limits[0]) or all(map(cpu, limits[1:]))):
        # Spare CPU on a node is nobody's to count on, but an HPA's target has to be within reach.
        limit = max(limit, request, math.ceil(draft.pod.cpu * target / 0.8 - 1e-9))
        draft.note("a container has no CPU limit, so it is assumed to get little but its request")
        draft.remarks["cpu_limit"] = "assumed"
    elif target * draft.pod.cpu >= limit:
        draft.note("its HPA's CPU target is not under its CPU limit, so it never scales up on CPU")
    draft.keys["cpu_limit"] = format_millis(limit)
    return limit


def _demand(
    draft: Draft, limit: int, most: int, current: Mapping[str, Any], trace: Recorded | None
) -> Mapping[str, Any]:
    """Sets the work of a request so that the load suits today's replicas. Returns the load."""
    busy = min(current.get("target", math.inf) * draft.pod.cpu, _BUSY * limit) / 1000
    peak_cores = busy * (current.get("replicas") or _PEAK_OF_MAX * most)
    worker = limit / 1000 / math.ceil(limit / 1000)
    if "rps_target" in current:
        work = busy / current["rps_target"]
    else:
        work = peak_cores / trace.peak_rps if trace else _SERVICE_TIME * worker
    work = max(_rounded(min(work, _LONGEST_SERVICE_TIME * worker)), 1e-6)
    slo = max(_rounded(_SLO_IN_SERVICE_TIMES * work / worker), _SHORTEST_SLO)
    draft.keys |= {"cpu_per_request": f"{work * 1000:g}ms", "slo": format_duration(slo)}
    draft.remarks |= dict.fromkeys(("cpu_per_request", "slo"), "assumed")
    invented = {"pattern": "diurnal", "mean_rps": _rounded(peak_cores / work / _DIURNAL_PEAK)}
    return trace.load if trace else invented


def _rounded(value: float) -> float:
    """Two figures, so that nobody takes an assumption for a measurement."""
    rounded = float(f"{value:.2g}")
    return int(rounded) if rounded >= 10 else rounded


def _identity(workload: Workload) -> dict[str, str]:
    version = "" if workload.api_version == "apps/v1" else f"{workload.api_version}/"
    is_bare = workload.kind == "Pod"  # no HPA could name it
    keys = {} if is_bare else {"workload": f"{version}{workload.kind}/{workload.name}"}
    namespace = workload.namespace or (workload.hpa.namespace if workload.hpa else "")
    return keys | ({"namespace": namespace} if namespace else {})
