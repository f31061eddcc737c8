"""The real HPA controller takes each case's proposal, and sets the counts simulated for it.

The load rises for a minute of real time and then falls. Each sync is answered with the CPU that a
simulated pod had at that step. No KEDA runs, so a ScaledObject becomes the HPA that KEDA makes.
"""

import time

import gymnasium
import numpy as np
import yaml
from importing.scenarios import case
from importing.verdicts import PROPOSED, verdict_on, with_load

from benchmarks.programs import wait_for
from benchmarks.testbed.control_plane import deployments_in, hpas_in, pods_in, stamp
from benchmarks.testbed.metrics_api import metrics_api
from scaleenv import load_scenario
from scaleenv_agents import make_agent

BLIND = "sidecar-without-request"  # which has no proposal
LOAD = np.array([0.95, 0.95, 1.5, 2.6, 0.5, 0.5])  # in what the first pods can serve
FIRST, PERIOD = 6, 15.5


def simulate(scenario, manifest):
    """The count before each sync and after the last, each pod's CPU, and the cron's count."""
    service = scenario.services[0]
    keys = {"current.manifest": manifest, "replicas.initial": FIRST, "startup": 0}
    keys["load"] = lambda *_: LOAD * FIRST * service.running_cpu / 1000 / service.cpu_per_request
    keys = {f"services.0.{key}": value for key, value in keys.items()} | {"episode": "75s"}
    world = load_scenario(scenario, keys | {"action": "replicas"})
    env = gymnasium.make("scaleenv/Autoscale-v0", scenario=world)
    agent, (seen, _), batch = make_agent("current", env), env.reset(seed=0), env.unwrapped.batch
    counts, cores = [FIRST], []
    while batch.running[0]:
        cores.append(float(batch.readings["sample"]["ready_cpu"][0, 0]))
        seen, *_ = env.step(agent.predict(seen)[0])
        counts.append(int(batch.readings["replicas"][0, 0]))
    crons = [one for one in service.current.scaling.metrics if one.schedule]
    return counts, cores, sum(one.target * one.schedule.at(batch.date(0))[0] for one in crons)


def as_keda_would(scaler):
    spec, (cpu, _) = scaler["spec"], scaler["spec"]["triggers"]
    target = {"type": "Utilization", "averageUtilization": int(cpu["metadata"]["value"])}
    cron = {"metric": {"name": "s1-cron"}, "target": {"type": "AverageValue", "averageValue": "1"}}
    own = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment"} | spec["scaleTargetRef"],
        "minReplicas": spec["minReplicaCount"],
        "maxReplicas": spec["maxReplicaCount"],
        "metrics": [
            {"type": "Resource", "resource": {"name": "cpu", "target": target}},
            {"type": "External", "external": cron},
        ],
    }
    config = spec["advanced"]["horizontalPodAutoscalerConfig"]
    return {"metadata": scaler["metadata"], "spec": own | config}


class Case:
    def __init__(self, kube, name, folder):
        self.kube, self.namespace, objects = kube, kube.namespace(name), case(name)
        scenario = with_load(name, folder)
        manifest = scenario.services[0].current.manifest
        if name != BLIND:
            manifest = yaml.safe_load(verdict_on(scenario, 1).proposal.files["hpa.yaml"])
        self.simulated, self.cores, self.external = simulate(scenario, manifest)
        self.hpa = as_keda_would(manifest) if manifest["kind"] == "ScaledObject" else manifest
        self.deployment = objects[0] | {"spec": objects[0]["spec"] | {"replicas": FIRST}}
        self.template = self.deployment["spec"]["template"]
        if name == "memory-target":
            self.template["spec"]["containers"][0]["resources"]["requests"]["memory"] = "1000Mi"
        for ranges in (one for one in objects if one["kind"] == "LimitRange"):
            self.create(f"/api/v1/namespaces/{self.namespace}/limitranges", ranges)
        self.create(deployments_in(self.namespace), self.deployment)
        self.create(hpas_in(self.namespace), self.hpa)
        self.real, self.pods, self.answers, self.due = [], 0, [], 0

    def create(self, path, content):
        content = content | {"metadata": content["metadata"] | {"namespace": self.namespace}}
        self.kube.api.request("POST", path, content, fieldValidation="Strict")

    def next_items(self):
        """A sync asks once for each of its metrics."""
        if not self.answers:
            self._begin_sync()
        return self.answers.pop(0) if self.answers else []

    def _begin_sync(self):
        name = self.deployment["metadata"]["name"]
        self.real.append(count := self.kube.replicas(self.namespace, name))
        if len(self.real) > len(self.cores):
            return time.sleep(1)
        time.sleep(max(self.due - time.monotonic() - 2, 0))
        # The first pods are old. A later one is too new for the first sample that it is in.
        started = time.time() - 3600 * (self.pods == 0)
        for number in range(self.pods, count):
            metadata = self.template["metadata"] | {"name": f"p{number}"}
            self.create(pods_in(self.namespace), self.template | {"metadata": metadata})
            self.kube.set_status(self.namespace, f"p{number}", True, started)
        self.pods, sampled = count, stamp(time.time())
        status = {"status": {"replicas": count}}
        self.kube.patch(f"{deployments_in(self.namespace)}/{name}/status", status)
        time.sleep(max(self.due - time.monotonic(), 2))  # the controller reads pods from a cache
        self.due = time.monotonic() + PERIOD

        busy = {"cpu": f"{round(self.cores[len(self.real) - 1] * 1e9)}n", "memory": "600Mi"}
        containers = [
            {"name": one["name"], "usage": {"cpu": "0", "memory": "0"} if place else busy}
            for place, one in enumerate(self.template["spec"]["containers"])
        ]
        sample = {"timestamp": sampled, "window": "5s", "containers": containers}
        pods = [sample | {"metadata": {"name": f"p{number}"}} for number in range(count)]
        for pod in pods:
            pod["metadata"]["labels"] = self.template["metadata"]["labels"]
        external = [{"metricName": "any", "timestamp": sampled, "value": str(self.external)}]
        self.answers = [external if "external" in m else pods for m in self.hpa["spec"]["metrics"]]


def test_the_real_controller_sets_the_simulated_counts(kube, tmp_path, record_property):
    cases = {name: Case(kube, name, tmp_path) for name in (*PROPOSED, BLIND)}
    flags = "--horizontal-pod-autoscaler-sync-period=200ms"
    with (
        metrics_api(kube, lambda namespace: cases[namespace].next_items()),
        kube.controllers(
            "horizontalpodautoscaling", flags, "--concurrent-horizontal-pod-autoscaler-syncs=8"
        ),
    ):
        wait_for(lambda: all(len(c.real) > len(c.cores) for c in cases.values()), "the syncs", 1)
    real = {name: own.real[: len(own.simulated)] for name, own in cases.items()}
    record_property("replicas under each proposal", real)
    assert real == {name: own.simulated for name, own in cases.items()}
    assert {name for name, counts in real.items() if max(counts) == FIRST} == {BLIND}
