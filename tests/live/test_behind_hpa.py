"""The chart's policy behind the real HPA, under real requests, while things fail around it.

The tests share one cluster, and run in order. A sync takes 2 s here, and a scrape 1 s.
"""

import json
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from benchmarks.live_traffic import HPA, scenario_of
from benchmarks.programs import wait_for
from benchmarks.testbed.cluster import Cluster, write_trial
from benchmarks.testbed.control_plane import CONTEXT
from scaleenv import load_scenario
from scaleenv.formats.following import following
from scaleenv_agents.evaluation.verdict.deployment import deployment
from scaleenv_agents.operate.live.api import Api, ApiError

SYNC, QUIET_RPS = 2, 28  # 1.4 cores, so 3 replicas under the HPA and 2 under the floor


def arrivals(state):
    due = time.time()
    while state.rps:
        due += 1 / state.rps
        yield due, 0.05


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """`pair` follows a rule that keeps replicas 25% busy, so its count is known: 6, or 7."""
    folder, behavior = tmp_path_factory.mktemp("cluster"), {"stabilizationWindowSeconds": 4}
    hpa = HPA | {"spec": HPA["spec"] | {"behavior": {"scaleDown": behavior}}}
    own = {"services.0.current.manifest": hpa, "services.0.startup": 2, "interval": SYNC}
    scenario = load_scenario(scenario_of(np.full(100, QUIET_RPS), folder), own)
    services = {"alone": scenario.services[0], "pair": following(scenario.services[0])}
    files = deployment(scenario, [services["pair"]], "hpa:target=0.25:window=4s", folder).files
    (folder / "rps.csv").unlink()
    with ExitStack() as stack:
        cluster = Cluster(folder, stack, services, SYNC, 1)
        state = SimpleNamespace(cluster=cluster, rps=QUIET_RPS)
        state.arguments = cluster.install("pair", write_trial(files, folder / "trial"))
        for kubelet in cluster.kubelets.values():
            sender = threading.Thread(target=kubelet.send, args=[arrivals(state)])
            sender.start()
            stack.callback(sender.join)
        stack.callback(setattr, state, "rps", 0)
        state.policy = cluster.start_policy(state.arguments, folder / "trial")
        cluster.create_hpas()
        yield state


def lines(trial):
    whole = trial.policy.log.read_text().split("\n")[:-1]
    return [json.loads(line) for line in whole if line.startswith("{")]


def follows(trial):
    def is_followed():
        return 6 <= trial.cluster.replicas("pair") == trial.cluster.desired("pair") <= 7

    trial.policy.wait_for(is_followed, "the HPA to follow the policy")


def never_falls_while(trial, failure, recovery):
    """The load halves, which a policy that cannot see must not act on."""
    cluster = trial.cluster
    follows(trial)
    failure()
    wait_for(lambda: cluster.desired("pair") is None, "the series to go")
    trial.rps = QUIET_RPS / 2
    time.sleep(5 * SYNC)  # twice the HPA's window
    assert cluster.replicas("pair") >= 6
    recovery()
    trial.policy.wait_for(lambda: cluster.replicas("pair") <= 4, "the policy to recover")
    trial.rps = QUIET_RPS


def test_the_hpa_follows_the_policy_which_may_only_read(trial):
    cluster = trial.cluster
    follows(trial)
    assert cluster.replicas("alone") <= 4
    assert lines(trial)[-1]["window"] == 4
    health = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{cluster.policy_port}/healthz")
    assert health.status == 200
    api = Api(CONTEXT, cluster.folder / "policy.kubeconfig")
    path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    rules = api.request("POST", path, {"spec": {"namespace": "pair"}})["status"]["resourceRules"]
    rights = {(x, verb) for rule in rules for x in rule["resources"] for verb in rule["verbs"]}
    assert {right for right in rights if not right[0].startswith(("selfsubject", "clustertr"))} == {
        ("deployments/scale", "get"),
        ("pods", "list"),
        ("horizontalpodautoscalers", "list"),
    }
    with pytest.raises(ApiError, match="forbidden"):
        api.request("GET", "/api/v1/namespaces/alone/pods")


def test_stale_metrics(trial):
    kubelet = trial.cluster.kubelets["pair"]
    never_falls_while(
        trial, lambda: setattr(kubelet, "exports", False), lambda: setattr(kubelet, "exports", True)
    )


def test_a_rotated_token(trial):
    kube, accounts = trial.cluster.kube, "/api/v1/namespaces/pair/serviceaccounts"

    def revoke():
        kube.delete(f"{accounts}/scaleenv")
        kube.create(accounts, {"metadata": {"name": "scaleenv"}})

    never_falls_while(
        trial, revoke, lambda: trial.cluster.token.write_text(kube.token_of("pair", "scaleenv"))
    )
    assert any("Unauthorized" in str(line["held"]) for line in lines(trial))


def test_a_restarted_api_server(trial):
    cluster = trial.cluster
    follows(trial)
    cluster.kube.server.stop()
    wait_for(lambda: cluster.desired("pair") is None, "the series to go")
    seen = len(lines(trial))
    cluster.kube.server.start()
    cluster.kube.wait_until_ready()
    wait_for(lambda: sum(bool(x["agent"]) for x in lines(trial)[seen:]) > 3, "the policy")
    assert min(line["replicas"] or 6 for line in lines(trial)[seen:]) >= 6


def test_with_the_policy_killed_the_hpa_meets_a_burst(trial, record_property):
    cluster, rose = trial.cluster, {}
    trial.rps = QUIET_RPS / 2
    wait_for(lambda: max(map(cluster.replicas, cluster.services)) <= 4, "both HPAs to act again")
    wait_for(lambda: cluster.replicas("alone") == 2, "the HPA to settle")
    trial.policy.stop()
    before = {name: cluster.replicas(name) for name in cluster.services}
    trial.rps, began = 4 * QUIET_RPS, time.time()

    def both_rose():
        for name, count in before.items():
            if cluster.replicas(name) > count:
                rose.setdefault(name, time.time() - began)
        return len(rose) == 2

    wait_for(both_rose, "both to scale up")
    assert cluster.desired("pair") is None
    record_property("seconds from a burst to more replicas:", rose)
    assert rose["pair"] <= rose["alone"] + 2 * SYNC
