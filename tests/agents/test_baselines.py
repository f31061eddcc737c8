import copy
import itertools

import gymnasium as gym
import numpy as np
import pytest

from scaleenv import InputError, load_scenario
from scaleenv_agents import evaluate, make_agent, make_vec_env
from scaleenv_agents.evaluation import tuning
from scaleenv_agents.evaluation.recipes import resolve

ENV = "scaleenv/Autoscale-v0"
SHORT = {"episode": "1h"}


def cost(agent, env, seed):
    observation, _ = env.reset(seed=seed)
    while True:
        observation, _, _, truncated, info = env.step(agent.predict(observation)[0])
        if truncated:
            return info["cost_index"]


@pytest.mark.parametrize(
    "name", ["hpa", "hpa:target=0.7:window=2m", "reactive", "static", "oracle"]
)
def test_a_plain_loop_scores_what_evaluate_does(name):
    env = gym.make(ENV, split="test", action="replicas", **SHORT)
    agent = make_agent(name, env)
    frame = evaluate("autoscale/diurnal", [name], episodes=3, seed=4, overrides=SHORT)
    assert [cost(agent, env, seed) for seed in (4, 5, 6)] == list(frame["cost_index"])


def test_a_baseline_starts_afresh_when_an_sb3_batch_restarts():
    envs = make_vec_env(ENV, 2, seed=0, action="replicas", **SHORT)
    agent, observations, costs = make_agent("hpa", envs), envs.reset(), []
    while len(costs) < 2:
        observations, _, dones, infos = envs.step(agent.predict(observations)[0])
        costs += [infos[0]["cost_index"]] if dones[0] else []
    single = gym.make(ENV, action="replicas", **SHORT)
    assert costs == [cost(make_agent("hpa", single), single, seed) for seed in (0, None)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hpa", "pass action='replicas'"),
        ("hap", "no such baseline or run folder"),
        ("hpa:targt=0.5", "did you mean 'target'"),
        ("hpa:target=high", "target: should be a valid number"),
        ("hpa:0.5", "expected KEY=VALUE"),
        ("hpa:wbe.target=0.5", "no service 'wbe'"),
        ("oracle-tuned", "no options to tune"),
        ("runs/absent", "no such run folder"),
        ("no_such_module:build", "No module named"),
        ("builtins:id", "no predict method"),
    ],
)
def test_a_wrong_agent_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        make_agent(name, gym.make(ENV))


def test_a_baseline_refuses_another_environments_observation():
    mine, other = gym.make(ENV, action="replicas"), gym.make(ENV, action="replicas")
    agent = make_agent("hpa", mine)
    agent.predict(mine.reset(seed=0)[0])
    with pytest.raises(InputError, match="from another"):
        agent.predict(other.reset(seed=1)[0])


def test_random_takes_no_masked_action():
    frame = evaluate("autoscale/stabilized", ["random"], episodes=3, overrides=SHORT)
    assert (frame["masked_actions"] == 0).all()
    assert (frame["scale_events"] > 20).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_oracle_matches_a_search_of_every_plan(seed):
    service = {
        "name": "web",
        "startup": "30s",
        "startup_spread": 0,
        "replicas": {"min": 1, "max": 6, "initial": 6},
        "load": {"pattern": "constant", "mean_rps": 40, "noise": 0.4},
    }
    options = {"action": "replicas", "episode": "150s", "services": [service]}
    plans = np.array(list(itertools.product(range(1, 7), repeat=5)))
    everything = gym.make_vec(ENV, len(plans), **options)
    everything.reset(seed=[seed] * len(plans))
    for counts in plans.T:
        infos = everything.step(counts)[4]
    env = gym.make(ENV, **options)
    assert cost(make_agent("oracle", env), env, seed) == pytest.approx(infos["cost_index"].min())


@pytest.mark.parametrize("guard", ["none", "cooldown", "window", "ramp"])
def test_no_rule_beats_the_oracle_under_any_guard(guard):
    agents = ["oracle", "hpa", "hpa:target=0.75:window=2m", "reactive:target=0.7:cooldown=1m"]
    frame = evaluate("autoscale/diurnal", agents, episodes=6, overrides={"guard.kind": guard})
    costs = frame.pivot(index="episode", columns="agent", values="cost_index")
    assert set(costs.idxmin(axis=1)) == {"oracle"}


def test_tuning_plays_only_training_episodes_keeps_fixed_options_and_is_cached(monkeypatch):
    splits, play = [], tuning.play
    monkeypatch.setattr(tuning, "TRIALS", 15)
    monkeypatch.setattr(tuning, "play", lambda *given: splits.append(given[2]) or play(*given))
    scenario = load_scenario("autoscale/diurnal", SHORT)
    options = resolve("hpa-tuned:window=1m", scenario).options
    assert set(splits) == {"train"}
    assert options["window"] == "1m"

    searched = copy.copy(splits)
    assert resolve("hpa-tuned:window=1m", scenario).options == options
    assert splits == searched
    resolve("hpa-tuned:window=1m", load_scenario(scenario, {"late_weight": 3}))
    assert len(splits) > len(searched)

    means = evaluate(scenario, ["hpa:window=1m", "hpa-tuned:window=1m"]).groupby("agent").mean()
    assert means["cost_index"].idxmin() == "hpa-tuned:window=1m"
