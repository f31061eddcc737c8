"""What `scaleenv evaluate` leaves behind: a table, CSV files and one offline page."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import jinja2
import matplotlib

from scaleenv import Scenario, list_scenarios
from scaleenv.formats.importer.writing import printable
from scaleenv.formats.proposal import AFTER, BEFORE

from ..core.comparison import Comparison
from ..core.results import Results
from ..core.terminal import print_table, say
from ..tasks import TASKS
from ..tasks.charts.canvas import STYLE
from .exports import write_episodes, write_steps
from .methods import methods_table
from .parts import is_imported
from .plans import write_plans
from .summary import caption, difference_title, summarise
from .verdict.charts import verdict_charts
from .verdict.decision import Verdict, has_verdict, judge
from .verdict.deployment import FILES
from .verdict.replay import ReplicaCheck

_TEMPLATE = Path(__file__).with_name("report.html.jinja")


def results_in(folder: Path, scenario: Scenario, steps: bool = False) -> Results:
    """Call it before the work starts, so that a file in the way wastes none."""
    names = ["report.html", "figures/*.svg", "episodes.csv", *["steps.csv"] * steps]
    names += ["plans/**/*.csv"] * (scenario.task == "colocate")
    names += [AFTER, BEFORE, *FILES] * is_imported(scenario)
    return Results(folder, "evaluate", names, scenario.files())


def publish(
    comparison: Comparison,
    title: str,
    results: Results,
    steps: bool = False,
    checks: Sequence[ReplicaCheck] = (),
    max_late: float | None = None,
) -> None:
    for name, recipe in comparison.recipes.items():
        if recipe.note:
            say(f"{name}: {recipe.note}")
    task = TASKS[comparison.scenario.task]
    metrics = list(dict.fromkeys([comparison.metric, task.headline, *task.columns]))
    rows = [["agent", *metrics, difference_title(comparison), ""]] + [
        [row.agent, *row.cells, row.difference, row.verdict]
        for row in summarise(comparison, metrics)
    ]
    print_table(rows, right=range(1, len(metrics) + 2))
    print(caption(comparison))
    if methods := methods_table(comparison):
        methods.show()

    folder, has_plans, verdict = results.folder, comparison.scenario.task == "colocate", None
    if has_verdict(comparison.scenario, comparison.recipes):
        verdict = judge(comparison, checks, max_late, folder)
    with results.writing() as draft:
        write_episodes(comparison, draft / "episodes.csv")
        if has_plans:
            write_plans(comparison, draft / "plans")
        if steps:
            write_steps(comparison, draft / "steps.csv")
        texts = _page_and_figures(comparison, title, metrics, verdict, checks)
        texts |= verdict.proposal.files | verdict.trial.files if verdict else {}
        for name, text in texts.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text, encoding="utf-8")
    if verdict:
        _announce(verdict)
    print(f"Plans: {folder / 'plans'}\n" * has_plans + f"Report: {folder / 'report.html'}")


def _announce(verdict: Verdict) -> None:
    print("\n" + printable(f"Verdict: {verdict.headline} {verdict.next_step}".strip()))
    for table in verdict.tables[:1]:
        table.show()
    lines = [*verdict.reasons, *(f"Warning: {own}" for own in verdict.warnings)]
    for title, change in verdict.changes().items():
        lines += ["", title, *change.diff, "", *(f"To apply it: {own}" for own in change.apply)]
        lines += [*(f"To go back:  {own}" for own in change.undo), *change.remarks]
    for line in lines:
        print(printable(line))


@matplotlib.rc_context(STYLE)
def _page_and_figures(
    comparison: Comparison,
    title: str,
    metrics: list[str],
    verdict: Verdict | None,
    checks: Sequence[ReplicaCheck],
) -> dict[str, str]:
    of_verdict = list(verdict_charts(verdict.drawn if verdict else {}, checks))
    charts = list(TASKS[comparison.scenario.task].charts(comparison))
    everything = next(iter(comparison.results.values())).metrics.columns
    others = [metric for metric in everything if metric not in metrics]
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = templates.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        title=title,
        subtitle=_subtitle(comparison.scenario, title),
        comparison=comparison,
        verdict=verdict,
        verdict_charts=of_verdict,
        metrics=metrics,
        rows=summarise(comparison, metrics),
        methods=methods_table(comparison),
        others=others,
        other_rows=summarise(comparison, others),
        difference_title=difference_title(comparison),
        caption=caption(comparison),
        glossary=TASKS[comparison.scenario.task].glossary,
        charts=charts,
        version=version("scaleenv"),
    )
    files = {"report.html": page}
    for number, chart in enumerate(of_verdict + charts, start=1):
        name = "-".join(re.findall(r"[a-z0-9]+", chart.title.lower()))[:60]
        files[f"figures/{number:02}-{name}.svg"] = chart.svg
    return files


def _subtitle(scenario: Scenario, title: str) -> str:
    """A built-in scenario's description is not true of the files that a user has put in."""
    files = ", ".join(Path(file).name for file in scenario.files())
    if not files:
        return scenario.description
    own = "" if title in list_scenarios() else scenario.description
    return f"{own} (on {files})" if own else f"On {files}"
