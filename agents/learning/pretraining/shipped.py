"""Where the shipped policies lie. Each is a run folder with no scenario of its own."""

from pathlib import Path

from scaleenv import InputError
from scaleenv.scenario.loading import CONFIGS

PRETRAINED = "pretrained"
FOLDER = CONFIGS / PRETRAINED
POLICIES = sorted(path.stem for path in FOLDER.glob("*.yaml"))  # the tasks that have one


def shipped_folder(name: str, task: str) -> Path | None:
    """None if the agent's name is not the shipped policy's."""
    if name.split(":")[0].removesuffix("-tuned") != PRETRAINED:
        return None
    if name != PRETRAINED:
        raise InputError(
            f"agent {name}: {PRETRAINED} has no options to set or to tune, but for late_weight"
        )
    if task not in POLICIES:
        raise InputError(
            f"agent {name}: there is none for the {task} task, only for {', '.join(POLICIES)} "
            "and cluster; `scaleenv train` makes a policy for any task"
        )
    return FOLDER / task


def shipped_note(of_run: str) -> str:
    """In place of the note on it as a run, of which only its late_weight concerns a user."""
    goal = "".join(of_run.partition("; it acts as if")[1:])
    return f"shipped with scaleenv, and trained on random generated scenarios alone{goal}"
