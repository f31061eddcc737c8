import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from scaleenv import InputError, load_scenario
from scaleenv.workloads.random_scenarios.draws import Draws
from scaleenv_agents import evaluate, make_agent
from scaleenv_agents.core.interface import make_batch
from scaleenv_agents.core.runs import read_run
from scaleenv_agents.evaluation.recipes import resolve
from scaleenv_agents.learning.pretraining.shipped import FOLDER, POLICIES
from scaleenv_agents.operate.live.loading import load_agent
from scaleenv_agents.tasks import TASKS, sign

BRIEF = {
    "autoscale": "{steps: 1536, envs: 24, twins: 2, hyperparameters: {n_steps: 32, batch_size: 96}",
    "place": "{steps: 512, envs: 8, hyperparameters: {n_steps: 32}",
    "provision": "{steps: 4096, envs: 16, hyperparameters: {n_steps: 256, batch_size: 1024}",
}


def feature_sums(scenario):
    """Each feature in its order, summed under random allowed actions, whose meaning so counts too.

    The sum has random weights, since a mean would not tell a load from the one before it.
    """
    batch = make_batch(scenario, 4)
    batch.seed(range(4))
    batch.reset()
    rng, seen = np.random.default_rng(0), []
    for _ in range(150):
        masks = batch.action_masks()
        batch.step((masks * rng.random(masks.shape)).argmax(axis=1))
        seen.append(batch.observations.copy())
    parts = batch.view(np.array(seen))
    return {
        name: round(float(np.sum(part * rng.normal(0, part.size**-0.5, part.shape))), 4)
        for name, part in parts.items()
    }


def means(scenario, *agents):
    frame = evaluate(scenario, list(agents), episodes=4)
    return frame.groupby("agent", sort=False)[TASKS[scenario.task].headline].mean().tolist()


@pytest.mark.parametrize("task", POLICIES)
def test_the_observation_is_the_one_that_the_weights_learned_from(task):
    learned = json.loads((Path(__file__).with_name("fingerprints") / f"{task}.json").read_text())
    shown = feature_sums(load_scenario(TASKS[task].pretraining.example))
    assert {name: shown[name] for name in learned} == pytest.approx(learned, abs=0.002)


@pytest.mark.parametrize("task", POLICIES)
def test_ppo_learned_it(task):
    run = read_run(FOLDER / task)
    assert (run.settings.search, run.settings.algo[-3:]) == (None, "ppo")
    assert run.best.steps >= 1_000_000


@pytest.mark.parametrize(
    ("name", "keys", "rule", "margin"),
    [
        ("autoscale/diurnal", {"episode": "2h"}, "hpa", 0.4),
        ("autoscale/bursty", {"episode": "2h", "interval": "15s"}, "hpa", 0.1),
        ("place/gpu-sharing", {}, "fgd", 0.5),
        ("place/cpu-scarce", {}, "fgd", 1),
        ("provision/mixed-pools", {"episode": "6h"}, "cluster-autoscaler", 0.05),
    ],
)
def test_each_beats_its_default_rule(name, keys, rule, margin):
    scenario = load_scenario(name, keys)
    own, theirs = means(scenario, "pretrained", rule)
    assert sign(TASKS[scenario.task].headline) * (theirs - own) > margin


def test_in_a_cluster_it_takes_any_role_or_all_three():
    scenario = load_scenario("cluster/shop", {"episode": "30m"})
    stacks = ["pretrained+spread+karpenter", "hpa+pretrained+karpenter", "hpa+spread+pretrained"]
    stacks += ["hpa+spread+karpenter", "pretrained+pretrained+pretrained"]
    *costs, alone = means(scenario, *stacks, "pretrained")
    assert len(set(costs)) == len(stacks)
    assert alone == costs[-1]


def test_it_brings_its_own_action_to_a_live_cluster():
    _, world = load_agent("autoscale", "pretrained", "autoscale/shop", {"action": "ratio"})
    assert world.action == "relative"


@pytest.mark.parametrize("name", ["autoscale/diurnal", "cluster/shop"])
def test_it_says_when_lateness_has_a_price_that_it_never_met(name):
    usual, dear = (load_scenario(name, {"late_weight": weight}) for weight in (50, 5000))
    assert "late_weight" not in resolve("pretrained", usual).note
    assert "as if late_weight were 1000" in resolve("pretrained", dear).note


def test_it_is_listed_for_the_tasks_that_have_one(scaleenv):
    blocks = scaleenv("list").out.split("\n\n")
    listed = {block.split()[0] for block in blocks if block.endswith(", pretrained")}
    assert listed == {TASKS[task].env_id for task in (*POLICIES, "cluster")}


@pytest.mark.parametrize(
    ("scenario", "agent", "cause"),
    [
        ("reclaim/shared-node", "pretrained", "none for the reclaim task"),
        ("autoscale/diurnal", "pretrained:target=0.5", "no options"),
        ("cluster/shop", "pretrained-tuned", "no options"),
        ("autoscale/diurnal", "pretraind", "did you mean.*pretrained"),
    ],
)
def test_what_it_cannot_play_is_refused(scenario, agent, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(scenario, [agent], episodes=1)


def test_another_action_is_refused_with_the_one_to_pass():
    with pytest.raises(InputError, match="pass action='relative'"):
        make_agent("pretrained", gym.make("scaleenv/Autoscale-v0", action="replicas"))


@pytest.mark.parametrize("task", POLICIES)
def test_random_scenarios_are_valid_differ_and_read_no_file(task):
    draw = Draws(np.random.default_rng(0))
    scenarios = [TASKS[task].pretraining.scenario(draw) for _ in range(20)]
    assert len({scenario.identity() for scenario in scenarios}) == 20
    assert not any(scenario.files() for scenario in scenarios)


@pytest.mark.parametrize("task", POLICIES)
def test_the_command_makes_a_run_that_plays(task, scaleenv, tmp_path):
    (tmp_path / "brief.yaml").write_text(BRIEF[task] + ", checkpoints: 1, validation_episodes: 1}")
    line = f"pretrain {task} --out run --config brief.yaml"
    scaleenv(line)
    weights = (tmp_path / "run/weights.safetensors").read_bytes()
    assert weights != (FOLDER / task / "weights.safetensors").read_bytes()
    keys = {"sample_nodes": 8} if task == "place" else {"episode": "30m"}
    assert means(load_scenario(TASKS[task].pretraining.example, keys), "run")[0] > 1
    assert "pass --overwrite" in scaleenv(line, status=2).err


def test_the_command_keeps_to_its_tasks_and_its_own_folders(scaleenv, tmp_path):
    assert "task reclaim" in scaleenv("pretrain reclaim --out run", status=2).err
    (tmp_path / "run.json").write_text("{}")
    (tmp_path / "scenario.yaml").write_text("{}")
    assert "another --out" in scaleenv("pretrain place --out . --overwrite", status=2).err
