"""What holds in any world, under any actions."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model.pod_table import checked_pods
from model.worlds import service, world
from pytest import approx

from scaleenv.model.pods import STARTING
from scaleenv.scenario.autoscale import AutoscaleScenario

pytestmark = pytest.mark.property

MOST = 12
SERVICE_KEYS = st.fixed_dictionaries(
    {
        "cpu": st.sampled_from(["500m", "1", "2"]),
        "memory": st.sampled_from(["256Mi", "3Gi"]),
        "startup": st.sampled_from([0, 25, 200]),
        "startup_spread": st.sampled_from([0, 1]),
        "drain": st.sampled_from([0, 10, 100]),
        "balancer": st.sampled_from(["shared", "per-replica"]),
        "timeout": st.sampled_from([2, 100]),
        "load": st.sampled_from([0, 15, 150]).map(lambda rps: {"mean_rps": rps, "noise": 0.8}),
    },
    optional={
        "cpu_limit": st.just("3"),
        "idle_cpu": st.just("600m"),
        "io_per_request": st.just("30ms"),
        "workers": st.just(3),
        "work_spread": st.sampled_from([0, 4]),
        "burstiness": st.sampled_from([0, 20]),
        "warmup": st.sampled_from([0, 5, 300]),
        "retries": st.sampled_from([0, 3, {"after": 2}]),
        "blocking": st.just(True),
    },
)
NODES = st.sampled_from(
    [None, [{"count": 3, "cpu": 4, "memory": "7Gi"}], [{"cpu": "2500m"}, {"cpu": 30, "pods": 5}]]
)


@st.composite
def episodes(draw):
    """A world of one to three services, each calling the next, and actions for all its steps."""
    count, interval = draw(st.integers(1, 3)), draw(st.sampled_from([7, 30, 120]))
    services = []
    for i in range(count):
        calls = {f"s{i + 1}": draw(st.sampled_from([0.5, 2]))} if i + 1 < count else {}
        keys = draw(SERVICE_KEYS) | {"name": f"s{i}", "calls": calls, "slo": 2}
        keys |= {"cpu_limit": "3"} if "idle_cpu" in keys else {}
        services.append(service(**keys) | {"replicas": {"min": 0, "max": MOST}})
    seed = draw(st.integers(0, 1000))
    keys = {"nodes": draw(NODES), "interval": interval, "episode": 30 * interval}
    keys["neighbours"] = keys["nodes"] and draw(st.sampled_from([None, {"busy": 0.5, "spell": 60}]))
    batch = world(*services, seed=seed, **keys)
    # Clipped, so that swings between none and all are common.
    return batch, np.random.default_rng(seed).integers(-4, MOST + 5, (30, count)).clip(0, MOST)


@settings(max_examples=60)
@given(episodes())
def test_requests_are_conserved(episode):
    batch, actions = episode
    services, interval = batch.scenario.services, batch.interval
    waiting = np.zeros(len(services))
    for step, action in enumerate(actions, start=1):
        batch.step(action)
        used, backlog = batch.services.usage[0], batch.readings["sample"]["backlog"][0].copy()
        calls = [0] + [
            used["served"][i] * n for i, s in enumerate(services) for n in s.calls.values()
        ]
        sent = batch.rates[0, :, step] * interval + calls + used["retried"]
        assert used["arrived"] == approx(sent, abs=1e-6)
        cores = used["ready_seconds"] * [(s.limit - s.idle_cpu) / 1000 for s in services]
        assert (used["served"] * 0.05 - 1e-6 <= used["cpu_seconds"]).all()
        assert (used["cpu_seconds"] <= cores + 1e-6).all()
        lost = waiting + used["arrived"] - used["served"] - backlog
        assert (lost >= -1e-6).all() and (backlog >= -1e-6).all()
        # A reported share includes the callees' drops, and weighs a callee's arrivals by time.
        if not services[0].retries:
            excess = used["dropped"][0] * used["arrived"][0] - lost[0]
            assert excess > -1e-4 and (excess < 1e-4 or len(services) > 1)
        assert (used["late"] >= 0).all() and (used["late"] + used["dropped"] <= 1 + 1e-9).all()
        waiting = backlog


@settings(max_examples=100)
@given(episodes())
def test_latencies_are_in_order_and_bounded(episode):
    batch, actions = episode
    for action in actions:
        batch.step(action)
        seen = batch.readings["sample"][0]
        assert np.isfinite(batch.observations).all() and np.isfinite(seen.tolist()).all()
        assert (seen["p95"] > 0).all() and (seen["p95"] <= seen["p99"] + 1e-9).all()
        assert (seen["latency"] > 0.01).all() and (seen["latency"] < 3000).all()
    assert np.isfinite(list(batch.metrics(0).values())).all()


@settings(max_examples=60)
@given(episodes())
def test_pods_add_up_and_no_node_is_over_capacity(episode):
    batch, actions = episode
    scenario, tables = batch.scenario, batch.services
    sizes = [(g.cpu, g.memory, g.pods) for g in scenario.node_groups() for _ in range(g.count)]
    requests = np.array([(s.cpu, s.memory, 1) for s in scenario.services])
    for action in actions:
        batch.step(action)
        seen, free = batch.readings[0], np.array(sizes)
        phases = np.array([seen["ready"], seen["starting"], seen["pending"]])
        assert phases.min() >= 0 and phases.sum(axis=0).tolist() == action.tolist()
        table = checked_pods(tables.pods, tables)
        for pod in table[table["phase"] >= STARTING]:
            free[pod["node"]] -= requests[pod["pod_class"]]
        assert free.min() >= 0
        for request in requests[seen["pending"] > 0]:
            assert scenario.nodes and not (free >= request).all(axis=1).any()


def unsteady(size):
    """A batch in which every source of randomness is on. Row i has seed 7 + i."""
    web = service(load={"pattern": "bursty"}, startup="2m", startup_spread=1)
    metrics = {"noise": 0.2, "missing": 0.2, "lag": "30s"}
    scenario = AutoscaleScenario(services=[web], metrics=metrics, action="replicas", episode="1h")
    envs = gym.make_vec("scaleenv/Autoscale-v0", size, scenario=scenario)
    envs.reset(seed=7)
    return envs.unwrapped.batch


def readings_under(batch, actions):
    seen = []
    for action in actions:
        batch.step(action)
        seen.append(batch.readings[:, 0].copy())
    return np.array(seen)


def test_load_noise_and_missing_scrapes_do_not_depend_on_the_actions():
    runs = []
    for seed in (1, 2):
        batch, actions = unsteady(2), np.random.default_rng(seed).integers(0, 40, (120, 2))
        readings_under(batch, actions[: 50 * seed])
        batch.reset()
        runs.append(readings_under(batch, actions))
    assert runs[0]["sample"]["rps"] == approx(runs[1]["sample"]["rps"])
    assert (runs[0]["missing"] == runs[1]["missing"]).all()
    assert (runs[0]["missing"][:, 0] != runs[0]["missing"][:, 1]).any()


def test_start_up_times_do_not_depend_on_earlier_actions():
    calm, restless = [10] * 5 + [0], [30, 12, 50, 10, 25, 0]
    first, second = (readings_under(unsteady(1), a + [40] * 8)[6:] for a in (calm, restless))
    assert first["ready"].tolist() == second["ready"].tolist()
    assert len(np.unique(first["ready"])) > 4


def test_an_episode_does_not_depend_on_the_size_of_its_batch():
    actions = np.random.default_rng(0).integers(0, 40, (120, 5))
    alone = unsteady(1)
    alone.seed([7 + 3])
    alone.reset()
    together = readings_under(unsteady(5), actions)
    assert (together[:, 3] == readings_under(alone, actions[:, 3])[:, 0]).all()
