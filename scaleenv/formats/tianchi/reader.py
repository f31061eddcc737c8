"""From the competition's files to a data set."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...jit import Floats, Ints
from ...scenario.colocate import Rules
from ...scenario.tianchi import Files, is_semifinal
from .dataset import NOWHERE, RESOURCES, SLOTS, UNIT, DataSet, no_jobs
from .jobs import read_jobs
from .lines import LARGEST, Line, number_names, read_lines

_AMOUNTS = ",".join(RESOURCES)


def read_dataset(files: Files, rules: Rules | None = None) -> DataSet:
    """Without `rules`, the files' names tell the round."""
    rules = rules or ("semifinal" if is_semifinal(files) else "preliminary")
    app_lines, machine_lines, instance_lines = map(
        _some_lines, (files.app_resources, files.machine_resources, files.instance_deploy)
    )
    demand, capacity = list(map(_demand, app_lines)), list(map(_capacity, machine_lines))
    apps, machines = number_names(app_lines, "app"), number_names(machine_lines, "machine")
    limits = [_limit(line, apps) for line in read_lines(files.app_interference)]
    app_of, homes = np.array([_instance(line, apps, machines) for line in instance_lines]).T.copy()
    jobs = read_jobs(files.job_info) if files.job_info else no_jobs()
    if len(jobs) and rules == "preliminary":
        raise InputError(f"{files.job_info}: the preliminary round's rules have no jobs")
    return DataSet(
        rules=rules,
        apps=list(apps),
        demand=_millionths(demand),
        limits=np.array(limits, np.int64).reshape(-1, 3),
        machines=list(machines),
        capacity=_millionths(capacity),
        instances=list(number_names(instance_lines, "instance")),
        app_of=app_of,
        homes=homes,
        jobs=jobs,
    )


def _some_lines(path: Path) -> list[Line]:
    if not (lines := read_lines(path)):
        raise InputError(f"{path}: is empty")
    return lines


def _millionths(amounts: list[Floats]) -> Ints:
    return np.rint(np.array(amounts) * UNIT).astype(np.int64)


def _demand(line: Line) -> Floats:
    demand = np.empty((len(RESOURCES), SLOTS))
    _, *cells = line.expect(f"app,{_AMOUNTS}")
    for row, (text, name) in enumerate(zip(cells, RESOURCES, strict=True)):
        demand[row] = _curve(line, text, name) if row < 2 else line.amount(text, name)
    return demand


def _curve(line: Line, text: str, name: str) -> Floats:
    points = text.split("|")
    with suppress(ValueError):
        curve = np.array(points, float)
        if len(curve) == SLOTS and curve.min() >= 0 and curve.max() <= LARGEST:
            return curve
    for point in points:
        line.amount(point, f"a point of the {name} curve")
    raise line.error(f"the {name} curve of {line.cells[0]} has {len(points)} points, not {SLOTS}")


def _capacity(line: Line) -> Floats:
    machine, *cells = line.expect(f"machine,{_AMOUNTS}")
    capacity = np.array([line.amount(*cell) for cell in zip(cells, RESOURCES, strict=True)])
    if capacity[:2].min() * UNIT < 1:
        raise line.error(f"{machine} has no CPU or no memory")
    return capacity


def _limit(line: Line, apps: dict[str, int]) -> tuple[int, int, int]:
    holder, limited, most = line.expect("app,app,limit")
    number = line.whole(most, "the limit")
    return line.find(holder, apps, "app"), line.find(limited, apps, "app"), number


def _instance(line: Line, apps: dict[str, int], machines: dict[str, int]) -> tuple[int, int]:
    _, app, home = line.expect("instance,app,machine", optional=1)
    return line.find(app, apps, "app"), line.find(home, machines, "machine") if home else NOWHERE
