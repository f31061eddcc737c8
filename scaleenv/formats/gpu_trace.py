"""Tables of nodes and pods in the columns of Alibaba's 2023 GPU trace."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..scenario.nodes import MAX_GPUS, MAX_NODES, NodeGroup
from ..scenario.place import MAX_POD_CLASSES
from ..scenario.pods import DEVICE, PodClass
from .pod_lists import PodList
from .tables import Column, Table, read_table

_LARGEST_REQUEST = 10**9
_POD_SLOTS = 10_000  # the files set no limit
_OF_NODES = ("cpu_milli", "memory_mib", "gpu", "model", "count")
_OTHER_TITLES = {"gpu_model": "model", "gpu_type": "model", "gpus": "gpu", "node_count": "count"}
_MAY_MATTER = re.compile("gpu.*(model|type|product)|accelerator|^(num_)?nodes$|quantity|qty")
_OWN_UNIT = re.compile(
    r"^(?:(\w+_milli)_m(?:illi\w*|cpu|cores?)?|(memory_mib)_mi?b?"
    r"|(.+?)_(?:count|cards|devices|gpus|nodes|name|text|s|seconds))$"
)


def read_nodes(path: Path) -> tuple[NodeGroup, ...]:
    table = read_table(path)
    for title, name in _titles(table).items():
        if title not in _OF_NODES and _MAY_MATTER.search(title):
            raise InputError(
                f"{path}: the column {name!r} would be ignored; call it `model` if it has the "
                "GPUs' model or `count` if it has the number of nodes, or else remove it"
            )
    cpu, memory, gpus = (_amounts(table, name) for name in ("cpu_milli", "memory_mib", "gpu"))
    for name, amounts in (("cpu_milli", cpu), ("memory_mib", memory)):
        _column(table, name).refuse(amounts == 0, "leaves no room for any pod")
    _column(table, "gpu").refuse(gpus > MAX_GPUS, f"is over the limit of {MAX_GPUS} GPUs a node")
    counts = _amounts(table, "count") if "count" in _titles(table) else np.ones(len(cpu), int)
    if not 0 < counts.sum() <= MAX_NODES:
        raise InputError(f"{path}: has {counts.sum():,} nodes, and should have 1 to {MAX_NODES:,}")
    rows = zip(cpu.tolist(), memory.tolist(), gpus.tolist(), _texts(table, "model"), strict=True)
    kinds = Counter(row for row, count in zip(rows, counts, strict=True) for _ in range(count))
    return tuple(
        NodeGroup(
            name=f"{gpus} x {model or 'GPU'}" if gpus else "no GPU",
            count=count,
            cpu=f"{cpu}m",
            memory=memory * 2**20,
            pods=_POD_SLOTS,
            gpus=gpus,
            gpu_model=model,
        )
        for (cpu, memory, gpus, model), count in sorted(kinds.items())
    )


def read_pods(path: Path, with_times: bool) -> PodList:
    table = read_table(path)
    names = ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
    cpu, memory, devices, share = amounts = [_amounts(table, name) for name in names]
    _column(table, "num_gpu").refuse(devices > 10**6, "is over the limit of 1,000,000")
    shares = _column(table, "gpu_milli")
    shares.refuse(share > DEVICE, f"is more than a whole GPU ({DEVICE}); num_gpu gives the count")
    shares.refuse((devices > 1) & (share < DEVICE), "asks for a part of each of several GPUs")
    shares.refuse((devices == 0) & (share > 0), "is a share of no GPU: num_gpu is 0")
    shares.refuse((devices == 1) & (share == 0), "takes nothing of the GPU that num_gpu asks for")

    specs = _texts(table, "gpu_spec")
    rows, shapes = pd.MultiIndex.from_arrays([*amounts, specs]).factorize()
    if len(shapes) > MAX_POD_CLASSES:
        raise InputError(
            f"{path}: has over {MAX_POD_CLASSES:,} distinct pods; round their requests"
        )
    _, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
    classes = tuple(
        PodClass(
            name=f"like {shares.place(row)}",
            cpu=f"{cpu[row]}m",
            memory=int(memory[row]) * 2**20,
            gpus=devices[row] * share[row] / DEVICE,
            gpu_models=sorted({model.strip() for model in specs[row].split("|")} - {""}),
            weight=count,
        )
        for row, count in zip(firsts, counts, strict=True)
    )
    places = tuple(f"{path}, {shares.place(row)}" for row in firsts)
    return PodList(classes, places, rows, *(_times(table) if with_times else (None, None)))


def _times(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """A pod needs as long as it ran, or as long as it existed if it never did."""
    created, deleted = (_numbers(_column(table, x)) for x in ("creation_time", "deletion_time"))
    began = created.copy()
    if any(ran := np.array(_texts(table, "scheduled_time")) != ""):
        began[ran] = _numbers(_column(table, "scheduled_time").take(np.flatnonzero(ran)))
    _column(table, "deletion_time").refuse(deleted < began, "is before the pod began")
    return created, deleted - began


def _titles(table: Table) -> dict[str, str]:
    """A row of units has been joined to the titles. Only the columns' own units may stand there."""
    titles: dict[str, str] = {}
    for name in table.names:
        title = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
        title = title if title in _OTHER_TITLES else _OWN_UNIT.sub(r"\1\2\3", title)
        title = _OTHER_TITLES.get(title, title)
        if titles.setdefault(title, name) != name and title in _OF_NODES:
            raise InputError(f"{table.path}: {titles[title]!r} and {name!r} say the same; keep one")
    return titles


def _column(table: Table, name: str) -> Column:
    if name not in _titles(table):
        for title in (own for key, own in _titles(table).items() if key.startswith(f"{name}_")):
            raise InputError(f"{table.path}: {title!r} is in another unit than {name} stands for")
        found = ", ".join(table.names[:12])
        raise InputError(f"{table.path}: has no column {name!r}; its columns are {found}")
    return table.column(_titles(table)[name])


def _texts(table: Table, name: str) -> list[str]:
    """Empty where the file has no such column."""
    if name not in _titles(table):
        return [""] * len(table.cells)
    return ["" if cell.lower() == "nan" else cell for cell in _column(table, name).cells.tolist()]


def _numbers(column: Column) -> np.ndarray:
    ungrouped = column.cells.str.replace(r"[, '\x{a0}](\d{3})\b", r"\1", regex=True)
    numbers = pd.to_numeric(ungrouped.astype(object), errors="coerce").to_numpy(float, copy=True)
    column.refuse(~np.isfinite(numbers), "is not a number")
    column.refuse(numbers < 0, "is negative")
    return numbers


def _amounts(table: Table, name: str) -> np.ndarray:
    column = _column(table, name)
    numbers = _numbers(column)
    # 12.000 may be twelve, or twelve thousand.
    grouped = column.cells.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}").to_numpy(bool)
    column.refuse((numbers % 1 != 0) | grouped, "is not a plain whole number")
    column.refuse(numbers > _LARGEST_REQUEST, f"is over the limit of {_LARGEST_REQUEST:,}")
    return numbers.astype(np.int64)
