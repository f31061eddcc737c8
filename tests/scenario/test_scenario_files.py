"""Scenario files: what they mean, how they are written back, and what is said of wrong ones."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaleenv import InputError, list_scenarios, load_scenario

HEAD = "task: autoscale\n"
WEB = HEAD + "services:\n  - name: web\n    "  # a key after this is on line 4
SHOP = """\
task: autoscale
description: Café
interval: 15s
guard: {kind: window, down: {window: 2m, policies: [{type: Pods, value: 1, period: 1m}]}}
nodes: [{count: 3, cpu: 7910m, memory: 0.1Ti}]
services:
  - &usual
    name: web
    cpu: 0.5
    cpu_per_request: 9ms
    calls: {"no": 1.5}
    load: {trace: data/requests.csv, mean_rps: 12.5, decimal: ","}
  - <<: *usual
    name: "no"
    calls: {}
    load: {pattern: bursty, noise: 0}
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("scenarios") / "mine.yaml"


def load(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_scenario(path)


def test_keys_mean_what_they_say(path):
    scenario = load(path, SHOP)
    web, other = scenario.services
    assert (scenario.interval, scenario.steps, scenario.nodes[0].cpu) == (15, 1440, 7910)
    assert (other.name, other.cpu, other.cpu_per_request) == ("no", 500, 0.009)
    assert (other.load.noise, other.load.bursts_per_day) == (0, 7)
    assert web.load.trace == str(path.parent / "data" / "requests.csv")
    assert scenario.offered([10, 1]) == [10, 16]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(path, encoding):
    assert load(path, SHOP.replace("\n", "\r\n").encode(encoding)) == load(path, SHOP)


@pytest.mark.parametrize("name", [*list_scenarios(), None])
def test_to_yaml_reads_back_as_the_same_scenario(path, name):
    scenario = load_scenario(name) if name else load(path, SHOP)
    assert load(path, scenario.to_yaml()) == scenario


def test_a_leading_zero_is_not_octal(path):
    web = load(path, WEB + "replicas: {min: 010}\n    startup: 030").services[0]
    assert (web.replicas.min, web.startup) == (10, 30)


def test_bytes_as_kubernetes_writes_a_tenth_of_a_gibibyte(path):
    assert load(path, WEB + "memory: 107374182400m").services[0].memory == 107_374_183


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WEB + "startpu: 5s", "line 4: services.0.startpu: unknown key; did you mean 'startup'?"),
        (HEAD + "services:\n- nme: a", "line 3: services.0.nme: unknown key; did you mean 'name'?"),
        (HEAD + "services:\n- cpu: 1", "line 3: services.0.name: this key is required"),
        (HEAD + "services:\n- name: no", "line 3: services.0.name: should be text, but YAML reads"),
        (HEAD + "services: []", "line 2: services: needs at least 1 item"),
        (WEB + "startup: soon", "line 4: services.0.startup: 'soon' is not a duration"),
        (WEB + "load: {peak_time: 15:00}", "line 4: services.0.load.peak_time: '15:00' is not a"),
        (WEB + "memory: 512m", "line 4: services.0.memory: '512m' is in thousandths of a byte"),
        (WEB + "cpu: -1", "line 4: services.0.cpu: -1 is outside 0 to 1,000,000 cores"),
        (WEB + "replicas: 3", "line 4: services.0.replicas: should hold keys"),
        (WEB + "replicas: {min: 5, max: 2}", "line 4: services.0.replicas: min (5) is above max"),
        (WEB + "load: {trace: a, colum: b}", "line 4: services.0.load.colum: unknown key; did you"),
        (WEB + "cpu_limit: 500m", "line 3: services.0: cpu_limit (500m) is below cpu (1)"),
        (WEB + "cpu: 1\n    cpu: 2", "line 5: not valid YAML: 'cpu' is given twice"),
        (HEAD + "guard: {kind: coldown}", "line 2: guard: unknown kind 'coldown'; did you mean"),
        (HEAD + "guard: {down: 5m}", "line 2: guard: needs a `kind`"),
        (HEAD + "guard:\n  kind: cooldown\n  dwn: 1", "line 4: guard.dwn: unknown key; did you"),
        (HEAD + "late_weight: .nan", "line 2: late_weight: should be a finite number"),
        (HEAD + "\tinterval: 5s", "line 2: not valid YAML"),
        (HEAD + "interval: !!bool x", "line 2: not valid YAML: 'x' is not a valid bool"),
        (HEAD + "interval: !!int ''", "line 2: not valid YAML: '' is not a valid int"),
        (HEAD + "interval: !!timestamp x", "line 2: not valid YAML: 'x' is not a valid timestamp"),
        (HEAD + "description: 2024-02-30", "line 2: not valid YAML: '2024-02-30' is not a valid"),
        (HEAD + "1: 2", "line 2: 1: unknown key"),
        (HEAD + "description: !!python/name:int", "line 2: not valid YAML: could not determine"),
        ("task: autoscal", "line 1: unknown task; did you mean 'autoscale'?"),
    ],
)
def test_a_message_names_file_line_and_cause(path, text, message):
    with pytest.raises(InputError, match=re.escape(f"{path}, {message}")):
        load(path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "interval: 0s", "interval: should be greater than or equal to 1, not '0s'"),
        (HEAD + "interval: 2h", "interval: should be less than or equal to 3600, not '2h'"),
        (HEAD + "metrics: {lag: 30d}", "lag: should be less than or equal to 3600, not '30d'"),
        (HEAD + "guard: {kind: window, down: {window: 2h}}", "window: should be less than"),
        (WEB + "drain: 2h", "drain: should be less than or equal to 3600"),
        (WEB + "load: {peak_time: 25h}", "peak_time: should be less than or equal to 86400"),
        (WEB + "startup: 1e999", "longer than the limit of 3650d"),
        (WEB + "memory: 1Ei", "outside 0 to 32Pi"),
        (WEB + "replicas: {max: 10001}", "should be less than or equal to 10000"),
        (HEAD + "episode: 70d", "must be 1 to 200,000 times interval"),
        (HEAD + "nodes: [{count: 60000}, {count: 60000}]", "more than 100,000 in all"),
        (HEAD + "nodes: [{cpu: 500m}]", "a replica of 'web' is larger than every node"),
        (WEB + "slo: 50ms", "the slo of 'web' (50ms) cannot be met"),
        (WEB + "calls: {wb: 1}", "calls unknown 'wb'; did you mean 'web'?"),
        (WEB + "calls: {db: 1}\n  - {name: db, calls: {web: 1}}", "in a cycle"),
        (WEB + "cpu: 1\n  - name: web", "two services are named 'web'"),
        (HEAD + 'description: "\\U99999999"', "escape names no character"),
        (HEAD + "services:\n\t- name: web", "found character '\\t'"),
        ("", "it has no `task` key"),
        (SHOP.encode("latin-1"), "not UTF-8 or UTF-16 text"),
    ],
)
def test_limits_and_contradictions(path, text, cause):
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{re.escape(cause)}"):
        load(path, text)


def layered(first, layer, count):
    lines = [f"a{i + 1}: &a{i + 1} {layer.replace('X', f'*a{i}')}" for i in range(count)]
    return HEAD + "\n".join([f"a0: &a0 {first}", *lines])


OVERSIZE = {
    "bytes": (HEAD + "#" * 4 * 2**20, "larger than the limit of 4 MiB"),
    "values": (HEAD + "a: [" + "1," * 200_000 + "]", "more than 200,000 values"),
    "depth": (HEAD + "a: " + "[" * 41 + "]" * 41, "nested more than 40 deep"),
    "depth past the stack": (HEAD + "a: " + "[" * 1_000_000, "nested more than 40 deep"),
    "aliased lists": (layered("[1]", "[X, X, X, X]", 30), "more than 200,000 values"),
    "merges": (layered("{k: 1}", "{<<: [X, X, X, X]}", 15), "more than 200,000 values"),
    "aliased text": (layered("x" * 100_000, "[X, X, X, X]", 7), "4 MiB of text"),
    "aliased depth": (layered("1", "[X]", 45), "nested more than 40 deep"),
    "a list in itself": (HEAD + "a: &a [*a]", "nested more than 40 deep"),
}


@pytest.mark.parametrize("name", OVERSIZE)
def test_oversize_files_and_alias_bombs(path, name):
    text, cause = OVERSIZE[name]
    with pytest.raises(InputError, match=cause):
        load(path, text)


def test_an_unknown_name_suggests_a_built_in_one():
    with pytest.raises(InputError, match=r"choose from autoscale/bursty, reclaim/bursty$"):
        load_scenario("bursty")
    with pytest.raises(InputError, match="did you mean 'autoscale/diurnal'"):
        load_scenario("autoscale/diurnl")


ODD_VALUES = ["", "0", "-1", "1e400", ".inf", "x", "[]", "[x]", "{}", "{kind: 1}", "*no", "'"]


@pytest.mark.property
@given(st.data())
def test_any_value_in_any_place_loads_or_is_explained(path, choices):
    lines = load(path, SHOP).to_yaml().splitlines()
    line = choices.draw(st.integers(0, len(lines) - 1))
    lines[line] = f"{lines[line].partition(':')[0]}: {choices.draw(st.sampled_from(ODD_VALUES))}"
    try:
        scenario = load(path, "\n".join(lines))
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert load(path, scenario.to_yaml()) == scenario
