"""PPO learns each task from random weights. Without its gradient steps, the same run does not."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from scaleenv import InputError, load_scenario
from scaleenv_agents import (
    FactoredPPO,
    MaskableNodePolicy,
    MaskablePoolPolicy,
    evaluate,
    make_ppo,
    make_vec_env,
    train,
)
from scaleenv_agents.core.runs import read_run
from scaleenv_agents.core.settings import load_settings
from scaleenv_agents.learning.advantages import _of_others
from scaleenv_agents.learning.vec_env import training_env
from scaleenv_agents.tasks import TASKS, sign

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("autoscale", "placement", "pools", "cluster", "reclaim", "colocation")
# The scenario, a brief training, and the rule to beat.
CASES = {
    "autoscale": ("autoscale/diurnal", {"episode": "2h"}, "steps: 130_000", "hpa"),
    "reclaim": (
        "reclaim/shared-node",
        {"episode": "20m"},
        "steps: 150_000, envs: 64, hyperparameters: {n_steps: 32, batch_size: 512}",
        "canonical",
    ),
    "place": (
        "place/cpu-scarce",
        {},
        "steps: 50_000, nodes: 24, envs: 16, hyperparameters: {n_steps: 128}",
        "fgd",
    ),
    "colocate": ("colocate/small", {}, "steps: 12_000, nodes: 20", "random-fit"),
    "provision": (
        "provision/batch",
        {},
        "steps: 50_000, envs: 64, hyperparameters: {n_steps: 32, batch_size: 256}",
        "cluster-autoscaler",
    ),
    "cluster": (
        "cluster/gpu-inference",
        # Nodes fail, or it would do to keep the first ones.
        {"episode": "1h", "control": "nodes", "late_weight": 30}
        | {f"pools.{i}.failures_per_day": 24 for i in (0, 1)},
        "steps: 90_000, envs: 32, twins: 8, search: null, hyperparameters: "
        "{n_steps: 32, batch_size: 256, gamma: 0.97, learning_rate: 0.005, ent_coef: 0.01}",
        "random",
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_the_gradient_steps_earn_a_win_over_a_rule(task, tmp_path, monkeypatch):
    name, keys, settings, rule = CASES[task]
    scenario, config = load_scenario(name, keys), tmp_path / "brief.yaml"
    config.write_text(f"{{{settings}, checkpoints: 1, validation_episodes: 1}}")
    learned = train(scenario, tmp_path / "learned", config=config, baselines=False)
    assert read_run(learned).settings.search is None
    monkeypatch.setattr(torch.optim.Adam, "step", lambda *_, **__: None)
    idle = train(scenario, tmp_path / "idle", config=config, steps=1, baselines=False)
    agents, metric = {"learned": learned, "rule": rule, "idle": idle}, TASKS[task].headline
    frame = evaluate(scenario, agents, {"colocate": 1, "provision": 50}.get(task, 8))
    costs = sign(metric) * frame.groupby("agent")[metric].mean()
    assert costs["learned"] < costs["rule"] < costs["idle"]


@pytest.mark.parametrize("page", PAGES)
def test_each_pages_example_runs(page, capsys):
    """For one rollout. `python -m benchmarks.pages` runs them in full."""
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.S)
    example = next(block for block in blocks if ".learn(" in block)
    example = re.sub(r"\.learn\([\d_]+\)", ".learn(1)", example)
    example = example.replace(").learn(1)", ", n_steps=32, batch_size=64).learn(1)")
    names = {}
    exec(example.replace("model})", "model}, 1)"), names)
    assert isinstance(names["model"], BaseAlgorithm)
    assert "ppo" in capsys.readouterr().out


def test_a_script_builds_the_model_that_train_does(tmp_path):
    (tmp_path / "brief.yaml").write_text("{steps: 1, envs: 2, validation_episodes: 1}")
    keys = {"sample_nodes": 8}
    run = train("place/gpu-sharing", tmp_path, overrides=keys, config=tmp_path / "brief.yaml")
    theirs = FactoredPPO.load(run / "model.zip")
    mine = make_ppo(make_vec_env("scaleenv/Place-v0", 2, **keys))
    for key in ("policy_class", "policy_kwargs", "n_steps", "stride", "gamma", "ent_coef"):
        assert getattr(mine, key) == getattr(theirs, key)
    assert evaluate("place/gpu-sharing", {"zip": theirs, "run": run}, 1)["return"].nunique() == 1


def test_wrong_environments_and_policies_are_explained():
    with pytest.raises(InputError, match="control="):
        make_ppo(make_vec_env("scaleenv/Cluster-v0", 8))
    with pytest.raises(InputError, match="multiple of 8"):
        make_ppo(make_vec_env("scaleenv/Provision-v0", 3))
    with pytest.raises(InputError, match="needs scaleenv_agents"):
        FactoredPPO(MaskablePoolPolicy, make_vec_env("scaleenv/Provision-v0", 2)).learn(1)
    FactoredPPO(MaskableNodePolicy, make_vec_env("scaleenv/Place-v0", 2), n_steps=32).learn(1)


@pytest.mark.property
def test_a_discount_is_for_an_interval_and_not_for_a_step(monkeypatch):
    monkeypatch.setattr("scaleenv_agents.learning.adapters._NODE_HOURS", 0)
    env = make_vec_env("scaleenv/Provision-v0", 8, episode="10m")
    model = make_ppo(env, n_steps=200, batch_size=200, gamma=0.5, gae_lambda=1.0)
    model.train, model.policy.value_net.weight.data = lambda: None, torch.zeros(1, 64)
    model.policy.value_net.bias.data.zero_()
    buffer = model.learn(1).rollout_buffer
    waits = (buffer.actions[:, 0, 0] == 0).astype(int)
    end = np.flatnonzero(buffer.episode_starts[:, 0])[1]
    assert waits[:end].sum() == 10 < end
    plain = np.sum(buffer.rewards[:end, 0] * 0.5 ** (waits[:end].cumsum() - waits[:end]))
    assert buffer.returns[0, 0] == pytest.approx(plain, rel=1e-4)


@pytest.mark.property
def test_the_group_baseline_is_the_mean_of_the_others_at_that_moment():
    rng = np.random.default_rng(0)
    values, moments, rows = rng.random((30, 4)), rng.integers(12, size=(30, 4)), np.arange(4)
    baselines = _of_others(values, moments, moments * 4 + rows)
    for (step, row), baseline in np.ndenumerate(baselines):
        others = values[(moments == moments[step, row]) & (rows != row)]
        assert baseline == pytest.approx(others.mean() if len(others) else values[step, row])


@pytest.mark.parametrize("name", ["place/gpu-sharing", "provision/batch", "colocate/small"])
def test_a_group_stays_on_one_episode_though_its_rows_end_apart(name):
    task = TASKS[name.split("/")[0]]
    scenario = task.sampled(load_scenario(name), 4)
    env = training_env(
        task.adapter, scenario, load_settings(scenario, None, {"envs": 4, "twins": 4})
    )
    env.seed(0)
    env.reset()
    rng, together = np.random.default_rng(0), 0
    for _ in range(600):
        masks = env.action_masks()
        env.step((masks * rng.random(masks.shape)).argmax(axis=1))
        together += len(set(env.batch.episodes)) <= 2
    assert env.batch.episodes[0].number > 0
    assert together > 500


@pytest.mark.property
@pytest.mark.parametrize("name", ["place/gpu-sharing", "place/constrained", "colocate/small"])
def test_the_nodes_shares_add_up_and_an_afterstate_is_what_the_step_makes(name):
    task = TASKS[name.split("/")[0]]
    env = make_vec_env(task.env_id, 1, seed=0, scenario=task.sampled(load_scenario(name), 8))
    env.reset()
    batch, rng, checked = env.batch, np.random.default_rng(0), 0
    while batch.running[0]:
        states, masks = batch.afterstates(), batch.action_masks()
        action = (masks * rng.random(masks.shape)).argmax()
        node = action if task.name == "place" else batch.orders.offers[0, action, 0]
        preempted = batch.metrics(0).get("pods_preempted")
        batch.step([action])
        now = batch.afterstates().nodes[0]
        if task.name == "colocate" and not batch.state.ledgers["pieces"][0]:
            # Features 1 to 16 are the machine's own, and the first holds the moving price.
            np.testing.assert_allclose(now[node, 1:17], states.after[0, action, 1:17], atol=0.02)
            checked += 1
        elif task.name == "place" and preempted == batch.metrics(0)["pods_preempted"]:
            np.testing.assert_allclose(now[node, :18], states.after[0, action, :18], atol=1e-4)
            idle = now[:, 0].sum() / batch.scales.amounts["per_pod"][0]
            share = 100 - 100 * idle / batch.pods.ledgers["capacity"][0, batch.main]
            assert share == pytest.approx(batch.metrics(0)["allocated_pct"], abs=1e-3)
            checked += 1
    assert checked > 20


@pytest.mark.parametrize(("least", "rises"), [(5.0, True), (1e-9, False)])
def test_the_entropy_bonus_rises_only_under_its_floor_and_is_put_back(least, rises):
    model = make_ppo(make_vec_env("scaleenv/Autoscale-v0", 4), n_steps=8, batch_size=32)
    model.least_entropy, usual, seen = least, model.ent_coef, []
    model.learn(128, lambda *_: seen.append(model.ent_coef) or True)
    assert (max(seen), model.ent_coef) == (pytest.approx(usual * (8 if rises else 1)), usual)
