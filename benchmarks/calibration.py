"""Each load pattern's statistics beside those of the real traces that it stands for.

SCALEENV_DATA=folder python benchmarks/calibration.py
"""

import os
import sys
from pathlib import Path

import numpy as np

from scaleenv.formats.traces import read_trace
from scaleenv.jit import Floats
from scaleenv.scenario.load import PatternLoad
from scaleenv.scenario.units import DAY, HOUR, MINUTE
from scaleenv.workloads.patterns import generate

TRACES = {
    "diurnal": ("nasa_jul95", "servegen_m_large"),
    "bursty": ("Twitter_volume_AMZN",),
    "flash-crowd": ("worldcup98",),
}
STEP = 30.0
BIN = 10 * MINUTE  # the coarsest trace's step, so that all are measured alike
DAYS, SEEDS = 28, 9


def statistics(rps: Floats, step: float) -> dict[str, float]:
    """Figures that do not depend on the mean, over whole days of 10-minute means."""
    per_bin, per_hour, per_day = round(BIN / step), round(HOUR / BIN), round(DAY / BIN)
    days = len(rps) // (per_bin * per_day)
    load = rps[: days * per_day * per_bin].reshape(-1, per_bin).mean(axis=1)
    load = load / load.mean()
    by_hour = load.reshape(days, 24, per_hour).mean(axis=(0, 2))
    changes = np.diff(np.log(np.maximum(load, 0.02)))
    return {
        "deviation / mean": float(load.std()),
        "p99 / mean": float(np.quantile(load, 0.99)),
        "peak / mean": float(load.max()),
        "busiest / quietest hour": float(by_hour.max() / by_hour.min()),
        "median change": float(np.median(np.abs(changes))),
        "p99 rise": float(np.quantile(changes, 0.99)),
        "correlation after 1 h": float(np.corrcoef(load[:-per_hour], load[per_hour:])[0, 1]),
    }


def of_trace(path: Path) -> dict[str, float]:
    trace = read_trace(path)
    return statistics(trace.rps, trace.step)


def of_pattern(pattern: str) -> dict[str, float]:
    """Medians over seeds."""
    load, times = PatternLoad.model_validate({"pattern": pattern}), np.arange(0, DAYS * DAY, STEP)
    runs = [
        statistics(generate(load, times, STEP, np.random.default_rng(seed)), STEP)
        for seed in range(SEEDS)
    ]
    return {name: float(np.median([run[name] for run in runs])) for name in runs[0]}


def main() -> None:
    folder = os.environ.get("SCALEENV_DATA")
    if not folder:
        sys.exit(
            "set SCALEENV_DATA to the folder that holds requests/nasa_jul95.csv and the others"
        )
    rows = {}
    for pattern, traces in TRACES.items():
        rows[f"`{pattern}`"] = of_pattern(pattern)
        rows |= {name: of_trace(Path(folder, "requests", f"{name}.csv")) for name in traces}
    names = list(rows["`diurnal`"])
    print("| Load |", " | ".join(names), "|")
    print("|---" * (len(names) + 1) + "|")
    for label, row in rows.items():
        print(f"| {label} |", " | ".join(f"{row[name]:.2f}" for name in names), "|")


if __name__ == "__main__":
    main()
