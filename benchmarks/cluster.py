"""The learned stack against tuned stacks of rules, and with one controller swapped at a time."""

import numpy as np

from scaleenv import load_scenario
from scaleenv_agents.evaluation.comparison import compare

from .common import arguments, print_header, print_row, timed_run

DEFAULTS = "hpa+kube-scheduler+cluster-autoscaler"
NODES = "spread+cluster-autoscaler-tuned"
CASES = {
    "shop": ("hpa", "scheduled", "predictive"),
    "gpu-inference": ("hpa", "scheduled", "predictive"),
    "spot": ("predictive",),
    "zone-outage": ("predictive",),
}
EPISODES = 200


def main() -> None:
    given = arguments(__doc__, CASES)
    for case in given.cases:
        scenario = load_scenario(f"cluster/{case}")
        runs = [given.out / "cluster" / f"{case}-{seed}" for seed in range(given.seeds)]
        seconds = max(timed_run(scenario, run, seed) for seed, run in enumerate(runs))
        agents = {name: name for name in (DEFAULTS, *(f"{a}-tuned+{NODES}" for a in CASES[case]))}
        learned = {f"learned, seed {seed}": str(run) for seed, run in enumerate(runs)}
        swapped = {
            "seed 0 before PPO on its nodes": str(runs[0] / "start"),
            "its autoscaler on the tuned node rule": f"{runs[0]}+{NODES}",
        }
        comparison = compare(scenario, agents | learned | swapped, EPISODES, seed=0)
        best = str(comparison.best_baseline())
        base = comparison.results[best].mean("cost_index")
        print(f"\ncluster/{case}, after {seconds:.0f} s of training\n")
        print_header("Stack", "`cost_index`", "Against the best rules", "Bill", "Late or dropped")
        for name, played in comparison.results.items():
            gap = comparison.difference(played, best)
            print_row(
                name,
                f"{played.mean('cost_index'):.3f}",
                f"{gap.mean / base:+.1%} ± {gap.margin / base:.1%}",
                f"${played.mean('bill_usd'):.2f}",
                f"{played.missed.mean():.2f}%",
            )
        mean = np.mean([comparison.results[name].mean("cost_index") for name in learned])
        print(f"\nover the seeds: {mean:.3f}, {mean / base - 1:+.1%}")


if __name__ == "__main__":
    main()
