"""What `scaleenv live` decides when things go wrong. tests/live has the real programs."""

import json
import socket
import sys
import threading
from http.client import HTTPConnection
from types import SimpleNamespace

import numpy as np
import pytest

from scaleenv import InputError
from scaleenv.formats.prometheus import PrometheusError, Series
from scaleenv_agents.cli import main
from scaleenv_agents.operate.live.api import ApiError
from scaleenv_agents.operate.live.autoscaler import LiveAutoscaler
from scaleenv_agents.operate.live.extender import MAX_REQUEST_BYTES, Extender
from scaleenv_agents.operate.live.loading import load_agent
from scaleenv_agents.operate.live.pilot import Pilot
from scaleenv_agents.operate.live.placer import LivePlacer
from scaleenv_agents.operate.live.queries import DEFAULTS, choose_queries, newest_sample
from scaleenv_agents.operate.live.ranking import Ranker
from scaleenv_agents.operate.live.workload import Pod, Status, find_targets

pytestmark = pytest.mark.filterwarnings("ignore::scaleenv.InputWarning")

HEALTHY = {"rps": 10, "latency": 0.1, "p95": 0.1, "late": 0, "dropped": 0, "backlog": 0}


class Service:
    """A workload and its Prometheus in one. A query is its metric's name."""

    namespace, kind, name = "web", "deployment", "web"

    def __init__(self, agent, replicas, **overrides):
        self.replicas, self.now, self.failure, self.silent = replicas, 0.0, None, 0
        self.ready_since = 0
        self.values = HEALTHY | {"cpu": 0.05, "memory": 2e8}
        pilot = Pilot(*load_agent("autoscale", agent, "autoscale/diurnal", overrides))
        queries = [{metric: metric for metric in DEFAULTS}]
        self.live = LiveAutoscaler(pilot, {0: self}, self, queries, 60, apply=True)

    def status(self):
        pods = [Pod(f"p{i}", True, self.ready_since, 1, "") for i in range(self.replicas)]
        return Status(self.replicas, pods)

    def scale(self, before, after):
        if self.failure:
            raise self.failure
        self.replicas = after

    def query(self, metric):
        if isinstance(value := self.values[metric], Exception):
            raise value
        labels = [{"pod": f"p{i}"} for i in range(self.silent, self.replicas)]
        labels = labels if metric in ("cpu", "memory") else [{}]
        return [Series(own, [0], [one]) for own in labels for one in np.ravel(value)]

    def query_range(self, *asked):
        return []

    def steps(self, count):
        counts = []
        for _ in range(count):
            (self.line,) = self.live.step(self.now, 1e9 + self.now)
            self.now += 30
            counts.append(self.replicas)
        return counts


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        *(("rps", wrong) for wrong in ([], [1, 2], np.nan, np.inf, -1, PrometheusError("down"))),
        *(("cpu", wrong) for wrong in ([], [1, 2], np.nan)),
        ("dropped", 30),
        ("latency", np.nan),
    ],
)
def test_it_holds_on_a_metric_that_is_missing_or_absurd(metric, value):
    service = Service("static:replicas=9", 4)
    good, service.values[metric] = service.values[metric], value
    assert service.steps(2) == [4, 4] and service.line["held"].startswith(metric)
    service.values[metric] = good
    assert service.steps(1) == [9]


def test_metrics_that_do_not_matter_hold_nothing_up():
    idle = Service("static:replicas=2", 4)
    idle.values |= {"rps": 0, "latency": np.nan, "dropped": np.nan}
    assert idle.steps(1) == [2]
    for name in ("hpa", "current"):
        hpa = Service(name, 4, **{"services.0.current": {"target": 0.5}})
        hpa.values = {"cpu": 1.0}
        assert hpa.steps(1) == [8]


def test_full_pods_with_no_measured_backlog_do_not_make_requests_look_cheap():
    service = Service("predictive", 2)
    service.values |= {"rps": 300, "cpu": 1.0}
    assert service.steps(1)[0] > 15


def test_averages_begin_at_the_first_sample():
    late, prompt = Service("static", 4), Service("static", 4)
    late.values["rps"] = []
    late.steps(5)
    late.values["rps"], prompt.now = 10, late.now
    late.steps(2), prompt.steps(2)
    assert (late.live.pilot.batch.observations == prompt.live.pilot.batch.observations).all()


def test_it_keeps_to_the_bounds_and_a_restart_does_not_outrun_the_guard():
    ramp = {"kind": "ramp", "max_down": 3, "down_period": "1m"}
    service = Service("static:replicas=0", 10, guard=ramp, **{"services.0.replicas": {"min": 2}})
    assert service.steps(8) == [10, 10, 7, 7, 4, 4, 2, 2]
    service.replicas = 0
    assert service.steps(2) == [0, 0] and "to zero" in service.line["held"]
    above = Service("static", 150)
    assert above.steps(1) == [100]


def test_a_window_counts_neither_a_failed_write_nor_blind_steps():
    up = {"policies": [{"type": "Pods", "value": 2, "period": "10m"}]}
    service = Service("static:replicas=9", 4, guard={"kind": "window", "up": up})
    service.failure = ApiError("no answer")
    assert service.steps(1) == [4] and service.line["applied"] is False
    service.failure = None
    assert service.steps(2) == [6, 6]

    service = Service("static:replicas=1", 4, guard={"kind": "window", "down": {"window": "1m"}})
    service.steps(1)
    service.values["rps"] = []
    service.steps(5)
    service.values["rps"] = 10
    assert service.steps(2) == [4, 1]


def test_it_does_not_cut_into_busy_or_unseen_pods():
    service = Service("static:replicas=1", 10)
    service.silent = 1
    assert service.steps(1) == [10] and "no CPU sample" in service.line["held"]
    service.silent, service.ready_since = 0, None
    assert service.steps(1) == [10] and "no pod is ready" in service.line["held"]
    service.ready_since, service.values["cpu"] = 0, 0.55
    assert service.steps(1) == [6] and "CPU in use fills 6" in service.line["held"]
    service = Service("static:replicas=20", 10)
    service.silent = 6
    assert service.steps(1) == [10]
    service.silent = 5
    assert service.steps(1) == [20]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("rsp=x", "did you mean 'rps'|choose from"),
        ("cart.rps=x", "no service 'cart'"),
        ("rps=", "METRIC=PROMQL"),
        ("rps=5", "cannot be the constant"),
        ("late=nan", "cannot be the constant"),
        ('rps=x{pod="$pod"}', "did you mean 'pods'"),
        ('rps=sum(x{pod=~"[a-z]+"})', "stale"),
    ],
)
def test_a_query_that_cannot_be_trusted_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        choose_queries([query], ["web"])


def test_a_query_is_dated_by_the_series_that_it_reads_over_a_range():
    series = """a{pod=~"[a-z]{5}",path='}'}"""
    query = f'sum by (pod) (rate({series}[1m]) + rate(b [5m])) * c{{x="y[1m]"}} or vector(0)'
    assert newest_sample(query) == f"max(timestamp({series}) or timestamp(b))"


def test_a_baseline_runs_on_a_scenario_with_node_pools():
    assert Pilot(*load_agent("autoscale", "hpa", "cluster/gpu-inference", {})).hpa


def test_targets():
    found = find_targets(None, ["deploy/b", "a=prod/sts/b"], "shop", ["a", "b", "c"])
    assert [str(found[i]) for i in (0, 1)] == ["prod/statefulset/b", "shop/deployment/b"]
    for targets, namespace, message in (
        (["deployment/a"], None, "--namespace"),
        (["deployment/a"], "shop/../x", "--namespace"),
        (["a"], "shop", "deployment/NAME"),
        (["deployment/x"], "shop", "no service 'x'"),
        (["deployment/a", "b=deploy/a"], "shop", "twice"),
    ):
        with pytest.raises(InputError, match=message):
            find_targets(None, targets, namespace, ["a", "b"])


def test_wrong_input_ends_in_one_message(tmp_path, capsys, monkeypatch):
    def errors(*arguments, context="test", content=None):
        cluster = {"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}
        contexts = [{"name": "test", "context": {"cluster": "c"}}]
        config = {"clusters": [cluster], "contexts": contexts, "current-context": "test"}
        (tmp_path / "config").write_text(content or json.dumps(config))
        where = ["--kubeconfig", str(tmp_path / "config"), "--context", context]
        with pytest.raises(SystemExit) as stop:
            main(["live", "autoscale", *arguments, "--target", "a/deploy/b", *where])
        assert stop.value.code == 2
        return capsys.readouterr().err

    hpa = ("hpa", "--prometheus", "http://127.0.0.1:1")
    assert "needs --scenario" in errors(*hpa)
    assert "not autoscale" in errors(*hpa, "--scenario", "place/churn")
    assert "knows the future" in errors("oracle", *hpa[1:], "--scenario", "autoscale/diurnal")
    assert "--context prod" in errors(*hpa, context="prod")
    assert "--context: is empty" in errors(*hpa, context="")
    assert "hush" not in errors(*hpa, content="token: hush: [")
    monkeypatch.setitem(sys.modules, "kubernetes", None)
    for name in ("api", "credentials"):
        monkeypatch.delitem(sys.modules, f"scaleenv_agents.operate.live.{name}")
    assert "pip install '.[kubernetes]'" in errors(*hpa)


def node(name, gpus):
    metadata = {"name": name, "uid": name, "creationTimestamp": ""}
    room = {"cpu": "64", "memory": "256Gi", "nvidia.com/gpu": gpus}
    return {"metadata": metadata, "status": {"allocatable": room}}


def pod(name, gpus=1, requests=None, **spec):
    container = {"resources": {"requests": {"cpu": "1", "nvidia.com/gpu": gpus} | (requests or {})}}
    return {"metadata": {"name": name, "uid": name}, "spec": {"containers": [container], **spec}}


@pytest.fixture
def extender():
    """First fit. `broken` has lost GPUs that its pod holds, and `sliced` has too many to read."""
    over = threading.Event()
    nodes = [node("broken", 1), node("first", 2), node("second", 8), node("sliced", 64)]
    listed = {"/api/v1/nodes": nodes, "/api/v1/pods": [pod("old", 16, nodeName="broken")]}
    api = SimpleNamespace(
        list_all=lambda path, **_: (listed[path], "1"),
        check_may_watch=lambda path: None,
        watch=lambda *_, **__: over.wait() and (),
    )
    ranker, notes = Ranker(*load_agent("place", "first-fit", "place/gpu-sharing", {})), []
    placer = LivePlacer(api, ranker, notes.append)
    assert [note.split(":")[0] for note in notes] == ["sliced is left out"]
    with Extender("127.0.0.1", 0, placer.score, lambda line: None) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(port=server.server_port, placer=placer)
        server.shutdown()
    placer.close()
    over.set()


def post(extender, body, path="/prioritize"):
    connection = HTTPConnection("127.0.0.1", extender.port)
    connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body))
    with connection.getresponse() as response:
        return response.status, json.load(response)


def scores(extender, one, names=("broken", "first", "second", "sliced", "unknown")):
    status, answer = post(extender, {"Pod": one, "NodeNames": names})
    assert (status, tuple(entry["Host"] for entry in answer)) == (200, names)
    return [entry["Score"] for entry in answer]


def test_it_ranks_the_feasible_nodes_and_remembers_what_is_not_yet_bound(extender):
    assert scores(extender, pod("a"), ("second",)) == [10]
    assert scores(extender, pod("b", 2)) == [0, 10, 9, 0, 0]
    assert scores(extender, pod("b", 2)) == [0, 10, 9, 0, 0]  # asked again, it is not in its way
    assert scores(extender, pod("c")) == [0, 0, 10, 0, 0]
    assert scores(extender, pod("d", 7)) == [0] * 5
    whole = {"pod": pod("e"), "nodes": {"items": [node("second", 8)]}}
    assert post(extender, whole) == (200, [{"Host": "second", "Score": 10}])


def test_a_bad_request_gets_an_error_and_the_next_is_served(extender):
    pods = [{}, {"metadata": 1, "spec": 2}, pod("a", "x"), pod("a", -1), pod("a", "1e99")]
    bodies = [b"", b"\xff", b"[" * 10**5, [], {"Pod": pod("a")}, {"NodeNames": []}]
    bodies += [{"Pod": pod("a"), "NodeNames": [1]}, *({"Pod": x, "NodeNames": []} for x in pods)]
    for body in bodies:
        status, answer = post(extender, body)
        assert (status, list(answer)) == (400, ["Error"]), body
    assert post(extender, {}, "/filter")[0] == 404
    assert post(extender, b" " * (MAX_REQUEST_BYTES + 1))[0] == 413
    for length, status in ((-1, 411), ("9" * 5000, 413)):
        with socket.create_connection(("127.0.0.1", extender.port)) as raw:
            raw.sendall(f"POST /prioritize HTTP/1.1\r\nContent-Length: {length}\r\n\r\n".encode())
            assert raw.makefile().readline().split()[1] == str(status)
    for name in "xy":  # together they name more resources than a cluster may have
        scores(extender, pod(name, 8, {f"{name}.io/r{i}": 1 for i in range(20)}), ())
    extender.placer.pods.trouble = ApiError("no answer")
    assert post(extender, {"Pod": pod("a"), "NodeNames": []}) == (503, {"Error": "no answer"})
    extender.placer.pods.trouble = None
    assert scores(extender, pod("a")) == [0, 10, 9, 0, 0]
