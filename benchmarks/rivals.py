"""The share of the gap from hpa-tuned to the oracle that each autoscaler closes, on each load."""

from scaleenv_agents.evaluation.comparison import Comparison, compare

from .autoscale import EPISODES, SCENARIOS, TRACES, scenario_of
from .common import arguments, median_run, print_header, print_row, timed_run

APPLICATIONS = ("shop", "llm-serving", "scale-to-zero")
RULES = ("hpa", "reactive", "proactive", "knative", "keda", "predictive", "static")
AGENTS = [name for rule in RULES for name in (rule, f"{rule}-tuned")] + ["random", "oracle"]


def gap_closed(comparison: Comparison, name: str) -> str:
    ours, tuned, oracle = (
        comparison.results[one].mean("cost_index") for one in (name, "hpa-tuned", "oracle")
    )
    return f"{round(100 * (tuned - ours) / (tuned - oracle)):,}"


def difference(comparison: Comparison, name: str, baseline: str) -> str:
    """In percent of the baseline's cost."""
    gain = comparison.difference(comparison.results[name], baseline)
    cost = comparison.results[baseline].mean("cost_index") / 100
    return f"{gain.mean / cost:+.1f}% ± {gain.margin / cost:.1f}".replace("inf", "?")


def main() -> None:
    given = arguments(__doc__, SCENARIOS + APPLICATIONS + TRACES)
    applications = []
    print_header(
        "Load", *(f"`{rule}`" for rule in (*RULES, "random")), "PPO", "PPO - `predictive-tuned`"
    )
    for case in given.cases:
        scenario = scenario_of(case)
        runs = [given.out / "autoscale" / f"{case}-{seed}" for seed in range(given.seeds)]
        seconds = [timed_run(scenario, run, seed) for seed, run in enumerate(runs)]
        comparison = compare(scenario, [*AGENTS, *map(str, runs)], EPISODES, seed=0)
        ppo, ppo_cost = median_run(comparison, list(map(str, runs)))
        shares = {name: gap_closed(comparison, name) for name in comparison.results}
        pairs = [f"{shares[rule]} / {shares[f'{rule}-tuned']}" for rule in RULES]
        behind = difference(comparison, ppo, "predictive-tuned")
        print_row(case, *pairs, shares["random"], shares[ppo], behind)
        if case in APPLICATIONS:
            names = ("hpa", "hpa-tuned", "predictive-tuned", "oracle")
            costs = [f"{comparison.results[name].mean('cost_index'):.3f}" for name in names]
            gain = difference(comparison, ppo, "hpa-tuned")
            applications.append([case, *costs, ppo_cost, gain, f"{max(seconds):.0f} s"])
    if applications:
        print()
        titles = (f"`{name}`" for name in names)
        print_header("Scenario", *titles, "PPO", "PPO - `hpa-tuned`", "Training")
        for row in applications:
            print_row(*row)


if __name__ == "__main__":
    main()
