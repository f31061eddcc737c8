"""The stronger baselines, tuning for each service, and one policy for any graph."""

import json
import shutil
import sys

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

from scaleenv import InputError, load_scenario
from scaleenv.wrappers import ForecastObservation
from scaleenv_agents import evaluate, make_agent, train
from scaleenv_agents.baselines.lstm.examples import collect, collect_second_days, errors_of
from scaleenv_agents.baselines.lstm.folders import read_trained
from scaleenv_agents.cli import main
from scaleenv_agents.core.interface import batch_of
from scaleenv_agents.core.settings import load_settings
from scaleenv_agents.evaluation import tuning
from scaleenv_agents.evaluation.recipes import resolve
from scaleenv_agents.learning.adapters import Autoscaling
from scaleenv_agents.learning.algorithms import build_model
from scaleenv_agents.learning.vec_env import training_env

ENV = "scaleenv/Autoscale-v0"
SHORT = {"episode": "30m"}


def steady(name, rps, **keys):
    return {"name": name, "load": {"pattern": "constant", "mean_rps": rps}, **keys}


def world(*services, **keys):
    return load_scenario("autoscale/diurnal", {"episode": "10m", "services": services} | keys)


@pytest.fixture(scope="module")
def lstm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lstm")
    (folder / "brief.yaml").write_text("steps: 60_000\nenvs: 16\ncheckpoints: 1\n")
    return train("autoscale/bursty", folder / "run", algo="proactive", config=folder / "brief.yaml")


@pytest.mark.parametrize("name", ["knative", "keda", "predictive", "proactive:model={lstm}"])
def test_a_rule_forgets_one_episode_before_the_next_and_plays_alike_in_a_batch(name, lstm):
    name, options = name.format(lstm=lstm), {"scenario": "autoscale/shop", **SHORT}
    env = gym.make(ENV, split="test", action="replicas", **options)
    agent, costs = make_agent(name, env), []
    for seed in (0, 1):
        observation, info = env.reset(seed=seed)
        while "cost_index" not in info:
            observation, *_, info = env.step(agent.predict(observation)[0])
        costs.append(info["cost_index"])
    frame = evaluate("autoscale/shop", [name], episodes=2, overrides=SHORT)
    assert costs == pytest.approx(list(frame["cost_index"]))


def test_only_the_hpa_keeps_a_pod_through_an_idle_day_and_all_serve_after_it():
    def late_start(times, rng):
        return np.where(times < times[-20], 0, 1)

    overrides = {"episode": "2h", "services.0.load": late_start}
    agents = ["hpa", "knative", "keda", "predictive"]
    frame = evaluate("autoscale/scale-to-zero", agents, 1, overrides=overrides).set_index("agent")
    assert list(frame["replica_hours"] > 1) == [True, False, False, False]
    assert (frame["dropped_pct"] < 1).all()


def test_the_lstm_beats_both_plain_forecasts_on_test_episodes(lstm):
    examples = collect_second_days(load_scenario("autoscale/bursty"), "test", 0, 4, 10)
    errors = errors_of(read_trained(lstm).network, examples)
    assert errors.lstm < 0.95 * errors.last_value < errors.yesterday


def test_the_lstms_target_is_the_need_a_minute_later_and_yesterdays_a_day_before_that():
    ramp = {"name": "web", "load": lambda times, rng: 20 + (times - times[0]) / 30}
    examples = collect(world(ramp), "train", 0, 4, window=3)
    assert examples.needed - examples.windows[:, -1, 3] == pytest.approx(2 * 0.05, abs=1e-4)
    examples = collect_second_days(world(ramp), "train", 0, 4, window=3)
    assert examples.needed - examples.needed_yesterday == pytest.approx(2880 * 0.05, abs=1e-3)


def test_an_lstm_run_is_an_agent_without_a_pickle_and_tells_its_error(lstm):
    assert {path.suffix for path in lstm.iterdir()} == {"", ".json", ".yaml", ".safetensors"}
    agents = {"run": lstm, "named": f"proactive:model={lstm}"}
    costs = evaluate("autoscale/bursty", agents, 1, overrides=SHORT)["cost_index"]
    assert costs[0] == costs[1]
    assert "same time yesterday" in resolve(lstm, load_scenario("autoscale/bursty")).note


def test_a_damaged_lstm_run_is_explained(lstm, tmp_path):
    folder = shutil.copytree(lstm, tmp_path / "run")
    (folder / "weights.safetensors").write_text("no")
    with pytest.raises(InputError, match="is damaged"):
        resolve(folder, load_scenario("autoscale/bursty"))


@pytest.mark.parametrize("name", ["knative", "keda", "predictive", "proactive"])
def test_tuning_gains_on_the_defaults(name, lstm, monkeypatch):
    monkeypatch.setattr(tuning, "TRIALS", 40)
    fixed = f":model={lstm}" if name == "proactive" else ""
    agents = [name + fixed, f"{name}-tuned{fixed}"]
    scenario = world(steady("web", 330))
    costs = evaluate(scenario, agents, episodes=1)["cost_index"]
    assert costs[1] < costs[0]


def test_tuning_finds_each_services_own_optimum(monkeypatch):
    monkeypatch.setattr(tuning, "EPISODES", 1)
    monkeypatch.setattr(tuning, "TRIALS", 100)
    services = steady("small", 30), steady("large", 210, balancer="per-replica", slo="1s")
    scenario = world(*(service | {"startup": 0} for service in services), episode="1h")
    tuned = resolve("static-tuned", scenario).options

    def best_alone(service):
        counts = range(service["load"]["mean_rps"] // 20 + 1, 45)
        envs = gym.make_vec(ENV, len(counts), services=[service], episode="2m", action="replicas")
        envs.reset(seed=0)
        return counts[np.argmax([envs.step(np.array(counts))[1] for _ in range(4)][-1])]

    assert tuned == {f"{service['name']}.replicas": best_alone(service) for service in services}


def test_an_option_that_is_given_stays_fixed_for_every_service():
    options = resolve("reactive-tuned:cooldown=1m", world(steady("a", 9), steady("b", 330))).options
    assert [key for key in options if key.endswith("cooldown")] == ["cooldown"]


def test_tuning_and_checkpoints_go_by_a_custom_reward(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "TRIALS", 30)
    scenario = world(steady("web", 100), reward=lambda step: -abs(step.replicas - 60))
    by_return, by_cost = (
        resolve("static-tuned", scenario, objective=objective).options.get("replicas", 9)
        for objective in ("return", None)
    )
    assert abs(by_return - 60) < abs(by_cost - 60)
    folder = train(scenario, tmp_path / "run", config=tiny_config, objective="return")
    run = json.loads((folder / "run.json").read_text())
    assert run["best"]["score"] == max(one["score"] for one in run["validations"]) < 0


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path / "theirs.py"
    sys.modules.pop("theirs", None)


def test_a_forecaster_can_be_named_and_an_edit_to_it_is_tuned_anew(module, monkeypatch):
    module.write_text("def lavish(history, ahead):\n    return 3 * history[:, -1]\n")
    scenario, name = world(steady("web", 100)), "predictive:forecaster=theirs:lavish:band=0"
    hours = evaluate(scenario, ["predictive:band=0", name], episodes=1)["replica_hours"]
    assert hours[1] > 2 * hours[0]

    searches, name = [], name.replace(":", "-tuned:", 1)
    monkeypatch.setattr(tuning, "_search", lambda *given: searches.append(given) or {})
    for ending in ("", "", "# edited\n"):
        module.write_text(module.read_text() + ending)
        resolve(name, scenario)
    assert len(searches) == 2


def test_a_run_trained_on_its_own_reward_imports_it_only_when_allowed(module, tiny_config, capsys):
    module.write_text("def reward(step):\n    return -step.late\n")
    train(world(steady("web", 100), reward="theirs:reward"), "run", config=tiny_config)
    del sys.modules["theirs"]
    evaluate("autoscale/diurnal", ["run"], episodes=1, overrides=SHORT)
    for command in (["evaluate", "--out", "test"], ["train", "--out", "run", "--resume"]):
        with pytest.raises(SystemExit, match="2"):
            main([*command, "run/scenario.yaml"])
        assert "--allow-code" in capsys.readouterr().err
    assert "theirs" not in sys.modules
    with pytest.raises(SystemExit, match="0"):
        main([*command, "run/scenario.yaml", "--allow-code"])
    assert "theirs" in sys.modules


def test_a_policy_acts_on_a_graph_that_it_was_not_trained_on(tiny_config, tmp_path):
    folder = train(
        world(steady("a", 50, calls={"b": 2}), {"name": "b"}), tmp_path / "run", config=tiny_config
    )
    env, single = gym.make(ENV, scenario="autoscale/shop"), gym.make(ENV)
    observation, _ = env.reset(seed=0)
    together = make_agent(folder, env).predict(observation)[0]
    one_by_one = make_agent(folder, single).predict(observation.reshape(10, -1))[0]
    assert list(together) == list(one_by_one)


def test_a_model_trained_with_the_forecast_is_evaluated_with_it():
    model = PPO("MlpPolicy", ForecastObservation(gym.make(ENV)), seed=0)
    model.wrappers = [ForecastObservation]
    assert np.isfinite(
        evaluate("autoscale/diurnal", {"mine": model}, 1, overrides=SHORT)["return"][0]
    )


def test_twins_meet_the_same_load_and_learn_only_from_how_they_differ(tiny_config):
    scenario = load_scenario("autoscale/llm-serving", {"episode": "5m"})
    settings = load_settings(scenario, tiny_config, {"envs": 16})
    model = build_model(settings, training_env(Autoscaling, scenario, settings))
    model.learn(1)
    rates = batch_of(model.get_env()).rates[:, 0, 0]
    assert [len(set(group)) for group in (rates[:4], rates[4:], rates)] == [1, 1, 2]
    advantages = model.rollout_buffer.advantages.reshape(2, 4, 2, -1)  # by row, once flattened
    assert advantages.sum(axis=1) == pytest.approx(0, abs=1e-3)
    assert advantages.std() > 0.1


def test_lateness_is_charged_to_the_service_that_caused_it():
    def fixed(name, rps, replicas, **keys):
        return steady(name, rps, replicas={"initial": replicas}, **keys)

    # The bystander's waits are the longest, but within its SLO.
    bystander = fixed("bystander", 19, 1, slo="60s")
    scenario = world(fixed("front", 97, 20, calls={"db": 1}), fixed("db", 0, 5), bystander)
    env = training_env(
        Autoscaling,
        scenario,
        load_settings(scenario, None, {"envs": 3, "twins": 1, "randomize": False}),
    )
    env.reset()
    env.step(np.full(3, 5))
    blame = env.adapters[0].credit.blame()[0]
    assert blame / blame.sum() == pytest.approx([0, 1, 0], abs=1e-3)


def test_lateness_that_no_replica_takes_away_is_charged_to_nobody():
    roomy = {"replicas": {"initial": 50}, "work_spread": 1}
    front = steady("front", 97, calls={"db": 1}, **roomy)
    scenario = world(front, steady("db", 0, **roomy))
    env = training_env(Autoscaling, scenario, load_settings(scenario, None, {"randomize": False}))
    env.reset()
    env.step(np.full(env.num_envs, 5))
    assert env.batch.metrics(0)["late_pct"] > 2
    assert env.adapters[0].credit.blame() == pytest.approx(0, abs=1e-3)


def test_a_forecaster_and_an_algorithm_need_no_name_in_python(tiny_config, tmp_path):
    scenario = world(steady("web", 100))
    env = gym.make(ENV, scenario=scenario, action="replicas")
    agent = make_agent("predictive", env, forecaster=lambda history, ahead: 9 * history[:, -1])
    folder = train(
        scenario,
        tmp_path / "run",
        algo=lambda env, **keywords: PPO(
            "MlpPolicy", env, policy_kwargs={"net_arch": [7]}, **keywords
        ),
        config=tiny_config,
    )
    frame = evaluate(scenario, {"lavish": agent, "own": folder}, 1, allow_code=True)
    assert frame["cost_index"][0] > 9
    assert "out_features=7" in (folder / "run.json").read_text()
