"""Placement's readings: for each node, whether the pod fits, and what it would do there."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...jit import Ints, Record, Records, inline, record
from ...model.binding import fits, roomy_devices, tightest_devices
from ...model.cluster import GPU
from ...model.fragmentation import fragmented, fragmented_after, typical_pods
from ...model.pods import Pods
from ...scenario.pods import DEVICE, PodClass
from ...structs import Struct

DEVICE_RULES = ("tightest", "fgd", "random")
TIGHTEST, FGD, RANDOM = range(3)
_CACHED_SHAPES = 128

CHOICE = record(
    fragmented=np.float64,
    change=np.float64,  # in `fragmented`, were the pod to go here
    devices=np.int64,
    changes=np.int32,  # the node's, when `fragmented` was worked out
    fits=np.bool_,
    as_before=np.bool_,  # the node has not changed, and fits neither this pod nor the last
)
CACHED = record(change=np.float64, devices=np.uint32, changes=np.int32)


class Survey(Struct):
    pods: Pods
    main: int  # resource
    rule: int  # for devices
    typical: Records
    shapes: Ints  # [pod class]: its row of the cache, or -1
    choices: Records  # [env, node]
    cache: Records  # [env, shape, node]


def build_survey(
    pods: Pods, classes: Sequence[PodClass], main: int, rule: int = TIGHTEST
) -> Survey:
    """Pods of one shape do the same to a node, so the commonest shapes share their results."""
    keys = [(pod.cpu, pod.gpus, pod.memory * (main != GPU)) for pod in classes]
    weights: dict[object, float] = defaultdict(float)
    for key, pod in zip(keys, classes, strict=True):
        weights[key] += pod.weight
    commonest = sorted(weights, key=lambda key: -weights[key])[:_CACHED_SHAPES]
    rows = {key: row for row, key in enumerate(commonest)}
    size, nodes = pods.cluster.nodes.shape
    return Survey(
        pods=pods,
        main=main,
        rule=rule,
        typical=typical_pods(pods.cluster, classes, main),
        shapes=np.array([rows.get(key, -1) for key in keys], np.int64),
        choices=np.zeros((size, nodes), CHOICE),
        cache=np.zeros((size, len(rows), nodes), CACHED),
    )


@inline
def survey_nodes(survey: Survey, env: int, pod_class: int) -> float:
    """Fill the choices for this class, or for no pod if it is -1. Returns all fragmentation."""
    cluster, total = survey.pods.cluster, 0.0
    for node, choice in enumerate(survey.choices[env]):
        changes = survey.pods.lists[env, node].changes
        was_out = choice.changes == changes and not choice.fits
        if choice.changes != changes:
            choice.changes = changes
            choice.fragmented = fragmented(cluster, survey.typical, survey.main, env, node)
        total += choice.fragmented
        choice.fits = pod_class >= 0 and fits(cluster, env, pod_class, node)
        choice.as_before = was_out and not choice.fits
        if not choice.fits:
            continue
        shape = survey.shapes[pod_class]
        cached = survey.cache[env, max(shape, 0), node]
        if shape >= 0 and cached.changes == changes:
            choice.change, choice.devices = cached.change, cached.devices
            continue
        _try_devices(survey, choice, env, node, pod_class)
        if shape >= 0:
            cached.change, cached.devices, cached.changes = choice.change, choice.devices, changes
    return total


@inline
def _try_devices(survey: Survey, choice: Record, env: int, node: int, pod_class: int) -> None:
    """FGD tries each device, and takes the first with the best score. Others try the tightest."""
    cluster, typical, main = survey.pods.cluster, survey.typical, survey.main
    pod, devices = cluster.classes[pod_class], cluster.devices[env, node]
    each, best = survey.rule == FGD and 0 < pod.share < DEVICE, -1
    for device in range(len(devices) if each else 1):
        if each and (devices[device] < pod.share or _repeats(devices, device)):
            continue
        taken = 1 << device if each else tightest_devices(devices, pod)
        after = fragmented_after(cluster, typical, main, env, node, pod_class, taken)
        score = fgd_score(after - choice.fragmented) if each else 0
        if score > best:
            best, choice.change, choice.devices = score, after - choice.fragmented, taken


@inline
def _repeats(devices: Ints, device: int) -> bool:
    repeats = False
    for earlier in range(device):
        repeats |= devices[earlier] == devices[device]
    return repeats


@inline
def fgd_score(change: float) -> int:
    """Rounding down matters: it makes ties, and ties fill the first nodes."""
    return int(100.0 / (1.0 + math.exp(change / DEVICE)))


@inline
def random_device(devices: Ints, share: int, luck: float) -> int:
    """The bit of one of the devices that have `share` left. `luck` is in [0, 1)."""
    to_skip, device = int(luck * roomy_devices(devices, share)[0]), 0
    while devices[device] < share or to_skip > 0:
        to_skip -= devices[device] >= share
        device += 1
    return 1 << device
