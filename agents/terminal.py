"""Progress and messages. They go to standard error, which leaves standard output to results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

# Names come from users' files, so nothing in them is markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    console.print(message, soft_wrap=True)


@contextmanager
def progress_bar(label: str, total: int, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how much is done."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    remaining = TimeRemainingColumn(elapsed_when_finished=True)
    with Progress(
        *columns, remaining, console=console, disable=not shown, refresh_per_second=2
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
