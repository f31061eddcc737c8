"""What the training benchmarks share: real data, runs that are kept, and Markdown rows."""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scaleenv import InputWarning, Scenario
from scaleenv_agents import train

warnings.simplefilter("ignore", InputWarning)


def arguments(description: str | None, cases: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--seeds", type=int, default=3, help="how many policies to train a case")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    return parser.parse_args()


def data_file(name: str) -> str:
    if "SCALEENV_DATA" not in os.environ:
        raise SystemExit(f"{name}: set SCALEENV_DATA to the folder that holds the real data")
    return str(Path(os.environ["SCALEENV_DATA"], name))


def timed_run(scenario: Scenario, folder: Path, seed: int, **settings: Any) -> float:
    """Train with the defaults, unless that was done before. Returns the CPU seconds it took."""
    timing = folder / "cpu_seconds.txt"
    if not timing.exists():
        began = time.process_time()
        train(scenario, folder, seed=seed, overwrite=True, **settings)
        timing.write_text(f"{time.process_time() - began:.1f}")
    return float(timing.read_text())


@contextmanager
def packages_of(commit: str) -> Iterator[str]:
    """A folder that has them as they were then, for PYTHONPATH."""
    names = {"scaleenv": "scaleenv", "agents": "scaleenv_agents", "configs": "scaleenv_configs"}
    with tempfile.TemporaryDirectory() as folder:
        for source, package in names.items():
            archive = subprocess.check_output(
                ["git", "archive", f"--prefix={package}/", f"{commit}:{source}"]
            )
            subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        yield folder


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
