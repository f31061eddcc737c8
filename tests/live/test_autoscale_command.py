"""`scaleenv live autoscale` on a real Deployment, with only the rights that the manual gives it."""

import json
import threading
import time
from contextlib import suppress
from functools import partial

import pytest
from live.command import Command
from live.manual import kubeconfig_of

from benchmarks.programs import wait_for
from benchmarks.testbed.control_plane import CONTEXT, deployments_in, hpas_in, pods_in
from scaleenv_agents.cli import main
from scaleenv_agents.operate.live.api import Api, ApiError
from scaleenv_agents.operate.live.workload import Workload

SHOP, REPLICA_RPS, MOST = "shop", 20, 24
HPA = {
    "metadata": {"name": "web"},
    "spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 50,
    },
}


class Service(threading.Thread):
    """Plays the kubelet and the application: pods turn ready, and report on `rps`."""

    def __init__(self, kube, prometheus):
        super().__init__(daemon=True)
        self.kube, self.prometheus = kube, prometheus
        self.rps, self.reporting, self.over = 300, True, threading.Event()

    def run(self):
        pods = []
        while not self.over.wait(0.3):
            with suppress(ApiError):  # the API server is restarting, or the pod has just gone
                listed = self.kube.get(pods_in(SHOP))["items"]
                pods = [pod["metadata"]["name"] for pod in listed]
                for pod in listed:
                    if pod["metadata"].get("deletionTimestamp"):
                        self.kube.delete(f"{pods_in(SHOP)}/{pod['metadata']['name']}")
                    elif pod["status"]["phase"] == "Pending":
                        self.kube.set_status(SHOP, pod["metadata"]["name"], True, time.time())
            if self.reporting and pods:
                self.report(pods, time.time())

    def report(self, pods, now):
        busy = self.rps / REPLICA_RPS / len(pods)
        whole = {"rps": self.rps, "late": float(busy > 1), "p95": 5 if busy > 1 else 0.08}
        series = [(f"shop_{name}", {}, [(now, value)]) for name, value in whole.items()]
        series += [("shop_cpu", {"pod": pod}, [(now, min(busy, 1))]) for pod in pods]
        self.prometheus.write(*series)


@pytest.fixture(scope="module")
def rights(kube):
    kube.namespace(SHOP)
    for name in ("web", "other"):
        kube.deployment(SHOP, name, 2 * (name == "web"), nodeName="node")
    return kubeconfig_of(kube, "scaleenv-autoscale")


@pytest.fixture(scope="module")
def service(kube, prometheus, rights):
    with kube.controllers("deployment,replicaset"):
        playing = Service(kube, prometheus)
        playing.start()
        yield playing
        playing.over.set()
        playing.join()


@pytest.fixture(autouse=True)
def no_hpa(kube, rights):
    kube.delete(hpas_in(SHOP))


@pytest.fixture
def flags(prometheus):
    queries = [f"{name}=shop_{name}" for name in ("cpu", "rps", "late", "p95")]
    queries += ["memory=4e8", "latency=0.1", "dropped=0"]
    return [
        *("-n", SHOP, "--prometheus", prometheus.url, "--window", "5s", "--set", "interval=1s"),
        *("--set", f"services.0.replicas.max={MOST}"),
        *(part for query in queries for part in ("--query", query)),
    ]


@pytest.fixture
def run(rights, flags, capsys):
    def run(agent, *more, target="deployment/web"):
        where = ["--kubeconfig", rights, "--context", CONTEXT, "--target", target]
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, ["live", "autoscale", agent, *where, *flags, "--steps", 1, *more])))
        out, errors = capsys.readouterr()
        return stop.value.code, list(map(json.loads, out.splitlines())), errors

    return run


def test_beside_an_hpa_it_logs_both_and_refuses_to_apply(kube, service, run, autoscaler_run):
    kube.create(hpas_in(SHOP), HPA)
    kube.patch(f"{hpas_in(SHOP)}/web/status", {"status": {"desiredReplicas": 7}})

    def wish_to_grow(*agent):
        """It takes a moment until the pods are ready and have reported."""
        (line,) = run(*agent)[1]
        return line if (line["agent"] or 0) > 2 else None

    for agent in ((autoscaler_run,), ("hpa", "--scenario", "autoscale/diurnal")):
        line = wait_for(partial(wish_to_grow, *agent), "a decision", pause=1)
        assert (line["replicas"], line["hpa"], line["applied"]) == (2, 7, False)

    status, lines, errors = run(autoscaler_run, "--apply")
    assert (status, lines, kube.replicas(SHOP, "web")) == (2, [], 2)
    assert "the HPA web scales shop/deployment/web too" in errors


def test_it_refuses_what_it_may_not_do_and_what_would_do_harm(kube, run, autoscaler_run):
    status, _, errors = run(autoscaler_run, target="deployment/other")
    assert status == 2 and 'cannot get resource "deployments/scale"' in errors
    status, _, errors = run(autoscaler_run, "--apply", "--set", "services.0.replicas.max=1")
    assert status == 2 and "has 2 replicas, and would be cut" in errors
    status, _, errors = run(autoscaler_run, "--kubeconfig", kube.kubeconfig, target="sts/web")
    assert status == 2 and 'statefulsets.apps "web" not found' in errors


def test_a_write_yields_to_whoever_came_between(kube, rights):
    other = Workload(kube.api, SHOP, "deployment", "other")
    assert "someone else has just set the count to 0" in other.scale(3, 5)
    target = HPA["spec"]["scaleTargetRef"] | {"name": "other"}
    kube.create(hpas_in(SHOP), HPA | {"spec": HPA["spec"] | {"scaleTargetRef": target}})
    assert "the HPA web has this target" in other.scale(0, 5)
    assert Workload(kube.api, SHOP, "deployment", "web").hpa() is None
    with pytest.raises(ApiError, match="forbidden"):
        Api(CONTEXT, rights).request("DELETE", f"{deployments_in(SHOP)}/web")
    assert kube.replicas(SHOP, "other") == 0


def test_a_trained_policy_scales_a_deployment(
    kube, service, rights, flags, autoscaler_run, tmp_path
):
    def count():
        return kube.replicas(SHOP, "web")

    arguments = ("autoscale", autoscaler_run, "--target", "deployment/web", "--apply", *flags)
    with Command(tmp_path, rights, *arguments) as command:
        command.wait_for(lambda: count() > service.rps / REPLICA_RPS, "enough replicas")

        service.reporting = False
        command.next_lines(1, lambda line: "stale (0 of" in str(line["held"]), "stale metrics")
        before, service.rps = count(), 20
        held = command.next_lines(2, lambda line: True, "two more steps")
        assert [(line["agent"], line["applied"]) for line in held] == [(None, False)] * 2
        assert count() == before

        kube.server.stop()
        command.next_lines(1, lambda line: "no answer" in str(line["held"]), "the outage")
        kube.server.start()
        kube.wait_until_ready()
        service.reporting = True
        command.wait_for(lambda: count() < before, "fewer replicas")

        # The way back.
        kube.create(hpas_in(SHOP), HPA)
        command.next_lines(1, lambda line: "the HPA web" in str(line["held"]), "the HPA")
        before = count()
        service.rps = 2000 if before < MOST else 1
        command.next_lines(2, lambda line: line["agent"] not in (None, before), "wishes")
        assert count() == before
        assert command.terminate() == 0
    applied = [line["agent"] for line in command.lines() if line["applied"]]
    assert min(applied) >= 1 and max(applied) <= MOST
