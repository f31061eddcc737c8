"""Which files of a folder make a Tianchi data set. They may keep their published names."""

import re
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, suggest

_NAME = re.compile(
    r"(?!\.)(?:.*?_)??(?:(?P<before>[a-z])_)?"
    r"(?P<table>app_resources|app_interference|machine_resources|instance_deploy|job_info)"
    r"(?:_\d+)?(?:\.(?P<after>[\w-]+))?\.csv(?:\.gz)?"
)


class Files(NamedTuple):
    app_resources: Path
    app_interference: Path
    machine_resources: Path
    instance_deploy: Path
    job_info: Path | None


def dataset_names(folder: Path) -> list[str]:
    """A set whose files carry no name is called ''."""
    names = sorted(name for table, name in _listing(folder) if table == "instance_deploy")
    if not names:
        raise InputError(f"{folder}: holds no instance_deploy.csv or instance_deploy.NAME.csv")
    return names


def find_files(folder: Path, dataset: str | None) -> Files:
    names, listing = dataset_names(folder), _listing(folder)
    if dataset is None and len(names) > 1:
        raise InputError(f"{folder}: has the data sets {', '.join(names)}; name one with --dataset")
    if dataset is not None and dataset not in names and names != [""]:
        raise InputError(f"{folder}: has no data set {dataset!r}; {suggest(dataset, names)}")
    name = dataset if dataset in names else names[0]

    def optional(table: str) -> Path | None:
        return listing.get((table, name)) or listing.get((table, ""))

    def needed(table: str) -> Path:
        if path := optional(table):
            return path
        raise InputError(f"{folder}: has no {table}.csv" + f" or {table}.{name}.csv" * bool(name))

    apps, limits, machines, instances = map(needed, Files._fields[:-1])
    return Files(apps, limits, machines, instances, optional("job_info"))


def is_semifinal(files: Files) -> bool:
    """Only that round has jobs, and names its sets as in instance_deploy.e.csv."""
    return files.job_info is not None or bool(
        re.search(r"\.[\w-]+\.csv", files.instance_deploy.name)
    )


def _listing(folder: Path) -> dict[tuple[str, str], Path]:
    """By table and data set. A plain file goes before its gzipped copy."""
    try:
        paths = sorted(folder.iterdir(), reverse=True)
    except OSError as error:
        raise InputError(f"{folder}: expected a folder of data files ({error.strerror})") from None
    matches = ((_NAME.fullmatch(path.name), path) for path in paths)
    return {(m["table"], m["after"] or m["before"] or ""): path for m, path in matches if m}
