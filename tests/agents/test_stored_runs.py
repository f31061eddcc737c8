"""Runs that release 0.1.0 (commit 2871d4b) trained, with what it decided on some states."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from safetensors.torch import load_file, save_file
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO, SAC

from scaleenv import load_scenario
from scaleenv_agents import evaluate, make_agent, train
from scaleenv_agents.core.runs import Layout, read_run
from scaleenv_agents.learning import policies
from scaleenv_agents.learning.acting import load_weights
from scaleenv_agents.tasks import TASKS

STORED = Path(__file__).parents[1] / "stored"
NAMES = sorted(path.stem for path in STORED.glob("*.npz"))


def world_of(name):
    return load_scenario(STORED / name / "scenario.yaml")


def decided(name):
    """The stored states as today's observations, with noise for any feature that is new."""
    world, stored = world_of(name), np.load(STORED / f"{name}.npz")
    env = gym.make(TASKS[world.task].env_id, scenario=world)
    width = env.observation_space.shape[0]
    states = np.random.default_rng(0).uniform(-1, 1, (len(stored["action"]), width))
    for feature, columns in env.unwrapped.view(np.arange(width)).items():
        if feature in stored:
            states[:, columns] = stored[feature]
    return env, states.astype(np.float32), stored["action"]


def test_every_task_has_one():
    assert {world_of(name).task for name in NAMES} == TASKS.keys()


@pytest.mark.parametrize("name", NAMES)
def test_it_decides_as_it_did(name):
    env, states, actions = decided(name)
    assert len(np.unique(actions, axis=0)) > 2
    np.testing.assert_allclose(
        make_agent(STORED / name, env).predict(states)[0], actions, atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [("autoscale", PPO), ("autoscale-sac", SAC)]
    + [(name, MaskablePPO) for name in ("place", "provision", "colocate")],
)
def test_its_model_zip_opens_with_sb3(name, algorithm):
    _, states, actions = decided(name)
    model = algorithm.load(STORED / name / "model.zip")
    if name.startswith("autoscale"):
        states = states.reshape(-1, 43)[:, :28]  # the changelog's step
    np.testing.assert_allclose(model.predict(states, deterministic=True)[0], actions, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_it_evaluates_and_resumes(name, tmp_path):
    folder, world = shutil.copytree(STORED / name, tmp_path / name), world_of(name)
    agents = [str(own) for own in (folder, folder / "start") if own.exists()]
    assert np.isfinite(evaluate(world, agents, 1)["return"]).all()
    before = read_run(folder)
    train(world, folder, resume=True, steps=before.steps_done + 128, baselines=False)
    after = read_run(folder)
    assert after.steps_done > before.steps_done
    assert after.validations[: len(before.validations)] == before.validations
    assert np.isfinite(evaluate(world, agents, 1)["return"]).all()


def test_a_run_from_before_a_feature_decides_without_it_and_then_learns_from_it(tmp_path):
    """A run that lacks today's third feature, as one will that is stored before the next."""
    folder = shutil.copytree(STORED / "autoscale", tmp_path / "run")
    run, weights = read_run(folder), load_file(folder / "weights.safetensors")
    kept = [i for i in range(len(run.layout.row)) if i != 2]
    older = {k: v[:, kept] if k.endswith("net.0.weight") else v for k, v in weights.items()}
    save_file(older, folder / "weights.safetensors")
    narrow = spaces.Box(-1, 1, (len(kept),), np.float32)
    model = PPO.load(folder / "checkpoint.zip")
    model.policy = type(model.policy)(narrow, model.action_space, lambda _: 0, net_arch=[8, 8])
    model.policy.load_state_dict(older)
    model.save(folder / "checkpoint.zip")
    layout = {"row": [run.layout.row[i] for i in kept]}
    (folder / "run.json").write_text(json.dumps(run.model_dump() | {"layout": layout}))

    env, states, _ = decided("autoscale")
    expected = model.policy.predict(states[:, kept], deterministic=True)[0]
    np.testing.assert_equal(make_agent(folder, env).predict(states)[0], expected)
    train(world_of("autoscale"), folder, resume=True, steps=1280, baselines=False)
    assert read_run(folder).layout == TASKS["autoscale"].adapter.layout
    assert PPO.load(folder / "checkpoint.zip").policy.mlp_extractor.policy_net[0].weight[:, 2].any()
    assert len(evaluate(world_of("autoscale"), [str(folder)], 1)) == 1


@pytest.mark.property
@pytest.mark.parametrize("kind", [policies.NodePolicy, policies.PoolPolicy])
def test_a_scorer_ignores_features_that_are_added_to_its_head_and_rows(kind):
    old = kind.form.layout
    new = Layout(head=("sun", *old.head), row=(*old.row[:4], "moon", *old.row[4:]))
    wider = type("Wider", (kind,), {"form": replace(kind.form, layout=new)})
    actions = spaces.Discrete(3 * kind.form.kinds + kind.form.waits)

    def build(own):
        width = len(own.form.layout.head) + 3 * len(own.form.layout.row)
        return own(spaces.Box(-1, 1, (width,)), actions, lambda _: 0, layers=2)

    torch.manual_seed(0)
    before, after = build(kind), build(wider)
    load_weights(after, before.state_dict(), old, new)
    seen = torch.rand(8, *after.observation_space.shape)
    head, rows = seen[:, 1 : len(new.head)], seen[:, len(new.head) :].unflatten(1, (3, -1))
    fewer = torch.cat([head, torch.cat([rows[..., :4], rows[..., 5:]], dim=2).flatten(1)], dim=1)
    for now, then in zip(after.mlp_extractor(seen), before.mlp_extractor(fewer), strict=True):
        torch.testing.assert_close(now, then)
