import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from scipy import stats
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import VecNormalize

from scaleenv import InputError, load_scenario
from scaleenv.wrappers import ForecastObservation
from scaleenv_agents import TensorBoardCallback, evaluate, make_agent, make_vec_env
from scaleenv_agents.core.statistics import estimate, independent_episodes
from scaleenv_agents.evaluation.comparison import compare
from scaleenv_agents.evaluation.summary import summarise

SHORT = {"episode": "20m"}


class Always:
    def __init__(self, action, **declared):
        self.action, self.seen, self.masks = action, [], []
        vars(self).update(declared)

    def predict(self, obs, state=None, episode_start=None, deterministic=True, action_masks=None):
        self.seen.append((obs, state, episode_start[0]))
        self.masks.append(action_masks)
        return np.array([self.action]), (state or 0) + 1


def test_separate_episodes_get_students_interval():
    values = np.random.default_rng(0).normal(size=12)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(values, 12) == pytest.approx(((low + high) / 2, (high - low) / 2))


def test_intervals_cover_the_truth_when_episodes_overlap():
    rng, length, starts = np.random.default_rng(0), 100, np.arange(20) * 20
    worth = independent_episodes(np.maximum(1 - abs(starts[:, None] - starts) / length, 0))
    traces = rng.normal(size=(2000, starts[-1] + length))
    samples = np.array([traces[:, start : start + length].mean(axis=1) for start in starts]).T

    def coverage(count):
        return np.mean([not estimate(sample, count).excludes_zero() for sample in samples])

    assert 0.93 < coverage(worth) < 0.99
    assert coverage(20) < 0.7


@pytest.mark.filterwarnings("ignore::scaleenv.InputWarning")
def test_one_short_trace_gives_no_verdict(tmp_path):
    trace = tmp_path / "short.csv"
    rows = [f"2024-05-01 {m // 60:02}:{m % 60:02},{900 + m % 7}" for m in range(120)]
    trace.write_text("\n".join(["time,requests", *rows]))
    scenario = load_scenario("autoscale/diurnal", {"services.0.load.trace": trace})
    comparison = compare(scenario, ["static", "static:replicas=90"], 20, 0)
    assert comparison.worth == pytest.approx(1)
    assert "too few for an interval" in comparison.notes[-1]
    assert summarise(comparison, ["cost_index"])[1].verdict == "no clear difference"


def test_one_episode_is_compared_without_intervals():
    comparison = compare(
        load_scenario("autoscale/diurnal", SHORT), ["hpa", "static:replicas=90"], 1, 0
    )
    row = summarise(comparison, ["cost_index"])[1]
    assert row.verdict == "worse in this episode"
    assert float(row.cells[0]) == pytest.approx(
        comparison.results[row.agent].mean("cost_index"), abs=0.01
    )


def test_verdicts_are_paired_against_the_best_baseline():
    scenario = load_scenario("autoscale/diurnal", SHORT)
    agents = {"a": "static:replicas=90", "b": "hpa", "c": "hpa:tolerance=0.1", "d": "oracle"}
    rows = summarise(compare(scenario, agents, 10, 0), ["cost_index"])
    assert [row.verdict for row in rows] == [
        "worse",
        "best baseline",
        "no clear difference",
        "better (knows the future)",
    ]


def test_a_users_agent_gets_masks_its_state_and_the_environment_it_declares():
    halved = lambda env: gym.wrappers.TransformObservation(env, lambda obs: obs / 2, None)  # noqa: E731
    plain = Always(30, env_options={"action": "replicas"})
    wrapped = Always(30, env_options={"action": "replicas"}, wrappers=[halved])
    agents = {"plain": plain, "wrapped": wrapped, "rule": "static:replicas=30"}
    frame = evaluate("autoscale/diurnal", agents, episodes=2, overrides=SHORT)
    assert (frame.groupby("episode")["cost_index"].nunique() == 1).all()
    np.testing.assert_equal(wrapped.seen[3][0], plain.seen[3][0] / 2)
    assert [seen[1:] for seen in plain.seen[39:42]] == [(39, False), (None, True), (1, False)]
    assert plain.masks[0].tolist() == [[False] + [True] * 100]


def test_an_agent_cannot_ask_for_an_easier_world():
    with pytest.raises(InputError, match="another world"):
        evaluate("autoscale/stabilized", {"cheat": Always(5, env_options={"guard.kind": "none"})})


def test_an_sb3_model_is_given_the_action_mode_that_it_was_built_for():
    model = SAC("MlpPolicy", gym.make("scaleenv/Autoscale-v0", action="ratio"), buffer_size=10)
    frame = evaluate("autoscale/diurnal", {"sac": model}, episodes=2, overrides=SHORT)
    assert frame[["agent", "episode"]].to_numpy().tolist() == [["sac", 0], ["sac", 1]]


def test_a_model_is_shown_observations_as_its_vec_normalize_scales_them():
    env = VecNormalize(make_vec_env("scaleenv/Autoscale-v0", split="test", **SHORT), training=False)
    env.obs_rms.mean[:], env.obs_rms.var[:] = 0.3, 0.01
    model = MaskablePPO("MlpPolicy", env, seed=0)
    expected, _ = evaluate_policy(model, env, 1)
    frame = evaluate("autoscale/diurnal", {"model": model}, episodes=1, overrides=SHORT)
    assert frame["return"].item() == pytest.approx(expected)


def test_a_model_with_undeclared_wrappers_is_refused_before_it_trains():
    model = PPO("MlpPolicy", ForecastObservation(gym.make("scaleenv/Autoscale-v0", **SHORT)))
    with pytest.raises(InputError, match=r"shape \(44,\).*model\.wrappers"):
        model.learn(100, TensorBoardCallback())
    assert model.num_timesteps == 0
    model.wrappers = [ForecastObservation]
    assert len(evaluate("autoscale/diurnal", {"model": model}, episodes=1, overrides=SHORT)) == 1


def test_a_baseline_runs_under_sb3_contribs_evaluation():
    env = make_vec_env("scaleenv/Autoscale-v0", seed=0, split="test", action="replicas", **SHORT)
    mean, _ = evaluate_policy(make_agent("hpa", env), env, 1)
    assert mean == pytest.approx(evaluate(env.scenario, ["hpa"], 1)["return"].item())


def test_a_class_is_no_agent():
    with pytest.raises(InputError, match="give an instance"):
        evaluate("autoscale/diurnal", {"mine": Always})


def test_an_agent_needs_a_label():
    with pytest.raises(InputError, match="expected a list, or labels"):
        evaluate("autoscale/diurnal", Always(5))
