"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from scaleenv import Scenario, list_scenarios, load_scenario

from ..core.terminal import print_table
from . import data, live, options
from .benchmarking import benchmark, train_seeds, tune
from .calibrate import calibrate
from .demo import demo, point_to_tensorboard
from .importing import import_scenario, say_what_is_invented
from .pretrain import pretrain
from .schema import schema
from .scoring import score

app = Typer(
    help="Train policies that run a Kubernetes-style cluster, and compare them with its rules.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command("list")
def list_everything() -> None:
    """Show the built-in scenarios, agents and benchmark suites."""
    from ..benchmark.suite import list_suites
    from ..evaluation.recipes import baseline_names, shipped_names
    from ..tasks import TASKS

    for name, task in TASKS.items():
        own = [scenario for scenario in list_scenarios() if scenario.startswith(f"{name}/")]
        print(task.env_id)
        print_table([[f"  {one}", load_scenario(one).description] for one in own])
        stacks = [agent for agent in task.default_agents if "+" in agent]
        print(f"  agents: {', '.join(stacks + baseline_names(name) + shipped_names(name))}\n")
    print("Suites, for `scaleenv benchmark`")
    print_table([[f"  {name}", about] for name, about in list_suites().items()])


@app.command()
@options.also_taking(options.READING_FLAGS)
def inspect(
    context: Context,
    file: Annotated[Path, Argument(help="A CSV, TSV, Parquet or JSON file, gzipped or not.")],
) -> None:
    """Say what is understood of a request trace."""
    from scaleenv.formats.traces import read_trace

    print_table(
        list(read_trace(file, **options.reading_options(context.params)).describe().items())
    )


@app.command()
@options.also_taking(options.SCENARIO_FLAGS)
def train(
    context: Context,
    scenario: options.ScenarioName,
    out: Annotated[Path, Option(help="The run folder.")],
    seed: Annotated[int | None, Option(help="One seed gives one result.")] = None,
    seeds: Annotated[
        str | None, Option(help="A run for each, in --out: a count (3) or a list (1,2,5).")
    ] = None,
    steps: options.Steps = None,
    algo: Annotated[str | None, Option(help="ppo, sac, proactive..., or module:factory.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file of training settings.")] = None,
    objective: options.Objective = None,
    randomize: Annotated[
        bool | None, Option(help="An autoscaler's world and late_weight. It is on by default.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    device: Annotated[str, Option(help="Where the network trains: cpu, cuda...")] = "cpu",
    allow_code: options.AllowCode = False,
) -> None:
    """Train a policy on a scenario's training split."""
    world = options.chosen_scenario(context.params)
    say_what_is_invented(world)
    from .. import training
    from ..core.seeds import parse_seeds

    keys: dict[str, Any] = {"algo": algo, "steps": steps, "objective": objective, "config": config}
    keys |= {"resume": resume, "overwrite": overwrite, "device": device, "verbose": True}
    keys["randomize"] = randomize
    if seeds is None:
        training.train(world, out, seed=seed, **keys)
    else:
        train_seeds(world, scenario, out, parse_seeds(seeds, seed), **keys)
    point_to_tensorboard(out)


@app.command()
@options.also_taking(options.SCENARIO_FLAGS)
def evaluate(
    context: Context,
    scenario: options.ScenarioName,
    out: Annotated[Path, Option(help="The folder for report.html and episodes.csv.")],
    agents: Annotated[
        str | None,
        Option(help="Baselines, run folders and module:factory, joined by commas."),
    ] = None,
    episodes: Annotated[
        int | None, Option(help="How many test episodes each agent plays: 20, or 1 with --tianchi.")
    ] = None,
    seed: Annotated[int, Option(help="Which test episodes.")] = 0,
    objective: options.Objective = None,
    steps_csv: Annotated[bool, Option("--steps-csv", help="Also write steps.csv.")] = False,
    replicas: options.ReplicaCounts = None,
    max_late: options.MaxLate = None,
    allow_code: options.AllowCode = False,
) -> None:
    """Compare agents on the same test episodes, and write a report."""
    world = options.chosen_scenario(context.params)
    from ..evaluation.comparison import compare
    from ..evaluation.report import publish, results_in
    from ..evaluation.verdict.decision import has_verdict
    from ..evaluation.verdict.replay import replica_checks

    names = _default_agents(world) if agents is None else [n.strip() for n in agents.split(",")]
    goal = aim = options.percentage(max_late)
    if goal and has_verdict(world, names):
        # A verdict holds a policy to the goal where the scenario is wrong too.
        aim = goal / 2 if world.task == "autoscale" and len(names) > 1 else None
    results = results_in(out, world, steps_csv)
    checks = replica_checks(world, partial(options.assign_series, "--replicas"), replicas or ())
    comparison = compare(world, names, episodes, seed, objective, allow_code, True, aim)
    publish(comparison, scenario, results, steps_csv, checks, goal)


@app.command()
@options.also_taking(options.SCENARIO_FLAGS)
def dataset(
    context: Context,
    scenario: options.ScenarioName,
    agents: Annotated[str, Option(help="Baselines, run folders and module:factory, with commas.")],
    out: Annotated[Path, Option(help="The folder to name in MINARI_DATASETS_PATH.")],
    episodes: Annotated[int, Option(min=1, help="Of the training split, for each agent.")] = 50,
    seed: Annotated[int, Option(min=0, help="Which episodes.")] = 0,
    allow_code: options.AllowCode = False,
) -> None:
    """Record agents' episodes as Minari data sets, in the action space that learners use."""
    from ..evaluation.offline import write_datasets

    world, names = options.chosen_scenario(context.params), [*map(str.strip, agents.split(","))]
    for name, steps in write_datasets(world, names, out, episodes, seed, allow_code):
        print(f"{name}: {steps:,} steps")
    print(f"Load them with MINARI_DATASETS_PATH={shlex.quote(str(out))} and minari.load_dataset")


app.command()(demo)
app.command()(benchmark)
app.command()(tune)
app.command()(pretrain)
app.command("import")(import_scenario)
app.command()(calibrate)
app.command()(score)
app.command()(schema)
app.add_typer(data.app, name="data")
app.add_typer(live.app, name="live")


def _default_agents(scenario: Scenario) -> tuple[str, ...]:
    from scaleenv.scenario.gaps import gaps

    from ..evaluation.parts import is_imported
    from ..evaluation.verdict.decision import covered
    from ..tasks import TASKS

    if not is_imported(scenario):
        return TASKS[scenario.task].default_agents
    # A verdict has its own search. Without one, the comparison is all that there is to see.
    return ("current", "hpa-tuned") if gaps(covered(scenario)) else ("current",)
