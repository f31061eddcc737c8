"""A user's baseline with options, wrappers in training, a family of scenarios, and data sets."""

from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import minari
import numpy as np
import pandas as pd
import pytest
from gymnasium.wrappers import FrameStackObservation, TimeLimit

from scaleenv import InputError, load_scenario
from scaleenv_agents import evaluate, make_agent, make_vec_env, train
from scaleenv_agents.evaluation import tuning
from scaleenv_agents.evaluation.recipes import resolve

STEADY = {"episode": "10m", "services.0.load": {"pattern": "constant", "mean_rps": 160}}
MINE = """
import numpy as np
from gymnasium.wrappers import FrameStackObservation

class Fixed:
    env_options, batched, ranges = {"action": "replicas"}, True, {"count": (1, 30)}

    def __init__(self, env, count=25):
        self.count = count

    def predict(self, obs, **_):
        return np.full(len(obs), self.count), None

def stacked(env):
    return FrameStackObservation(env, 2)
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "own_fixed.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)


def test_a_users_baseline_has_options_and_is_tuned_to_the_best_count(mine, monkeypatch):
    monkeypatch.setattr(tuning, "TRIALS", 200)
    scenario, counts = load_scenario("autoscale/diurnal", STEADY), range(8, 16)
    names = [f"own_fixed:Fixed:count={count}" for count in counts]
    costs = (
        evaluate(scenario, [*names, "static:replicas=8"], 48).groupby("agent")["cost_index"].mean()
    )
    assert costs[names[0]] == costs["static:replicas=8"]
    tuned = resolve("own_fixed:Fixed-tuned", scenario)
    assert tuned.role == "baseline" and tuned.options == {"count": counts[costs[names].argmin()]}
    with pytest.raises(InputError, match="did you mean 'count'"):
        resolve("own_fixed:Fixed:cuont=3", scenario)
    with pytest.raises(InputError, match="no options to tune"):
        resolve("own_fixed:stacked-tuned", scenario)


def test_a_wrapped_batch_is_its_wrapped_environments():
    wrappers = [lambda env: FrameStackObservation(env, 2), lambda env: TimeLimit(env, 3)]
    batch = make_vec_env("scaleenv/Place-v0", 2, seed=4, wrappers=wrappers, sample_nodes=6)
    single = wrappers[1](wrappers[0](gym.make("scaleenv/Place-v0", sample_nodes=6)))
    np.testing.assert_equal(batch.reset()[1], single.reset(seed=5)[0])
    for _ in range(3):
        (seen, rewards, dones, infos), theirs = batch.step(np.array([0, 1])), single.step(1)
        assert (rewards[1], dones[1]) == (pytest.approx(theirs[1]), theirs[3])
    np.testing.assert_equal(infos[1]["terminal_observation"], theirs[0])
    np.testing.assert_equal(seen[1], single.reset()[0])
    assert infos[1]["TimeLimit.truncated"]


def test_a_run_that_learns_through_wrappers_resumes_and_is_evaluated_through_them(mine):
    Path("tiny.yaml").write_text("{envs: 2, checkpoints: 1, validation_episodes: 2}")
    keys = {"overrides": STEADY, "config": "tiny.yaml", "wrappers": ["own_fixed:stacked"]}
    run = train("autoscale/diurnal", "run", steps=512, baselines=False, **keys)
    train("autoscale/diurnal", run, steps=1024, resume=True, baselines=False, **keys)
    with pytest.raises(InputError, match="needs the code of own_fixed:stacked"):
        evaluate("autoscale/diurnal", ["run"], 1)
    assert evaluate("autoscale/diurnal", ["run"], 1, allow_code=True)["cost_index"][0] > 0.5


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("place/gpu-sharing", {"sample_nodes": 6}),
        ("provision/mixed-pools", {"episode": "20m"}),
        ("reclaim/two-pools", {"episode": "2m"}),
    ],
)
def test_our_trainer_takes_a_function_as_the_reward(name, keys, tmp_path):
    (tmp_path / "tiny.yaml").write_text("{envs: 8, checkpoints: 1, validation_episodes: 2}")
    scenario = load_scenario(name, keys | {"reward": lambda step: 0 * step.cost - 1})
    model_of = {"config": tmp_path / "tiny.yaml", "objective": "return", "baselines": False}
    run = train(scenario, tmp_path / "run", steps=256, **model_of)
    frame = evaluate(scenario, [run], 1)
    assert frame["return"][0] < 0 and frame["return"][0] % 1 == 0


def test_a_suite_trains_once_on_its_family(scaleenv):
    family = "[autoscale/diurnal, autoscale/bursty]"
    Path("suite.yaml").write_text(f"""
anchors: [hpa, static]
seeds: 1
episodes: 2
train:
  ppo: {{scenarios: {family}, steps: 512, envs: 8, checkpoints: 1, validation_episodes: 2}}
groups:
  a: {{scenarios: [autoscale/flash-crowd]}}
  b: {{scenarios: [autoscale/slow-start, autoscale/random-balancer]}}
""")
    scaleenv("benchmark suite.yaml --jobs 1 --out out")
    (stored,) = Path("out/runs").rglob("scenario.yaml")
    assert load_scenario(stored).loads() == load_scenario("autoscale/diurnal").loads()
    frame = pd.read_csv("out/episodes.csv")
    assert frame[frame["agent"] == "ppo"].groupby("scenario")["cost_index"].mean().nunique() == 3
    assert Path("out/curves.svg").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("name", "agent", "key"),
    [
        ("autoscale/shop", "hpa", "episode=30m"),
        ("cluster/shop", "hpa", "episode=30m"),
        ("place/gpu-sharing", "fgd", "sample_nodes=6"),
        ("provision/mixed-pools", "karpenter", "episode=2h"),
        ("provision/batch", "cluster-autoscaler", "description=x"),
        ("reclaim/two-pools", "canonical", "episode=5m"),
    ],
)
def test_a_data_set_replays_and_is_near_its_teacher(scaleenv, monkeypatch, name, agent, key):
    command = f"dataset {name} --set {key} --agents {agent} --episodes 2 --out data"
    dataset = scaleenv(command).out.split(":")[0]
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("data").absolute()))
    data = minari.load_dataset(dataset)
    env, episode = data.recover_environment(), data[1]
    assert getattr(env.unwrapped.scenario, "action", "pool") in ("relative", "pool")
    np.testing.assert_equal(env.reset(seed=1)[0], episode.observations[0])
    steps = [env.step(action) for action in episode.actions]
    np.testing.assert_equal([step[0] for step in steps], episode.observations[1:])
    np.testing.assert_equal([step[4]["cost"] for step in steps], episode.infos["cost"][1:])
    assert "is taken" in scaleenv(command, status=2).err

    scenario = load_scenario(name, dict([key.split("=")]))
    own = gym.make(env.spec.id, scenario=scenario, overrides=resolve(agent, scenario).env_options)
    teacher, (seen, _), end = make_agent(agent, own), own.reset(seed=1), {}
    metric = "allocated_pct" if "place" in name else "cost_index"
    while metric not in end:
        seen, *_, end = own.step(teacher.predict(seen)[0])
    assert steps[-1][4][metric] == pytest.approx(end[metric], rel=0.1)


def test_an_agent_whose_actions_have_no_such_form_is_refused(scaleenv):
    said = scaleenv("dataset colocate/small --agents random-fit --out data", status=2).err
    assert "action='direct'" in said and not Path("data").exists()


def test_a_wrapper_that_repeats_actions_leaves_the_return_whole():
    class Twice(gym.Wrapper):
        def step(self, action):
            return [self.env.step(action) for _ in range(2)][-1]

    def holder(*wrappers):
        return SimpleNamespace(predict=lambda seen, **_: (np.array([5]), None), wrappers=wrappers)

    frame = evaluate("autoscale/diurnal", {"a": holder(), "b": holder(Twice)}, 1, overrides=STEADY)
    assert frame["return"][0] == frame["return"][1] != 0


def test_what_training_would_drop_in_silence_is_refused(tmp_path):
    (tmp_path / "family.yaml").write_text("scenarios: [autoscale/diurnal, autoscale/bursty]")
    alone = {"reward": lambda step: -step.dollars, "control": "replicas"}
    for name, keys, message in (
        ("autoscale/diurnal", {"overrides": STEADY, "config": tmp_path / "family.yaml"}, "overrid"),
        ("autoscale/diurnal", {"wrappers": [gym.wrappers.NormalizeObservation]}, "statistics"),
        ("cluster/shop", {"overrides": alone}, "add `nodes`"),
    ):
        with pytest.raises(InputError, match=message):
            train(name, tmp_path / "run", **keys)
