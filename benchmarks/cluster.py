"""The learned stack against the best tuned stack of rules, swapping one controller at a time."""

from scaleenv import load_scenario
from scaleenv.control.placement.profile import PROFILES
from scaleenv.scenario.cluster import ROLES
from scaleenv_agents.evaluation.comparison import compare

from .common import arguments, print_header, print_row, timed_run

RULES = ("cluster-autoscaler", "karpenter", "waste-cost")
CASES = ("shop", "gpu-inference")
EPISODES = 60


def main() -> None:
    given = arguments(__doc__, CASES)
    for case in given.cases:
        scenario = load_scenario(f"cluster/{case}")
        runs = [given.out / "cluster" / f"{case}-{seed}" for seed in range(given.seeds)]
        seconds = max(timed_run(scenario, run, seed) for seed, run in enumerate(runs))

        def best_of(stacks: list[str]) -> list[str]:
            """Chosen on the test episodes, which can only flatter the rules."""
            return str(compare(scenario, stacks, EPISODES, 0).best_baseline()).split("+")  # noqa: B023

        placement = best_of([f"hpa+{profile}+karpenter" for profile in PROFILES])[1]
        nodes = best_of([f"hpa+{placement}+{rule}-tuned" for rule in RULES])[2]
        rules = ["hpa-tuned", placement, nodes]
        stacks = {"Kubernetes' defaults": ["hpa", "kube-scheduler", "cluster-autoscaler"]}
        stacks["+".join(rules)] = rules
        for i, role in enumerate(ROLES):
            stacks[f"with learned {role}"] = [*rules[:i], str(runs[0]), *rules[i + 1 :]]
        agents = {label: "+".join(parts) for label, parts in stacks.items()}
        agents |= {f"all learned, seed {seed}": str(run) for seed, run in enumerate(runs)}

        comparison = compare(scenario, agents, EPISODES, seed=0)
        best = str(comparison.best_baseline())
        print(f"\ncluster/{case}, after {seconds:.0f} s of training\n")
        print_header("Stack", "`cost_index`", "Against the tuned rules", "Bill", "Late or dropped")
        for name, played in comparison.results.items():
            gap, base = (
                comparison.difference(played, best),
                comparison.results[best].mean("cost_index"),
            )
            print_row(
                name,
                f"{played.mean('cost_index'):.3f}",
                f"{gap.mean / base:+.1%} ± {gap.margin / base:.1%}",
                f"${played.mean('bill_usd'):.2f}",
                f"{played.mean('late_pct') + played.mean('dropped_pct'):.2f}%",
            )


if __name__ == "__main__":
    main()
