"""The chart and the manual's manifests, before the real API server and Prometheus."""

import pytest
import yaml
from importing.verdicts import PROPOSED, with_load
from live.manual import OBJECTS

from benchmarks.programs import wait_for
from benchmarks.testbed.cluster import CHART, helm
from scaleenv.formats.following import following
from scaleenv.formats.prometheus import Prometheus

VALUES = {
    "image": "none",
    "targets": [
        {"kind": "deployment", "name": "web"},
        {"kind": "statefulset", "name": "db", "namespace": "default", "service": "store"},
    ],
    "prometheus": {"tokenSecret": "token"},
    "queries": {"rps": 'sum(rate(x{a="b"}[$window]))', "late": 0},
    "alerts": {"labels": {"release": "prometheus"}},
}


@pytest.fixture
def values(tmp_path):
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(VALUES))
    return tmp_path / "values.yaml"


def test_the_chart_is_accepted_under_the_restricted_pod_standard(kube, values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, "-f", values)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    kube.create("/api/v1/namespaces", {"metadata": {"name": "strict", "labels": labels}})
    made = list(yaml.safe_load_all(helm("template", "mine", CHART, "-n", "strict", "-f", values)))
    for one in made:
        if not one["apiVersion"].startswith("monitoring"):
            kube.apply(one)
    (pod,) = (one["spec"]["template"] for one in made if one["kind"] == "Deployment")
    kube.create("/api/v1/namespaces/strict/pods", pod | {"metadata": {"name": "policy"}})
    arguments = pod["spec"]["containers"][0]["args"]
    assert {"--target=store=default/statefulset/db", "--query=late=0"} < set(arguments)


def test_the_alerts_are_true_of_a_policy_that_holds_or_is_gone(values, prometheus):
    made = yaml.safe_load_all(helm("template", CHART, "-n", "shop", "-f", values))
    (rules,) = (
        one["spec"]["groups"][0]["rules"] for one in made if "groups" in one.get("spec", ())
    )
    start, states = 1.7e9, [0] * 10 + [1] + [0] * 9 + [1] * 10
    samples = [(start + 60 * minute, state) for minute, state in enumerate(states)]
    prometheus.write(
        ("scaleenv_holding", {"workload_namespace": "shop", "workload": "web"}, samples)
    )

    def firing(minute):
        ask = Prometheus(prometheus.url).query
        return [rule["alert"] for rule in rules[:2] if ask(rule["expr"], start + 60 * minute)]

    assert [*map(firing, (15, 29, 45))] == [[], ["ScaleenvPolicyHolding"], ["ScaleenvPolicyDown"]]


def test_the_manuals_objects_are_accepted(kube):
    kube.namespace("shop")
    wait_for(lambda: kube.get("/api/v1/namespaces/kube-system"), "the system's namespace")
    for one in OBJECTS:
        if one["kind"] != "KubeSchedulerConfiguration":  # which test_place.py runs
            assert kube.apply(one)["metadata"]["uid"]


@pytest.mark.parametrize("name", sorted(PROPOSED.keys() - {"scaledobject"}))
def test_a_trials_hpa_is_accepted(kube, name, tmp_path):
    manifest = following(with_load(name, tmp_path).services[0]).current.manifest
    manifest["metadata"]["namespace"] = kube.namespace()
    assert kube.apply(manifest)["spec"]["metrics"][-1]["type"] == "External"
