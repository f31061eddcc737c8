"""The PPO placer with default settings against the baselines, on real and generated clusters."""

import time

from scaleenv import load_scenario
from scaleenv_agents.evaluation.comparison import compare
from scaleenv_agents.recipes import baseline_names

from . import gpu_paper
from .common import arguments, median_run, print_header, print_row, timed_run

TRACES = ("default", "cpu250", "gpushare100", "gpuspec33", "multigpu50")
SCENARIOS = ("gpu-sharing", "churn", "constrained", "gpu-models", "cpu-scarce")


def main() -> None:
    given = arguments(__doc__, TRACES + SCENARIOS)
    print_header(
        "Cluster",
        "Best baseline",
        "Searched weights",
        "PPO",
        "PPO - baseline",
        "Training",
        "Episode",
    )
    for case in given.cases:
        if case in TRACES:
            scenario, baselines, episodes = gpu_paper.scenario_of(case), ["fgd"], 10
        else:
            scenario, episodes = load_scenario(f"place/{case}"), 100
            baselines = [name for name in baseline_names("place") if not name.endswith("-tuned")]
        runs = [given.out / "place" / f"{case}-{seed}" for seed in range(given.seeds)]
        seconds = [timed_run(scenario, run, seed) for seed, run in enumerate(runs)]
        comparison = compare(scenario, baselines, episodes, seed=0)
        best = str(comparison.best_baseline())

        began = time.process_time()
        trained, starts = [str(run) for run in runs], [str(run / "start") for run in runs]
        comparison.results |= compare(scenario, trained + starts, episodes, seed=0).results
        each = (time.process_time() - began) / (2 * len(runs) * episodes)
        middle, ppo = median_run(comparison, trained)
        gain = comparison.difference(comparison.results[middle], best)
        print_row(
            case,
            f"{comparison.results[best].mean('allocated_pct'):.2f} `{best}`",
            median_run(comparison, starts)[1],
            ppo,
            f"{gain.mean:+.2f} ± {gain.margin:.2f}",
            f"{max(seconds):.0f} s",
            f"{each:.2f} s",
        )


if __name__ == "__main__":
    main()
