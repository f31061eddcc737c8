"""Job graphs from job_info.csv."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .dataset import MINUTES, UNIT, Jobs, no_jobs
from .lines import Line, number_names, read_lines

_MOST_INSTANCES = 20_000_000


def read_jobs(path: Path) -> Jobs:
    if not (lines := read_lines(path)):
        return no_jobs()
    figures = np.array(list(map(_figures, lines)))
    if (over := figures[:, 2].cumsum() > _MOST_INSTANCES).any():
        raise lines[over.argmax()].error(
            f"the tasks have over {_MOST_INSTANCES:,} instances in all"
        )
    tasks = number_names(lines, "task")
    parents = [
        sorted({line.find(name, tasks, "parent task") for name in line.cells[5:] if name})
        for line in lines
    ]
    pairs = [(parent, child) for child, own in enumerate(parents) for parent in own]
    edges = np.array(pairs, np.int64).reshape(-1, 2)
    links = coo_array((np.ones(len(edges)), edges.T), shape=(len(lines), len(lines)))
    graphs = connected_components(links, directed=False)[1].astype(np.int64)
    order = np.array(sorted(_parents_first(lines, parents), key=graphs.__getitem__))
    edges = np.argsort(order)[edges]
    jobs = Jobs(
        names=[lines[task].cells[0] for task in order],
        requests=figures[order, :2],
        counts=figures[order, 2],
        minutes=figures[order, 3],
        graphs=graphs[order],
        edges=edges[np.argsort(edges[:, 1], kind="stable")],
    )
    chains = jobs.longest_chains(jobs.minutes)
    if chains[longest := int(chains.argmax())] > MINUTES:
        raise lines[order[longest]].error(
            f"{jobs.names[longest]} and the tasks after it take {chains.max()} minutes, "
            f"and the day has {MINUTES}"
        )
    return jobs


def _figures(line: Line) -> tuple[int, int, int, int]:
    head = line._replace(cells=line.cells[:5])
    _, cpu, memory, instances, minutes = head.expect("task,CPU,memory,instances,minutes")
    return (
        round(line.amount(cpu, "CPU") * UNIT),
        round(line.amount(memory, "memory") * UNIT),
        line.whole(instances, "the number of instances", least=1),
        line.whole(minutes, "the number of minutes", least=1),
    )


def _parents_first(lines: list[Line], parents: list[list[int]]) -> list[int]:
    try:
        return list(TopologicalSorter(dict(enumerate(parents))).static_order())
    except CycleError as error:
        cycle = error.args[1]
        names = " -> ".join(lines[task].cells[0] for task in cycle)
        raise lines[min(cycle)].error(f"tasks wait for each other in a cycle: {names}") from None
