"""The test split's check of what the search found, and of each policy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scaleenv.envs.playback import Outcome, Player, Settings
from scaleenv.formats.edits import REQUEST, Edit, edited
from scaleenv.jit import Floats
from scaleenv.model.conditions import Condition, conditions
from scaleenv.scenario.autoscale import Service
from scaleenv.scenario.units import HOUR

from ...core.statistics import Estimate, estimate
from ..parts import call_groups, only
from .frontier import excess
from .search import WORTHWHILE, Search, punctual

Outcomes = Sequence[Outcome]  # one for each condition
_RUNGS = range(-30, 31, 3)


class Trials:
    def __init__(
        self, scenario: Any, max_late: float | None, found: Mapping[str, Settings]
    ) -> None:
        """`found` is what the search found, which shares a batch with today's settings."""
        self.scenario, self.player = scenario, Player.of(scenario, "test")
        self.conditions = conditions(scenario)
        whole = (scenario.services, found.get("", scenario.services))
        advice = [(own, Condition()) for own in found.values()]
        self.player.settings([(own, one) for own in whole for one in self.conditions] + advice)
        self.today = self.play(scenario.services)
        self.goals = [max_late or max(own.late, punctual(own)) for own in self.today]
        self.span = self.today[0].times[-1] - self.today[0].times[0]
        self.parts, self.risk = max(round(self.span / max(scenario.episode, HOUR)), 1), 0.05

    def play(self, settings: Settings) -> Outcomes:
        return self.player.settings([(settings, one) for one in self.conditions])

    def miss(self, ours: Outcomes) -> str:
        """Where it is furthest over the goal, or nothing."""
        worst = max(range(len(ours)), key=lambda i: ours[i].late / self.goals[i])
        late, goal = ours[worst].late, self.goals[worst]
        text = f"is {late:.2f}% late where the goal is {goal:.3g}% ({self.conditions[worst]})"
        return text * (late > goal)

    def out_of_reach(self) -> str:
        """The first condition under which requests' own work misses the goal, or nothing."""
        for one, own, goal in zip(self.conditions, self.today, self.goals, strict=True):
            if own.least_late > goal:
                return f"{own.least_late:.2g}% of requests are late with no wait at all ({one})"
        return ""

    def fault(self, ours: Outcomes, theirs: Outcomes) -> str:
        """Why ours should not replace theirs, or nothing. Only a missed goal is worth money."""
        if self.parts < 2:
            return "has too little test data to show anything"
        if self.miss(ours) or theirs[0].late > self.goals[0]:
            return self.miss(ours)
        if not is_clear(self.saving(ours[0], theirs[0])):
            return "is not clearly cheaper"
        pairs = zip(self.conditions, ours, theirs, strict=True)
        return next((f"saves nothing ({one})" for one, a, b in pairs if a.cost >= b.cost), "")

    def saving(self, ours: Outcome, theirs: Outcome) -> Estimate:
        return self._share(ours, ours.rates(theirs.dollars - ours.dollars, self.parts))

    def saving_as_late(self, ours: Outcome, rivals: Iterable[Settings]) -> Estimate | None:
        """Over the cheapest of these HPAs, its targets moved until it is as late."""
        readings = []
        for rival in rivals:
            rungs = [[edited(s, Edit(n, loosened=REQUEST)) for s in rival] for n in _RUNGS]
            ladder = self.player.settings([(rung, Condition()) for rung in rungs])
            readings.append(excess(ladder, ours, self.parts))
        least = min((own for own in readings if own is not None), key=sum, default=None)
        return None if least is None else self._share(ours, least)

    def _share(self, ours: Outcome, saved: Floats) -> Estimate:
        """A ratio of sums, so that the day's rise and fall does not widen its interval."""
        theirs = ours.rates(ours.dollars, self.parts) + saved
        share = saved.mean() / (whole := theirs.mean() or 1.0)
        return estimate(share + (saved - share * theirs) / whole, self.parts, self.risk)


def is_clear(saving: Estimate) -> bool:
    return saving.excludes_zero() and saving.mean >= WORTHWHILE


def search_apart(scenario: Any, max_late: float | None) -> dict[str, Settings]:
    """Services that do not call each other each meet the goal, on nodes that are all there."""
    whole = scenario.application() if scenario.task == "cluster" else scenario
    changes: dict[str, dict[str, Service]] = {}
    for group in call_groups(whole):
        found = Search(part := only(whole, group), max_late).run()
        if "" in found and part is not whole:
            trials = Trials(part, max_late, {"": found[""]})
            found = {} if trials.fault(trials.play(found[""]), trials.today) else found
        for name, services in found.items():
            changes.setdefault(name, {}).update({service.name: service for service in services})
    return {
        name: [(changes.get("", {}) | own).get(s.name, s) for s in scenario.services]
        for name, own in changes.items()
    }
