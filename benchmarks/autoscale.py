"""PPO with default settings against the tuned HPA, on generated and real load."""

from scaleenv import Scenario, load_scenario
from scaleenv_agents.evaluation.comparison import compare
from scaleenv_agents.recipes import resolve

from .common import arguments, data_file, median_run, print_header, print_row, timed_run

SCENARIOS = ("diurnal", "bursty", "stabilized", "flash-crowd", "slow-start", "random-balancer")
TRACES = (
    "nasa_jul95",
    "worldcup98",
    "servegen_m_large",
    "nyc_taxi",
    "Twitter_volume_AMZN",
    "elb_request_count_8c0756",
    "AzureLLMInferenceTrace_conv",
)
EPISODES = 100


def scenario_of(case: str) -> Scenario:
    if case not in TRACES:
        return load_scenario(f"autoscale/{case}")
    trace = data_file(f"requests/{case}.csv")
    return load_scenario("autoscale/diurnal", {"services.0.load.trace": trace})


def main() -> None:
    given = arguments(__doc__, SCENARIOS + TRACES)
    print_header("Load", "`hpa`", "`hpa-tuned`", "PPO", "PPO - `hpa-tuned`", "`oracle`", "Training")
    for case in given.cases:
        scenario = scenario_of(case)
        resolve("hpa-tuned", scenario)  # so that tuning is not timed as training
        runs = [given.out / "autoscale" / f"{case}-{seed}" for seed in range(given.seeds)]
        seconds = [timed_run(scenario, run, seed) for seed, run in enumerate(runs)]
        names = list(map(str, runs))
        comparison = compare(scenario, ["hpa", "hpa-tuned", "oracle", *names], EPISODES, seed=0)
        cost = {name: f"{one.mean('cost_index'):.3f}" for name, one in comparison.results.items()}
        middle, ppo = median_run(comparison, names)
        gain = comparison.difference(comparison.results[middle], "hpa-tuned")
        difference = f"{gain.mean:+.3f} ± {gain.margin:.3f}".replace("inf", "?")
        longest = f"{max(seconds):.0f} s"
        print_row(case, cost["hpa"], cost["hpa-tuned"], ppo, difference, cost["oracle"], longest)


if __name__ == "__main__":
    main()
