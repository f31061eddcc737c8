"""`scaleenv demo`: two tasks from training to a report, the second in a process of its own."""

import io
import multiprocessing
import shlex
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option

from scaleenv import load_scenario

from ..core.terminal import say
from . import options

_FIRST, _SECOND = "autoscale/diurnal", "place/gpu-sharing"
_STEPS = {"autoscale": 2_000_000, "place": 300_000}  # `train` takes more, for a small gain


def demo(
    out: Annotated[Path, Option(help="Where the runs and reports go.")] = Path("runs/demo"),
    steps: options.Steps = None,
    episodes: Annotated[int, Option(help="How many test episodes each agent plays.")] = 20,
) -> None:
    """Train, evaluate and report on built-in scenarios. A second call reuses the training."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        second = pool.apply_async(_printed, (_SECOND, out, steps, episodes))
        _show(_FIRST, out, steps, episodes)
        say(f"{_SECOND} has been training meanwhile")
        print(second.get(), end="")
    point_to_tensorboard(out)


def _show(name: str, out: Path, steps: int | None, episodes: int) -> None:
    from .. import training
    from ..evaluation.comparison import compare
    from ..evaluation.report import publish, results_in
    from ..tasks import TASKS

    world = load_scenario(name)
    say(f"{name}: {world.description}")
    results = results_in(out / world.task / "test", world)
    steps = _STEPS[world.task] if steps is None else steps
    run = training.train(world, out / world.task, steps=steps, resume=True, verbose=True)
    agents = {agent: agent for agent in TASKS[world.task].default_agents} | {"ppo": str(run)}
    publish(compare(world, agents, episodes, 0, for_report=True), name, results)


def _printed(name: str, out: Path, steps: int | None, episodes: int) -> str:
    """Its table. Its progress would cut into the other task's."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
        _show(name, out, steps, episodes)
    return printed.getvalue()


def point_to_tensorboard(folder: Path) -> None:
    beside_python = Path(sys.executable).with_name("tensorboard")
    program = "tensorboard"
    if not shutil.which(program) and beside_python.exists():
        inside = beside_python.is_relative_to(Path.cwd())
        program = str(beside_python.relative_to(Path.cwd()) if inside else beside_python)
    print("Learning curves:", shlex.join([program, "--logdir", str(folder)]))
