"""Costs, own rewards, several scenarios, several agents and forks."""

from contextlib import suppress
from itertools import product

import gymnasium as gym
import mo_gymnasium
import numpy as np
import pytest
from envs.test_contract import VARIANTS, run_to_end
from importing.verdicts import WAVE, write_load
from pettingzoo.test import parallel_api_test, parallel_seed_test

import scaleenv
from scaleenv.wrappers import RewardTerms, VectorRewardTerms
from scaleenv_agents import make_agent, make_ppo, make_vec_env
from scaleenv_agents.learning.adapters import Autoscaling

AUTOSCALE = "scaleenv/Autoscale-v0"
FAMILY = ["autoscale/diurnal", "autoscale/bursty", "autoscale/slow-start"]
every_variant = pytest.mark.parametrize(("env_id", "options"), VARIANTS)
# A step's quantity, the episode's metric that its sum gives, and the factor between them.
SUMS = {
    "Place": [("cost", lambda end: end["pods_refused"])],
    "Provision": [("dollars", lambda end: end["bill_usd"])],
    "Cluster": [("dollars", lambda end: end["bill_usd"])],
    "Reclaim": [("core_seconds", lambda end: 3600 * end["kept_core_hours"])],
    "Colocate": [("cost", lambda end: end["unplaced_instances"] + end["unplaced_tasks"])],
}


def played(env_id, options, **more):
    env = gym.make(env_id, **options, **more)
    env.reset(seed=2)
    return run_to_end(env)


@every_variant
def test_quantities_add_up_to_the_metrics_and_the_cost_is_what_the_reward_weighs(env_id, options):
    infos = [step[4] for step in played(env_id, options)]
    total, end = {key: sum(info[key] for info in infos) for key in infos[0]}, infos[-1]
    assert min(info["cost"] for info in infos) >= 0
    for name, metric in SUMS.get(env_id[9:-3], ()):
        assert total[name] == pytest.approx(metric(end))
    if "requests" in total:
        assert 100 * total["late_requests"] / total["requests"] == pytest.approx(end["late_pct"])
    for term in total.keys() & {"reward_late", "reward_pending"}:
        scenario = gym.make(env_id, **options).unwrapped.scenario
        weight = scenario.late_weight if term == "reward_late" else scenario.pending_weight
        assert total[term] == pytest.approx(-weight * total["cost"])


@every_variant
def test_a_function_is_the_reward_and_changes_nothing_else(env_id, options):
    def reward(step):
        return -step.cost - 1 if hasattr(step, "cost") else -np.ones(len(step.late))

    ours, plain = played(env_id, options, reward=reward), played(env_id, options)
    for (seen, paid, *_, info), (usual, *_, before) in zip(ours, plain, strict=True):
        assert paid == -1 - info["cost"] * (env_id != AUTOSCALE)
        assert paid == sum(value for key, value in info.items() if key.startswith("reward_"))
        assert (seen == usual).all()
        assert all(info[key] == before[key] for key in before if not key.startswith("reward_"))


def test_the_terms_are_a_vector_that_mo_gymnasium_weighs():
    weights = np.array([0.0, 1, 3, 0])
    env = mo_gymnasium.wrappers.LinearReward(RewardTerms(gym.make(AUTOSCALE)), weights)
    env.reset(seed=0)
    _, reward, *_, info = env.step(0)
    assert reward == pytest.approx(info["reward_replicas"] + 3 * info["reward_late"])
    envs = VectorRewardTerms(gym.make_vec(AUTOSCALE, 2))
    envs.reset(seed=0)
    np.testing.assert_equal(envs.step([0, 0])[1][0], info["vector_reward"])


def under_the_hpa(scenario, seed, **options):
    env = gym.make(AUTOSCALE, scenario=scenario, action="replicas", episode="20m")
    agent, (seen, drawn), over = make_agent("hpa", env), env.reset(seed=seed, **options), False
    while not over:
        seen, _, _, over, info = env.step(agent.predict(seen)[0])
    return drawn, info


@pytest.mark.parametrize("scenarios", [FAMILY, lambda rng: FAMILY[rng.integers(3)]])
def test_an_episode_of_several_scenarios_is_that_of_the_one_that_was_drawn(scenarios):
    names = set()
    for seed in range(8):
        drawn, end = under_the_hpa(scenarios, seed)
        assert end == under_the_hpa(drawn["scenario"], seed)[1]
        names.add(drawn["scenario"])
    assert names == set(FAMILY)
    assert under_the_hpa(scenarios, 0, options={"scenario": FAMILY[2]})[0]["scenario"] == FAMILY[2]

    keys = {"scenario": scenarios, "episode": "2m"}
    native, plain = (gym.make_vec(AUTOSCALE, 4, mode, **keys) for mode in (None, "sync"))
    np.testing.assert_equal(native.reset(seed=1), plain.reset(seed=1))
    for step in range(20):
        ours, theirs = (envs.step(np.arange(4) + step % 5) for envs in (native, plain))
        np.testing.assert_equal(ours[:4], theirs[:4])
        np.testing.assert_equal(ours[4].get("scenario"), theirs[4].get("scenario"))


def test_what_cannot_be_mixed_or_chosen_is_refused():
    with pytest.raises(scaleenv.InputError, match="same observation_space, but autoscale/shop"):
        gym.make(AUTOSCALE, scenario=["autoscale/diurnal", "autoscale/shop"])
    for scenario, options, message in (
        (FAMILY, {"senario": 1}, "did you mean 'scenario'"),
        (FAMILY, {"scenario": 3}, "none of the 3"),
        (FAMILY[0], {"scenario": 0}, "has one"),
    ):
        for env in (
            gym.make(AUTOSCALE, scenario=scenario),
            gym.make_vec(AUTOSCALE, 2, scenario=scenario),
        ):
            with pytest.raises(scaleenv.InputError, match=message):
                env.reset(options=options)


def test_our_ppo_learns_on_a_list():
    model = make_ppo(make_vec_env(AUTOSCALE, 4, scenario=FAMILY), batch_size=128).learn(300)
    assert len({own.description for own in model.env.get_attr("scenario")}) == 3


def test_a_reset_mask_reseeds_no_other_row():
    ours, untouched = (gym.make_vec(AUTOSCALE, 2, episode="1m") for _ in range(2))
    ours.reset(seed=0), untouched.reset(seed=0)
    ours.reset(seed=7, options={"reset_mask": np.array([True, False])})
    for _ in range(5):
        np.testing.assert_equal(ours.step([5, 5])[0][1], untouched.step([5, 5])[0][1])


@pytest.mark.parametrize("env_id", [AUTOSCALE, "scaleenv/Place-v0"])
def test_a_batch_is_cut_as_time_limit_cuts(env_id):
    native = gym.make_vec(env_id, 2, max_episode_steps=3)
    plain = gym.vector.SyncVectorEnv([lambda: gym.make(env_id, max_episode_steps=3)] * 2)
    native.reset(seed=0), plain.reset(seed=0)
    for _ in range(9):
        np.testing.assert_equal(native.step([1, 1])[:4], plain.step([1, 1])[:4])
    sb3 = make_vec_env(env_id, 2, max_episode_steps=1)
    sb3.reset()
    assert sb3.step(np.array([1, 1]))[3][1]["TimeLimit.truncated"]


def test_sb3s_get_attr_answers_for_one_row():
    env = make_vec_env(AUTOSCALE, 6, seed=0, scenario=FAMILY)
    env.reset()
    drawn = [scaleenv.load_scenario(info["scenario"]) for info in env.reset_infos]
    assert env.get_attr("scenario") == drawn and env.get_attr("scenario", 4) == [drawn[4]]
    np.testing.assert_equal(env.get_attr("action_masks", 2)[0](), env.action_masks()[2])
    assert not env.has_attr("num_envs")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("autoscale/shop", {}),
        ("autoscale/diurnal", {"action": "ratio"}),
        ("cluster/shop", {}),
        ("reclaim/two-pools", {}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_tests_pass(name, options):
    parallel_api_test(scaleenv.parallel_env(name, episode="10m", **options), 100)
    parallel_seed_test(lambda: scaleenv.parallel_env(name, episode="10m", **options), 30)


def test_each_agent_sees_and_is_paid_what_our_trainer_is():
    env, whole = (
        scaleenv.parallel_env("autoscale/shop"),
        gym.make(AUTOSCALE, scenario="autoscale/shop"),
    )
    env.reset(seed=0), whole.reset(seed=0)
    adapter, actions = Autoscaling(whole.unwrapped.batch), np.arange(len(env.agents)) % 11
    seen, paid, *_ = env.step(dict(zip(env.agents, actions, strict=True)))
    np.testing.assert_equal([*seen.values()], adapter.observations(whole.step(actions)[0]))
    assert [*paid.values()] == adapter.rewards()[0].tolist()
    assert scaleenv.parallel_env("cluster/shop").possible_agents[-1] == "nodes"


@every_variant
def test_a_fork_has_the_same_past_and_leaves_the_original_alone(env_id, options):
    env, untouched = (gym.make(env_id, record=True, **options).unwrapped for _ in range(2))
    for own in (env, untouched):
        own.reset(seed=3)
        own.action_space.seed(0)
        for _ in range(5):
            own.step(own.action_space.sample())
    forks = [env.fork(seed) for seed in (3, 3, 4)]
    np.testing.assert_equal(forks[0].batch.observations, env.batch.observations)
    np.testing.assert_equal(forks[0].batch.history(0), env.batch.history(0))
    assert forks[0].batch.metrics(0) == env.batch.metrics(0)
    first, again, other, true = ([step[0] for step in run_to_end(x)] for x in (*forks, env))
    np.testing.assert_equal(first, again)
    np.testing.assert_equal(true, [step[0] for step in run_to_end(untouched)])
    if not ("Colocate" in env_id or "batch" in options.get("scenario", "")):  # which hide nothing
        assert not (np.array_equal(first, true) or np.array_equal(first, other))
    assert not np.array_equal(forks[0].reset()[0], env.reset()[0])


@pytest.mark.parametrize("name", ["bursty", "scale-to-zero", "cron-jobs", "a trace"])
def test_a_forks_load_owes_nothing_to_the_true_future(name, tmp_path):
    keys = {"scenario": f"autoscale/{name}", "episode": "1h"}
    if name == "a trace":
        load = {"trace": str(write_load(tmp_path / "load.csv", WAVE))}
        keys |= {"scenario": "autoscale/diurnal", "overrides": {"services.0.load": load}}
    envs = gym.make_vec(AUTOSCALE, 4, **keys)
    envs.reset(seed=0)
    for _ in range(10):
        envs.step([5] * 4)
    before = envs.fork(0).batch.rates
    np.testing.assert_equal(before[..., :11], envs.batch.rates[..., :11])
    assert not np.array_equal(before, envs.batch.rates)
    envs.batch.rates[..., 11:] = np.nan
    np.testing.assert_equal(envs.fork(0).batch.rates, before)


@pytest.mark.property
def test_a_forks_load_is_as_likely_as_the_true_one():
    """Its first steps' changes have the true ones' spread, and no correlation with them."""
    envs = gym.make_vec(AUTOSCALE, 1500, episode="10m")
    envs.reset(seed=0)
    true, ours = (np.log(x.batch.rates[:, 0]) for x in (envs, envs.fork(0)))
    for step in (1, 4, 20):
        theirs, own = (rates[:, step] - rates[:, 0] for rates in (true, ours))
        assert own.std() == pytest.approx(theirs.std(), rel=0.08)
        assert abs(np.corrcoef(own, theirs)[0, 1]) < 0.12


@pytest.mark.parametrize(
    ("env_id", "options"),
    [("Place", {"scenario": "place/churn", "sample_nodes": 20}), ("Provision", {"episode": "3h"})],
)
def test_a_fork_forgets_when_the_present_pods_leave(env_id, options):
    env = gym.make(f"scaleenv/{env_id}-v0", **options).unwrapped
    env.reset(seed=0)
    for _ in range(60):
        env.step(0)
    true, ours = (getattr(x.batch, "pools", x.batch).pods for x in (env, env.fork(0)))
    rows = np.flatnonzero(true.table["leaves"][0] > true.ledgers["now"][0])
    rows = rows[true.table["phase"][0, rows] > 0]
    assert len(rows) > 10 and (ours.table["leaves"][0, rows] != true.table["leaves"][0, rows]).all()
    assert (ours.table["leaves"][0, rows] > true.ledgers["now"][0]).all()


def test_a_rule_is_forked_with_its_memory():
    env = gym.make(AUTOSCALE, action="replicas", overrides={"services.0.replicas.initial": 90})
    rule, (seen, _) = make_agent("hpa", env), env.reset(seed=0)
    seen = env.step(rule.predict(seen)[0])[0]
    fork, copy = env.unwrapped.fork_with(0, rule)
    assert copy.batch is fork.batch and copy.predict(seen)[0] == 90  # its window holds them
    assert make_agent("hpa", fork).predict(seen)[0] < 90


def test_what_would_not_fit_in_memory_is_refused_at_once():
    services = [{"name": f"s{i}", "replicas": {"max": 5}} for i in range(1000)]
    with pytest.raises(scaleenv.InputError, match="GiB, over the limit"):
        gym.make_vec(AUTOSCALE, 20, services=services, episode="60d")


def numbers_in(keys, path=""):
    for key, value in keys.items() if isinstance(keys, dict) else enumerate(keys[:1]):
        if isinstance(value, dict | list):
            yield from numbers_in(value, f"{path}{key}.")
        elif type(value) is float:
            yield f"{path}{key}"


@pytest.mark.parametrize(
    "name", ["autoscale/jvm", "cluster/gpu-inference", "provision/mixed-pools", "reclaim/bursty"]
)
def test_no_accepted_number_gives_an_infinite_reward(name):
    scenario, accepted = scaleenv.load_scenario(name, {"episode": "5m"}), 0
    for key, number in product(numbers_in(scenario.to_dict()), (1e308, 1e9, 1e-308)):
        with suppress(scaleenv.InputError), np.errstate(all="ignore"):
            env_id = f"scaleenv/{scenario.task.title()}-v0"
            steps = played(env_id, {"scenario": scenario, "overrides": {key: number}})
            assert np.isfinite(np.float32([step[1] for step in steps])).all(), (key, number)
            accepted += 1
    assert accepted > 10


def test_a_batchs_info_holds_scenarios_as_they_were_given():
    given = [FAMILY[0], *({"base": FAMILY[1], "late_weight": weight} for weight in (3, 0.5))]
    info = gym.make_vec(AUTOSCALE, 3, scenario=given).reset(options={"scenario": [2, 0, 1]})[1]
    assert info["scenario"].tolist() == [given[2], given[0], given[1]]
