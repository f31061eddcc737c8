"""Kubernetes' Node and Pod objects, as `kubectl get -o json` or `-o yaml` lists them."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from ..scenario.base import Section
from ..scenario.constraints import NODE_NAME
from ..scenario.documents import Document, read_bytes, read_document
from ..scenario.nodes import MAX_NODES, NodeGroup
from ..scenario.place import MAX_POD_CLASSES
from ..scenario.pods import ASSUMED_CPU, ASSUMED_MEMORY, PodClass
from ..scenario.units import format_millis, parse_millis, parse_whole
from ..scenario.validation import validate
from .pod_lists import PodList

Model = TypeVar("Model", bound=Section)
Object = Mapping[str, Any]

MAX_JSON_BYTES = 256 * 2**20  # kubectl writes some 15 KiB for a pod
_GPU, _GPU_MODEL = "nvidia.com/gpu", "nvidia.com/gpu.product"
_NAMESPACE = "(namespace)"  # as a label, so that selectors keep to it
_NOTHING: list[Object] = [{"key": "(nothing)", "operator": "Exists"}]
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def read_nodes(path: Path) -> tuple[NodeGroup, ...]:
    nodes = tuple(node for _, node in _read(path, "Node", NodeGroup, node_keys))
    if len(nodes) > MAX_NODES:
        raise InputError(f"{path}: is over the limit of {MAX_NODES:,} nodes")
    return nodes


def read_pods(path: Path) -> PodList:
    firsts: dict[str, tuple[int, str, PodClass]] = {}
    rows = [
        firsts.setdefault(pod.model_dump_json(exclude={"name"}), (len(firsts), place, pod))[0]
        for place, pod in _read(path, "Pod", PodClass, pod_keys)
    ]
    if len(firsts) > MAX_POD_CLASSES:
        raise InputError(f"{path}: has over {MAX_POD_CLASSES:,} distinct pods")
    counts = Counter(rows)
    classes = tuple(pod.model_copy(update={"weight": counts[i]}) for i, _, pod in firsts.values())
    return PodList(classes, tuple(place for _, place, _ in firsts.values()), np.array(rows))


def _read(
    path: Path, kind: str, model: type[Model], keys_of: Callable[[Object], dict[str, Any]]
) -> Iterator[tuple[str, Model]]:
    document = _read_json(path) if path.suffix.lower() == ".json" else read_document(path)
    content = document.content
    items = content.get("items", [content]) if isinstance(content, dict) else None
    if not (items and isinstance(items, list)):
        raise InputError(f"{path}: expected a list of {kind} objects under `items`")
    # The API's own lists, such as a NodeList, leave the kind out of their items.
    listed = str(content.get("kind", "")).removesuffix("List") or kind
    for number, item in enumerate(items):
        place = document.place(["items", number]) if document.root else f"{path}, item {number + 1}"
        try:
            place += f" ({_name(item)})"
            if (found := item.get("kind", listed)) != kind:
                raise ValueError(f"it is a {found}")
            keys = keys_of(item)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{place}: not a {kind} as Kubernetes writes it: {cause}") from None
        yield place, validate(model, keys, lambda _, place=place: place)  # type: ignore[misc]


def _read_json(path: Path) -> Document:
    """JSON is YAML too, but a real cluster's pods are far past what that parser may be given."""
    raw = read_bytes(path, MAX_JSON_BYTES)
    try:
        return Document(str(path), json.loads(raw))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def _name(item: Object) -> str:
    metadata = item["metadata"]
    return metadata.get("name") or metadata.get("generateName") or metadata["name"]


def node_keys(node: Object) -> dict[str, Any]:
    labels, spec = node["metadata"].get("labels") or {}, node.get("spec") or {}
    amounts = _amounts(node["status"]["allocatable"])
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
    namespace, affinity = metadata.get("namespace", "default"), spec.get("affinity") or {}
    request = pod_request(spec)
    scored = pod_request(spec, {"cpu": ASSUMED_CPU, "memory": ASSUMED_MEMORY})
    return {
        "name": _name(pod),
        **_resource_keys(request),
        "assumed_cpu": format_millis(scored["cpu"] - request["cpu"]),
        "assumed_memory": scored["memory"] - request["memory"],
        "labels": (metadata.get("labels") or {}) | {_NAMESPACE: namespace},
        "priority": spec.get("priority", 0),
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
    """The most that the pod asks for at once. An init container runs beside earlier sidecars."""

    def request(container: Object) -> Counter[str]:
        resources = container.get("resources") or {}
        given = (resources.get("limits") or {}) | (resources.get("requests") or {})
        return Counter({**(missing or {}), **_amounts(given)})

    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers") or ():
        peak |= sidecars + request(container)
        if container.get("restartPolicy") == "Always":
            sidecars += request(container)
    running = sum(map(request, spec["containers"]), sidecars)
    return (peak | running) + Counter(_amounts(spec.get("overhead") or {}))


def _amounts(quantities: Object) -> dict[str, int]:
    amounts = {k: (parse_millis if k == "cpu" else parse_whole)(v) for k, v in quantities.items()}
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
    return {
        "topology": constraint["topologyKey"],
        "max_skew": constraint["maxSkew"],
        "hard": constraint["whenUnsatisfiable"] == "DoNotSchedule",
        "min_domains": constraint.get("minDomains", 1),
        "match": _selector(constraint, namespace),
    }


def _selector(term: Object, namespace: str) -> list[Object]:
    selector = term.get("labelSelector")
    if selector is None:
        return _NOTHING
    wanted = {key: [value] for key, value in (selector.get("matchLabels") or {}).items()}
    # A list of pods does not have their namespaces' labels, so a selector of those takes all.
    if term.get("namespaceSelector") is None:
        wanted[_NAMESPACE] = term.get("namespaces") or [namespace]
    equal = [{"key": key, "values": values} for key, values in wanted.items()]
    return [*equal, *(selector.get("matchExpressions") or ())]
