"""The test split's lateness and replica-hours, for agents set to a goal on the training split."""

from scaleenv import load_scenario
from scaleenv_agents.core.episodes import play
from scaleenv_agents.evaluation.goals import meeting_goal
from scaleenv_agents.evaluation.recipes import resolve

from .common import arguments, print_header, print_row
from .loads import scenario_of

EPISODES = 100
AGENTS = ("hpa", "predictive", "pretrained")
GOALS = (1, 0.1)
CASES = ("diurnal", "bursty", "cron-jobs", "nasa_jul95", "worldcup98", "servegen_m_large")
# Under the scenarios' own SLO, a request's work alone makes more than 0.1% late.
ROOMY = {"services.0.slo": "1s"}


def main() -> None:
    print_header("Load", *(f"`{name}`, {goal}%" for goal in GOALS for name in AGENTS))
    for case in arguments(__doc__, CASES).cases:
        scenario, cells = load_scenario(scenario_of(case), ROOMY), []
        for goal in GOALS:
            for name in AGENTS:
                recipe = meeting_goal(resolve(name, scenario), scenario, goal)
                played = play(recipe, scenario, "test", 0, EPISODES)
                text = f"{played.missed.mean():.2g}%, {played.mean('replica_hours'):.0f} h"
                cells.append(f"({text})" if "misses" in recipe.note else text)
        print_row(case, *cells)


if __name__ == "__main__":
    main()
