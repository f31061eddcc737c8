"""A user's own reward, load and forecaster, and a world that differs from its description."""

import pickle
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from model.worlds import column, play, service, world

from scaleenv import InputError, load_scenario
from scaleenv.wrappers import ForecastObservation, VectorForecastObservation

ENV = "scaleenv/Autoscale-v0"
HOLD = 5
MODULE = """
def frugal(step):
    return -step.core_seconds

def steps(times, rng):
    return 100 + rng.integers(50) + 0 * times
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("mine", None)


def rewards(env, actions):
    env.reset(seed=0)
    return np.array([env.step(action)[1] for action in actions])


def test_a_function_can_rebuild_the_built_in_reward():
    def cost(step):
        work = step.requests * 0.05
        return (work - step.core_seconds - 10 * work * (step.late + step.dropped)) / (8 * 30)

    actions = [0, 0, 5, 5, 10, 10, 5, 5]
    assert rewards(gym.make(ENV, reward=cost), actions) == pytest.approx(
        rewards(gym.make(ENV), actions)
    )


def test_named_functions_work_alone_in_a_batch_and_after_pickling(mine):
    options = {"reward": "mine:frugal", "overrides": {"services.0.load": "mine:steps"}}
    alone = pickle.loads(pickle.dumps(gym.make(ENV, **options)))
    together = rewards(gym.make_vec(ENV, 3, **options), [[HOLD] * 3] * 4)
    assert list(together[:, 0]) == list(rewards(alone, [HOLD] * 4))
    assert together[0, 0] == -30 * alone.unwrapped.batch.readings["ready"].item()
    assert len(set(together[0])) > 1


def test_churn_adds_to_a_custom_reward():
    env = gym.make(ENV, reward={"function": lambda step: step.change[:, 0], "churn": 240})
    env.reset(seed=0)
    _, reward, *_, info = env.step(4)
    assert (reward, info["reward_custom"], info["reward_churn"]) == (-2, -1, -1)


def test_a_function_in_place_of_a_pattern_is_scaled_to_its_mean_and_says_so():
    overrides = {"services.0.load.function": lambda times, rng: np.full(len(times), 2)}
    env = gym.make(ENV, overrides=overrides)
    env.reset(seed=0)
    assert env.unwrapped.batch.rates == pytest.approx(160)
    assert "scaled by 80" in env.unwrapped.batch.notes[0]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"reward": lambda step: 1.0}, r"should return numbers of shape \(1, 1\)"),
        ({"reward": lambda step: step.late * np.nan}, "NaN"),
        ({"reward": "mine:absent"}, "no function or class 'absent'"),
        ({"reward.function": "frugal"}, "reward.function: should be a function"),
        ({"reward.kind": "custom"}, "go together"),
        ({"reward": "gone:lambda#99"}, "only in the process that passed it"),
        ({"services.0.load": lambda times, rng: 5}, "a rate for each of the 721 times"),
        ({"services.0.load": lambda times, rng: -1 - times}, "finite and >= 0"),
        ({"services.0.load": {"function": "mine:steps", "noise": 1}}, "load.noise: unknown key"),
        ({"mismatch.load": [1.3, 0.7]}, "the lower one first"),
        ({"mismatch.load": "30%"}, "a factor or a range"),
    ],
)
def test_a_wrong_piece_is_explained(mine, overrides, message):
    with pytest.raises(InputError, match=message):
        rewards(gym.make(ENV, overrides=overrides), [HOLD])


def test_a_scenario_in_a_run_folder_names_no_code_unless_allowed(mine):
    path = mine / "scenario.yaml"
    path.write_text("task: autoscale\nreward: mine:frugal\n")
    assert load_scenario(path).reward.function == "mine:frugal"
    (mine / "run.json").touch()
    with pytest.raises(InputError, match="--allow-code"):
        gym.make(ENV, scenario=path, episode="1h")
    assert "mine" not in sys.modules
    assert load_scenario(path, allow_code=True) == load_scenario(path, {"reward": "mine:frugal"})


def test_the_forecast_is_set_against_the_replicas():
    inner = gym.make(ENV, services=[service(100, 10)], action="replicas")
    env = ForecastObservation(inner, lambda history, ahead: history[:, -1] * ahead, ahead="2m")
    observation, _ = env.reset(seed=0)
    assert observation[-1] == pytest.approx((500 - 200) / (500 + 200))
    assert list(observation[:-1]) == list(inner.reset(seed=0)[0])
    with pytest.raises(InputError, match="a rate for each row"):
        ForecastObservation(inner, lambda history, ahead: history).reset()


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
def test_the_forecast_wrappers_agree_across_an_episodes_end():
    options = {"scenario": "autoscale/llm-serving", "episode": "2m"}
    alone = ForecastObservation(gym.make(ENV, **options))
    check_env(alone, skip_render_check=True)
    envs = VectorForecastObservation(gym.make_vec(ENV, 2, **options))
    ours = [envs.reset(seed=0)[0]] + [envs.step([[6, 6]] * 2)[0] for _ in range(6)]
    theirs = [alone.reset(seed=0)[0]] + [alone.step([6, 6])[0] for _ in range(4)]
    theirs += [alone.reset()[0], alone.step([6, 6])[0]]
    assert np.array(ours)[:, 0] == pytest.approx(np.array(theirs))
    assert ours[0] in envs.observation_space


def test_a_mismatch_is_the_other_world_under_the_old_description():
    mismatch = {"startup": 2, "cpu_per_request": 1.25, "load": 1.5}
    told = world(service(100, startup="1m"), mismatch=mismatch)
    real = world(service(150, startup="2m", cpu_per_request="62.5ms"))
    actions = [[8]] * 3 + [[14]] * 8
    logs = play(told, actions), play(real, actions)
    for name in ("ready", "cpu", "p95_ms", "late_pct"):
        assert column(logs[0], name) == pytest.approx(column(logs[1], name))
    assert told.metrics(0) == pytest.approx(real.metrics(0))
    assert told.services.specs == world(service(100, startup="1m")).services.specs


def test_only_measurements_tell_an_agent_of_a_mismatch():
    first = [world(service(), mismatch={"startup": factor}).observations for factor in (1, 3)]
    assert np.array_equal(*first)


def test_each_episode_draws_its_own_mismatch_from_the_range():
    envs = gym.make_vec(ENV, 200, services=[service(100)], mismatch={"load": [0.7, 1.3]})
    envs.reset(seed=0)
    rates = envs.unwrapped.batch.rates[:, 0, 0]
    assert np.quantile(rates, [0, 0.5, 1]) == pytest.approx([70, 100, 130], abs=4)
