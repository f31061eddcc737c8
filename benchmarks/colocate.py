"""Agents on the five Tianchi data sets: the score, the time and the peak memory of each.

python -m benchmarks.colocate anneal marginal-score --sets ae
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import fmean

from scaleenv import load_scenario
from scaleenv.model.colocation.referee import score_plan
from scaleenv_agents.evaluation.comparison import compare

from .common import data_file, print_header, print_row


def measure(agent: str, name: str) -> tuple[float, int, float, float]:
    """The plan's score as the referee gives it, its machines, then CPU seconds and GB."""
    data = {"tianchi": data_file("tianchi-2018/semifinal"), "dataset": name}
    began = time.process_time()
    played = compare(load_scenario("colocate/small", {"data": data}), [agent], 1, 0).results[agent]
    seconds, usage = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF)
    batch, row = played.rows[0]
    score = score_plan(batch.dataset(row), batch.plan(row))
    if abs(score - played.mean("score")) > 1e-6:
        raise SystemExit(f"{agent} on {name}: reported {played.mean('score')}, scored {score}")
    return score, int(played.mean("machines_used")), seconds, usage.ru_maxrss / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="+")
    parser.add_argument("--sets", default="abcde")
    given = parser.parse_args()
    print_header("Agent", "Set", "Score", "Machines", "CPU seconds", "GB")
    for agent in given.agents:
        scores = []
        for name in given.sets:
            # A process each, so that the peak memory is its own.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                score, machines, seconds, memory = pool.submit(measure, agent, name).result()
            print_row(agent, name, f"{score:.1f}", f"{machines}", f"{seconds:.0f}", f"{memory:.2f}")
            scores.append(score)
        if len(scores) > 1:
            print_row(agent, "mean", f"{fmean(scores):.1f}", "", "", "")


if __name__ == "__main__":
    main()
