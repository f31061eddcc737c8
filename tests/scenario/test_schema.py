"""The shipped JSON Schema, read by the `jsonschema` library, against `load_scenario`."""

import json
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from operator import getitem

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from scaleenv import InputError, list_scenarios, load_scenario
from scaleenv.scenario.loading import CONFIGS, TASKS
from scaleenv.scenario.units import parse_duration, parse_quantity
from scaleenv_agents.cli import main

SHIPPED = (CONFIGS / "scenario.schema.json").read_text(encoding="utf-8")
SCHEMA = json.loads(SHIPPED)
VALIDATOR = Draft7Validator(SCHEMA)


def built_in(name):
    return yaml.safe_load((CONFIGS / f"scenarios/{name}.yaml").read_text(encoding="utf-8"))


def service(keys):
    return f"{{task: autoscale, services: [{{name: web, {keys}}}]}}"


def test_the_shipped_schema_is_current_and_well_formed(capsys):
    with pytest.raises(SystemExit):
        main(["schema"])
    is_current = capsys.readouterr().out == SHIPPED
    assert is_current, "run: scaleenv schema > configs/scenario.schema.json"
    Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("name", list_scenarios())
def test_a_built_in_scenario_passes_as_typed_and_as_a_run_stores_it(name):
    VALIDATOR.validate(built_in(name))
    VALIDATOR.validate(load_scenario(name).to_dict())


@pytest.mark.parametrize(
    "text",
    [
        *(f"task: {task}" for task in TASKS),
        "{base: autoscale/shop, episode: 1h30m, interval: 45}",
        "{base: autoscale/shop, task: cluster, nodes: null, control: 'replicas, nodes'}",
        "{base: cluster/shop, control: [nodes], pools: [{machine: m5.large, zone: 1}]}",
        "{task: autoscale, reward: 'mine:reward', mismatch: {load: 1.3, startup: [0.7, 1.3]}}",
        "{task: autoscale, reward: {function: 'mine:reward'}, guard: {kind: window}}",
        service("cpu: 0.5, cpu_limit: '2', memory: 1.5Gi, slo: 0.25s, startup: 1 m 30 s"),
        service("memory: 500M, timeout: null, load: 'mine:load', labels: {v: 2, canary: true}"),
        service("load: {trace: requests.csv, mean_rps: 160, date_order: day-first}"),
        "{task: place, arrivals: {load: 1}, pods: {file: pods.csv}}",
        "{task: place, pods: [{name: a, node_selector: {disk: [ssd, nvme], rack: 6}}]}",
        "{task: place, pods: [{name: a, node_selector: [{key: disk, operator: Exists}]}]}",
        "{task: reclaim, regulator: dummy}",
        "{task: reclaim, regulator: null}",
        "{task: reclaim, regulator: {max_up: 4}}",
        "{task: colocate, data: {tianchi: folder, dataset: a}}",
    ],
)
def test_what_people_type_passes_both(text, tmp_path):
    (tmp_path / "s.yaml").write_text(text)
    load_scenario(tmp_path / "s.yaml")
    VALIDATOR.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "episode: 1h",
        "task: autoscaler",
        "base: autoscale/shops",
        "{base: place/churn, interval: 30s}",
        "{base: autoscale/shop, task: cluster, action: ratio}",
        "{task: autoscale, episode: 6 hours}",
        "{task: autoscale, episode: -5}",
        "{task: autoscale, guard: {down: 5m}}",
        "{task: autoscale, guard: {kind: cooldown, max_up: 3}}",
        "{task: autoscale, services: []}",
        "{task: autoscale, services: [{cpu: 1}]}",
        "{task: autoscale, mismatch: {load: [1, 2, 3]}}",
        service("memory: 512MB"),
        service("load: diurnal"),
        service("load: {trace: a.csv, pattern: bursty}"),
        service("idle_memory: 40"),
        "{task: cluster, control: 'replicas,node'}",
        "{task: place, arrivals: {patience: 1m}}",
        "{task: reclaim, regulator: katalist}",
    ],
)
def test_a_slip_fails_both(text, tmp_path):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError):
        load_scenario(tmp_path / "s.yaml")
    assert not VALIDATOR.is_valid(yaml.safe_load(text))


def sections(content, path=()):
    """Of a list, only its first item; labels and the like, which take any key, are left out."""
    if isinstance(content, list) and content:
        yield from sections(content[0], (*path, 0))
    elif isinstance(content, dict):
        yield path
        for key in content.keys() - {"labels", "calls", "resources", "interference", "counts"}:
            yield from sections(content[key], (*path, key))


@pytest.mark.parametrize("task", TASKS)
def test_a_misspelt_key_fails_at_any_depth(task):
    content = load_scenario(next(n for n in list_scenarios() if n.startswith(task))).to_dict()
    for path in sections(content):
        wrong = deepcopy(content)
        reduce(getitem, path, wrong)["naem"] = 1
        assert not VALIDATOR.is_valid(wrong), path


def test_defaults_are_offered_as_they_would_be_typed():
    keys = SCHEMA["definitions"]["Service"]["properties"]
    assert [keys[key]["default"] for key in ("cpu", "memory", "slo")] == ["1", "512Mi", "250ms"]


@pytest.mark.property
@pytest.mark.parametrize(
    ("unit", "parse"), [("Duration", parse_duration), ("Quantity", parse_quantity)]
)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["1", "30", "0.5", ".5", "2.", "+1", ""]),
            st.sampled_from(["", "s", "ms", "m", " h", "d ", "Mi", "M", "k", "K", "e1", "MB"]),
        ).map("".join),
        max_size=2,
    ).map("".join)
)
def test_the_patterns_take_what_the_parsers_take(unit, parse, text):
    parses = False
    with suppress(ValueError):
        parses = parse(text) >= 0
    assert Draft7Validator(SCHEMA["definitions"][unit]).is_valid(text) == parses
