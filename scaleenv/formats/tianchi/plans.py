"""Plans, in the form that the competition took them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...jit import Records, record
from .dataset import ROUNDS, DataSet
from .lines import Line, read_lines

# Rounds count from 0. `line` is where it stands in a file.
MOVE = record(round=np.int32, instance=np.int32, machine=np.int32, line=np.int32)
PIECE = record(task=np.int32, machine=np.int32, start=np.int32, count=np.int32, line=np.int32)


class Plan(NamedTuple):
    moves: Records
    pieces: Records


def read_sections(path: Path) -> list[list[Line]]:
    """A file for several data sets has a line with `#` between them."""
    sections: list[list[Line]] = [[]]
    for line in read_lines(path):
        if line.cells == ["#"]:
            sections.append([])
        else:
            sections[-1].append(line)
    return sections


def parse_plan(lines: Sequence[Line], data: DataSet) -> Plan:
    instances, machines, tasks = (
        {name: number for number, name in enumerate(names)}
        for names in (data.instances, data.machines, data.jobs.names)
    )

    def move(line: Line) -> tuple[int, ...]:
        if data.rules == "preliminary":
            number, instance, machine = "1", *line.expect("instance,machine")
        else:
            number, instance, machine = line.expect("round,instance,machine")
        if not 1 <= (in_round := line.whole(number, "the round")) <= ROUNDS:
            raise line.error(f"round {number}: there are rounds 1 to {ROUNDS}")
        found = line.find(instance, instances, "instance"), line.find(machine, machines, "machine")
        return in_round - 1, *found, line.number

    def piece(line: Line) -> tuple[int, ...]:
        task, machine, start, count = line.expect("task,machine,start,count")
        found = line.find(task, tasks, "task"), line.find(machine, machines, "machine")
        return (
            *found,
            line.whole(start, "the start"),
            line.whole(count, "the count", 1),
            line.number,
        )

    moves, pieces = [], []
    for line in lines:
        if len(line.cells) > 3 and data.rules == "semifinal":
            pieces.append(piece(line))
        else:
            moves.append(move(line))
            if pieces:
                raise line.error("a move follows a task's line; all moves come first")
    return Plan(np.array(moves, MOVE), np.array(pieces, PIECE))


def format_plan(plan: Plan, data: DataSet) -> str:
    lines = [
        f"{number + 1}," * (data.rules == "semifinal")
        + f"{data.instances[instance]},{data.machines[machine]}\n"
        for number, instance, machine, _ in plan.moves.tolist()
    ] + [
        f"{data.jobs.names[task]},{data.machines[machine]},{start},{count}\n"
        for task, machine, start, count, _ in plan.pieces.tolist()
    ]
    return "".join(lines)
