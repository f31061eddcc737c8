"""Each task's default scenario with ten times the machines and the work."""

from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any

from scaleenv import Scenario, load_scenario

_GROWING = {
    "autoscale/diurnal": ("nodes.*.count", "*.replicas.max", "*.mean_rps"),
    "place/gpu-sharing": ("nodes.*.count",),
    "provision/mixed-pools": ("pools.*.max", "arrivals.running"),
    "cluster/shop": ("pools.*.max", "*.replicas.max", "*.mean_rps"),
    "reclaim/shared-node": ("node.cpus", "*.pods", "*.mean_rps"),
    "colocate/small": ("data.machines",),
}
DEFAULTS = {name.partition("/")[0]: name for name in _GROWING}


def tenfold(task: str) -> Scenario:
    name = DEFAULTS[task]
    larger = {
        key: 10 * value
        for key, value in _leaves(load_scenario(name).model_dump())
        if any(fnmatch(key, pattern) for pattern in _GROWING[name])
    }
    return load_scenario(name, larger)


def _leaves(tree: Any, *path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict | list | tuple):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _leaves(branch, *path, str(key))
    else:
        yield ".".join(path), tree
