"""The experiment of Weng et al. (USENIX ATC 2023), against each of the figures they published."""

import time

import pandas as pd

from scaleenv import Scenario, load_scenario
from scaleenv_agents import evaluate

from .common import data_file, print_header, print_row

POLICIES = {
    "Random": "random",
    "DotProd": "dot-product",
    "GpuClustering": "gpu-clustering",
    "GpuPacking": "gpu-packing",
    "BestFit": "best-fit",
    "FGD": "fgd",
}
SEEDS = 10


def scenario_of(trace: str) -> Scenario:
    nodes = data_file("alibaba-gpu-2023/openb_node_list_gpu_node.csv")
    pods = data_file(f"alibaba-gpu-2023/openb_pod_list_{trace}.csv")
    return load_scenario("place/gpu-sharing", {"nodes": {"file": nodes}, "pods": {"file": pods}})


def main() -> None:
    published = pd.read_csv(data_file("alibaba-gpu-2023/published.csv"))
    print_header("Trace", *(f"`{name}`" for name in POLICIES.values()))
    misses, began = [], time.process_time()
    for trace, rows in published.groupby("trace"):
        frame = evaluate(scenario_of(trace), POLICIES, SEEDS)
        ours, cells = frame.groupby("agent")["allocated_pct"].mean(), {}
        for row in rows.itertuples():
            gap = ours[row.policy] - row.allocated_at_130
            cells[row.policy] = f"{ours[row.policy]:.2f} ({gap:+.2f})"
            if abs(gap) > max(0.5, 1.5 * row.sd_at_130):
                misses.append(f"{trace} {row.policy}")
        print_row(trace, *(cells[policy] for policy in POLICIES))
    print(f"outside the tolerance: {', '.join(misses) or 'none'}")
    print(f"{(time.process_time() - began) / (SEEDS * len(published)):.2f} s an episode")


if __name__ == "__main__":
    main()
