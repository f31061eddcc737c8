"""PPO with default settings against the tuned rules that size pools of cores."""

from scaleenv import Scenario, load_scenario
from scaleenv_agents.evaluation.comparison import compare
from scaleenv_agents.recipes import resolve

from .common import arguments, data_file, median_run, print_header, print_row, timed_run

SCENARIOS = ("shared-node", "bursty", "two-pools")
TRACES = ("nasa_jul95", "worldcup98")
RULES = [name + form for name in ("static", "canonical", "rama", "vpa") for form in ("", "-tuned")]
METRICS = ("reclaimed_core_hours", "late_pct", "dropped_pct")
EPISODES = 200


def scenario_of(case: str) -> Scenario:
    if case not in TRACES:
        return load_scenario(f"reclaim/{case}")
    trace = data_file(f"requests/{case}.csv")
    return load_scenario("reclaim/shared-node", {"services.0.load.trace": trace})


def main() -> None:
    given = arguments(__doc__, SCENARIOS + TRACES)
    for case in given.cases:
        scenario = scenario_of(case)
        for rule in RULES:
            resolve(rule, scenario)  # so that tuning is not timed as training
        runs = [given.out / "reclaim" / f"{case}-{seed}" for seed in range(given.seeds)]
        seconds = [timed_run(scenario, run, seed) for seed, run in enumerate(runs)]
        names = list(map(str, runs))
        comparison = compare(scenario, [*RULES, *names, "oracle"], EPISODES, seed=0)
        middle, ppo = median_run(comparison, names)
        best = str(comparison.best_baseline())
        print(f"\n{case}: training took {max(seconds):.0f} s at most")
        print_header("Agent", "cost_index", f"less `{best}`", *METRICS)
        for name in [*RULES, middle, "oracle"]:
            played = comparison.results[name]
            gain = comparison.difference(played, best)
            print_row(
                "PPO" if name == middle else f"`{name}`",
                ppo if name == middle else f"{played.mean('cost_index'):.3f}",
                f"{gain.mean:+.3f} ± {gain.margin:.3f}",
                *(f"{played.mean(metric):.2f}" for metric in METRICS),
            )


if __name__ == "__main__":
    main()
