"""A service's own autoscaler, changed to follow a policy's metric above a CPU floor."""

import copy
from typing import Any

from ..errors import InputError
from ..scenario.autoscale import Service
from ..scenario.current import Current
from ..scenario.guards import ScalingRules
from ..scenario.scaling import DEFAULT_PERCENT, DEFAULT_TOLERANCE, HPA, SCALED_OBJECT
from .edits import Edit, edited

METRIC = "scaleenv_desired_replicas"
PROMETHEUS = "http://prometheus-operated.monitoring:9090"  # the Prometheus Operator's Service
_TO_THE_FLOOR = Edit(notch=47)  # four times the targets, or as far as `edited` lets them go


def following(service: Service) -> Service:
    """The policy's metric is the last, and a constant until a simulation sets it."""
    own = service.current
    assert own
    if own.manifest is None:
        service = service.model_copy(update={"current": own.with_manifest(_as_hpa(service, own))})
    own = edited(service, _TO_THE_FLOOR).current
    assert own and own.manifest and own.scaling
    manifest, (namespace, _, name) = copy.deepcopy(own.manifest), workload_of(service)
    spec, metrics = manifest["spec"], own.scaling.metrics
    # An HPA that names no metric has Kubernetes' default, which another would replace.
    floors = [] if any(one.resource == "cpu" and one.path for one in metrics) else [_floor(service)]
    if manifest["kind"] != SCALED_OBJECT:
        metric = {"name": METRIC, "selector": {"matchLabels": {"workload": name}}}
        external = {"metric": metric, "target": {"type": "AverageValue", "averageValue": "1"}}
        added = [
            *(_resource("cpu", *one) for one in floors),
            {"type": "External", "external": external},
        ]
        spec["metrics"] = [*(spec.get("metrics") or ()), *added]
    elif any("scalingModifiers" in one.path for one in metrics):
        raise InputError(f"the formula of {service.name}'s ScaledObject would ignore its metric")
    else:
        for kind, value in floors:
            cpu = {"type": "cpu", "metricType": kind, "metadata": {"value": str(value)}}
            spec["triggers"].append(cpu)
        labels = f'workload="{name}"' + f',workload_namespace="{namespace}"' * bool(namespace)
        # By default KEDA takes no series for 0, and would scale down to the floor.
        keys = {"serverAddress": prometheus_of(own), "query": f"max({METRIC}{{{labels}}})"}
        keys |= {"threshold": "1", "ignoreNullValues": "false"}
        spec["triggers"].append({"type": "prometheus", "name": METRIC, "metadata": keys})
    new = own.with_manifest(manifest)
    assert new.scaling
    meanings = own.metrics | {new.scaling.metrics[-1].name: "0"}
    return service.model_copy(update={"current": new.model_copy(update={"metrics": meanings})})


def workload_of(service: Service) -> tuple[str, str, str]:
    """Its namespace, if that is known, its kind and its name."""
    own = service.current or Current(replicas=1)
    metadata = (own.manifest or {}).get("metadata") or {}
    kind, name = (own.workload or f"Deployment/{service.name}").split("/")[-2:]
    return own.namespace or str(metadata.get("namespace") or ""), kind, name


def prometheus_of(own: Current) -> str:
    triggers = (own.manifest or {}).get("spec", {}).get("triggers") or ()
    addresses = (one["metadata"].get("serverAddress") for one in triggers)
    return next((str(one) for one in addresses if one and "@" not in str(one)), PROMETHEUS)


def _floor(service: Service) -> tuple[str, int | str]:
    if service.current and service.current.unrequested.get("cpu"):  # so no share can be taken
        return "AverageValue", f"{service.running_cpu * DEFAULT_PERCENT // 100}m"
    return "Utilization", DEFAULT_PERCENT


def _resource(name: str, kind: str, value: int | str) -> dict[str, Any]:
    target = {
        "type": kind,
        "averageUtilization" if kind == "Utilization" else "averageValue": value,
    }
    return {"type": "Resource", "resource": {"name": name, "target": target}}


def _as_hpa(service: Service, own: Current) -> dict[str, Any]:
    """In place of a fixed count, or of an HPA in short."""
    namespace, kind, name = workload_of(service)
    kind = {"deployment": "Deployment", "statefulset": "StatefulSet"}.get(kind, kind)
    spec: dict[str, Any] = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": name},
        "minReplicas": max(own.min or 1, service.replicas.min),
        "maxReplicas": service.replicas.max,
    }
    if own.memory_target:
        spec["metrics"] = [_resource("memory", "Utilization", round(100 * own.memory_target))]
    if own.behavior:
        ways = {"scaleUp": own.behavior.up, "scaleDown": own.behavior.down}
        spec["behavior"] = {way: _rules(rules, own.tolerance) for way, rules in ways.items()}
    metadata = {"name": own.hpa or name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "autoscaling/v2", "kind": HPA, "metadata": metadata, "spec": spec}


def _rules(rules: ScalingRules, tolerance: float) -> dict[str, Any]:
    return {
        "stabilizationWindowSeconds": round(rules.window),
        "selectPolicy": rules.select,
        "policies": [
            {"type": one.type, "value": one.value, "periodSeconds": round(one.period)}
            for one in rules.policies
        ],
    } | ({} if tolerance == DEFAULT_TOLERANCE else {"tolerance": str(tolerance)})
