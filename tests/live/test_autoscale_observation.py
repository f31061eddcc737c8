"""A simulated service, rebuilt in the API server and Prometheus, looks the same to the policy."""

import numpy as np
import pytest
from live.manual import TEXT

from benchmarks.testbed.control_plane import deployments_in, pods_in
from scaleenv.envs.autoscale.actions import RELATIVE_FACTORS
from scaleenv.formats.prometheus import Prometheus
from scaleenv_agents.operate.live.autoscaler import LiveAutoscaler
from scaleenv_agents.operate.live.loading import load_agent, make_env
from scaleenv_agents.operate.live.metrics import Meter, NoSample
from scaleenv_agents.operate.live.pilot import Pilot
from scaleenv_agents.operate.live.queries import DEFAULTS, choose_queries
from scaleenv_agents.operate.live.workload import Workload

MIDNIGHT, HOLD = 1_704_067_200, RELATIVE_FACTORS.index(1.0)
GAUGES = {"rps": "offered"} | {x: x for x in ("latency", "p95", "late", "dropped", "backlog")}


class PrometheusAt(Prometheus):
    now = None

    def query(self, promql, at=None):
        # A moment later, so that a window of one step leaves out the step before's last scrape.
        return super().query(promql, at + 0.01 if at else self.now)


def counter(rate, now):
    """Two scrapes in the half minute before `now`."""
    return [(now - ago, 1e6 + (now % 1e6) * 1e3 - rate * ago) for ago in (20, 5)]


def usage(namespace, pod, cpu, memory, now):
    """As cAdvisor has it: two containers, and the pod's total once more."""
    for container, share in (("app", 0.75), ("proxy", 0.25), ("", 1.0)):
        labels = {"namespace": namespace, "pod": pod} | (
            {"container": container} if container else {}
        )
        yield "container_cpu_usage_seconds_total", labels, counter(share * cpu, now)
        yield "container_memory_working_set_bytes", labels, [(now - 5, share * memory)]


class Rebuilt:
    """One service. Its pods are a stack, as in the simulator: ready, starting, pending."""

    def __init__(self, kube, prometheus, namespace, name):
        self.kube, self.prometheus, self.namespace, self.name = kube, prometheus, namespace, name
        self.states = []
        kube.deployment(namespace, name, 0)

    def match(self, reading, now):
        kube, namespace = self.kube, self.namespace
        path = f"{deployments_in(namespace)}/{self.name}"
        kube.patch(path, {"spec": {"replicas": int(reading["replicas"])}})
        states = [
            state for state in ("ready", "starting", "pending") for _ in range(reading[state])
        ]
        for i in range(max(len(states), len(self.states))):
            if states[i : i + 1] != self.states[i : i + 1]:
                self._replace(f"{self.name}-{i}", self.states[i:], states[i:], now)
        self.states, sample = states, reading["sample"]
        if not reading["missing"]:
            labels = {"namespace": namespace, "service": self.name}
            series = [(x, labels, [(now - 5, sample[field])]) for x, field in GAUGES.items()]
            for i in range(reading["ready"] + reading["starting"]):
                each = (sample["ready_cpu"] * (i < reading["ready"]), sample["ready_memory"])
                series += usage(namespace, f"{self.name}-{i}", *each, now)
            self.prometheus.write(*series)

    def _replace(self, pod, before, after, now):
        if before:
            self.kube.delete(f"{pods_in(self.namespace)}/{pod}")
        if after:
            where = {} if after[0] == "pending" else {"nodeName": "node"}
            self.kube.pod(self.namespace, pod, {"app": self.name}, **where)
            if after[0] == "ready":
                self.kube.set_status(self.namespace, pod, True, now)


@pytest.mark.parametrize(
    "guard",
    [
        {"kind": "cooldown", "up": "1m", "down": "2m"},
        {"kind": "window", "up": {"window": "45s"}, "down": {"window": "1m"}},
    ],
)
def test_the_same_state_gives_the_same_observation(kube, prometheus, autoscaler_run, guard):
    spike = {"pattern": "bursty", "mean_rps": 90}
    overrides = {
        "guard": guard,
        "metrics.missing": 0.15,
        "nodes": [{"cpu": 14}],
        "services": [
            {"name": "web", "load": spike, "replicas": {"initial": 2}},
            {"name": "db", "load": spike | {"mean_rps": 45}, "replicas": {"initial": 12}}
            | {"startup": "100s", "slo": "100ms"},
        ],
    }
    recipe, scenario = load_agent("autoscale", str(autoscaler_run), None, overrides)
    env, namespace, names = make_env(scenario).unwrapped, kube.namespace(), ("web", "db")
    services = [Rebuilt(kube, prometheus, namespace, name) for name in names]
    given = [f'{x}={x}{{namespace="$namespace",service="$name"}}' for x in GAUGES]
    workloads = {i: Workload(kube.api, namespace, "deployment", x) for i, x in enumerate(names)}
    server, pilot = PrometheusAt(prometheus.url), Pilot(recipe, scenario)
    live = LiveAutoscaler(pilot, workloads, server, choose_queries(given, names), scenario.interval)

    agent, (observation, _), seen = recipe.build(env), env.reset(seed=3), []
    past = env.batch.demand.past(env.batch.episodes[0], env.batch.rates[0])
    end = MIDNIGHT + (env.batch.readings["time_of_day"][0, 0] - 1) // 60 * 60
    for name, own in zip(names, past, strict=True):
        scrapes = [(end - 60 * ago - 6, rps) for ago, rps in enumerate(own[::-1].tolist())]
        prometheus.write(("rps", {"namespace": namespace, "service": name}, scrapes[::-1]))
    for step in range(30):
        readings = env.batch.readings[0].copy()
        server.now = MIDNIGHT + readings["time_of_day"][0]
        for service, reading in zip(services, readings, strict=True):
            service.match(reading, server.now)
        lines = live.step(step * scenario.interval, server.now)
        for name, ours in env.view(pilot.batch.observations[0]).items():
            assert ours == pytest.approx(env.view(observation)[name], abs=1e-5), (step, name, lines)
        seen.append(observation)
        action = np.where(readings["missing"], HOLD, agent.predict(observation)[0])
        observation = env.step(action)[0]
        decided = ~readings["missing"]
        assert (pilot.batch.targets[0] == env.batch.targets[0])[decided].all()
    still = {name for name, values in env.view(np.array(seen)).items() if np.ptp(values) == 0}
    assert still == {"own_queues", "late_weight"}  # every other feature was put to the test


def test_the_default_queries_on_a_histogram(kube, prometheus):
    assert all(promql in TEXT for promql in DEFAULTS.values())
    namespace, now, server = kube.namespace(), MIDNIGHT + 1000, PrometheusAt(prometheus.url)
    kube.deployment(namespace, "web", 2)
    for pod in ("web-a", "web-b", "other"):
        kube.pod(namespace, pod, {"app": pod.partition("-")[0]}, nodeName="node")
        kube.set_status(namespace, pod, True, now - 600)
        series = list(usage(namespace, pod, 0.4, 2**28, now))
        # Each pod serves 45 a second well and 5 badly; 80% within 0.25 s, and all within 0.45 s.
        for code, rps in (("200", 45), ("503", 5)):
            labels = {"namespace": namespace, "pod": pod, "code": code}
            name = "http_request_duration_seconds"
            series += [(f"{name}_count", labels, counter(rps, now))]
            series += [(f"{name}_sum", labels, counter(rps * 0.15, now))]
            for edge, share in (("0.25", 0.8), ("0.45", 1), ("+Inf", 1)):
                series += [(f"{name}_bucket", labels | {"le": edge}, counter(rps * share, now))]
        prometheus.write(*series)

    workload = Workload(kube.api, namespace, "deployment", "web")
    spec = make_env(load_agent("autoscale", "hpa", "autoscale/diurnal", {})[1]).unwrapped.batch
    meter, pods = (
        Meter(server, DEFAULTS, workload, spec.services.specs[0], 30),
        workload.status().pods,
    )
    server.now = now
    sample = meter.measure(pods, now).sample
    expected = {"rps": 100, "latency": 0.15, "p95": 0.4, "late": 0.2, "dropped": 0.1, "cpu": 0.8}
    expected |= {"ready_cpu": 0.4, "ready_memory": 2**28, "pods": 2, "settled": 2}
    assert {name: sample[name] for name in expected} == pytest.approx(expected, rel=1e-5)

    # Asked for a bare series, Prometheus would still give these.
    server.now = now + 60
    with pytest.raises(NoSample, match="cpu is missing or stale"):
        meter.measure(pods, server.now)


@pytest.mark.parametrize("span", ["$window", "5m"])
def test_load_does_not_sink_while_its_samples_age(kube, prometheus, span):
    namespace, last, server = kube.namespace(), MIDNIGHT + 2000, PrometheusAt(prometheus.url)
    kube.deployment(namespace, "web", 1)
    kube.pod(namespace, "web-a", {"app": "web"}, nodeName="node")
    kube.set_status(namespace, "web-a", True, last - 600)
    labels = {"namespace": namespace, "pod": "web-a", "container": "app"}
    for name, rate in (("container_cpu_usage_seconds_total", 0.5), ("hits_total", 100)):
        scrapes = [(last - ago, 1e6 - rate * ago) for ago in range(600, -1, -15)]
        prometheus.write((name, labels, scrapes))

    workload = Workload(kube.api, namespace, "deployment", "web")
    batch = make_env(load_agent("autoscale", "hpa", "autoscale/diurnal", {})[1]).unwrapped.batch
    rps = f'sum(rate(hits_total{{namespace="$namespace"}}[{span}]))'
    queries = {"cpu": DEFAULTS["cpu"], "rps": rps}
    meter = Meter(server, queries, workload, batch.services.specs[0], 60)
    server.now, pods = last + 40, workload.status().pods
    sample = meter.measure(pods, server.now).sample
    assert (sample["cpu"], sample["rps"]) == pytest.approx((0.5, 100))
    assert server.query(meter.promql("cpu"))[0].values[0] < 0.25  # what the present would give

    server.now, queries["cpu"] = last + 61, "0.5"
    with pytest.raises(NoSample, match="rps is missing or stale"):
        meter.measure(pods, server.now)


def test_the_past_counts_the_pods_of_earlier_revisions_and_no_others(kube, prometheus):
    namespace, now = kube.namespace(), MIDNIGHT + 30 * 86400 + 20
    for pod, first, last, rps in [
        ("web-7c9d8f6b5-x2k4p", 3000, 1000, 40),
        ("web-5f6d7b8c9-q9z7w", 900, 0, 70),
        ("web-admin-5f6d7b8c9-b4c5d", 3000, 0, 999),
    ]:
        scrapes = [(now - ago, 1e9 - rps * ago) for ago in range(60 * first, 60 * last - 1, -15)]
        labels = {"namespace": namespace, "pod": pod}
        prometheus.write(("http_request_duration_seconds_count", labels, scrapes))
    batch = make_env(load_agent("autoscale", "hpa", "autoscale/diurnal", {})[1]).unwrapped.batch
    workload = Workload(kube.api, namespace, "deployment", "web")
    past = Meter(Prometheus(prometheus.url), DEFAULTS, workload, batch.services.specs[0], 60).past(
        now
    )
    assert past[-2998:-1002] == pytest.approx(40)
    assert past[-898:] == pytest.approx(70)
    assert np.isnan(past[:-3001]).all() and np.isnan(past[-998:-902]).all()
