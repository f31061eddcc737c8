"""Streams of YAML, and kubectl's lists as a placement scenario's files."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from importing.objects import container, node, pod

from scaleenv import InputError, load_scenario
from scaleenv.formats.kubernetes import pod_request, read_pods
from scaleenv.formats.manifests import parse_manifests
from scaleenv.formats.yaml_stream import documents
from scaleenv.workloads.inventory import take_inventory

WORDS = st.sampled_from(["no", "null", "~", "010", "1e3", "", "a: b", "2024-01-01", "é\n"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**18), 10**18) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.property
@settings(max_examples=60)
@given(st.lists(VALUES, max_size=3), st.booleans())
def test_a_stream_reads_back_what_pyyaml_wrote(values, flow):
    text = yaml.safe_dump_all([*values, [values, values]], default_flow_style=flow)
    assert list(documents(text)) == [*values, [values, values]]


def test_merges_and_repeated_keys_are_read_as_kubectl_does():
    text = "a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a, z: 0.10, z: 0.20}"
    assert next(documents(text))["b"] == {"x": 1, "y": 2, "z": "0.20"}


def test_aliases_cannot_blow_up():
    lines = [f"k{i}: &k{i} [{', '.join([f'*k{i - 1}'] * 9)}]" for i in range(1, 12)]
    with pytest.raises(InputError, match="aliases repeat"):
        parse_manifests("\n".join(["k0: &k0 x", *lines]).encode(), "bomb")


def test_a_yaml_list_may_be_larger_than_a_scenario(tmp_path):
    item = json.dumps(pod("p", status={"message": "x" * 10**4}))
    (tmp_path / "pods.yaml").write_text("kind: List\nitems:\n" + f"- {item}\n" * 500)
    assert [own.weight for own in read_pods(tmp_path / "pods.yaml").classes] == [500]


def test_a_nodes_own_pods_keep_their_room_and_are_not_placed(tmp_path):
    pods = [pod("web", "ReplicaSet/w", "a"), pod("l", "DaemonSet/l", "a"), pod("e", "Node/a", "a")]
    overrides = {}
    for key, items in (("pods", pods), ("nodes", [node("a"), node("b")])):
        (tmp_path / f"{key}.json").write_text(json.dumps({"items": items}))
        overrides[key] = {"file": str(tmp_path / f"{key}.json")}
    scenario = load_scenario("place/gpu-sharing", overrides)
    inventory = take_inventory(scenario, "train")
    assert [(own.name, own.weight) for own in inventory.pods.classes] == [("web", 1)]
    assert [(own.cpu, own.pods) for own in inventory.nodes] == [(3000, 108), (4000, 110)]


def test_a_pods_own_resources_replace_its_containers():
    spec = {"containers": [container({"cpu": "1"})], "overhead": {"cpu": "100m"}}
    whole = {"requests": {"cpu": "2"}, "limits": {"cpu": "4", "memory": "1Ki"}}
    assert pod_request(spec | {"resources": whole}) == {"cpu": 2100, "memory": 1024}
