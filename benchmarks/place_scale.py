"""Time and memory of FGD on the paper's cluster, and on ten times as many of its nodes."""

import resource
import time
from typing import cast

from scaleenv import load_scenario
from scaleenv.scenario.place import PlaceScenario
from scaleenv.workloads.inventory import nodes_of
from scaleenv_agents.evaluation.comparison import compare

from .gpu_paper import scenario_of


def main() -> None:
    paper = cast(PlaceScenario, scenario_of("default"))
    compare(load_scenario(paper, {"sample_nodes": 10}), ["fgd"], 1, seed=0)  # loads the kernels
    for times, episodes in ((1, 10), (1, 1), (10, 1)):
        groups = [g.model_dump() | {"count": times * g.count} for g in nodes_of(paper)]
        began = time.process_time()
        played = compare(load_scenario(paper, {"nodes": groups}), ["fgd"], episodes, 0).results[
            "fgd"
        ]
        seconds, batch = time.process_time() - began, played.rows[0][0]
        pods, peak = batch.pods.ledgers["pods"].sum(), resource.getrusage(resource.RUSAGE_SELF)
        print(
            f"{batch.action_space.n:,} nodes, {episodes} at once: {seconds / episodes:.2f} s an "
            f"episode, {1e6 * seconds / pods:.0f} us a pod, {peak.ru_maxrss / 2**10:.0f} MiB peak"
        )


if __name__ == "__main__":
    main()
