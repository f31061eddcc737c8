"""A pod's life, and the CPU and memory that it uses, in cases worked by hand."""

import numpy as np
import pytest
from model.worlds import column, play, service, world
from pytest import approx


def pod_seconds(batch):
    return batch.metrics(0)["replica_hours"] * 3600


def test_starting_pods_cost_but_do_not_serve():
    batch = world(service(100, 2, startup="90s"))
    log = play(batch, [10] * 4)
    assert column(log, "ready") == [2, 2, 10, 10]
    assert column(log, "starting") == [8, 8, 0, 0]
    assert column(log, "cpu")[:3] == approx([2, 2, 2])
    assert pod_seconds(batch) == approx(10 * 120)


@pytest.mark.parametrize(("startup", "serving"), [(0, 30), (10, 20), (11, 10), (20, 10), (25, 0)])
def test_a_pod_serves_from_the_first_probe_after_it_has_started(startup, serving):
    log = play(world(service(1000, 1, startup=startup)), [2])
    assert column(log, "cpu") == approx([1 + serving / 30])


def test_start_up_times_are_spread_evenly():
    web = service(0, 0, startup="10m", startup_spread=0.5)
    web["replicas"]["max"] = 4000
    ready = play(world(web), [4000] * 30)["ready"][:, 0]
    expected = np.clip((30 * np.arange(1, 31) - 300) / 600, 0, 1)
    assert ready / 4000 == approx(expected, abs=0.025)
    assert (ready[9], ready[-1]) == (0, 4000)


def test_starting_burns_cpu():
    log = play(world(service(40, 4, startup_cpu="700m")), [7] * 3)
    assert column(log, "cpu") == approx([2 + 3 * 0.7, 2 + 3 * 0.7, 2])


@pytest.mark.parametrize(
    ("node", "room"), [({"cpu": "2900m"}, 2), ({"memory": "1900Mi"}, 3), ({"pods": 4}, 4)], ids=str
)
def test_pods_that_fit_no_node_are_pending_and_free(node, room):
    batch = world(service(10, 1), nodes=[node | {"count": 2}])
    assert column(play(batch, [20, 20]), "pending") == [20 - 2 * room] * 2
    assert pod_seconds(batch) == approx(2 * room * 60)


def test_pending_pods_are_removed_first_and_starting_ones_next():
    batch = world(service(10, 3, startup="10m"), nodes=[{"cpu": 6}])
    log = play(batch, [9, 7, 4, 2])
    phases = [column(log, name) for name in ("pending", "starting", "ready")]
    assert phases == [[3, 1, 0, 0], [3, 3, 1, 0], [3, 3, 3, 2]]
    assert pod_seconds(batch) == approx((6 + 6 + 4 + 2) * 30 + 10)  # only the ready pod drains


def test_draining_pods_cost_and_keep_their_place_but_take_no_requests():
    web, api = service(1000, 4, drain="45s"), service(0, 0, name="api")
    batch = world(web, api, nodes=[{"cpu": 4}])
    log = play(batch, [[1, 3]] * 3)
    assert column(log, "cpu") == approx([1, 1, 1])
    assert column(log, "pending", service=1) == [3, 3, 0]
    assert pod_seconds(batch) == approx(90 + 3 * 45 + 3 * 30)


@pytest.mark.parametrize(
    ("rps", "keys", "cores", "memory_share"),
    [
        (0, {}, 0, 0.4),
        (100, {}, 5, 0.65),
        (5000, {}, 10, 0.9),
        (5000, {"cpu_limit": 2}, 20, 0.9),
        (80, {"idle_cpu": "200m"}, 6, 0.65),
        (5000, {"idle_cpu": "200m", "busy_memory": 1}, 10, 1),
    ],
    ids=str,
)
def test_cpu_and_memory_follow_load_up_to_the_limit(rps, keys, cores, memory_share):
    batch = world(service(rps, 10, memory="1Gi", **keys))
    batch.step(10)
    sample = batch.readings["sample"][0, 0]
    assert (sample["cpu"], sample["memory"] / 2**30) == approx((cores, 10 * memory_share))


def test_without_an_initial_count_the_first_pods_are_60_percent_busy():
    batch = world(service(230, None, calls={"db": 0.5}), service(0, None, name="db"))
    assert batch.readings["ready"][0].tolist() == [20, 10]
