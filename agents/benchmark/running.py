"""Computing the cells that are not kept yet."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..baselines.base import TUNED
from ..core.results import Results
from ..core.runs import RECORD
from ..core.terminal import say
from .cells import RUN, Cell
from .workers import Runner
from .workers.jobs import Job, Outcome
from .workers.store import Store

_RUN_FILES = (f"**/{RECORD}", "**/scenario.yaml", "**/*.safetensors", "**/*.zip")


def compute(cells: Sequence[Cell], store: Store, out: Path, run: Runner) -> list[str]:
    """Each cell is kept as it ends. Returns a message for each that failed."""
    missing = {cell.key: cell for cell in cells if store.get(cell.key) is None}
    # Cells that test one run on several scenarios wait for the one that trains it.
    trainers = {cell.training_key: cell for cell in missing.values() if cell.training_key}
    later = {
        key: cell
        for key, cell in missing.items()
        if trainers.get(cell.training_key, cell) is not cell
        and not _kept_training(cell, store, out)
    }
    if not later:
        return _compute(cells, store, out, run)
    failures = _compute([cell for cell in cells if cell.key not in later], store, out, run)
    ready = [cell for cell in later.values() if _kept_training(cell, store, out)]
    return failures + (_compute(ready, store, out, run) if ready else [])


def _compute(cells: Sequence[Cell], store: Store, out: Path, run: Runner) -> list[str]:
    missing = {cell.key: cell for cell in cells if store.get(cell.key) is None}
    # The long ones first, so that no core is left alone with one at the end.
    waiting = sorted(missing.values(), key=lambda c: (not c.training_key, TUNED not in c.agent))
    trained = [_kept_training(cell, store, out) for cell in waiting]
    folders = {
        cell.key: Results(out / cell.run, "benchmark", _RUN_FILES)
        for cell, earlier in zip(waiting, trained, strict=True)
        if cell.training_key and not earlier
    }
    kept = sum(cell.key not in missing for cell in cells)
    say(f"{len(cells)} cells: {kept} kept in {out}, {len(cells) - kept} to compute")
    jobs = [
        _on_its_run(cell, out) if earlier else cell.job
        for cell, earlier in zip(waiting, trained, strict=True)
    ]
    failures = []
    for done, (number, outcome) in enumerate(run(jobs), start=1):
        cell, count = waiting[number], f"[{done}/{len(jobs)}]"
        if outcome.error:
            failures.append(store.put_failure(cell.key, cell.title, outcome))
            say(f"{count} {failures[-1]}")
            continue
        if cell.key in folders:
            _keep_training(cell, outcome, store, folders[cell.key])
        timings = {"cpu_seconds": outcome.cpu_seconds} | (trained[number] or {})
        store.put(cell.key, cell.title, outcome.value | timings)
        say(f"{count} {cell.title}: {outcome.cpu_seconds:.1f} s")
    return failures


def _kept_training(cell: Cell, store: Store, out: Path) -> dict[str, Any] | None:
    is_there = cell.training_key and (out / cell.run / RECORD).is_file()
    return store.get(cell.training_key) if is_there else None


def _on_its_run(cell: Cell, out: Path) -> Job:
    folder, job = str((out / cell.run).absolute()), cell.job
    return replace(job, arguments=job.arguments | {"kept": folder}, inputs=(*job.inputs, folder))


def _keep_training(cell: Cell, outcome: Outcome, store: Store, folder: Results) -> None:
    with folder.writing() as draft:
        for name in (name for name in outcome.files if Path(name).is_relative_to(RUN)):
            (path := draft / Path(name).relative_to(RUN)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(outcome.files[name])
    timing = {"training_seconds": outcome.value["training_seconds"]}
    store.put(cell.training_key, f"{cell.title}: its training", timing)
