"""A policy behind the HPA: its metric, its window, its logins, its files and its simulation."""

import json
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import pytest
import yaml
from importing.verdicts import with_load, write_load

from benchmarks import live_traffic
from scaleenv import InputError, load_scenario
from scaleenv.envs.playback import Player
from scaleenv.formats.following import following
from scaleenv.formats.prometheus import Prometheus, Series
from scaleenv.formats.proposal import propose
from scaleenv.model.conditions import Condition
from scaleenv_agents import train
from scaleenv_agents.core.interface import Recipe
from scaleenv_agents.evaluation.verdict.pair import play_pair
from scaleenv_agents.operate.live import api
from scaleenv_agents.operate.live.exporter import Exporter
from scaleenv_agents.operate.live.loading import load_agent, make_env
from scaleenv_agents.operate.live.metrics import Meter
from scaleenv_agents.operate.live.queries import DEFAULTS

pytestmark = pytest.mark.filterwarnings("ignore::scaleenv.InputWarning")


def test_a_count_is_published_only_while_it_is_fresh_and_not_held():
    now = [0.0]
    exporter = Exporter(30, lambda: now[0])
    url, opener = exporter.listen("127.0.0.1", 0), build_opener(ProxyHandler({}))

    def published(**line):
        if line:
            exporter.take({"target": "shop/deployment/web", "replicas": 9, "held": None} | line)
        text = opener.open(f"{url}/metrics").read().decode()
        return [
            re.findall(rf"^scaleenv_{x}{{.*}} (\d+)", text, re.M) for x in ("des\\w+", "holding")
        ]

    assert published() == [[], []]
    assert published(agent=7) == [["7"], ["0"]]
    assert published(agent=None, held="stale") == [[], ["1"]]
    assert published(agent=9, held="no pod is ready") == [[], ["1"]]
    assert published(agent=6, held="the CPU in use fills 6") == [["6"], ["0"]]
    now[0] = 91
    assert published() == [[], ["1"]] and opener.open(f"{url}/healthz").status == 200
    now[0] = 700
    with pytest.raises(OSError, match="503"):
        opener.open(f"{url}/healthz")
    with pytest.raises(InputError, match="cannot listen"):
        Exporter(30).listen("127.0.0.1", exporter.server.server_port)
    exporter.server.shutdown()


@pytest.mark.parametrize(("cpu", "rps", "window"), [(30, 15, 120), (60, 15, 240), (10, 15, 60)])
def test_the_window_is_four_of_the_slowest_scrapes(cpu, rps, window):
    def query(promql, at=None):
        times = np.delete(np.arange(0.0, 600, cpu if "container" in promql else rps), 3)
        whole = [Series({}, times, times), Series({}, times[:1], times[:1])]
        return whole if promql.endswith("[600s]") else [Series({"pod": "a"}, [0], [0])]

    workload, server = SimpleNamespace(namespace="a", name="b"), SimpleNamespace(query=query)
    meter = Meter(server, DEFAULTS, workload, dict.fromkeys(("slo", "fastest"), 1), None)
    meter._fit_window(0)
    assert f"[{window}s]" in meter.promql("cpu")


@pytest.fixture
def server():
    """Answers those who bring its `token`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(
                200 if self.headers["Authorization"] == f"Bearer {own.token}" else 401
            )
            self.end_headers()
            self.wfile.write(b'{"result": []}')

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as own:
        own.url = f"http://127.0.0.1:{own.server_port}"
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own
        own.shutdown()


PLUGIN = """
import json, time
token = open("token").read().strip()
time.sleep(60 * (token == "hang"))
print(json.dumps({"status": {"token": token}}))
"""


def api_of(server, folder, user):
    config = {
        "clusters": [{"name": "c", "cluster": {"server": server.url}}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "c", "user": "u"}}],
    }
    (folder / "config").write_text(json.dumps(config))
    return api.Api("test", folder / "config")


@pytest.mark.parametrize("source", ["tokenFile", "exec", "prometheus"])
def test_a_rotated_token_is_read_again(server, source, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("old\n")
    monkeypatch.setenv("SCALEENV_PROMETHEUS_TOKEN_FILE", str(tmp_path / "token"))
    plugin = {"apiVersion": "v1", "command": sys.executable, "args": ["-c", PLUGIN]}
    client = api_of(server, tmp_path, {source: plugin if source == "exec" else "token"})

    def ask():
        if source == "prometheus":
            return Prometheus(server.url).query("up")
        return client.request("GET", "/")["result"]

    server.token = "old"
    assert ask() == []
    server.token = "new"
    with pytest.raises((api.ApiError, InputError), match="401"):
        ask()
    (tmp_path / "token").write_text("new\n")
    assert ask() == []
    if source == "exec":
        server.token = (tmp_path / "token").write_text("hang")
        with monkeypatch.context() as patch, pytest.raises(api.ApiError, match="no answer within"):
            patch.setattr(api, "_TIMEOUT", 1.0)
            ask()


def test_a_run_is_served_without_its_traces(tmp_path, tiny_config):
    services = [
        {"name": name, "load": {"trace": str(write_load(tmp_path / f"{name}.csv", rps))}}
        for name, rps in (("a", 90), ("b", 10))
    ]
    keys = {"services": services, "episode": "20m", "reward": lambda step: -step.replicas}
    scenario = load_scenario("autoscale/diurnal", keys)
    run = train(scenario, tmp_path / "run", config=tiny_config, baselines=False)
    (mount := tmp_path / "policy").mkdir()
    for name in ("run.json", "scenario.yaml", "weights.safetensors"):
        shutil.copy(run / name, mount)
    for name in "ab":
        (tmp_path / f"{name}.csv").unlink()
    for given in (None, str(mount / "scenario.yaml")):
        recipe, world = load_agent("autoscale", str(mount), given, {})
        env = make_env(world)
        assert env.unwrapped.batch.trends["work_share"][0] ** 2 == pytest.approx([0.9, 0.1])
        assert env.action_space.contains(recipe.build(env).predict(env.reset()[0])[0])


def test_the_manual_prints_what_a_trial_writes(tmp_path):
    text = (Path(__file__).parents[2] / "docs/live.md").read_text()
    hpa, _, trigger = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", text, re.S)[:3])
    own = live_traffic.scenario_of(np.full(99, 50), tmp_path).services[0]
    assert following(own).current.manifest == hpa
    keda = following(with_load("scaledobject", tmp_path).services[0]).current.manifest
    ours = json.dumps(keda["spec"]["triggers"][-1]).replace("demo", "shop").replace('"api', '"web')
    assert json.loads(ours) == trigger


def test_a_fixed_count_gets_an_hpa_and_the_way_back():
    current = {"replicas": 7, "workload": "Deployment/web", "namespace": "shop"}
    today = load_scenario("autoscale/diurnal", {"services.0.current": current}).services
    trial = propose(today, [following(today[0])], Path("out"))
    metrics = yaml.safe_load(trial.files["hpa.yaml"])["spec"]["metrics"]
    assert [one["type"] for one in metrics] == ["Resource", "External"]
    assert trial.undo == [
        "kubectl delete horizontalpodautoscaler/web -n shop",
        "kubectl scale deployment/web -n shop --replicas=7",
    ]


def test_the_pair_has_the_hpas_floor_delay_tolerance_and_window():
    keys = {"current": {"target": 0.5}, "load": {"pattern": "constant", "mean_rps": 150}}
    keys = {f"services.0.{key}": value for key, value in keys.items()}
    scenario = load_scenario("autoscale/diurnal", keys)
    asked = iter([20] * 20 + [21] * 20 + [30] * 20 + [1] * 99)
    agent = SimpleNamespace(predict=lambda *_, **__: (np.array([next(asked)]), None))
    player = Player.of(scenario, "train")
    player.demand.steps, player.warm_up, player.period = 100, 0, 30
    recipe = Recipe(lambda env: agent, env_options={"action": "replicas"})
    (pair,) = play_pair(player, recipe, [following(scenario.services[0])], [Condition()])
    # 21 is within the tolerance. 30 comes a step late, and stays for the window's five minutes.
    # Then 7.5 cores need 10 replicas at 80%.
    assert pair.replicas[:, 0].tolist() == [20] * 41 + [30] * 30 + [10] * 29


@pytest.mark.parametrize("name", live_traffic.RUNS)
def test_the_simulator_foretells_the_real_runs(name):
    real = pd.read_csv(live_traffic.RECORDING)
    hours, late = live_traffic.totals(real, name)
    our_hours, our_late = live_traffic.totals(live_traffic.forecast(real), name)
    assert our_hours == pytest.approx(hours, rel=0.1) and 0.5 <= our_late / late <= 2
