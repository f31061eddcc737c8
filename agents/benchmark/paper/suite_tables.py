"""A suite's results as tables: the scores over groups, then each scenario alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from ...core.tables import Table
from ...evaluation.summary import decimals, spell
from ...tasks import TASKS, sign
from .bootstrap import Interval, alone
from .scores import Sheet, agents_of, by_group

_EVENTS = "scale_events"


def overall_table(scores: Sequence[tuple[str, str, int, Interval]], sheets: list[Sheet]) -> Table:
    groups = by_group(sheets)
    rows = []
    for group, agent, count, score in scores:
        anchors = (_anchor(groups.get(group, sheets), end) for end in (0, 1))
        rows.append([group, agent, *anchors, str(count), _bracketed(score)])
    caption = (
        "The interquartile mean (IQM) of normalised scores, with its 95% stratified bootstrap "
        "interval. In each scenario, one anchor scores 0 and the other 1; higher is better."
    )
    header = ["Group", "Agent", "Scores 0", "Scores 1", "Scenarios", "IQM"]
    return Table("overall", caption, [header, *rows], labels=4)


def learners_table(sheets: Sequence[Sheet]) -> Table:
    rows = [
        [
            *(sheet.case.name, sheet.metric, agent, str(len(result.runs))),
            *(_entry(sheet, name, _mean) for name in (*sheet.case.anchors, agent)),
            *(_entry(sheet, agent, text) for text in (_difference, _score)),
        ]
        for sheet in sheets
        for agent, result in sheet.results.items()
        if agent in sheet.case.methods or (result.role == "learner" and agent in sheet.case.agents)
    ]
    caption = (
        "Each scenario alone: the means of the anchors and of each learner, with its 95% interval "
        "over training seeds; its paired difference from the anchor that scores 1, with the "
        "interval over episodes and seeds; and its score, with the bootstrap interval."
    )
    header = ["Scenario", "Metric", "Agent", "Seeds", "Scores 0", "Scores 1", "Mean"]
    return Table("learners", caption, [[*header, "Difference", "Score"], *rows], labels=3)


def group_tables(group: str, sheets: list[Sheet]) -> Iterator[Table]:
    metric, agents = sheets[0].metric, agents_of(sheets)
    better = "lower" if sign(metric) > 0 else "higher"
    means = _grid(sheets, agents, _mean)
    trained = [name for name in agents if any(_seconds(sheet, name) for sheet in sheets)]
    means[0] += ["Episodes", *(["Seeds"] if trained else []), *(f"{n}: CPU" for n in trained)]
    for row, sheet in zip(means[1:], sheets, strict=True):
        seeds = [str(sheet.case.seeds) if sheet.case.methods else ""] if trained else []
        row += [str(sheet.case.episodes), *seeds, *(_seconds(sheet, name) for name in trained)]
    caption = f"{group}: mean {metric} on the test episodes; {better} is better."
    if any(len(result.runs) > 1 for sheet in sheets for result in sheet.results.values()):
        caption += " ± is the 95% interval over training seeds."
    yield Table(group, caption + " CPU is one training's time." * bool(trained), means)

    if _EVENTS in TASKS[sheets[0].case.scenario.task].columns:
        caption = f"{group}: mean {_EVENTS} an episode."
        yield Table(f"{group}-events", caption, _grid(sheets, agents, _events))

    others = [name for name in agents if any(name != s.case.anchors[1] for s in sheets)]
    caption = (
        f"{group}: {metric} less that of {_anchor(sheets, 1, 'the anchor that scores 1')}, paired "
        "by episode, with the 95% interval over episodes and training seeds."
    )
    yield Table(f"{group}-differences", caption, _grid(sheets, others, _difference))

    if others := [name for name in agents if any(name not in s.case.anchors for s in sheets)]:
        scores = _grid(sheets, others, _score)
        for row, ends in zip(
            scores, [("Scores 0", "Scores 1"), *(s.case.anchors for s in sheets)], strict=True
        ):
            row[1:1] = ends
        caption = f"{group}: normalised scores, with 95% bootstrap intervals."
        yield Table(f"{group}-scores", caption, scores, labels=3)


def notes_on(sheets: Sequence[Sheet]) -> list[str]:
    notes = []
    for sheet in sheets:
        name, (zero, one) = sheet.case.name, sheet.case.anchors
        notes += [f"{name}: {note}" for note in sheet.notes]
        if sheet.lead(zero) is None:
            notes.append(f"{name}: is left out of the scores, since an anchor failed")
        elif sheet.span() is None:
            notes.append(f"{name}: is left out of the scores, since {one} does not beat {zero}")
        elif (
            (gap := sheet.difference(zero)) and not gap.excludes_zero() and sheet.case.episodes > 1
        ):
            notes.append(f"{name}: {one} is not clearly ahead of {zero}, so its scale is unsure")
        for agent, result in sheet.results.items():
            if result.role == "bound":
                notes.append(
                    f"{agent} is no fair rival: it {TASKS[sheet.case.scenario.task].bound}"
                )
    return list(dict.fromkeys(notes))


def _grid(
    sheets: Sequence[Sheet], agents: list[str], text: Callable[[Sheet, str], str]
) -> list[list[str]]:
    rows = [[one.case.name, *(_entry(one, agent, text) for agent in agents)] for one in sheets]
    return [["Scenario", *agents], *rows]


def _entry(sheet: Sheet, agent: str, text: Callable[[Sheet, str], str]) -> str:
    result = sheet.results.get(agent)
    if result is None or not result.runs:
        return "failed" if result else ""
    lost = "" if result.complete else f" ({len(result.runs)} of {result.planned} seeds)"
    return text(sheet, agent) + lost


def _mean(sheet: Sheet, agent: str) -> str:
    mean = sheet.mean(agent)
    assert mean
    several = len(sheet.results[agent].runs) > 1
    return spell(mean, _places(sheet)) if several else f"{mean.mean:.{_places(sheet)}f}"


def _events(sheet: Sheet, agent: str) -> str:
    return f"{fmean(fmean(run[_EVENTS]) for run in sheet.results[agent].runs.values()):.0f}"


def _difference(sheet: Sheet, agent: str) -> str:
    difference = sheet.difference(agent)
    if difference is None or agent == sheet.case.anchors[1]:
        return ""
    return spell(difference, _places(sheet), "+")


def _score(sheet: Sheet, agent: str) -> str:
    scores = sheet.scores(agent)
    return _bracketed(alone(scores)) if scores and agent not in sheet.case.anchors else ""


def _seconds(sheet: Sheet, agent: str) -> str:
    seconds = sheet.results[agent].training_seconds if agent in sheet.results else []
    return f"{fmean(seconds):.0f} s" if seconds else ""


def _places(sheet: Sheet) -> int:
    means = [one.mean for one in map(sheet.mean, sheet.results) if one and math.isfinite(one.mean)]
    return decimals(means or [0.0])


def _anchor(sheets: Sequence[Sheet], end: int, otherwise: str = "by scenario") -> str:
    names = {sheet.case.anchors[end] for sheet in sheets}
    return names.pop() if len(names) == 1 else otherwise


def _bracketed(score: Interval) -> str:
    ends = "?" if math.isnan(score.low) else f"{score.low:z.2f}, {score.high:z.2f}"
    return f"{score.value:z.2f} [{ends}]"
