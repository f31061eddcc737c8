import json
import shutil
import sys

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scaleenv import InputError, load_scenario
from scaleenv_agents import TensorBoardCallback, evaluate, make_agent, make_vec_env, train
from scaleenv_agents.learning import checkpoints
from scaleenv_agents.learning.algorithms import ALGORITHMS

ENV = "scaleenv/Autoscale-v0"
SCENARIO = load_scenario("autoscale/diurnal", {"episode": "20m"})


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny_config):
    return train(SCENARIO, tmp_path_factory.mktemp("run"), config=tiny_config)


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def record(folder):
    return json.loads((folder / "run.json").read_text())


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def events(folder):
    return EventAccumulator(str(folder)).Reload()


def test_a_run_describes_itself_and_keeps_its_best_checkpoint(trained):
    content = record(trained)
    assert load_scenario(trained / "scenario.yaml") == SCENARIO
    assert (content["format_version"], content["layout"]["row"][0]) == (2, "cpu_ratio")
    assert [one["steps"] for one in content["validations"]] == [256, 512]
    assert content["best"] == min(content["validations"][::-1], key=lambda one: one["score"])


def test_model_zip_opens_with_sb3_and_acts_as_the_weights_do(trained):
    env = gym.make(ENV)
    env.observation_space.seed(0)
    observations = np.array([env.observation_space.sample() for _ in range(50)])
    theirs = PPO.load(trained / "model.zip").predict(observations, deterministic=True)[0]
    np.testing.assert_equal(make_agent(trained, env).predict(observations)[0], theirs)
    assert len(set(theirs)) > 1


def test_one_seed_gives_one_result(trained, tiny_config, tmp_path):
    assert weights(train(SCENARIO, tmp_path / "a", config=tiny_config)) == weights(trained)
    assert weights(train(SCENARIO, tmp_path / "b", config=tiny_config, seed=1)) != weights(trained)


def test_a_run_is_never_replaced_unasked(run, tiny_config):
    before = weights(run)
    (run / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--resume"):
        train(SCENARIO, run, config=tiny_config)
    with pytest.raises(InputError, match="algo"):
        train(SCENARIO, run, config=tiny_config, algo="nope", overwrite=True)
    assert weights(run) == before
    train(SCENARIO, run, config=tiny_config, seed=1, overwrite=True)
    assert weights(run) != before
    assert (run / "notes.txt").read_text() == "mine"


def test_an_interrupted_run_acts_and_goes_on_from_its_checkpoint(
    tiny_config, tmp_path, monkeypatch
):
    def save_then_stop(*given, save=checkpoints.save_checkpoint):
        save(*given)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "save_checkpoint", save_then_stop)
        train(SCENARIO, tmp_path, config=tiny_config)
    first = record(tmp_path)["validations"]
    assert len(evaluate(SCENARIO, [str(tmp_path)], episodes=1)) == 1
    train(SCENARIO, tmp_path, resume=True)
    assert record(tmp_path)["validations"][:-1] == first
    assert record(tmp_path)["validations"][-1]["steps"] == 512
    # Adam's count of updates has gone on: 2 rollouts x 2 batches.
    state = PPO.load(tmp_path / "checkpoint.zip").policy.optimizer.state_dict()["state"]
    assert state[0]["step"] == 4


def test_a_config_with_more_steps_trains_on(run, tiny_config, tmp_path):
    (tmp_path / "longer.yaml").write_text(tiny_config.read_text().replace("512", "768"))
    train(SCENARIO, run, config=tmp_path / "longer.yaml", resume=True)
    assert record(run)["validations"][-1]["steps"] == 768


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"seed": 3}, "begun with seed 0"), ({"overrides": {"late_weight": 1}}, "another scenario")],
)
def test_resuming_as_something_else_is_refused(run, changes, message):
    with pytest.raises(InputError, match=message):
        train(SCENARIO, run, resume=True, **changes)


@pytest.mark.parametrize("algo", sorted(ALGORITHMS.keys() - {"factored-ppo"}))
def test_every_algorithm_trains_and_acts_from_its_weights(algo, tmp_path):
    on_policy = "n_steps: 32" + (", batch_size: 64" if algo != "a2c" else "")
    own = on_policy if "ppo" in algo or algo in ("a2c", "trpo") else "buffer_size: 500"
    config = tmp_path / "config.yaml"
    config.write_text(
        f"steps: 128\nenvs: 2\ncheckpoints: 1\nvalidation_episodes: 1\nhyperparameters: {{{own}}}"
    )
    folder = train(SCENARIO, tmp_path / "run", algo=algo, config=config)
    agents = {"weights": folder, "zip": ALGORITHMS[algo].load(folder / "model.zip")}
    assert evaluate(SCENARIO, agents, episodes=1)["cost_index"].nunique() == 1


def test_a_run_imports_the_module_it_names_only_when_allowed(tiny_config, tmp_path, monkeypatch):
    (tmp_path / "my_algo.py").write_text(
        "from stable_baselines3 import PPO\n"
        "def build(env, **settings):\n"
        "    return PPO('MlpPolicy', env, policy_kwargs={'net_arch': [5]}, **settings)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    folder = train(SCENARIO, tmp_path / "run", algo="my_algo:build", config=tiny_config)
    del sys.modules["my_algo"]
    with pytest.raises(InputError, match="--allow-code"):
        evaluate(SCENARIO, [str(folder)])
    with pytest.raises(InputError, match="name it with --algo"):
        train(SCENARIO, folder, resume=True, steps=1024)
    assert "my_algo" not in sys.modules
    assert len(evaluate(SCENARIO, [str(folder)], episodes=1, allow_code=True)) == 1


def test_acting_needs_no_pickle(run):
    before = evaluate(SCENARIO, [str(run)], episodes=2)
    for archive in run.glob("*.zip"):
        archive.unlink()
    assert evaluate(SCENARIO, [str(run)], episodes=2).equals(before)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("run.json", b'"format_version": 2', b'"format_version": 3', "a later scaleenv"),
        ("run.json", b'"cpu_ratio"', b'"moon_phase"', "no feature 'moon_phase'"),
        ("run.json", b"{", b"", "not valid JSON"),
        ("run.json", b" 64,", b" 32,", "does not fit"),
        ("run.json", b" 64,", b" 2000000000,", "does not fit"),
        ("weights.safetensors", b"{", b"[", "cannot be read"),
    ],
)
def test_a_damaged_run_is_explained(run, file, old, new, message):
    (run / file).write_bytes((run / file).read_bytes().replace(old, new))
    with pytest.raises(InputError, match=message):
        evaluate(SCENARIO, [str(run)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("envs: 2\nstep: 5", r"line 2: step: unknown key; did you mean 'steps'"),
        ("hyperparameters: {gama: 0.9}", "did you mean 'gamma'"),
        ("hyperparameters: {learning_rate: fast}", "learning_rate"),
        ("algo: factored-ppo", "is for the place and colocate tasks"),
        ("search: {population: 4, generations: 1}", "no weights to search"),
        ("objective: cost", "no such metric"),
        ("[1]", "expected keys"),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_written(text, message, tmp_path):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        train(SCENARIO, tmp_path / "run", config=tmp_path / "config.yaml")
    assert not (tmp_path / "run").exists()


def test_tensorboard_holds_terms_metrics_baselines_a_picture_and_settings(trained):
    own = events(trained / "tensorboard")
    tags = {"train/loss", "rollout/ep_rew_mean", "reward/late", "episode/cost_index"}
    assert tags <= set(own.Tags()["scalars"])
    logged = [event.value for event in own.Scalars("validation/cost_index")]
    assert logged == pytest.approx([one["score"] for one in record(trained)["validations"]])
    assert len(own.Images("validation/timeline")) == 2
    assert b"gae_lambda" in own.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    for baseline in ("hpa", "hpa-tuned", "oracle"):
        line = events(trained / "tensorboard" / baseline).Scalars("validation/cost_index")
        assert [event.step for event in line] == [0, 256, 512]
        assert len({event.value for event in line}) == 1
        assert len(list((trained / "tensorboard" / baseline).iterdir())) == 1


@pytest.mark.parametrize("make", [gym.make, lambda name, **keys: make_vec_env(name, 2, **keys)])
def test_the_callback_works_in_a_users_own_script(make, tmp_path):
    model = PPO("MlpPolicy", make(ENV, episode="10m"), n_steps=64, tensorboard_log=str(tmp_path))
    model.learn(256, TensorBoardCallback(every=128, episodes=2, baselines=["hpa:target=0.7"]))
    own = events(tmp_path / "PPO_1")
    assert {"reward/replicas", "episode/late_pct"} <= set(own.Tags()["scalars"])
    assert [event.step for event in own.Scalars("validation/cost_index")] == [128, 256]
    assert events(tmp_path / "PPO_1" / "hpa target=0.7").Scalars("validation/cost_index")


def test_a_run_is_named_by_its_folder_which_may_be_under_the_home(run, monkeypatch):
    monkeypatch.setenv("HOME", str(run.parent))
    assert list(evaluate(SCENARIO, "static,~/run", 1)["agent"]) == ["static", "~/run"]
    with pytest.raises(InputError, match="give the run folder"):
        evaluate(SCENARIO, [run / "model.zip"])


def test_a_runs_agent_is_rebuilt_for_the_scenario_that_it_is_evaluated_on(run):
    agents = {"made": make_agent(run, gym.make(ENV)), "folder": run}
    frame = evaluate("autoscale/shop", agents, 1, overrides={"episode": "5m"})
    assert frame["return"].nunique() == 1


def test_resuming_a_finished_run_says_so(run, capsys):
    train(SCENARIO, run, resume=True, verbose=True)
    assert "has its 512 steps already" in capsys.readouterr().err
