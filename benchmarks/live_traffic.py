"""A real trace under the HPA, and under a policy behind it: `python -m benchmarks.live_traffic`.

It sets the simulator's forecast beside the recording in the repository, and draws both.
`--record` runs the testbed again, for half an hour, on the World Cup trace in SCALEENV_DATA.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from scaleenv import load_scenario
from scaleenv.envs.playback import Player
from scaleenv.formats.following import following
from scaleenv.formats.traces import read_trace
from scaleenv.jit import Floats
from scaleenv.model.conditions import Condition
from scaleenv.workloads.in_order import InOrder
from scaleenv.workloads.streams import TRAINING_SHARE
from scaleenv_agents.evaluation.recipes import resolve
from scaleenv_agents.evaluation.verdict.deployment import deployment
from scaleenv_agents.evaluation.verdict.pair import play_pair
from scaleenv_agents.tasks.charts.canvas import STYLE

from .common import data_file, print_header, print_row
from .programs import wait_for
from .testbed.cluster import Cluster, write_trial

RECORDING = Path(__file__).parents[1] / "tests/recorded/testbed/live-traffic.csv"
RUNS = {"hpa": "The HPA", "pair": "`pretrained` behind the HPA"}
STEP, SCRAPE, MINUTES, PEAK_RPS, POLICY = 15, 5, 24, 160, "pretrained"
_CPU = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}
HPA = {
    "apiVersion": "autoscaling/v2",
    "kind": "HorizontalPodAutoscaler",
    "metadata": {"name": "web"},
    "spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "minReplicas": 2,
        "maxReplicas": 30,
        "metrics": [{"type": "Resource", "resource": _CPU}],
    },
}
_SERVICE = {
    "name": "web",
    "cpu_per_request": "50ms",
    "work_spread": 0.7,
    "balancer": "per-replica",
    "slo": "500ms",
    "startup": "30s",
    "startup_spread": 0,
    "drain": 0,
    "current": {"manifest": HPA},
}


def scenario_of(rps: Floats, folder: Path, start: float = 1e9) -> Any:
    """`rps` is each step's. Nothing is fitted: the keys are what the testbed is told to do."""
    times = start + np.arange(-1, len(rps)) * STEP  # from the lead-in
    pd.DataFrame({"time": times, "rps": np.append(rps[0], rps)}).to_csv(
        folder / "rps.csv", index=False
    )
    own = {"load": {"trace": str(folder / "rps.csv")}}
    replicas = {"min": 2, "max": 30, "initial": int(np.ceil(rps[0] * 0.05 / 0.5))}
    keys = {"services": [_SERVICE | own | {"replicas": replicas}], "metrics": {"scrape": SCRAPE}}
    return load_scenario("autoscale/diurnal", keys | {"interval": STEP, "episode": "5m"})


def forecast(real: pd.DataFrame) -> pd.DataFrame:
    """By the verdict's own code, from the planned rates and the clock, which the policy reads."""
    rps, start = real["rps"].to_numpy(), real["time"][0]
    with tempfile.TemporaryDirectory() as folder:
        scenario = scenario_of(rps, Path(folder), start)
        demand = InOrder(scenario.loads(), STEP, 0, (len(rps) + 1) * STEP, origin=start - STEP)
        player, followers = (
            Player(scenario, "test", demand, 0, STEP),
            [following(scenario.services[0])],
        )
        alone = player.settings([(scenario.services, Condition())])
        pair = play_pair(player, resolve(POLICY, scenario), followers, [Condition()])
    columns = {"rps": rps}
    for name, outcome in zip(RUNS, (*alone, *pair), strict=True):
        columns[f"{name}_replicas"] = outcome.replicas[:, 0]
        columns[f"{name}_requests"] = np.diff(outcome.requests, prepend=0)
        columns[f"{name}_late"] = np.diff(outcome.missed, prepend=0)
    return pd.DataFrame(columns)


def totals(run: pd.DataFrame, name: str) -> tuple[float, float]:
    """Replica-hours, and the percentage of requests that were late or dropped."""
    late = 100 * run[f"{name}_late"].sum() / run[f"{name}_requests"].sum()
    return run[f"{name}_replicas"].sum() * STEP / 3600, late


def busiest_change() -> Floats:
    """The minutes of the test split that lie furthest above both their ends, scaled."""
    rps = read_trace(data_file("requests/worldcup98.csv")).rps
    spans = np.lib.stride_tricks.sliding_window_view(rps[int(TRAINING_SHARE * len(rps)) :], MINUTES)
    chosen = spans[np.argmax(spans.max(axis=1) / np.maximum(spans[:, 0], spans[:, -1]).clip(1))]
    return np.repeat(chosen * PEAK_RPS / chosen.max(), 60 // STEP).round(2)


def record(rps: Floats) -> pd.DataFrame:
    rng, lead_in = np.random.default_rng(0), 4
    rates = np.append([rps[0]] * lead_in, rps)
    steps = np.repeat(np.arange(len(rates)), rng.poisson(rates * STEP))
    due = np.sort(steps + rng.random(len(steps))) * STEP
    work = rng.gamma(0.7**-2, 0.05 * 0.7**2, len(due))  # the model assumes another shape
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        scenario = scenario_of(rps, folder := Path(name))
        services = {"hpa": scenario.services[0], "pair": following(scenario.services[0])}
        cluster = Cluster(folder, stack, services, STEP, SCRAPE)
        files = deployment(scenario, [services["pair"]], POLICY, folder).files
        arguments = cluster.install("pair", write_trial(files, folder / "trial"))
        policy = cluster.start_policy(arguments, folder / "trial")
        policy.wait_for(lambda: "Publishing" in policy.log.read_text(), "the policy")
        pool, start = stack.enter_context(ThreadPoolExecutor()), time.time() + 1
        plan = list(zip(start + due, work, strict=True))
        sending = [pool.submit(own.send, plan) for own in cluster.kubelets.values()]
        start += lead_in * STEP
        wait_for(lambda: time.time() >= start, "the lead-in")
        cluster.create_hpas()
        seconds = []
        for second in range(len(rps) * STEP):
            time.sleep(max(start + second + 0.5 - time.time(), 0))
            counts = {f"{name}_replicas": cluster.replicas(name) for name in RUNS}
            seconds.append(counts | {"desired": cluster.desired("pair") or np.nan})
        for one in sending:
            one.result()
        print("steps that the policy held on:", policy.log.read_text().count('"held": "'))
    run = pd.DataFrame(seconds).groupby(np.arange(len(seconds)) // STEP).mean().round(2)
    for name, kubelet in cluster.kubelets.items():
        when, late = np.array(kubelet.answers).T
        edges = start + STEP * np.arange(len(rps) + 1)
        run[f"{name}_requests"] = np.histogram(when, edges)[0]
        run[f"{name}_late"] = np.histogram(when, edges, weights=late)[0].astype(int)
    return run.assign(rps=rps, time=edges[:-1].round().astype(int))


@matplotlib.rc_context(STYLE)
def draw(real: pd.DataFrame, simulated: pd.DataFrame, file: Path) -> None:
    figure = Figure(figsize=(9.6, 6), layout="constrained")
    rows, minutes = figure.subplots(3, 2, sharex=True, sharey="row"), real.index * STEP / 60
    for (load, replicas, late), (name, title) in zip(rows.T, RUNS.items(), strict=True):
        load.plot(minutes, real[f"{name}_requests"] / STEP, color="gray")
        load.set_title(title.replace("`", ""))
        for label, run, line in (("real", real, "-"), ("forecast", simulated, "--")):
            replicas.plot(minutes, run[f"{name}_replicas"], line, label=label)
            late.plot(minutes, 100 * run[f"{name}_late"] / run[f"{name}_requests"], line)
        late.set_xlabel("minutes")
    for axes, label in zip(rows[:, 0], ("requests/s", "replicas", "late, %"), strict=True):
        axes.set(ylabel=label, ylim=(0, None))
    rows[1, 0].legend()
    figure.savefig(file, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--picture", type=Path, default=Path("docs/live-traffic.png"))
    given = parser.parse_args()
    if given.record:
        record(busiest_change()).to_csv(RECORDING, index=False)
    real = pd.read_csv(RECORDING)
    simulated = forecast(real)
    print_header("", "Replica-hours", "Forecast", "Late", "Forecast")
    for name, title in RUNS.items():
        (hours, late), (our_hours, our_late) = totals(real, name), totals(simulated, name)
        print_row(title, f"{hours:.2f}", f"{our_hours:.2f}", f"{late:.2f}%", f"{our_late:.2f}%")
    draw(real, simulated, given.picture)
