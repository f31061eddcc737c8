"""Where the services may run: their constraints, as far as the imported nodes can honour them."""

import math
from collections.abc import Sequence
from typing import Any

from ...scenario.constraints import HOSTNAME, Requirement, Selector, selects
from ...scenario.nodes import NodeGroup
from ...scenario.pods import PodClass
from ..kubernetes import NAMESPACE
from .services import Draft
from .sources import Objects

_OF_NODES = ("node_selector", "node_affinity", "tolerations")
_OF_PODS = ("pod_affinity", "pod_anti_affinity", "spread")


def node_label_keys(pods: Sequence[PodClass]) -> set[str]:
    """Those that some pod selects or spreads by."""
    keys = {term.topology for pod in pods for term in _pod_terms(pod)} - {HOSTNAME}
    for pod in pods:
        for selector in (pod.node_selector, *(term.match for term in pod.node_affinity)):
            keys |= {requirement.key for requirement in selector}
    return keys


def drop_constraints(draft: Draft) -> None:
    pod = draft.pod
    if pod.node_selector or pod.node_affinity or _pod_terms(pod) or pod.resources:
        draft.note("with no nodes to go by, its constraints and other resources are left out")
    draft.pod = pod.model_copy(update=dict.fromkeys(_OF_NODES + _OF_PODS, ()) | {"resources": {}})


def fit_to(draft: Draft, nodes: Sequence[NodeGroup], everyone: Sequence[PodClass]) -> None:
    """Leaves out what would keep its pods pending only because the import is partial."""
    pod, topologies = draft.pod, {key for node in nodes for key in node.all_labels()}
    changes: dict[str, Any] = {
        key: tuple(term for term in getattr(pod, key) if term.topology in topologies)
        for key in _OF_PODS
    }
    changes["pod_affinity"] = tuple(
        term
        for term in changes["pod_affinity"]
        if any(selects(term.match, other.all_labels()) for other in everyone)
    )
    if any(changes[key] != getattr(pod, key) for key in _OF_PODS):
        draft.note(
            "its affinity or spread is left out where it names pods or labels that are absent"
        )
    taints = {taint for node in nodes for taint in node.taints}
    changes["tolerations"] = tuple(t for t in pod.tolerations if any(map(t.tolerates, taints)))
    offered = {name for node in nodes for name in node.resources}
    changes["resources"] = {name: n for name, n in pod.resources.items() if name in offered}
    if lacking := sorted(pod.resources.keys() - offered):
        draft.note(f"no node lists {', '.join(lacking)}, so its request for that is left out")
    draft.pod = pod = pod.model_copy(update=changes)
    if pod.why_no_node(nodes):
        freed = pod.model_copy(update={"node_selector": (), "node_affinity": ()})
        if not freed.why_no_node(nodes):
            draft.note("no node matches its node selector or affinity, so they are left out")
            draft.pod = freed


def constraint_keys(draft: Draft, everyone: Sequence[PodClass]) -> dict[str, Any]:
    """As a scenario's keys, with only the labels that some selector reads."""
    terms = [term for pod in everyone for term in _pod_terms(pod)]
    read = {requirement.key for term in terms for requirement in term.match or ()}
    pod = draft.pod
    keys = pod.model_dump(
        mode="json", exclude_defaults=True, include={"gpus", "resources", *_OF_NODES, *_OF_PODS}
    )
    if pod.node_selector:
        keys["node_selector"] = _brief(pod.node_selector)
    for key in keys.keys() & {"node_affinity", *_OF_PODS}:
        for written, term in zip(keys[key], getattr(pod, key), strict=True):
            written["match"] = _brief(term.match)
    labels = {key: value for key, value in pod.labels.items() if key in read or key == NAMESPACE}
    return ({"labels": labels} if terms else {}) | keys


def _brief(selector: Selector) -> Any:
    short = {r.key: r.values[0] if len(r.values) == 1 else list(r.values) for r in selector}
    if len(short) == len(selector) and all(r.operator == "In" for r in selector):
        return short
    return [r.model_dump(mode="json", exclude_defaults=True) for r in selector]


def _pod_terms(pod: PodClass) -> list[Any]:
    return [*pod.pod_affinity, *pod.pod_anti_affinity, *pod.spread]


def apply_budgets(objects: Objects, drafts: Sequence[Draft]) -> None:
    """A percentage is of the usual count, rounded up as Kubernetes does."""
    for budget in objects.of("PodDisruptionBudget"):
        with budget.blamed():
            selector = budget.spec.get("selector")
            rules = [Requirement(**rule) for rule in (selector or {}).get("matchExpressions") or ()]
            for key, value in ((selector or {}).get("matchLabels") or {}).items():
                rules.append(Requirement(key=key, values=(value,)))
            covered = [
                draft
                for draft in (drafts if selector is not None else ())
                if draft.workload.shares_namespace(budget)
                and selects(tuple(rules), draft.pod.labels)
            ]
            for draft in covered:
                if (spare := budget.spec.get("maxUnavailable")) is not None:
                    spare = _scaled(spare, draft.usual)
                else:
                    total = sum(one.usual for one in covered)
                    spare = total - _scaled(budget.spec.get("minAvailable") or 0, total)
                spare = min(max(spare, 0), draft.keys.get("max_unavailable", spare))
                draft.keys["max_unavailable"] = max(spare, 0)
        if not covered:
            objects.notes.append(f"{budget.place}: the disruption budget covers no service here")


def _scaled(amount: Any, total: int) -> int:
    text = str(amount)
    return math.ceil(int(text[:-1]) * total / 100) if text.endswith("%") else int(text)


def by_priority(objects: Objects, drafts: Sequence[Draft]) -> list[Draft]:
    """The highest first, each with its `priority`."""
    values = {"system-node-critical": 2_000_001_000, "system-cluster-critical": 2_000_000_000}
    waiting: set[str] = set()
    for manifest in objects.of("PriorityClass"):
        with manifest.blamed():
            names = [manifest.name, *[""] * bool(manifest.body.get("globalDefault"))]
            values |= dict.fromkeys(names, int(manifest.body.get("value") or 0))
            waiting |= set(names if manifest.body.get("preemptionPolicy") == "Never" else ())

    def priority(draft: Draft) -> int:
        name = str(draft.workload.spec.get("priorityClassName") or "")
        value = draft.pod.priority or values.get(name, 0)
        if name in waiting or not draft.pod.preempts:
            draft.keys["preempts"] = False
        if value:
            draft.keys["priority"] = value
        elif name and name not in values:
            draft.note(f"its priority class {name!r} is not there, so its priority is 0")
        return -value

    return sorted(drafts, key=priority)
