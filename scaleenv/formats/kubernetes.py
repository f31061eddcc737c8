"""Kubernetes' Node and Pod objects, as `kubectl get -o json` or `-o yaml` lists them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..scenario.constraints import NODE_NAME
from ..scenario.nodes import MAX_NODES, NodeGroup
from ..scenario.place import MAX_POD_CLASSES
from ..scenario.pods import ASSUMED_CPU, ASSUMED_MEMORY, PodClass
from ..scenario.units import format_millis, parse_millis, parse_whole
from ..scenario.validation import validate
from .manifests import Manifest, Object, read_manifests
from .pod_lists import PodList

_GPU, _GPU_MODEL = "nvidia.com/gpu", "nvidia.com/gpu.product"
NAMESPACE = "(namespace)"  # as a label, so that selectors keep to it
_NOTHING: list[Object] = [{"key": "(nothing)", "operator": "Exists"}]
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def read_nodes(path: Path) -> tuple[NodeGroup, ...]:
    nodes = tuple(node_of(manifest) for manifest in _read(path, "Node"))
    if len(nodes) > MAX_NODES:
        raise InputError(f"{path}: is over the limit of {MAX_NODES:,} nodes")
    return nodes


def read_pods(path: Path) -> PodList:
    firsts: dict[str, tuple[int, str, PodClass]] = {}
    rows, residents = [], []
    for manifest in _read(path, "Pod"):
        with manifest.blamed():
            pod = pod_of(manifest, manifest.body)
            if is_resident(manifest.body):
                residents.append((str(manifest.spec.get("nodeName", "")), pod))
                continue
        shape = pod.model_dump_json(exclude={"name"})
        rows.append(firsts.setdefault(shape, (len(firsts), manifest.place, pod))[0])
    if not rows:
        raise InputError(f"{path}: has only DaemonSets' and static pods, which nobody places")
    if len(firsts) > MAX_POD_CLASSES:
        raise InputError(f"{path}: has over {MAX_POD_CLASSES:,} distinct pods")
    counts = Counter(rows)
    classes = tuple(pod.model_copy(update={"weight": counts[i]}) for i, _, pod in firsts.values())
    places = tuple(place for _, place, _ in firsts.values())
    return PodList(classes, places, np.array(rows), residents=tuple(residents))


def _read(path: Path, kind: str) -> Iterator[Manifest]:
    for manifest in read_manifests(path, kind):
        with manifest.blamed(kind):
            if manifest.kind != kind:
                raise ValueError(f"it is a {manifest.kind}")
        yield manifest


def node_of(manifest: Manifest) -> NodeGroup:
    with manifest.blamed():
        return validate(NodeGroup, node_keys(manifest.body), lambda _: manifest.place)


def pod_of(manifest: Manifest, pod: Object) -> PodClass:
    """`pod` is the manifest's own body, or its template."""
    with manifest.blamed():
        return validate(PodClass, pod_keys(pod), lambda _: manifest.place)


def owner_of(item: Object) -> Object:
    """The reference to its controller, or an empty one."""
    owners = item["metadata"].get("ownerReferences") or [{}]
    return next((owner for owner in owners if owner.get("controller")), owners[0])


def is_resident(pod: Object) -> bool:
    """Whether it belongs to its node, as a DaemonSet's pod or a static one does."""
    is_mirror = "kubernetes.io/config.mirror" in (pod["metadata"].get("annotations") or {})
    return is_mirror or owner_of(pod).get("kind") in ("DaemonSet", "Node")


def _name(item: Object) -> str:
    metadata = item["metadata"]
    return metadata.get("name") or metadata.get("generateName") or metadata["name"]


def node_keys(node: Object) -> dict[str, Any]:
    labels, spec = node["metadata"].get("labels") or {}, node.get("spec") or {}
    amounts = _amounts(node["status"].get("allocatable") or node["status"]["capacity"])
    return {
        "name": _name(node),
        "pods": amounts.pop("pods", 110),
        **_resource_keys(amounts),
        "gpu_model": labels.get(_GPU_MODEL, ""),
        "labels": labels,
        "taints": [_picked(taint, "key", "value", "effect") for taint in spec.get("taints") or ()],
        "cordoned": spec.get("unschedulable", False),
    }


def pod_keys(pod: Object) -> dict[str, Any]:
    metadata, spec = pod["metadata"], pod["spec"]
    namespace, affinity = metadata.get("namespace") or "default", spec.get("affinity") or {}
    request = pod_request(spec)
    scored = pod_request(spec, {"cpu": ASSUMED_CPU, "memory": ASSUMED_MEMORY})
    return {
        "name": _name(pod),
        **_resource_keys(request),
        "assumed_cpu": format_millis(scored["cpu"] - request["cpu"]),
        "assumed_memory": scored["memory"] - request["memory"],
        "labels": (metadata.get("labels") or {}) | {NAMESPACE: namespace},
        "priority": spec.get("priority") or 0,
        "preempts": spec.get("preemptionPolicy") != "Never",
        "owned": any(
            owner["kind"] in ("ReplicaSet", "StatefulSet", "ReplicationController")
            for owner in metadata.get("ownerReferences") or ()
        ),
        "node_selector": spec.get("nodeSelector") or {},
        "node_affinity": _node_terms(affinity.get("nodeAffinity") or {}),
        "tolerations": [_toleration(one) for one in spec.get("tolerations") or ()],
        "pod_affinity": _pod_terms(affinity.get("podAffinity") or {}, namespace),
        "pod_anti_affinity": _pod_terms(affinity.get("podAntiAffinity") or {}, namespace),
        "spread": [_spread(one, namespace) for one in spec.get("topologySpreadConstraints") or ()],
    }


def pod_request(spec: Object, missing: Mapping[str, int] | None = None) -> Counter[str]:
    """Requests of the pod as a whole take the place of its containers'."""
    total = Counter({**_containers_request(spec, missing or {}), **_whole_request(spec)})
    return total + Counter(_amounts(spec.get("overhead") or {}))


def _containers_request(spec: Object, missing: Mapping[str, int]) -> Counter[str]:
    """The most that they ask for at once. An init container runs beside earlier sidecars."""

    def request(container: Object) -> Counter[str]:
        return Counter({**missing, **_given(container)})

    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers") or ():
        peak |= sidecars + request(container)
        if container.get("restartPolicy") == "Always":
            sidecars += request(container)
    return peak | sum(map(request, spec["containers"]), sidecars)


def _whole_request(spec: Object) -> dict[str, int]:
    """With limits, the API server fills these in: from any container's, or else from the limit."""
    whole = spec.get("resources") or {}
    if filled := _amounts(whole.get("limits") or {}):
        containers = [*spec["containers"], *(spec.get("initContainers") or ())]
        named = {name for one in containers for name in _given(one)} & {"cpu", "memory"}
        filled |= {name: _containers_request(spec, {})[name] for name in named}
    return filled | _amounts(whole.get("requests") or {})


def _given(container: Object) -> dict[str, int]:
    resources = container.get("resources") or {}
    return _amounts((resources.get("limits") or {}) | (resources.get("requests") or {}))


def _amounts(quantities: Object) -> dict[str, int]:
    given = {name: value for name, value in quantities.items() if value is not None}
    amounts = {k: (parse_millis if k == "cpu" else parse_whole)(v) for k, v in given.items()}
    for name in (name for name, amount in amounts.items() if amount < 0):
        raise ValueError(f"{name} is negative")
    return amounts


def _resource_keys(amounts: Mapping[str, int]) -> dict[str, Any]:
    others = dict(amounts)
    cpu, memory, gpus = (others.pop(name, 0) for name in ("cpu", "memory", _GPU))
    return {"cpu": format_millis(cpu), "memory": memory, "gpus": gpus, "resources": others}


def _picked(source: Object, *keys: str) -> dict[str, Any]:
    return {key: source[key] for key in keys if source.get(key)}


def _toleration(toleration: Object) -> dict[str, Any]:
    any_value = toleration.get("operator") == "Exists"
    value = {} if any_value else {"value": toleration.get("value", "")}
    return _picked(toleration, "key", "effect") | value


def _node_terms(affinity: Object) -> list[dict[str, Any]]:
    def match(term: Object) -> list[Object]:
        by_name = [field | {"key": NODE_NAME} for field in term.get("matchFields") or ()]
        return [*(term.get("matchExpressions") or ()), *by_name] or _NOTHING

    required = (affinity.get(_REQUIRED) or {}).get("nodeSelectorTerms") or ()
    return [{"match": match(term)} for term in required] + [
        {"match": match(one["preference"]), "weight": one["weight"]}
        for one in affinity.get(_PREFERRED) or ()
    ]


def _pod_terms(affinity: Object, namespace: str) -> list[dict[str, Any]]:
    def keys(term: Object) -> dict[str, Any]:
        return {"match": _selector(term, namespace), "topology": term["topologyKey"]}

    return [keys(term) for term in affinity.get(_REQUIRED) or ()] + [
        keys(one["podAffinityTerm"]) | {"weight": one["weight"]}
        for one in affinity.get(_PREFERRED) or ()
    ]


def _spread(constraint: Object, namespace: str) -> dict[str, Any]:
    # An empty selector takes all pods everywhere else, but here kube-scheduler counts none.
    is_empty = not any((constraint.get("labelSelector") or {}).values())
    return {
        "topology": constraint["topologyKey"],
        "max_skew": constraint["maxSkew"],
        "hard": constraint["whenUnsatisfiable"] == "DoNotSchedule",
        "min_domains": constraint.get("minDomains", 1),
        "match": _NOTHING if is_empty else _selector(constraint, namespace),
    }


def _selector(term: Object, namespace: str) -> list[Object]:
    selector = term.get("labelSelector")
    if selector is None:
        return _NOTHING
    wanted = {key: [value] for key, value in (selector.get("matchLabels") or {}).items()}
    # A list of pods does not have their namespaces' labels, so a selector of those takes all.
    if term.get("namespaceSelector") is None:
        wanted[NAMESPACE] = term.get("namespaces") or [namespace]
    equal = [{"key": key, "values": values} for key, values in wanted.items()]
    return [*equal, *(selector.get("matchExpressions") or ())]
