"""A suite and a search on two Ray nodes, one of them killed midway, against this process alone."""

import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from scaleenv_agents.cli import main

SETTINGS = "{steps: 256, envs: 4, checkpoints: 1, validation_episodes: 2, hyperparameters: {n_steps: 32, batch_size: 64}}"  # noqa: E501
SUITE = f"""
episodes: 2
anchors: [hpa, "hpa:target=0.7"]
agents: ["mine:build"]
files: [level.txt]
groups:
  autoscale:
    scenarios:
      - name: traced
        scenario: autoscale/diurnal
        set: {{episode: 20m, services.0.load.trace: $DATA/load.csv}}
        seeds: 2
        train: {{ppo: {SETTINGS}}}
      - {{scenario: autoscale/bursty, set: {{episode: 20m}}}}
"""
# On the head it waits until the other node is in the middle of a cell, where that one stays.
MINE = """
import os, time
from pathlib import Path
from helper import Steady

def build(env):
    if node := os.environ.get("NODE"):
        signals = Path(os.environ["SIGNALS"])
        read = [__file__, os.getcwd(), *env.unwrapped.batch.scenario.files()]
        assert not any(path.startswith(str(signals)) for path in read), "not a copy"
        (signals / node).touch()
        while node == "other" or not (signals / "other").exists():
            time.sleep(0.1)
    return Steady(int(Path("level.txt").read_text()))
"""
HELPER = """
import numpy as np

class Steady:
    env_options = {"action": "replicas"}

    def __init__(self, level):
        self.level = level

    def predict(self, observation, state=None, **_):
        return np.array([self.level + np.random.randint(3)]), state
"""
BENCHMARK = ["benchmark", "suite.yaml", "--data", "data"]
TUNE = ["tune", "autoscale/diurnal", "--set", "episode=20m", "--config", "tiny.yaml", "--trials=2"]


def run(*arguments):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(list(arguments))


def kill_in_a_cell(head, other, signals):
    """Returns the hosts that the nodes had sockets on."""
    deadline = time.monotonic() + 300
    while not (signals / "other").exists() and head.process.poll() is None:
        if time.monotonic() > deadline:
            head.kill()  # or the benchmark would wait for ever
        time.sleep(0.1)
    hosts = head.hosts() | other.hosts()
    other.kill()
    return hosts


def test_ray_gives_the_local_results_though_a_node_dies(nodes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    times = pd.date_range("2024-01-01", periods=600, freq="min")
    (tmp_path / "data").mkdir()
    load = pd.DataFrame({"time": times, "requests": 6000 + 50 * times.minute})
    load.to_csv("data/load.csv", index=False)
    files = {"suite.yaml": SUITE, "mine.py": MINE, "helper.py": HELPER, "tiny.yaml": SETTINGS}
    for name, text in (files | {"level.txt": "14"}).items():
        (tmp_path / name).write_text(text)
    for command in (BENCHMARK, TUNE):
        run(*command, "--out", "here", "--jobs", "1")

    head, other = nodes
    with ThreadPoolExecutor() as threads:
        hosts = threads.submit(kill_in_a_cell, head, other, tmp_path)
        try:
            for command in (BENCHMARK, TUNE):
                run(*command, "--out", "there", "--ray", head.address())
        finally:
            head.kill()
    assert (tmp_path / "other").exists() and hosts.result() == {"loopback"}

    same = ["episodes.csv", "results.csv", "scores.csv", "curves.csv", "trials.csv", "best.yaml"]
    for pattern in ("weights.safetensors", "run.json", "scenario.yaml"):
        found = list((tmp_path / "here").glob(f"runs/**/{pattern}"))
        assert len(found) == 2
        same += [path.relative_to(tmp_path / "here") for path in found]
    for name in same:
        assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()
