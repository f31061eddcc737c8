"""HorizontalPodAutoscalers of every version to a service's `current` key, and back."""

import json
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from ...scenario.autoscale import Service
from ...scenario.current import DEFAULT_TOLERANCE, Current
from ...scenario.guards import ScalingRules
from ...scenario.units import format_duration, parse_quantity
from ..kubernetes import pod_request
from ..manifests import Manifest, Object
from .sources import Objects
from .workloads import Workload

_DEFAULT_TARGET = 0.8  # Kubernetes', for an HPA that names no metric
_V1_EXTRAS = "autoscaling.alpha.kubernetes.io/"
_TARGET_KEYS = {"cpu": "target", "memory": "memory_target"}
_REQUEST_RATE = re.compile(
    r"(^|[^a-z])(rps|qps)($|[^a-z])|req(uest)?s?[-_]?(per[-_]?sec|rate)", re.I
)
_NOT_ALL_REQUESTS = re.compile(r"err|fail|slow|retr|reject|drop|[45]xx", re.I)


def attach_hpas(objects: Objects, workloads: list[Workload]) -> None:
    """Where there is nothing else to import, a stand-in is added for each missing target."""
    stand_in = not workloads
    for hpa in objects.of("HorizontalPodAutoscaler"):
        with hpa.blamed():
            reference = hpa.spec["scaleTargetRef"]
            kind, name = str(reference.get("kind", "Deployment")), str(reference["name"])
        named = [w for w in workloads if (w.kind, w.name) == (kind, name)]
        named.sort(key=lambda workload: workload.namespace != hpa.namespace)
        target = next((w for w in named if w.shares_namespace(hpa)), None)
        missing = f"{hpa.place}: the HPA's target, {kind} {name!r}, is not there"
        if target and target.hpa:
            target.notes.append(f"a second HPA, {hpa.name!r}, is skipped")
        elif target:
            target.hpa = hpa
        elif stand_in:
            template: Object = {"spec": {"containers": [{}]}}
            workloads.append(Workload(kind, name, hpa.namespace, hpa, template, None, hpa=hpa))
            objects.notes.append(f"{missing}, so a service is made up for it")
        else:
            near = get_close_matches(name, [w.name for w in workloads if w.kind == kind], 1, 0.8)
            hint = f" (did it mean {near[0]!r}?)" if near else ""
            hint = " in that namespace" if named else hint
            objects.notes.append(f"{missing}{hint}, so the HPA is skipped")


def hpa_keys(
    hpa: Manifest, workload: Workload, running: Mapping[str, int], whole: Mapping[str, int]
) -> dict[str, Any]:
    """An HPA divides by the `running` containers' requests, and the model by the `whole` pod's."""
    keys: dict[str, Any] = {}
    others, notes = [], workload.notes

    def of_whole(name: str, share: float) -> float:
        exact = share * running[name] / whole[name]
        rounded = min(max(round(exact, 2), 0.01), 100)
        if abs(rounded - exact) > 0.02 * exact:
            taken = share * rounded / exact
            notes.append(f"its HPA's {name} target of {share:.0%} is rounded to {taken:.0%}")
        return rounded

    for kind, name, container, share, amount in _metrics(hpa):
        if kind in ("Resource", "ContainerResource") and name in _TARGET_KEYS:
            watched = [one for one in workload.running_containers() if one.get("name") == container]
            request = pod_request({"containers": watched})[name] or running[name]
            key = _TARGET_KEYS[name]
            value = of_whole(name, share or amount * (1000 if name == "cpu" else 1) / request)
            keys[key] = min(keys.get(key, value), value)
            if container:
                notes.append(f"its HPA watches one container's {name}, taken as the whole pod's")
        elif amount and _REQUEST_RATE.search(name) and not _NOT_ALL_REQUESTS.search(name):
            keys["rps_target"] = min(keys.get("rps_target", amount), amount)
            notes.append(f"its HPA's metric {name!r} is taken as requests a second for each pod")
        else:
            others.append(name)
    if others := list(dict.fromkeys(others)):
        instead = "" if keys else f"; a CPU target of {_DEFAULT_TARGET:.0%} stands in"
        notes.append(f"its HPA's other metrics are not simulated: {', '.join(others)}{instead}")
    if "memory_target" in keys:
        notes.append("its HPA watches memory, whose use is assumed: see idle_memory, busy_memory")
    keys = keys or {"target": of_whole("cpu", _DEFAULT_TARGET)}
    return keys | _behavior(hpa, notes) | ({"other_metrics": others} if others else {})


def _metrics(hpa: Manifest) -> Iterator[tuple[str, str, str, float, float]]:
    """Each one's type, name and container; then its target, as a share or as an amount a pod."""
    if percent := hpa.spec.get("targetCPUUtilizationPercentage"):
        yield "Resource", "cpu", "", int(percent) / 100, 0.0
    for metric in hpa.spec.get("metrics") or _v1_extra(hpa, "metrics") or ():
        kind = metric["type"]
        own = metric[kind[0].lower() + kind[1:]]
        target = own.get("target") or {}  # v2beta1 has flat keys instead
        name = own.get("name") or own.get("metricName") or own["metric"]["name"]
        percent = target.get("averageUtilization") or own.get("targetAverageUtilization")
        amount = target.get("averageValue") or own.get("targetAverageValue") or 0
        if kind.endswith("Resource") and not (percent or amount):
            raise ValueError(f"its {name} metric has no target")
        container = str(own.get("container") or "")
        yield kind, str(name), container, int(percent or 0) / 100, float(parse_quantity(amount))


def _v1_extra(hpa: Manifest, name: str) -> Any:
    """What a v2 object has more of is in annotations when it is read as v1, partly capitalised."""

    def lowered(keys: Object) -> Object:
        return {key[:1].lower() + key[1:]: value for key, value in keys.items()}

    text = (hpa.body["metadata"].get("annotations") or {}).get(_V1_EXTRAS + name)
    return text and json.loads(text, object_hook=lowered)


def _behavior(hpa: Manifest, notes: list[str]) -> dict[str, Any]:
    behavior = hpa.spec.get("behavior")
    if (behavior := _v1_extra(hpa, "behavior") if behavior is None else behavior) is None:
        return {}
    given = {"up": behavior.get("scaleUp") or {}, "down": behavior.get("scaleDown") or {}}
    keys: dict[str, Any] = {"behavior": {way: _rules(own) for way, own in given.items() if own}}
    up, down = (
        DEFAULT_TOLERANCE if own.get("tolerance") is None else parse_quantity(own["tolerance"])
        for own in given.values()
    )
    if float(up) != float(down):
        notes.append("its HPA has a tolerance for each direction; that of scaling up is taken")
    return keys | ({} if float(up) == DEFAULT_TOLERANCE else {"tolerance": float(up)})


def _rules(given: Object) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if (window := given.get("stabilizationWindowSeconds")) is not None:
        keys["window"] = format_duration(int(window))
    if given.get("selectPolicy"):
        keys["select"] = given["selectPolicy"]
    if given.get("policies"):
        keys["policies"] = [
            {"type": p["type"], "value": p["value"], "period": format_duration(p["periodSeconds"])}
            for p in given["policies"]
        ]
    return keys


def hpa_manifest(service: Service, own: Current) -> dict[str, Any]:
    """The autoscaling/v2 object that scales the service as `own` does."""
    *version, kind, name = (own.workload or f"Deployment/{service.name}").split("/")
    spec: dict[str, Any] = {
        "scaleTargetRef": {
            "apiVersion": "/".join(version) or "apps/v1",
            "kind": kind,
            "name": name,
        },
        "minReplicas": min(max(own.min or 1, service.replicas.min), service.replicas.max),
        "maxReplicas": service.replicas.max,
        "metrics": [
            {"type": "Resource", "resource": {"name": resource, "target": target}}
            for resource, target in _targets(service, own)
        ],
    }
    if own.behavior:
        tolerance = {} if own.tolerance == DEFAULT_TOLERANCE else {"tolerance": str(own.tolerance)}
        spec["behavior"] = {
            "scaleUp": _rules_manifest(own.behavior.up) | tolerance,
            "scaleDown": _rules_manifest(own.behavior.down) | tolerance,
        }
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": own.hpa or name}
        | ({"namespace": own.namespace} if own.namespace else {}),
        "spec": spec,
    }


def _targets(service: Service, own: Current) -> Iterator[tuple[str, dict[str, Any]]]:
    """Memory's is an amount, which holds whatever the running containers ask for."""
    if own.target:
        share = own.target * service.cpu / service.running_cpu
        yield "cpu", {"type": "Utilization", "averageUtilization": round(100 * share)}
    if own.memory_target:
        mebibytes = max(round(own.memory_target * service.memory / 2**20), 1)
        yield "memory", {"type": "AverageValue", "averageValue": f"{mebibytes}Mi"}


def _rules_manifest(rules: ScalingRules) -> dict[str, Any]:
    return {
        "stabilizationWindowSeconds": round(rules.window),
        "selectPolicy": rules.select,
        "policies": [
            {"type": policy.type, "value": policy.value, "periodSeconds": round(policy.period)}
            for policy in rules.policies
        ],
    }
