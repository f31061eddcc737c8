"""The tables of a batch of clusters. `binding.py` has all that may change them."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..jit import Ints, Records, record
from ..scenario.nodes import BUILT_IN_RESOURCES, MAX_EXTENDED, NodeGroup
from ..scenario.pods import DEVICE, PodClass, PodTemplate
from ..structs import Struct
from .rules import compile_rules, resolve_static

CPU, MEMORY, PODS, GPU = range(len(BUILT_IN_RESOURCES))

# Kubernetes knows of a node in the first two phases. The last is for what-if trials alone.
READY, DRAINING, BOOTING, ABSENT, SET_ASIDE = range(5)
NODE = record(kind=np.int32, phase=np.int32, assumed_cpu=np.int64, assumed_memory=np.int64)
POD_CLASS = record(
    devices=np.int64,
    share=np.int64,  # thousandths of each device
    slots=np.int64,  # how many it runs for. Only CPU and memory vary over them
    priority=np.int64,
    preempts=np.bool_,
    assumed_cpu=np.int64,  # what kube-scheduler's fit score adds for missing requests
    assumed_memory=np.int64,
    # Its rules lie in this order.
    first_hard=np.int64,
    first_soft=np.int64,
    first_membership=np.int64,
    end=np.int64,
)
# Where co-location has a pod. It books time slots, and so has no use for the pod table.
BINDING_FIELDS = {"pod_class": np.int32, "node": np.int32, "devices": np.int64, "due": np.float64}
BINDING = record(**BINDING_FIELDS)
# Over a counter's domains: how many have a node, their sum, and the least of them.
TALLY = record(domains=np.int64, total=np.int64, lowest=np.int64, for_spread=np.bool_)


class Cluster(Struct):
    """Amounts are whole millicores, bytes and thousandths of a GPU, so fits are exact."""

    allocatable: Ints  # [node kind, resource]
    requests: Ints  # [pod class, resource, slot]
    classes: Records  # [pod class]
    static: Records  # [pod class, node kind]
    rules: Records
    domains: Ints  # [counter, node kind]
    nodes: Records  # [env, node]
    free: Ints  # [env, node, resource, slot]
    devices: Ints  # [env, node, device]: thousandths left; 0 where there is no device
    tenants: Ints  # [env, node, whole GPUs that a pod takes, or 0 for a part]: such pods
    counts: Ints  # [env, domain, counter]
    tallies: Records  # [env, counter]


def resource_names(groups: Sequence[NodeGroup], templates: Sequence[PodTemplate]) -> list[str]:
    owners: list[NodeGroup | PodTemplate] = [*groups, *templates]
    extended = sorted({name for owner in owners for name in owner.resources})
    if len(extended) > MAX_EXTENDED:
        raise InputError(f"nodes and pods name over {MAX_EXTENDED} extended resources")
    return [*BUILT_IN_RESOURCES, *extended]


def node_kinds(groups: Sequence[NodeGroup]) -> Ints:
    return np.repeat(np.arange(len(groups)), [group.count for group in groups])


def build_cluster(
    groups: Sequence[NodeGroup], templates: Sequence[PodTemplate], size: int, nodes: int = 0
) -> Cluster:
    """Node kind i is group i. With `nodes`, the caller says which kind each of that many is."""
    kinds, extended = node_kinds(groups), resource_names(groups, templates)[GPU + 1 :]
    shape = (size, nodes or len(kinds))
    table = np.zeros(shape, NODE)
    table["kind"] = kinds[: shape[1]]

    def amounts(owner: NodeGroup | PodTemplate, pods: int, gpu: int) -> list[int]:
        return [owner.cpu, owner.memory, pods, gpu, *(owner.resources.get(x, 0) for x in extended)]

    requests = np.array([amounts(t, 1, t.devices * t.device_share) for t in templates], np.int64)
    compiled = compile_rules(groups, templates)
    classes = [(*_traits(t), *bounds) for t, bounds in zip(templates, compiled.bounds, strict=True)]
    tallies = np.zeros((size, len(compiled.domains)), TALLY)
    tallies["for_spread"] = compiled.for_spread
    most_gpus = max(group.gpus for group in groups)
    most_domains = max(shape[1], compiled.domains.max(initial=0) + 1)
    return Cluster(
        allocatable=np.array([amounts(g, g.pods, g.gpus * DEVICE) for g in groups], np.int64),
        requests=requests[:, :, None].copy(),
        classes=np.array(classes, POD_CLASS),
        static=resolve_static(groups, templates),
        rules=compiled.rules,
        domains=compiled.domains,
        nodes=table,
        free=np.zeros((*shape, requests.shape[1], 1), np.int64),
        devices=np.zeros((*shape, most_gpus), np.int32),
        tenants=np.zeros((*shape, most_gpus + 1), np.int32),
        counts=np.zeros((size, most_domains, len(compiled.domains)), np.int32),
        tallies=tallies,
    )


def _traits(template: PodTemplate) -> tuple[int, ...]:
    assumed = template.assumed() if isinstance(template, PodClass) else (0, 0)
    rank = template.priority, template.preempts
    return template.devices, template.device_share, 1, *rank, *assumed
