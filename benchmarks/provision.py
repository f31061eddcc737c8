"""The PPO provisioner with default settings against the node autoscalers and the optimum."""

from scaleenv import load_scenario
from scaleenv_agents.evaluation.comparison import compare

from .common import arguments, print_header, print_row, timed_run

EPISODES = {"batch": 200, "mixed-pools": 100}
RULES = ("cluster-autoscaler", "karpenter", "waste-cost")


def main() -> None:
    given = arguments(__doc__, EPISODES)
    for case in given.cases:
        scenario = load_scenario(f"provision/{case}")
        runs = [given.out / "provision" / f"{case}-{seed}" for seed in range(given.seeds)]
        seconds = max(timed_run(scenario, run, seed) for seed, run in enumerate(runs))
        agents = {name: name for rule in RULES for name in (rule, f"{rule}-tuned")}
        for seed, run in enumerate(runs):
            agents |= {f"searched, seed {seed}": str(run / "start"), f"PPO, seed {seed}": str(run)}
        agents |= {"optimal": "optimal"} if case == "batch" else {}
        comparison = compare(scenario, agents, EPISODES[case], seed=0)
        best, optimal = str(comparison.best_baseline()), comparison.results.get("optimal")
        print(f"\nprovision/{case}, after {seconds:.0f} s of training\n")
        print_header("Agent", "`cost_index`", f"Less `{best}`", "Pending", "Bill over `optimal`")
        for name, played in comparison.results.items():
            gap, over = comparison.difference(played, best), ""
            if optimal:
                over = (
                    f"{(played.metrics['bill_usd'] / optimal.metrics['bill_usd']).mean() - 1:.1%}"
                )
            cost, pending = f"{played.mean('cost_index'):.3f}", f"{played.mean('pending_pct'):.2f}%"
            print_row(name, cost, f"{gap.mean:+.3f} ± {gap.margin:.3f}", pending, over)


if __name__ == "__main__":
    main()
