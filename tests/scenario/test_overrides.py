"""`--set KEY=VALUE`."""

import re
from pathlib import Path

import pytest

from scaleenv import InputError, load_scenario
from scaleenv.scenario.guards import RampGuard
from scaleenv.scenario.overrides import parse_assignments


def overridden(*assignments, source="autoscale/stabilized"):
    return load_scenario(source, parse_assignments(assignments))


@pytest.mark.parametrize("item", ["0", "web"])
def test_only_the_named_key_changes(item):
    expected = overridden().to_dict()
    expected["services"][0]["startup"] = "2m"
    assert overridden(f"services.{item}.startup=120").to_dict() == expected


def test_values_are_yaml_and_missing_sections_are_made():
    scenario = overridden("metrics.lag=1m", "nodes=[{count: 2}]", "description=a=b")
    assert (scenario.metrics.lag, scenario.nodes[0].count, scenario.description) == (60, 2, "a=b")


@pytest.mark.parametrize("order", [1, -1])
def test_another_kind_drops_the_old_kinds_keys_in_either_order(order):
    assignments = ["guard.kind=ramp", "guard.max_up=3"][::order]
    assert overridden(*assignments).guard == RampGuard(max_up=3)


def test_the_same_kind_keeps_its_keys():
    source = overridden("guard.down=7m")
    assert overridden("guard.kind=cooldown", source=source).guard.down == 420


def test_another_pattern_or_a_trace_keeps_only_the_mean():
    source = overridden("services.0.load.mean_rps=70")
    bursty = overridden("services.0.load.pattern=bursty", source=source).services[0].load
    assert (bursty.mean_rps, bursty.bursts_per_day) == (70, 7)
    trace = overridden("services.0.load.trace=a.csv", source=source).services[0].load
    assert (trace.mean_rps, trace.trace) == (70, str(Path("a.csv").resolve()))


def test_an_alias_is_changed_in_one_place_only(tmp_path):
    path = tmp_path / "two.yaml"
    path.write_text(
        "task: autoscale\nservices: [{name: a, replicas: &r {max: 5}}, {name: b, replicas: *r}]"
    )
    services = overridden("services.a.replicas.max=9", source=path).services
    assert [service.replicas.max for service in services] == [9, 5]


def test_the_default_service_can_be_reached(tmp_path):
    path = tmp_path / "bare.yaml"
    path.write_text("task: autoscale")
    assert overridden("services.web.cpu=2", source=path).services[0].cpu == 2000


def test_the_callers_values_are_left_alone():
    overrides = {"guard": {"kind": "cooldown"}, "guard.down": "1m"}
    assert load_scenario("autoscale/diurnal", overrides).guard.down == 60
    assert overrides["guard"] == {"kind": "cooldown"}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("interval", "--set interval: expected KEY=VALUE"),
        ("nodes=[{", "--set nodes, line"),
        ("services.1.cpu=2", "no item '1'; choose from 0, web"),
        ("services.wbe.cpu=2", "no item 'wbe'"),
        ("interval.x=2", "'x' is inside a value that has no keys"),
        ("intervl=5s", "as overridden: intervl: unknown key; did you mean 'interval'?"),
        ("services.0.cpu=lots", "as overridden: services.0.cpu: 'lots' is not a quantity"),
    ],
)
def test_wrong_overrides(assignment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        overridden(assignment)
