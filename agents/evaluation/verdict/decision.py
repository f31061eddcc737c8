"""From the trials to an answer, in words. docs/verdict.md has the rule."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from scaleenv import InputError
from scaleenv.control.hpa.controller import HpaOptions
from scaleenv.envs.playback import Outcome, Settings
from scaleenv.formats.edits import Edit, edited
from scaleenv.formats.following import following
from scaleenv.formats.proposal import Proposal, propose
from scaleenv.formats.traces.trace import spell_duration
from scaleenv.model.conditions import Condition
from scaleenv.scenario.gaps import gaps
from scaleenv.scenario.units import MINUTE, format_duration

from ...core.comparison import Comparison
from ...core.interface import Recipe
from ...core.runs import RECORD, REPLICAS
from ...core.statistics import Estimate
from ...core.tables import Table
from ..parts import is_imported, measured, only, own_options
from ..recipes import resolve
from .caveats import caveats
from .deployment import deployment
from .pair import play_pair
from .replay import ReplicaCheck
from .search import WORTHWHILE
from .trials import Outcomes, Trials, is_clear, search_apart

CURRENT, PROPOSED, TUNED = "current", "proposed", "hpa-tuned"
_MOST_GAPS = 8


@dataclass
class Verdict:
    answer: Literal["none", "keep", "retune", "trial"]
    headline: str
    next_step: str = ""
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)  # the terminal shows the first
    proposal: Proposal = field(default_factory=Proposal)
    trial: Proposal = field(default_factory=Proposal)
    drawn: dict[str, Outcome] = field(default_factory=dict)  # `current`, then what is recommended

    def changes(self) -> dict[str, Proposal]:
        retune = "Or, with no policy:" if self.trial.diff else "The proposal:"
        both = {"The trial:": self.trial, retune: self.proposal}
        return {title: change for title, change in both.items() if change.diff}


def has_verdict(scenario: Any, agents: Any) -> bool:
    return is_imported(scenario) and CURRENT in agents


def covered(whole: Any) -> Any:
    return only(whole, measured(whole) or [service.name for service in whole.services])


def judge(
    comparison: Comparison, checks: Sequence[ReplicaCheck], max_late: float | None, folder: Path
) -> Verdict:
    scenario = covered(comparison.scenario)
    missing = [(gap.what, gap.how) for gap in gaps(scenario)]
    if missing := missing or [(one.describe(), one.advice()) for one in checks if one.disagrees]:
        (what, how), *others = missing
        more = [f"And {len(others) - _MOST_GAPS} more."] * (len(others) > _MOST_GAPS)
        return Verdict(
            "none", f"None yet. {what}", how, [*map(" ".join, others[:_MOST_GAPS]), *more]
        )

    found = search_apart(scenario, max_late)
    trials = Trials(scenario, max_late, found)
    verdict, shown = Verdict("keep", ""), {CURRENT: trials.today}
    best = _consider_retuning(verdict, trials, shown, new := found.pop("", None), max_late, folder)
    _consider_policies(verdict, trials, shown, comparison, [best, *found.values()], folder)
    verdict.drawn = {CURRENT: trials.today[0]} | verdict.drawn
    verdict.tables = _tables(trials, shown, _advice(verdict, trials, new or best, found))
    verdict.reasons += [check.describe() for check in checks]
    verdict.warnings += caveats(comparison.scenario, trials)
    return verdict


def _consider_retuning(
    verdict: Verdict,
    trials: Trials,
    shown: dict[str, Outcomes],
    new: Settings | None,
    max_late: float | None,
    folder: Path,
) -> Settings:
    """Returns the settings that are recommended."""
    today, missed = trials.scenario.services, trials.miss(trials.today)
    is_todays = trials.goals[0] == trials.today[0].late
    goal = "today's lateness" if is_todays else f"the goal of {trials.goals[0]:.3g}% late"
    if missed:
        verdict.reasons.append(f"Today's autoscaling {missed}.")
    fault = new and trials.fault(trials.play(new), trials.today)
    if new and not fault:
        shown[PROPOSED] = ours = trials.play(new)
        saving = trials.saving(ours[0], trials.today[0])
        price = f"saves {_percent(saving)}"
        price = price if saving.mean >= 0 else f"costs {_percent(saving, -1)} more"
        verdict.answer, verdict.headline = "retune", f"Retune: it meets {goal}, and {price}."
        verdict.proposal, verdict.drawn = propose(today, new, folder), {PROPOSED: ours[0]}
        return new
    if new:
        verdict.reasons.append(f"On the test split, the training split's best change {fault}.")
    if trials.parts < 2:
        verdict.headline = "Keep your settings for now: there is too little test data to tell."
    elif beyond := trials.out_of_reach():
        verdict.headline = f"No autoscaler can meet {goal}: {beyond}."
        verdict.next_step = "Give your real `slo` and `work_spread`, or a higher --max-late."
    elif trials.today[0].late > trials.goals[0]:
        verdict.headline = f"Your settings miss {goal}, and no change was shown to meet it."
    else:
        verdict.headline = f"Keep your settings: no change is safely cheaper at {goal}."
        verdict.next_step = "" if max_late else "To trade lateness for money, give --max-late."
    return today


def _consider_policies(
    verdict: Verdict,
    trials: Trials,
    shown: dict[str, Outcomes],
    comparison: Comparison,
    hpas: list[Settings],
    folder: Path,
) -> None:
    recipes, holder, winners = comparison.recipes, shown.get(PROPOSED, trials.today), {}
    policies = {name: recipe for name, recipe in recipes.items() if recipe.role == "learner"}
    tuned = [own.options for name, own in recipes.items() if name.split(":")[0] == TUNED]
    hpas.append([edited(service, Edit(window=20 * MINUTE)) for service in hpas[0]])
    for options in tuned:
        hpas.append([HpaOptions(**own_options(s.name, options)).applied_to(s) for s in hpas[0]])
    trials.risk /= max(len(policies), 1)  # the best of several looks better than it is
    for name, recipe in policies.items():
        try:
            policies[name] = own = _autoscaler(recipe, trials.scenario)
            followers = [following(service) for service in trials.scenario.services]
        except InputError as error:
            verdict.reasons.append(f"{name} cannot be put behind the HPA: {error}.")
            continue
        shown[name] = ours = play_pair(trials.player, own, followers, trials.conditions)
        saving, fault = trials.saving_as_late(ours[0], hpas), trials.fault(ours, holder)
        gain = "no target makes an HPA as punctual"
        if saving:
            sign, word = (1, "less") if saving.mean >= 0 else (-1, "more")
            share = f"{_percent(saving, sign)} {word}"
            gain = f"behind the HPA it costs {share} than an HPA alone that is as late"
        verdict.reasons.append(f"{name}: {gain}." + f" It {fault}." * bool(fault))
        if not fault and (saving is None or is_clear(saving)):
            winners[name] = gain
    if name := min(winners, key=lambda name: shown[name][0].cost, default=""):
        verdict.answer, verdict.headline = "trial", f"Trial {name}: {winners[name]}."
        verdict.trial = deployment(trials.scenario, followers, policies[name].source, folder)
        verdict.drawn[name] = shown[name][0]


def _autoscaler(recipe: Recipe, scenario: Any) -> Recipe:
    """The part of an agent that `scaleenv live autoscale` can run."""
    if recipe.wrappers:
        raise InputError("it needs wrappers, which only a simulated step goes through")
    if scenario.task != "cluster":
        return recipe
    inner = Path(recipe.source, REPLICAS)
    source = str(inner) if (inner / RECORD).is_file() else recipe.source
    # The comparison has already run whatever code it names.
    own = resolve(source, scenario.application(), allow_code=True)
    if own.role != "learner":
        raise InputError("its replicas are set by a rule")
    return own


def _advice(
    verdict: Verdict, trials: Trials, base: Settings, found: Mapping[str, Settings]
) -> dict[str, Outcome]:
    """What each loosening gains over the settings that it started from."""
    goal, ours = trials.goals[0], trials.play(base)[0]
    outcomes = trials.player.settings([(own, Condition()) for own in found.values()])
    gains = {
        name: own
        for name, own in zip(found, outcomes, strict=True)
        if own.late <= goal and (ours.late > goal or own.cost < (1 - WORTHWHILE) * ours.cost)
    }
    if others := [name for name in found if name not in gains]:
        verdict.reasons.append(f"Advice: nothing would be gained {', or '.join(others)}.")
    return {f"advice only: {name}": own for name, own in gains.items()}


def _tables(
    trials: Trials, shown: Mapping[str, Outcomes], advice: Mapping[str, Outcome]
) -> list[Table]:
    rows = [["", "late", "replica-hours", "dollars", "saving"]]
    for name, own in ({name: own[0] for name, own in shown.items()} | dict(advice)).items():
        saving = _percent(trials.saving(own, trials.today[0])) if name != CURRENT else ""
        rows.append(
            [name, f"{own.late:.2f}%", f"{own.rates(own.hours)[0]:,.0f}", _usd(own), saving]
        )
    slos = dict.fromkeys(format_duration(service.slo) for service in trials.scenario.services)
    caption = (
        f"A month like the test split ({spell_duration(trials.span)}), played whole and in order. "
        f"Late is dropped, or over the slo ({', '.join(slos)}). Intervals are 95%."
    )
    if trials.scenario.task == "autoscale":
        caption += " Dollars are the pods' requests at `prices`, saved only if nodes then go."
    checked = [["condition", "goal", *shown]] + [
        [str(one), f"{goal:.2f}%", *(f"{own.late:.2f}%, {_usd(own)}" for own in outcomes)]
        for one, goal, *outcomes in zip(
            trials.conditions, trials.goals, *shown.values(), strict=True
        )
    ]
    about = "Lateness and dollars where the scenario is wrong. A recommendation holds in every row."
    return [Table("verdict", caption, rows), Table("conditions", about, checked)]


def _percent(share: Estimate, sign: int = 1) -> str:
    margin = f"{share.margin:.1%}" if math.isfinite(share.margin) else "?"
    return f"{sign * share.mean:.1%} ± {margin}"


def _usd(outcome: Outcome) -> str:
    return f"${outcome.cost:,.0f}" if outcome.cost >= 100 else f"${outcome.cost:.2f}"
