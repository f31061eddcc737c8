"""cost_index in a world that is not the one that an agent was trained or tuned for."""

from typing import Any

from scaleenv import load_scenario
from scaleenv.scenario.units import DAY
from scaleenv.workloads.schedules import fails_on
from scaleenv_agents.core.episodes import play
from scaleenv_agents.core.interface import Recipe
from scaleenv_agents.evaluation.recipes import resolve

from .common import arguments, print_header, print_row, timed_run
from .loads import scenario_of

EPISODES, SCHEDULED_EPISODES = 100, 1000
AGENTS = ("hpa", "hpa-tuned", "scheduled-tuned", "keda-tuned", "predictive-tuned", "pretrained")
KEYS = {"startup": "Start-up", "cpu_per_request": "CPU", "load": "Load"}
FACTORS = (0.5, 1.3, 2)


def on_failed_days(recipe: Recipe, scenario: Any) -> float:
    """Over the test episodes that lie wholly in a day without its events."""
    played, fails = play(recipe, scenario, "test", 0, SCHEDULED_EPISODES), _fails(scenario)
    chosen = []
    for batch, row in played.rows:
        episode = batch.episodes[row]
        begins, key = batch.demand.time_of_week(episode), episode.key("schedule 0")
        days = {int(time // DAY) for time in (begins, begins + scenario.episode)}
        chosen.append(all(fails_on(day, fails, key) for day in days))
    failed = played.metrics[chosen]
    return failed["cost_index"].sum() / failed["load_index"].sum()


def _fails(scenario: Any) -> float:
    schedule = getattr(scenario.loads()[0], "schedule", None)
    return schedule.fails if schedule else 0.0


def main() -> None:
    given = arguments(__doc__, ("diurnal", "cron-jobs"))
    titles = [f"{title} x{factor}" for title in KEYS.values() for factor in FACTORS]
    for case in given.cases:
        nominal = scenario_of(case)
        # Each is fitted once, to the scenario as it is, and then meets the other worlds.
        recipes = {f"`{name}`": [resolve(name, nominal)] for name in AGENTS}
        runs = [given.out / "autoscale" / f"{case}-{seed}" for seed in range(given.seeds)]
        for seed, run in enumerate(runs):
            timed_run(nominal, run, seed)
        recipes["PPO"] = [resolve(run, nominal) for run in runs]

        shifts = [{"mismatch": {key: factor}} for key in KEYS for factor in FACTORS]
        worlds = [load_scenario(nominal, shift) for shift in ({}, *shifts)]
        print_header(case, "As told", *titles, *["No schedule"] * bool(_fails(nominal)))
        for name, seeds in recipes.items():
            costs = [
                [play(recipe, world, "test", 0, EPISODES).mean("cost_index") for world in worlds]
                + ([on_failed_days(recipe, nominal)] if _fails(nominal) else [])
                for recipe in seeds
            ]
            print_row(name, *(f"{sum(own) / len(own):.2f}" for own in zip(*costs, strict=True)))
        print()


if __name__ == "__main__":
    main()
