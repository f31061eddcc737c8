"""The regulator and the policies against the figures of Katalyst's own tests."""

import json

import numpy as np
import pytest
from model.core_worlds import info, node, overwrite, pool, state

from scaleenv import load_scenario
from scaleenv.control.cores.canonical import FALLBACK_CORES, Canonical, CanonicalOptions
from scaleenv.control.cores.rama import INDICATORS, Rama, RamaOptions
from scaleenv.model.core_pools import reclaimed


@pytest.fixture(scope="module")
def cases(data):
    return json.loads(data("katalyst/regulator_cases.json").read_text())


def gains(pid):
    return pid["kp_up"], pid["kp_down"], pid["deadband_above"], pid["deadband_below"]


def test_the_defaults_are_katalysts(cases):
    scenario, rama = load_scenario("reclaim/shared-node"), RamaOptions()
    ours = {
        "max_ramp_up": scenario.regulator.max_up,
        "max_ramp_down": scenario.regulator.max_down,
        "min_ramp_down_period_s": scenario.regulator.down_period,
        "sync_period_s": scenario.interval,
        "reserved_for_allocate": scenario.reserve,
        "reserved_for_reclaim": scenario.node.min_reclaimed,
        "min_pool": scenario.services[0].cores.min,
        "usage_multiplier": CanonicalOptions().multiplier,
        "fallback_cores": FALLBACK_CORES,
    }
    assert ours.items() <= cases["constants"].items()
    targets = cases["default_targets_at_2026_head"]["shared"]
    for name in INDICATORS:
        assert rama.gains(name) == (targets.get(name, 0), *gains(cases["default_pid"][name]))


def test_rama(cases):
    # Memory bandwidth is not modelled, so its controller runs in the usage ratio's place.
    places = {"sched_wait": "sched_wait", "cpi": "cpi", "mem_bandwidth": "usage_ratio"}
    assert len(cases["rama_policy_tests"]) == 4
    for case in cases["rama_policy_tests"]:
        (least, most), size = case["bounds"], case["current_size"]
        batch = node(pool(initial=size, least=least, most=most), reserve=case["reserve"])
        rama, readings = Rama([RamaOptions()], batch.pools.specs, 5, 1), batch.readings.copy()
        rama.gains["target"] = 0
        for name, (current, target) in case["indicator_current_target"].items():
            rama.gains[0, INDICATORS.index(places[name])] = target, *gains(cases["test_pid"][name])
            if name == "mem_bandwidth":
                readings["usage"] = current * size
            else:
                readings[name] = current
        raw = rama.decide(readings).item()
        assert case["expected_raw"] in (None, pytest.approx(raw, abs=1e-12))
        assert state(batch, raw) == [case["expected_regulated"]]


def test_canonical(cases):
    assert len(cases["canonical_policy_tests"]) == 3
    for case in cases["canonical_policy_tests"]:
        batch = node(pool(rps=0, pods=1, cpu=case["request"]))
        readings = batch.readings
        readings["usage"], readings["missing"] = case["usage"] or 0, case["usage"] is None
        readings["starting"] = case["starting_up"]
        policy = Canonical([CanonicalOptions()], batch.pools.specs, 5, 1)
        assert policy.decide(readings).item() == case["expected_raw"]


def test_the_advisor(cases):
    given = cases["advisor_tests"]["node"]
    machine = {"cpus": given["cpus"], "system": given["system_pool"]}
    machine["min_reclaimed"] = given["reserved_for_reclaim"]
    assert len(cases["advisor_tests"]["cases"]) == 5
    for case in cases["advisor_tests"]["cases"]:
        pools = case["pools"]
        batch = node(*[pool(f"p{i}") for i in range(len(pools) or 1)], node=machine, action="cores")
        assert batch.pools.specs[["min", "max"]][0].item() == tuple(case["bounds"])
        if pools:
            assert {own["reserve"] for own in pools} == {batch.reserve}
            overwrite(batch, *[own["current_size"] for own in pools])
            # No action states more than the node has, and more makes no difference here.
            batch.step([min(own["raw"], case["bounds"][1]) for own in pools])
        states = batch.pools.states[0, : len(pools)]
        assert states["size"].tolist() == case["expected_sizes"]
        machine_row = batch.pools.node.view(np.recarray)[0]
        assert reclaimed(machine_row, states) == case["expected_reclaimed"]


@pytest.mark.parametrize("action", ["cores", "continuous"])
def test_a_replay_of_the_rule(cases, action):
    batch, steps = node(pool(initial=8), action=action), cases["derived_not_upstream"]["steps"]
    assert len(steps) == 20
    for seconds, raw, size in steps:
        assert batch.readings["time"].item() == seconds
        batch.step(raw if action == "cores" else batch.stating(np.array([[raw]])))
        assert info(batch)["cores/online"] == size
