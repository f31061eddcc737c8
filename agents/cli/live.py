"""`scaleenv live`: an agent on a real cluster. Decisions go to standard output, as JSON lines."""

import json
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from typer import Argument, Option, Typer

from scaleenv import InputError
from scaleenv.scenario.overrides import parse_assignments
from scaleenv.scenario.units import format_duration, parse_duration

from ..core.terminal import say
from . import options

app = Typer(help="Run a trained policy, or a baseline, on a real cluster.", no_args_is_help=True)


def _not_empty(host: str) -> str:
    if not host:
        raise InputError("--host: is empty, which would listen on every address")
    return host


Host = Annotated[str, Option(help="The address to listen on.", callback=_not_empty)]
Agent = Annotated[str, Argument(metavar="RUN", help="A run folder, or a baseline's name.")]
KubeContext = Annotated[
    str, Option(help="The kubeconfig's context, or in-cluster. The current one is never assumed.")
]
Kubeconfig = Annotated[Path | None, Option(metavar="FILE", help="By default, kubectl's.")]
World = Annotated[str | None, Option(help="By default, the one that the run was trained on.")]

_PROMETHEUS_TIMEOUT = 10.0


@app.command()
def autoscale(
    agent: Agent,
    context: KubeContext,
    target: Annotated[
        list[str],
        Option(metavar="KIND/NAME", help="deployment/web. SERVICE=KIND/NAME picks the service."),
    ],
    prometheus: Annotated[str, Option(metavar="URL", help="Where the metrics are.")],
    namespace: Annotated[str | None, Option("--namespace", "-n", help="The targets'.")] = None,
    serve: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="PORT", help="Publish the count for an HPA, at /metrics."),
    ] = None,
    host: Host = "127.0.0.1",
    apply: Annotated[
        bool, Option("--apply", help="Set the count. Without this, nothing is written.")
    ] = False,
    query: Annotated[
        list[str] | None, Option(metavar="METRIC=PROMQL", help="Replace a default query.")
    ] = None,
    window: Annotated[
        str | None, Option(help="The span of each rate. By default, four scrapes.")
    ] = None,
    timezone: Annotated[str | None, Option(help="The clock of the trace it trained on.")] = None,
    max_late: options.MaxLate = None,
    steps: Annotated[int | None, Option(min=1, help="Stop after this many.")] = None,
    scenario: World = None,
    assignments: options.Assignments = None,
    kubeconfig: Kubeconfig = None,
    allow_code: options.AllowCode = False,
) -> None:
    """Log an agent's replica counts beside the HPA's; publish them for it, or set them."""
    if apply and serve is not None:
        raise InputError("--apply and --serve contradict each other: with --serve the HPA scales")
    from ..operate.live.api import Api

    api = Api(context, kubeconfig)
    from scaleenv.formats.prometheus import Prometheus
    from scaleenv.workloads.replay import zone_of

    from ..evaluation.goals import meeting_goal
    from ..operate.live.autoscaler import LiveAutoscaler
    from ..operate.live.exporter import Exporter
    from ..operate.live.loading import load_agent, load_world
    from ..operate.live.pilot import Pilot
    from ..operate.live.queries import choose_queries
    from ..operate.live.workload import find_targets

    server, span = Prometheus(prometheus, _PROMETHEUS_TIMEOUT), _window(window) if window else None
    overrides = parse_assignments(assignments or ())
    goal = options.percentage(max_late)
    given = ("autoscale", agent, scenario, overrides, allow_code)
    zone = _zone(timezone or zone_of(load_world(*given)))
    recipe, world = load_agent(*given, needs_traces=bool(goal))
    if goal:
        recipe = meeting_goal(recipe, world, goal)
        say(f"{agent}: {recipe.note}")
    names = [service.name for service in world.services]
    workloads = find_targets(api, target, namespace, names)
    queries, pilot = choose_queries(query or (), names), Pilot(recipe, world)
    loop = LiveAutoscaler(pilot, workloads, server, queries, span, zone, apply)
    with _starting():
        for note in loop.check():
            say(f"note: {note}")
    exporter, doing = Exporter(world.interval), "Scaling" if apply else "Only watching"
    if serve is not None:
        doing = f"Publishing at {exporter.listen(host, serve)}/metrics the count for"
    for service, workload in workloads.items():
        bounds = world.services[service].replicas
        say(
            f"{doing} {workload} at {api.host} every "
            f"{format_duration(world.interval)}: {bounds.min} to {bounds.max} replicas, "
            f"guard {world.guard.kind}, time of day in {zone}"
        )
    for line in loop.run(steps):
        exporter.take(line)
        _log(line)


@app.command()
def place(
    agent: Agent,
    context: KubeContext,
    host: Host = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8888,
    scenario: World = None,
    assignments: options.Assignments = None,
    kubeconfig: Kubeconfig = None,
    allow_code: options.AllowCode = False,
) -> None:
    """Serve as a kube-scheduler extender, which ranks the nodes that a pod fits."""
    from ..operate.live.api import Api

    api = Api(context, kubeconfig)
    from ..operate.live.extender import Extender
    from ..operate.live.loading import load_agent
    from ..operate.live.placer import LivePlacer
    from ..operate.live.ranking import Ranker

    overrides = parse_assignments(assignments or ())
    ranker = Ranker(*load_agent("place", agent, scenario, overrides, allow_code))
    with _starting():
        placer = LivePlacer(api, ranker, lambda note: say(f"note: {note}"))
        placer.check()
    if any(0 < pod.gpus < 1 for pod in ranker.usual):
        say("note: the scenario's pods share GPUs, but Kubernetes shows only whole ones")
    with Extender(host, port, placer.score, _log) as server:
        if not server.is_private:
            say(f"note: whoever reaches {host} may ask for scores: there is no TLS and no login")
        say(f"Ranking the nodes of {api.host} at {server.url}/prioritize")
        server.serve_forever()


@contextmanager
def _starting() -> Iterator[None]:
    """At the start, a refusal means wrong input. Later it is waited out."""
    from ..operate.live.api import ApiError

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # a container's first process needs this
    try:
        yield
    except ApiError as error:
        if 400 <= error.status < 500:
            raise InputError(str(error)) from None
        raise


def _log(line: Mapping[str, Any]) -> None:
    stamped = {"time": datetime.now(UTC).isoformat(timespec="seconds"), **line}
    sys.stdout.write(json.dumps(stamped) + "\n")
    sys.stdout.flush()


def _window(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise InputError(f"--window: {error}") from None
    if not 1 <= seconds <= 600:
        raise InputError(f"--window: should be from 1s to 10m, not {text}")
    return seconds


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, ValueError, OSError):
        raise InputError(f"--timezone: {name!r} is not a zone such as Europe/Berlin") from None
