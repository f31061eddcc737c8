import json

import gymnasium as gym
import numpy as np
import pytest
from model.clusters import Bench

from scaleenv.model.cluster import CPU, GPU
from scaleenv.model.fragmentation import (
    CLASSES,
    SATISFIED,
    STRANDED_CPU,
    STRANDED_MEMORY,
    TYPICAL,
    breakdown,
    typical_pods,
)


def amounts(pods, cpu, devices, model="T4"):
    """One node's breakdown, with the pods' weights as they are given."""
    bench = Bench([{"gpus": len(devices), "gpu_model": model}], pods)
    bench.cluster.devices[0, 0], bench.cluster.free[0, 0, [CPU, GPU], 0] = (
        devices,
        (cpu, sum(devices)),
    )
    rows = [(i, p.cpu, 0, p.devices, p.device_share, p.weight) for i, p in enumerate(bench.pods)]
    return breakdown(bench.cluster, np.array(rows, TYPICAL), 0)[0, : len(CLASSES)]


def test_the_authors_own_figures(data):
    published = json.loads(data("alibaba-gpu-2023/fragmentation_cases.json").read_text())
    for case in published["cases"]:
        pods = [
            {
                "cpu": f"{pod['cpu_milli']}m",
                "gpus": pod["num_gpu"] * pod["gpu_milli"] / 1000,
                "gpu_models": pod["gpu_spec"].split("|") if pod["gpu_spec"] else [],
                "weight": pod["weight"],
            }
            for pod in published["mixes"][case["mix"]]
        ]
        own = amounts(pods, case["cpu_free"], case["gpu_free"], case["model"])
        assert own.sum() - own[SATISFIED] == pytest.approx(case["fragmented"], abs=0.01)
    assert len(published["cases"]) == 6


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ({"cpu": 4}, {"xl_satisfied": 1300}),
        ({"cpu": 5}, {"xr_lack_cpu": 1300}),
        ({"gpus": 1, "gpu_models": ["A10"]}, {"no_access": 1300}),
        ({"gpus": 2, "cpu": 5}, {"q1_lack_both": 1300}),
        ({"gpus": 2}, {"q2_lack_gpu": 1300}),
        ({"gpus": 0.3}, {"q3_satisfied": 1300}),
        ({"gpus": 0.4}, {"q3_satisfied": 1000, "q2_lack_gpu": 300}),
        ({"gpus": 0.4, "cpu": 5}, {"q4_lack_cpu": 1300}),
    ],
)
def test_each_class(pod, expected):
    own = dict(zip(CLASSES, amounts([pod], 4000, [1000, 300]), strict=True))
    assert own == dict.fromkeys(CLASSES, 0) | expected


def test_without_gpus_cpu_and_memory_are_stranded_by_the_pods_that_do_not_fit():
    pods = [{"cpu": 1, "memory": 60, "weight": 3}, {"cpu": 1, "memory": 10}]
    bench = Bench([{"cpu": 8, "memory": 100}], pods)
    bench.bind(0, 0)
    own = breakdown(bench.cluster, typical_pods(bench.cluster, bench.pods, CPU), 0)[0]
    assert own[[STRANDED_CPU, STRANDED_MEMORY]].tolist() == [0.75 * 7000, 0.75 * 40]


def test_the_default_trace_has_35_typical_pods_and_its_published_first_ratio(data):
    files = {
        "nodes": {"file": data("alibaba-gpu-2023/openb_node_list_gpu_node.csv")},
        "pods": {"file": data("alibaba-gpu-2023/openb_pod_list_default.csv")},
    }
    env = gym.make("scaleenv/Place-v0", **files).unwrapped
    ratio = env.view(env.reset(seed=0)[0])["fragmentation"]
    assert len(env.batch.survey.typical) == 35
    assert 100 * ratio == pytest.approx(13.92, abs=0.2)
    idle = {name: by_node.sum() for name, by_node in env.fragmentation().items()}
    assert sum(idle.values()) == pytest.approx(6212)
    assert 1 - idle["q3_satisfied"] / 6212 == pytest.approx(ratio, abs=1e-6)
