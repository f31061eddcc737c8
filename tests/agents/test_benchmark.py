"""`scaleenv benchmark`, `tune` and `train --seeds`, as a user runs them."""

import shutil
import socket
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from scaleenv_agents import evaluate
from scaleenv_agents.benchmark import running, study
from scaleenv_agents.benchmark.cells import cells_of
from scaleenv_agents.benchmark.suite import Changes, list_suites, load_suite
from scaleenv_agents.benchmark.workers import store
from scaleenv_agents.learning.tensorboard import TensorBoardLog
from scaleenv_agents.tasks import TASKS

TINY = {"steps": 128, "envs": 4, "checkpoints": 1, "validation_episodes": 2}
TINY["hyperparameters"] = {"n_steps": 32, "batch_size": 64, "n_epochs": 4}
TINY["wants_count"] = False  # whose first decisions hardly depend on the seed
SHORT, UPPER = {"episode": "20m"}, "hpa:target=0.6"
WORLD = "autoscale/diurnal --set episode=20m"
BENCHMARK = "benchmark suite.yaml --out out --jobs 1"
ENTRANT = """
import os
import numpy as np
from entrant_helper import LEVEL

class Steady:
    env_options = {"action": "replicas"}

    def __init__(self, env):
        pass

    def predict(self, observation, state=None, **_):
        return np.array([LEVEL + np.random.randint(3)]), state

def broken(env):
    raise RuntimeError("no weights")

def fatal(env):
    os._exit(3)
"""


def write_suite(scenarios=({"scenario": "autoscale/diurnal", "set": SHORT},), **keys):
    suite = {"anchors": ["hpa", UPPER], "episodes": 3, "seeds": 2} | keys
    suite["groups"] = {"web": {"scenarios": list(scenarios)}}
    Path("suite.yaml").write_text(yaml.safe_dump(suite, sort_keys=False))


def write_entrant(level):
    Path("entrant.py").write_text(ENTRANT)
    Path("entrant_helper.py").write_text(f"LEVEL = {level}\n")
    for name in ("entrant", "entrant_helper"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def quick_and_apart(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    # TensorBoard's picture takes longer than these trainings.
    monkeypatch.setattr("scaleenv.envs.batch.Batch.render", lambda *_: np.zeros((2, 2, 3), "u1"))
    monkeypatch.setattr(TensorBoardLog, "_draw_baselines", lambda _: None)


def test_a_suite_gives_what_train_and_evaluate_give(scaleenv):
    write_suite(train={"ppo": TINY})
    scaleenv(BENCHMARK)
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY))
    scaleenv(f"train {WORLD} --config tiny.yaml --seeds 2 --out ppo")
    printed = scaleenv(f"evaluate {WORLD} --agents hpa,{UPPER},ppo --episodes 3 --out test").out

    theirs = pd.read_csv("test/episodes.csv")
    assert list(pd.read_csv("out/episodes.csv")["cost_index"]) == list(theirs["cost_index"])
    curves = pd.read_csv("out/curves.csv")
    assert curves.equals(pd.read_csv("ppo/curves.csv")) and list(curves["seed"]) == [0, 1]
    assert Path("out/curves.pdf").read_bytes().startswith(b"%PDF")

    cost = theirs.groupby("agent")["cost_index"].mean()
    seeds = cost[["ppo/seed-0", "ppo/seed-1"]]
    margin = stats.t.ppf(0.975, 1) * stats.sem(seeds)
    score = (cost["hpa"] - seeds.mean()) / (cost["hpa"] - cost[UPPER])
    results = pd.read_csv("out/results.csv", index_col="agent")
    assert list(results["score"]) == pytest.approx([0, 1, score])
    assert results["margin"]["ppo"] == pytest.approx(margin) and margin > 0
    assert pd.read_csv("out/scores.csv")["iqm"].item() == pytest.approx(score)
    for text in (printed, Path("test/report.html").read_text(), Path("out/tables.md").read_text()):
        assert f"{seeds.mean():.3f} ± {margin:.3f}" in text
    assert "ppo/seed-*" in printed

    # More episodes need no new training, and a folder of seeds enters as one method.
    weights = {path: path.stat().st_mtime_ns for path in Path("out").rglob("weights.*")}
    scaleenv(f"{BENCHMARK} --episodes 4 --agents ppo/")
    assert weights == {path: path.stat().st_mtime_ns for path in weights} and len(weights) == 2
    results = pd.read_csv("out/results.csv", index_col="agent")
    assert results.loc["ppo/", "runs":"high"].equals(results.loc["ppo", "runs":"high"])
    shutil.copy("ppo/seed-0/weights.safetensors", "ppo/seed-1")
    assert "1 to compute" in scaleenv(f"{BENCHMARK} --episodes 4 --agents ppo/").err


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (BENCHMARK, "results.csv"),
        (BENCHMARK, "curves.pdf"),
        (f"tune {WORLD} --jobs 1 --out out", "best.yaml"),
        (f"train {WORLD} --seeds 2 --overwrite --out out", "curves.csv"),
    ],
)
def test_a_file_of_the_users_stops_the_work_before_it_starts(scaleenv, command, name):
    write_suite()
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert f"{name}: is not on record" in scaleenv(command, status=2).err
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {name: "mine"}


def test_training_again_keeps_what_the_user_put_in_a_run(scaleenv, monkeypatch):
    write_suite(train={"ppo": TINY}, seeds=1)
    scaleenv(BENCHMARK)
    (weights,) = Path("out").rglob("weights.*")
    trained = weights.read_bytes()
    weights.with_name("notes.txt").write_text("mine")
    weights.write_text("mine")
    monkeypatch.setattr(store, "installation", lambda: {"scaleenv": "another"})
    said = scaleenv(BENCHMARK, status=2).err
    assert "is changed since" in said and "to compute" not in said
    weights.rename("kept")
    scaleenv(BENCHMARK)
    assert (weights.read_bytes(), weights.with_name("notes.txt").read_text()) == (trained, "mine")


def test_a_full_disk_leaves_the_earlier_tables(scaleenv, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    def tables():
        return {path: path.read_bytes() for path in Path("out").iterdir() if path.name != "cells"}

    write_suite()
    scaleenv(BENCHMARK)
    before = tables()
    assert version("scaleenv") in Path("out/tables.md").read_text()
    monkeypatch.setattr(pd.DataFrame, "to_csv", full)
    assert "No space" in scaleenv(f"{BENCHMARK} --agents keda", status=1).err
    assert tables() == before


def test_where_higher_is_better_the_anchors_still_score_0_and_1(scaleenv):
    small = {"scenario": "place/gpu-sharing", "set": {"sample_nodes": 16}}
    upside_down = small | {"name": "reversed", "anchors": ["fgd", "random"]}
    write_suite([small, upside_down], anchors=["random", "fgd"], agents=["best-fit"])
    assert "reversed: is left out of the scores" in scaleenv(BENCHMARK).out
    frame = evaluate(small["scenario"], "random,fgd,best-fit", 3, overrides=small["set"])
    held = frame.groupby("agent")["allocated_pct"].mean()
    (row,) = pd.read_csv("out/scores.csv").itertuples()
    expected = (held["best-fit"] - held["random"]) / (held["fgd"] - held["random"])
    assert (row.agent, row.scenarios, row.iqm) == ("best-fit", 1, pytest.approx(expected))
    assert "left out" not in scaleenv(f"{BENCHMARK} --anchors random,fgd").out
    (row,) = pd.read_csv("out/scores.csv").itertuples()
    assert (row.scenarios, row.iqm) == (2, pytest.approx(expected))
    assert "two agents" in scaleenv(f"{BENCHMARK} --anchors fgd", status=2).err


def test_an_interrupted_suite_goes_on(scaleenv, monkeypatch):
    write_suite(agents=["keda"])
    scaleenv("benchmark suite.yaml --out whole --jobs 1")

    def interrupt(message):
        if message.startswith("[2/"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(running, "say", interrupt)
        scaleenv(BENCHMARK, status=130)
    next(Path("out/cells").iterdir()).write_text('{"format_version": 1, "inst')
    assert "1 kept in out, 2 to compute" in scaleenv(BENCHMARK).err
    assert Path("out/tables.tex").read_text() == Path("whole/tables.tex").read_text()


def test_no_cell_is_served_stale(scaleenv, monkeypatch):
    def write_trace(level):
        times = pd.date_range("2024-01-01", periods=600, freq="min")
        pd.DataFrame({"time": times, "requests": level + times.minute}).to_csv("load.csv", index=0)

    def computed(flags=""):
        said = scaleenv(f"{BENCHMARK} --data . --agents entrant:Steady {flags}").err
        return int(said.partition(" to compute")[0].split()[-1])

    traced = SHORT | {"services.0.load.trace": "$DATA/load.csv"}
    write_suite([{"scenario": "autoscale/diurnal", "set": traced}], files=["weights.txt"])
    Path("weights.txt").write_text("1")
    write_entrant(12), write_trace(100)
    assert (computed(), computed()) == (3, 0)
    write_entrant(13)
    assert computed() == 1
    Path("weights.txt").write_text("2")
    assert computed() == 1
    write_trace(200)
    assert computed() == 3
    write_suite([{"scenario": "autoscale/diurnal", "set": traced | {"late_weight": 5}}])
    assert computed() == 3
    monkeypatch.setattr(store, "installation", lambda: {"scaleenv": "another"})
    assert computed("--any-version") == 0
    assert "3 of the cells come from another version" in Path("out/tables.md").read_text()
    assert computed() == 3


def test_failed_cells_lose_no_other_and_processes_change_no_result(scaleenv):
    write_suite(agents=["entrant:broken", "entrant:Steady"]), write_entrant(12)
    said = scaleenv(BENCHMARK, status=1).err
    assert "entrant:broken failed: RuntimeError: no weights" in said
    assert " failed |" in Path("out/tables.md").read_text()
    assert "3 kept in out, 1 to compute" in scaleenv(BENCHMARK, status=1).err

    said = scaleenv("benchmark suite.yaml --out two --jobs 2 --agents entrant:fatal", status=1).err
    assert "entrant:fatal failed: its process ended with status 3" in said
    for name in ("episodes.csv", "scores.csv"):
        assert Path("two", name).read_bytes() == Path("out", name).read_bytes()


@pytest.mark.parametrize(
    ("keys", "flags", "message"),
    [
        ({"agent": ["keda"]}, "", "line 6: agent: unknown key; did you mean 'agents'?"),
        ({"agents": ["kedda"]}, "", "agent kedda: no such baseline or run folder; did you mean"),
        ({"anchors": ["hpa"]}, "", "anchors: needs at least 2"),
        ({"anchors": ["hpa", "hpa"]}, "", "two different agents"),
        ({"train": {"ppo": {"step": 1}}}, "", "train.ppo: step: unknown key"),
        ({"scenarios": ["autoscale/diurnal"] * 2}, "", "in the suite twice"),
        ({"scenarios": ["autoscale/diurnal", "place/churn"]}, "", "a group holds one task"),
        ({"scenarios": ["$DATA/mine.yaml"]}, "", "name the folder with --data"),
        ({"files": ["gone.zip"]}, "", "gone.zip: no such file"),
        ({}, "--agents nobody:build", "No module named 'nobody'"),
        ({}, "--algo pppo", "algo pppo: unknown"),
        ({}, "--only wab", "--only wab: no such group or scenario"),
        ({}, "--seeds 0", "seeds: should be greater than or equal to 1"),
        ({}, "--jobs 0", "--jobs: should be 1 or more"),
        ({}, "--ray local", "expected HOST:PORT"),
    ],
)
def test_a_wrong_suite_is_refused_before_any_work(scaleenv, monkeypatch, keys, flags, message):
    monkeypatch.delenv("SCALEENV_DATA", raising=False)
    write_suite(**keys)
    assert message in scaleenv(f"{BENCHMARK} {flags}", status=2).err
    assert not Path("out").exists()


def test_ray_that_is_missing_or_not_listening(scaleenv, monkeypatch):
    write_suite()
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        command = f"{BENCHMARK} --ray 127.0.0.1:{ours.getsockname()[1]}"
        assert "cannot connect" in scaleenv(command, status=2).err
        monkeypatch.setitem(sys.modules, "ray", None)
        assert "pip install '.[ray]'" in scaleenv(command, status=2).err


@pytest.mark.parametrize("name", list_suites())
def test_the_built_in_suites_load(name, data):
    cases = load_suite(name, Changes(data=data("")))
    for case in cases:
        assert len(list(cells_of(case, allow_code=False))) >= 3
    assert name != "core" or {case.scenario.task for case in cases} == set(TASKS)


@pytest.mark.parametrize("flags", ["--seeds 0", "--seeds 1,1", "--seeds x", "--seeds 1,2 --seed 1"])
def test_wrong_seeds(scaleenv, flags):
    assert "--seed" in scaleenv(f"train {WORLD} --out ppo {flags}", status=2).err


def test_the_best_settings_train_to_their_score(scaleenv):
    eager = {"hyperparameters": TINY["hyperparameters"] | {"learning_rate": 0.02}}
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY | eager | {"steps": 512}))
    scaleenv(f"tune {WORLD} --config tiny.yaml --trials 3 --jobs 1 --out search")
    scores = pd.read_csv("search/trials.csv")["cost_index"]
    scaleenv(f"train {WORLD} --config search/best.yaml --seeds 1 --out best")
    assert pd.read_csv("best/curves.csv")["value"].min() == scores.min() < scores.max()


def test_a_search_nears_a_known_best_and_resumes_to_the_same_end(scaleenv, monkeypatch):
    calls = []

    def bowl(scratch, scenario, settings):
        calls.append(own := settings["hyperparameters"])
        if own["n_epochs"] == 8:
            raise FloatingPointError("diverged")
        return {"score": 90 - abs(np.log(own["learning_rate"] / 0.0008))}

    monkeypatch.setattr(study, "validation_score", bowl)
    command = "tune place/gpu-sharing --jobs 1 --out"
    scaleenv(f"{command} whole --trials 24")
    scaleenv(f"{command} parts --trials 14")
    failures = sum(own["n_epochs"] == 8 for own in calls[-14:])
    calls.clear()
    scaleenv(f"{command} parts --trials 24")
    assert len(calls) == 10 + failures
    assert Path("parts/trials.csv").read_text() == Path("whole/trials.csv").read_text()
    best = yaml.safe_load(Path("parts/best.yaml").read_text())["hyperparameters"]
    assert best["learning_rate"] == pytest.approx(0.0008, rel=0.2)


def test_a_suite_whose_every_cell_fails_still_says_so(scaleenv):
    write_suite(anchors=["entrant:broken", "hpa:target=-1"]), write_entrant(1)
    printed = scaleenv(BENCHMARK, status=1)
    assert "2 of 2 cells failed" in printed.err and "since an anchor failed" in printed.out
