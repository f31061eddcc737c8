"""What the importer works out, against a real API server and a real Prometheus."""

import json
import math
import random
import time

import pytest
from importing.objects import container, hpa, workload

from benchmarks.testbed.control_plane import hpas_in, pods_in
from scaleenv import load_scenario
from scaleenv.formats.importer.hpas import as_written
from scaleenv.formats.importer.limit_ranges import admitted
from scaleenv.formats.kubernetes import pod_request
from scaleenv.formats.manifests import Manifest
from scaleenv.scenario.gaps import gaps
from scaleenv_agents.cli import main
from scaleenv_agents.operate.live.api import ApiError

AMOUNTS = {"cpu": ["100m", "300m", "1", "2"], "memory": ["64Mi", "256Mi", "1Gi", "2Gi"]}
CONTAINER_KEYS = ("min", "defaultRequest", "default", "max")


def some_amounts(rng, keys, resources):
    """For some of the keys, rising in their order."""
    found = {key: {} for key in keys}
    for name in resources:
        for key, level in zip(keys, sorted(rng.choices(range(4), k=len(keys))), strict=True):
            if rng.random() < 0.4:
                found[key][name] = AMOUNTS[name][level]
    return found


def test_limit_ranges_admit_fill_in_and_refuse_the_same_pods(kube, seed):
    rng, refused = random.Random(seed), 0
    for _ in range(40):
        namespace, ranges = kube.namespace(), []
        for name in AMOUNTS:
            items = [{"type": "Container"} | some_amounts(rng, CONTAINER_KEYS, [name])]
            items += [{"type": "Pod"} | some_amounts(rng, ("min", "max"), [name])] * rng.randrange(
                2
            )
            body = {"metadata": {"name": name}, "spec": {"limits": items}}
            kube.create(f"/api/v1/namespaces/{namespace}/limitranges", body)
            ranges.append(Manifest("LimitRange", body, name))
        time.sleep(0.1)  # admission reads them from a cache
        for number in range(6):
            spec = {
                key: [
                    container(
                        name=f"{key[0]}{i}", **some_amounts(rng, ("requests", "limits"), AMOUNTS)
                    )
                    for i in range(count)
                ]
                for key, count in (
                    ("containers", rng.randint(1, 2)),
                    ("initContainers", number % 2),
                )
            }
            ours, doubts = admitted(spec, ranges)
            try:
                real = kube.create(
                    pods_in(namespace), {"metadata": {"name": f"p{number}"}, "spec": spec}
                )
            except ApiError as error:
                refused += 1
                assert doubts, error
            else:
                assert (doubts, pod_request(ours)) == ([], pod_request(real["spec"]))
    assert 20 < refused < 220


def test_an_hpa_read_as_v1_is_kept_as_v2_has_it(kube):
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "main"}
    named = {"metric": {"name": "m", "selector": {"matchLabels": {"a": "b"}}}}
    average = {"target": {"type": "AverageValue", "averageValue": "3"}}
    value = {"target": {"type": "Value", "value": "2k"}}
    share = {"target": {"type": "Utilization", "averageUtilization": 70}}
    metrics = [
        {"type": "Pods", "pods": named | average},
        {"type": "Object", "object": named | value | {"describedObject": ingress}},
        {"type": "Object", "object": named | average | {"describedObject": ingress}},
        {"type": "External", "external": named | value},
        {"type": "External", "external": named | average},
        {
            "type": "ContainerResource",
            "containerResource": {"name": "cpu", "container": "c"} | share,
        },
        {"type": "Resource", "resource": {"name": "memory"} | average},
        {"type": "Resource", "resource": {"name": "cpu"} | share},
    ]
    own = hpa(metrics=metrics, behavior={"scaleDown": {"selectPolicy": "Disabled"}})
    own["spec"]["scaleTargetRef"]["apiVersion"] = "apps/v1"
    path = hpas_in(kube.namespace())
    v2 = kube.create(path, {"metadata": {"name": "web"}, "spec": own["spec"]})
    v1 = kube.get(f"{path.replace('/v2/', '/v1/')}/web")
    kept = [as_written(Manifest("HorizontalPodAutoscaler", body, "")) for body in (v1, v2)]
    assert kept[0] == kept[1]
    assert kept[0]["spec"]["metrics"] == metrics


def test_the_usual_queries_count_each_container_of_the_service_once(prometheus, tmp_path):
    times = [time.time() - 3 * 3600 + 30 * i for i in range(360)]
    rates = [(t, 20 + 10 * math.sin(t / 600)) for t in times]

    def counter(per_request, idle=0.0):
        total = 0.0
        return [(t, total := total + 30 * (idle + per_request * rps)) for t, rps in rates]

    for pod in ("web-7d9c6b5f4-x2k9p", "web-7d9c6b5f4-zzzzz", "web-admin-7d9c6b5f4-x2k9p"):
        own = {"namespace": "imports", "pod": pod}
        prometheus.write(
            ("http_requests_total", own, counter(3 if "admin" in pod else 1)),
            *(
                (
                    "container_cpu_usage_seconds_total",
                    own | {"container": c, "job": job},
                    counter(0.02, 0.1),
                )
                for c in ("app", "")
                for job in "ab"
            ),
        )
    labels = {"namespace": "imports", "deployment": "web"}
    prometheus.write(("kube_deployment_spec_replicas", labels, [(t, 2) for t in times]))
    manifests, out = tmp_path / "in.json", tmp_path / "out.yaml"
    manifests.write_text(json.dumps([workload(namespace="imports"), hpa()]))
    with pytest.raises(SystemExit, match="0"):
        main(["import", str(manifests), "--prometheus", prometheus.url, "--out", str(out)])
    scenario = load_scenario(out)
    assert scenario.services[0].cpu_per_request == pytest.approx(0.02, rel=0.02)
    assert scenario.services[0].idle_cpu == pytest.approx(100, rel=0.05)
    assert not gaps(scenario)
