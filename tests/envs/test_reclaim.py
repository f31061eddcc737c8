"""Reclaim-v0's accounts, and the scenarios that it refuses."""

import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from model.core_worlds import NO_CONTENTION, pool

from scaleenv import InputError, load_scenario
from scaleenv.envs.reclaim.observation import FEATURES
from scaleenv.scenario.reclaim import ReclaimScenario

ID = "scaleenv/Reclaim-v0"
HOLD = 2


def last_info(env, action):
    env.reset(seed=0)
    while not (step := env.step(action))[3]:
        assert step[0] in env.observation_space
    return step[4]


def test_the_accounts_of_two_pools_one_of_which_is_overloaded():
    services = [
        pool("easy", rps=1000, initial=30, work_spread=0),
        pool("hard", rps=2000, initial=10),
    ]
    env = gym.make(ID, services=services, node=NO_CONTENTION)
    info = last_info(env, [HOLD, HOLD])
    # The second pool serves half of its 20 cores' worth, all of it late.
    assert info["cost_index"] == pytest.approx((40 + 10 * 20) / 30, rel=1e-3)
    assert (info["kept_core_hours"], info["reclaimed_core_hours"]) == pytest.approx((40, 54))
    assert (info["late_pct"], info["dropped_pct"]) == pytest.approx((100 / 3, 100 / 3), rel=1e-3)
    terms = [info[f"reward_{name}"] for name in ("work", "cores", "late")]
    assert terms == pytest.approx([1, -40 / 30, -200 / 30])
    assert info["resizes"] == info["masked_actions"] == 0


def test_a_pool_without_requests_has_finite_figures():
    info = last_info(gym.make(ID, services=[pool(rps=0)], episode="1m"), HOLD)
    assert (info["cost_index"], info["late_pct"]) == (1, 0)


def test_the_load_does_not_depend_on_the_actions():
    loads = []
    for action in (0, 6):
        env = gym.make(ID, scenario="reclaim/bursty", episode="5m", record=True)
        last_info(env, action)
        loads.append(env.unwrapped.batch.history(0)["rps"])
    np.testing.assert_equal(*loads)


@pytest.mark.parametrize("regulator", ["katalyst", "dummy", "none", None, {"since": "decrease"}])
def test_a_regulator_survives_being_written_and_read(regulator, tmp_path):
    scenario = load_scenario("reclaim/two-pools", {"regulator": regulator})
    (tmp_path / "own.yaml").write_text(scenario.to_yaml())
    assert load_scenario(tmp_path / "own.yaml") == scenario


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"services.feed.cores": {"min": 20, "max": 10}}, "1.cores: min (20) is above max (10)"),
        ({"services.0.cores.min": 88}, "cores.min come to 92, but the node has 90"),
        ({"services.0.cores.initial": 88}, "cores.initial come to 92, but the node has 90"),
        ({"services.0.cores.initial": 2}, "initial (2) is below min (4)"),
        ({"services.0.cores": {"initial": 12, "max": 8}}, "initial (12) is above max (8)"),
        ({"node.cpus": 6}, "leave none of the 6 cpus"),
        ({"services.0.slo": "10ms"}, "the slo of 'search' (10ms) cannot be met"),
        ({"services.0.slo": "13ms"}, "the slo of 'search' (13ms) cannot be met"),
        ({"services.0.timeout": "10ms"}, "timeout is shorter than slo"),
        ({"services.1.name": "search"}, "two services are named 'search'"),
        ({"regulator": "catalyst"}, "did you mean 'katalyst'"),
        ({"regulator": False}, "unknown kind 'False'; choose from katalyst, dummy, none"),
        ({"regulator": {"kind": "dummy", "max_up": 4}}, "regulator.max_up: unknown key"),
        ({"regulator.max_dwn": 4}, "did you mean 'max_down'"),
        ({"episode": "1s"}, "must be 1 to 200,000 times interval"),
    ],
)
def test_a_wrong_scenario_is_refused_with_its_cause(overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        gym.make(ID, scenario="reclaim/two-pools", overrides=overrides)


def test_the_manual_names_every_key_and_feature():
    manual = (Path(__file__).parents[2] / "docs/reclaim.md").read_text(encoding="utf-8")
    named = {word for code in re.findall(r"`([\w.]+)`", manual) for word in code.split(".")}
    schema = ReclaimScenario.model_json_schema()
    of_loads = re.compile("Load|Event")
    parts = [schema, *(part for name, part in schema["$defs"].items() if not of_loads.search(name))]
    assert {*FEATURES, *(key for part in parts for key in part["properties"])} - named == set()
