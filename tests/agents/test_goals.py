"""One agent for any goal: late_weight as an option, and --max-late."""

import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch

from scaleenv import InputError, load_scenario
from scaleenv_agents import evaluate, make_agent, make_ppo, make_vec_env, train
from scaleenv_agents.core.runs import read_run
from scaleenv_agents.core.settings import load_settings

# Without its own spread of work, any lateness can be had.
STEADY = {"services.0.work_spread": 0, "episode": "2h"}


def means(agents, overrides=STEADY, **keys):
    frame = evaluate("autoscale/diurnal", agents, 24, overrides=overrides, **keys)
    frame["missed"] = frame["late_pct"] + frame["dropped_pct"]
    return frame.groupby("agent", sort=False).mean()


def test_a_dearer_late_weight_buys_punctuality_with_replicas():
    curve = means([f"pretrained:late_weight={weight}" for weight in (1, 10, 100, 1000)])
    assert (np.diff(curve["replica_hours"]) > 0).all()
    assert (np.diff(curve["missed"]) < 0).all()
    by_scenario = means(["pretrained"], STEADY | {"late_weight": 100})
    assert by_scenario["replica_hours"].item() == curve["replica_hours"].iloc[2]


@pytest.mark.parametrize("goal", [0.1, 1])
def test_a_goal_that_is_met_in_training_is_about_met_in_the_test(goal):
    missed = means(["pretrained", "predictive", "hpa:target=0.7"], max_late=goal)["missed"]
    assert missed.between(goal / 2.5, goal * 2.5).all(), missed


def test_the_command_says_what_it_chose_and_what_cannot_be_had(scaleenv):
    line = "evaluate autoscale/diurnal --set episode=1h --episodes 3 --out report --max-late"
    said = scaleenv(f"{line} 3% --agents pretrained,static").err
    assert "static: has no setting" in said
    (chosen,) = re.findall(r"for 3% late on the training split, (late_weight=[\d.]+)", said)
    again = evaluate("autoscale/diurnal", [f"pretrained:{chosen}"], 3, overrides={"episode": "1h"})
    reported = pd.read_csv("report/episodes.csv")["cost_index"][:3]
    assert reported.tolist() == pytest.approx(again["cost_index"].tolist())
    # Requests' own work makes more than that late.
    assert "hpa: misses 0.1% late" in scaleenv(f"{line} 0.1% --agents hpa").err
    line = "evaluate place/churn --out other --max-late 1%"
    assert "--max-late: is for the autoscale task" in scaleenv(line, status=2).err


def test_a_run_takes_only_the_weights_that_it_was_trained_for(tmp_path, tiny_config):
    keys = {"config": tiny_config, "baselines": False, "overrides": {"episode": "30m"}}
    usual = train("autoscale/diurnal", tmp_path / "usual", **keys)
    narrow = train("autoscale/diurnal", tmp_path / "narrow", randomize=False, **keys)
    assert read_run(usual).late_weights == (1, 1000)
    for agent, cause in [
        (f"{usual}:late_weight=5000", "trained for late_weight 1 to 1000, not 5000"),
        (f"{usual}:late_weight=nan", "not nan"),
        (f"{usual}:late_weight=high", "should be a number"),
        (f"{narrow}:late_weight=20", "not trained over a range"),
        (f"{Path(__file__).parents[1]}/stored/autoscale:late_weight=20", "not trained over"),
    ]:
        with pytest.raises(InputError, match=cause):
            means([agent])
    hours = [means([str(narrow)], {"late_weight": w})["replica_hours"].item() for w in (10, 900)]
    assert hours[0] == hours[1]


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "sac"])
def test_the_discount_follows_the_start_up_time(algo):
    def gamma(startup):
        scenario = load_scenario("autoscale/diurnal", {"services.0.startup": startup})
        return load_settings(scenario, None, {"algo": algo}).hyperparameters["gamma"]

    assert (gamma("30s"), gamma("10m")) == pytest.approx((1 - 1 / 11, 1 - 1 / 125), abs=1e-3)


@pytest.mark.parametrize("count", [1, 7, 60, 900])
def test_the_policy_moves_toward_the_count_that_it_wants_at_any_size(count):
    keys = {"nodes": None, "services.0.replicas": {"max": 5000, "initial": count}}
    policy = make_ppo(make_vec_env("scaleenv/Autoscale-v0", 4), batch_size=128).policy
    torch.nn.init.zeros_(policy.mlp_extractor.head.weight)  # it now wants as many as the load fills
    for busy, expected in ((1, count), (2.5, int(2.5 * count + 0.5))):
        load = {"services.0.load": {"pattern": "constant", "mean_rps": 20 * count * busy}}
        env = gym.make("scaleenv/Autoscale-v0", overrides=keys | load)
        env.step(policy.predict(env.reset(seed=0)[0], deterministic=True)[0])
        assert env.unwrapped.batch.targets.item() == expected


def test_an_agent_keeps_its_late_weight_when_it_is_evaluated_as_an_object():
    name = "pretrained:late_weight=100"
    agent = make_agent(name, gym.make("scaleenv/Autoscale-v0"))
    frame = evaluate("autoscale/diurnal", {"made": agent, "named": name, "plain": "pretrained"}, 1)
    made, named, plain = frame["replica_hours"]
    assert made == named > plain
