"""Job graphs: trees whose tasks all lead to one last task."""

from typing import Literal

import numpy as np
from scipy.special import ndtr

from ...formats.tianchi.dataset import MINUTES, UNIT, Jobs, no_jobs
from ...jit import Floats, Ints
from .marginals import akin, among, between

_TASKS = {0: 1, 0.09: 1.5, 0.3: 2.5, 0.51: 3.5, 0.75: 6, 0.9: 10, 0.99: 20, 1: 45}
_MINUTES = {0: 1, 0.02: 14, 0.1: 52, 0.25: 83, 0.5: 112, 0.68: 144, 1: 144}
_DEEPEST = 9
_SHAPES = {  # instances by quantile, then the weights of CPU and of memory
    "small": (
        {0: 1, 0.3: 1, 0.5: 31, 0.75: 283, 0.9: 843, 0.93: 1000, 1: 1000},
        {0.4: 2, 0.5: 72, 0.75: 5, 1.0: 21},
        {0.25: 43, 0.38: 3, 0.5: 33, 1.0: 17, 2.0: 4},
    ),
    "large": (
        {0: 1, 0.3: 1, 0.5: 5, 0.75: 43, 0.9: 125, 0.99: 500, 1: 500},
        {1.0: 10, 2.0: 25, 4.0: 38, 8.0: 23, 16.0: 4},
        {0.5: 6, 1.0: 17, 2.0: 31, 4.0: 27, 8.0: 14, 16.0: 5},
    ),
}


def generate_jobs(
    cores: float, scale: float, size: Literal["small", "large"], rng: np.random.Generator
) -> Jobs:
    """As many graphs as take `cores` on average, with `scale` times the usual instances."""
    names: list[str] = []
    rows: list[Ints] = []
    edges, work = [], 0.0
    while work < cores * MINUTES:
        tasks = _tasks(round(float(between(rng.random(1), _TASKS)[0])), scale, size, rng)
        edges += [(len(names) + a, len(names) + b) for a, b in _tree(len(tasks), rng)]
        names += [f"{len(rows) + 1}-{task + 1}" for task in range(len(tasks))]
        rows.append(tasks)
        work += float(tasks[:, 0] / UNIT @ (tasks[:, 2] * tasks[:, 3]))
    if not rows:
        return no_jobs()
    table, links = np.vstack(rows), np.array(edges, np.int64).reshape(-1, 2)
    graphs = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    links = links[np.argsort(links[:, 1], kind="stable")]
    return Jobs(names, table[:, :2].copy(), table[:, 2].copy(), table[:, 3].copy(), graphs, links)


def scaled(counts: Floats | Ints, scale: float) -> Ints:
    return np.maximum(np.rint(counts * scale), 1).astype(np.int64)


def _tasks(count: int, scale: float, size: str, rng: np.random.Generator) -> Ints:
    """[task, CPU, memory, instances and minutes]. The wide ones tend to be short."""
    instances, cpu, memory = _SHAPES[size]
    width, heft = rng.standard_normal((2, count))
    columns = (
        among(ndtr(heft), cpu) * UNIT,
        among(ndtr(akin(heft, 0.7, rng)), memory) * UNIT,
        scaled(between(ndtr(width), instances), scale),
        between(ndtr(akin(width, -0.7, rng)), _MINUTES),
    )
    return np.rint(np.column_stack(columns)).astype(np.int64)


def _tree(tasks: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    depths, edges = {tasks - 1: 1}, []
    for parent in range(tasks - 2, -1, -1):
        child = int(rng.choice([task for task, depth in depths.items() if depth < _DEEPEST]))
        depths[parent] = depths[child] + 1
        edges.append((parent, child))
    return edges
