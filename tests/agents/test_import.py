"""`scaleenv import`, from objects to a scenario that runs."""

import contextlib
import io
import json
import math
import sys
from decimal import Decimal

import gymnasium as gym
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from importing.objects import (
    CPU_70,
    RATE,
    WORKING_HOURS,
    as_yaml,
    container,
    cpu_metric,
    hpa,
    node,
    node_pool,
    pod,
    scaled_object,
    thing,
    workload,
)
from importing.scenarios import case, written
from model.pool_worlds import nodes_by_pool

from scaleenv import InputError, load_scenario
from scaleenv.formats.importer.world import World
from scaleenv.scenario.pools import Disruption
from scaleenv_agents import evaluate, make_agent

GIB = 2**30


@pytest.fixture
def load_csv(tmp_path):
    rows = [f"2024-05-01 {m // 60:02}:{m % 60:02},{40 + m % 3},7" for m in range(600)]
    (tmp_path / "load.csv").write_text("\n".join(["time,web_rps,cart_rps", *rows]))


def play(scenario, agent="current"):
    return evaluate(scenario, [agent], 1, overrides={"episode": "2m"}).iloc[0]


def targets(service):
    scaling = service.current.scaling
    return {metric.name: metric.target for metric in scaling.metrics} if scaling else {}


def test_every_real_file_runs_or_is_said_to_be_something_else(scaleenv, data, tmp_path):
    others = {
        "k9s-pdb.json": "only 1 PodDisruptionBudget",
        "eks-workshop-affinity-patches.yaml": "is a partial patch",
        "unrendered-helm-hpa.yaml.tpl": "is an unrendered Helm template",
        "grafana-formatted-units.csv": "is a table",
    }
    folder = data("kubernetes/files")
    files = sorted(folder.glob("*/*"))
    assert len(files) >= 38
    for path in [*files, folder / "dumps", folder]:
        what = others.get(path.name, "export of metrics" if path.parent.name == "metrics" else "")
        said = scaleenv(f"import {path} --out {path.name}.yaml", status=2 if what else 0).err
        assert what in said
        assert what or play(written(tmp_path / f"{path.name}.yaml"))["replica_hours"] > 0, path


def test_real_hpas_find_their_targets_or_are_named(scaleenv, data, tmp_path):
    shop = data("kubernetes/files/manifests")
    said = scaleenv(f"import {shop}/sock-shop.yaml {shop}/sock-shop-hpa-v1.yaml --out o.yaml").err
    services = {service.name: service for service in load_scenario(tmp_path / "o.yaml").services}
    assert len(services) == 14
    assert sum(targets(service) == {"cpu": 50} for service in services.values()) == 7
    assert "Deployment 'cart', is not there (did it mean 'carts'?)" in said


def test_quantities_are_kubernetes_own(data, tmp_path):
    cases = json.loads(data("kubernetes/quantity_cases.json").read_text())

    def cpu_of(written):
        text = as_yaml(workload(containers=[container({"cpu": "AMOUNT"})]))
        (tmp_path / "in.yaml").write_text(text.replace("AMOUNT", written))
        return World([str(tmp_path / "in.yaml")]).workloads["web"].pod().cpu

    for text, value in cases["valid"].items():
        if Decimal(value) <= 10**6:  # unquoted, so that YAML has the chance to misread it
            assert cpu_of(text) == math.ceil(Decimal(value) * 1000), text
    for text in cases["invalid"]:
        with pytest.raises(InputError, match=r"line 1 \(web\).*not a quantity"):
            cpu_of(f"'{text}'")


def test_a_pipe_and_traces_at_their_own_level(scaleenv, monkeypatch, load_csv, tmp_path):
    secret = container(
        limits={"cpu": 1}, env=[{"name": "KEY", "value": "hunter2"}], args=["hunter2"]
    )
    objects = [workload(containers=[secret]), hpa(), workload("cart"), workload("mail")]
    text = as_yaml(*objects, thing("Secret", "s", stringData={"key": "hunter2"}))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode("utf-16"))))
    printed = scaleenv("import - --trace web=load.csv:web_rps --out sub/shop.yaml")
    written = (tmp_path / "sub/shop.yaml").read_text()
    assert "hunter2" not in written + printed.out + printed.err
    assert "invented load on cart, mail;" in printed.err
    assert "# - invented load on cart, mail;" in written
    scenario = load_scenario(tmp_path / "sub/shop.yaml")
    assert (scenario.interval, scenario.guard.kind) == (15, "none")
    assert {service.balancer for service in scenario.services} == {"per-replica"}

    flags = "--trace cart=load.csv:cart_rps --set episode=10m --episodes 1 --steps-csv"
    scaleenv(f"evaluate sub/shop.yaml {flags} --agents static --out out")
    rps = pd.read_csv(tmp_path / "out/steps.csv").groupby("service")["rps"].mean()
    assert (rps["web"], rps["cart"]) == pytest.approx((41, 7), rel=0.01)


def test_init_containers_hold_room_but_the_hpa_divides_by_what_runs(imported):
    inits = [
        container({"cpu": "100m"}, {"cpu": "200m"}, restartPolicy="Always"),
        container({"cpu": "900m"}),
    ]
    running = [container(limits={"cpu": "400m", "memory": "1Gi"})]
    scenario, _ = imported(
        workload(containers=running, initContainers=inits), hpa(targetCPUUtilizationPercentage=60)
    )
    (web,) = scenario.services
    assert (web.cpu, web.memory, web.current.running_cpu) == (1000, GIB, 500)
    assert web.request(web.current.scaling.metrics[0]) == 500


def test_a_large_init_container_holds_memory_that_is_not_used(imported):
    migration = container({"cpu": "2", "memory": "4Gi"})
    (web,) = imported(workload(initContainers=[migration]))[0].services
    assert (web.cpu, web.limit) == (2000, 1000)
    assert web.idle_memory * web.memory == pytest.approx(0.4 * GIB)


def test_a_patch_of_the_image_does_not_take_its_workloads_place(imported):
    patch = thing("Deployment", "web", spec={"template": {"spec": {"containers": [container()]}}})
    scenario, said = imported(workload(replicas=6), patch)
    assert (scenario.services[0].cpu, scenario.services[0].current.replicas) == (1000, 6)
    assert "partial patch" in said


def test_a_rollout_runs_in_the_place_of_the_deployment_that_it_names(imported):
    rollout = thing("Rollout", "web", spec={"workloadRef": {"kind": "Deployment", "name": "old"}})
    own = hpa(scaleTargetRef={"kind": "Rollout", "name": "web"})
    (web,) = imported(rollout, own, workload("old", replicas=0))[0].services
    assert (web.name, web.cpu, web.replicas.max) == ("web", 1000, 30)


V1_EXTRAS = {
    "autoscaling.alpha.kubernetes.io/behavior": '{"ScaleUp": null, "ScaleDown": {"Policies": '
    '[{"Type": "Pods", "Value": 1, "PeriodSeconds": 60}], "StabilizationWindowSeconds": 0}}',
    "autoscaling.alpha.kubernetes.io/metrics": '[{"type": "Resource", "resource": '
    '{"name": "memory", "targetAverageUtilization": 95}}]',
}


def test_hpas_of_every_version_are_kept_as_v2_serves_them(imported):
    def kept(**keys):
        manifest = imported(workload(), hpa(**keys))[0].services[0].current.manifest
        assert manifest["apiVersion"] == "autoscaling/v2"
        return manifest

    def share(name, percent):
        target = {"type": "Utilization", "averageUtilization": percent}
        return {"type": "Resource", "resource": {"name": name, "target": target}}

    assert kept()["spec"]["metrics"] == [share("cpu", 80)]
    v1 = kept(metadata={"annotations": V1_EXTRAS}, targetCPUUtilizationPercentage=50)
    assert v1["metadata"] == {"name": "web"}
    assert v1["spec"]["metrics"] == [share("memory", 95), share("cpu", 50)]
    assert v1["spec"]["behavior"]["scaleDown"]["policies"][0]["periodSeconds"] == 60

    ingress, labels = {"kind": "Ingress", "name": "main"}, {"matchLabels": {"q": "a"}}
    old = {
        "pods": {"metricName": "a", "targetAverageValue": "1k"},
        "object": {"metricName": "b", "target": ingress, "targetValue": 2},
        "external": {"metricName": "c", "metricSelector": labels, "targetAverageValue": 3},
    }
    v2beta1 = kept(metrics=[{"type": key.title(), key: own} for key, own in old.items()])
    assert [metric[key] for metric, key in zip(v2beta1["spec"]["metrics"], old, strict=True)] == [
        {"metric": {"name": "a"}, "target": {"type": "AverageValue", "averageValue": "1k"}},
        {
            "metric": {"name": "b"},
            "describedObject": ingress,
            "target": {"type": "Value", "value": 2},
        },
        {
            "metric": {"name": "c", "selector": labels},
            "target": {"type": "AverageValue", "averageValue": 3},
        },
    ]


def test_current_keeps_to_its_behavior_and_holds_a_fixed_count(imported):
    slow = hpa(metadata={"annotations": V1_EXTRAS}, targetCPUUtilizationPercentage=50)
    scenario, _ = imported(workload(), slow, workload("cart", replicas=4))
    quiet = {"services.web.replicas.initial": 9, "services.web.load.mean_rps": 0.1}
    quiet["services.web.idle_memory"] = 0.01
    env = gym.make("scaleenv/Autoscale-v0", scenario=scenario, overrides=quiet, action="replicas")
    agent, (observation, _), counts = make_agent("current", env), env.reset(seed=0), []
    for _ in range(9):
        counts.append(agent.predict(observation)[0].tolist())
        observation = env.step(counts[-1])[0]
    assert counts == [[web, 4] for web in (8, 8, 8, 8, 7, 7, 7, 7, 6)]  # a pod a minute


def test_current_is_the_hpa_with_the_same_target(imported):
    scenario, _ = imported(workload(), hpa(metrics=cpu_metric(averageUtilization=65)))
    frame = evaluate(
        scenario, ["current", "hpa:target=0.65", "hpa"], 2, overrides={"episode": "1h"}
    )
    hours = frame.groupby("agent")["replica_hours"].sum()
    assert hours["current"] == hours["hpa:target=0.65"] < hours["hpa"]
    with pytest.raises(InputError, match="`scaleenv import` writes one"):
        play("autoscale/diurnal")


def test_a_dump_without_kinds_counts_each_pod_once(scaleenv, tmp_path):
    hashed = {"app": "web", "pod-template-hash": "5d"}
    times = {"PodScheduled": "2024-01-01T00:00:00Z", "Ready": "2024-01-01T00:01:15Z"}
    conditions = [{"type": k, "status": "True", "lastTransitionTime": t} for k, t in times.items()]
    items = [
        workload(replicas=2),
        *(node(name) for name in "abc"),
        *(
            pod(f"w{n}", "ReplicaSet/web-5d", n, "1100m", hashed, status={"conditions": conditions})
            for n in "ab"
        ),
        *(pod(f"l{n}", "DaemonSet/logs", n) for n in "abc"),
        *(pod(f"db-{i}", "StatefulSet/db", "a") for i in range(3)),
        pod("etcd", "Node/c", "c", "1"),
        pod("done", "Job/once", "c", status={"phase": "Succeeded"}),
    ]
    for item in items:
        del item["kind"]
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": items}))
    scaleenv("import dump.json --out o.yaml")
    scenario = load_scenario(tmp_path / "o.yaml")
    services = [(s.name, s.cpu, s.current.replicas, s.startup) for s in scenario.services]
    assert services == [("web", 1100, 2, 75), ("db", 500, 3, 30)]
    assert [(n.count, n.cpu, n.pods) for n in scenario.nodes] == [(2, 3500, 109), (1, 2500, 108)]


def test_constraints_daemons_budgets_and_priorities(imported):
    apart = {
        "labelSelector": {"matchLabels": {"app": "web"}},
        "topologyKey": "kubernetes.io/hostname",
    }
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    budget = {"minAvailable": "50%", "selector": {"matchLabels": {"app": "web"}}}
    scenario, said = imported(
        workload("batch", nodeSelector={"disk": "tape"}),
        workload(replicas=5, affinity=affinity, priorityClassName="high"),
        workload("huge", containers=[container({"cpu": 64})]),
        workload("agent", "DaemonSet", nodeSelector={"disk": "ssd"}),
        thing("PriorityClass", "high", value=10),
        thing("PodDisruptionBudget", "web", spec=budget),
        node("a", {"disk": "ssd"}),
        node("b"),
        node("c", taints=[{"key": "master", "effect": "NoSchedule"}]),
    )
    assert [(s.name, s.max_unavailable) for s in scenario.services] == [("web", 2), ("batch", None)]
    assert [group.cpu for group in scenario.nodes] == [3000, 4000, 4000]
    assert "'huge' is skipped: its pod is larger than every node" in said
    assert "batch: no node matches" in said
    assert play(scenario)["replica_hours"] == pytest.approx(3 * 2 / 60)  # web has two nodes


def test_node_pools_make_a_cluster(imported):
    budgets = [{"nodes": "0", "schedule": "0 9 * * *"}, {"nodes": "50%"}, {"nodes": "20%"}]
    pool = node_pool(
        ("karpenter.sh/capacity-type", "In", ["spot", "on-demand"]),
        ("kubernetes.io/arch", "In", ["arm64"]),
        ("karpenter.k8s.aws/instance-cpu", "Gte", ["4"]),
        limits={"cpu": 16},
        disruption={
            "consolidationPolicy": "WhenEmpty",
            "consolidateAfter": "1m",
            "budgets": budgets,
        },
    )
    group = {"name": "db", "desiredCapacity": 3, "instanceType": "r5.large"}
    config = thing("ClusterConfig", "c", nodeGroups=[group | {"taints": {"db": "x:NoSchedule"}}])
    nodes = node("own", {"karpenter.sh/nodepool": "main"}), node("other")
    scenario, said = imported(
        workload(), hpa(), workload("logs", "DaemonSet"), pool, config, *nodes
    )
    db, *bought, other = scenario.pools
    assert (db.machine, db.min, db.max, db.taints[0].value) == ("r5.large", 3, 3, "x")
    assert (other.name, other.min, other.max) == ("other", 1, 1)
    assert bought
    for own in bought:
        assert own.spot
        assert own.machine[2] == "g"
        assert 4000 <= own.capacity[0] <= own.capacity[0] * own.max <= 16_000
        assert own.disruption == Disruption(consolidation="empty", consolidate_after=60, budget=20)
    assert scenario.controllers.nodes == "karpenter"
    assert "budgets with a schedule" in said
    assert scenario.daemons[0].cpu == 1000
    assert play(scenario)["bill_usd"] > 0


def test_each_node_pool_keeps_its_disruption_in_any_order(imported):
    database, general, *rest = case("two-nodepools")
    for objects in ((database, general), (general, database)):
        pools = imported(*objects, *rest)[0].pools
        found = {own.name.split("-")[0]: own.disruption for own in pools}
        assert found["general"] == Disruption(consolidate_after=60)
        assert (found["database"].consolidation, found["database"].budget_nodes) == ("empty", 0)


def test_a_node_pools_weight_decides_where_nodes_come_from(imported):
    keys = {"episode": "2h", "services.0.replicas.min": 1, "services.0.replicas.initial": 1}
    scenario = load_scenario(imported(*case("weighted-nodepools"))[0], keys)
    env = gym.make("scaleenv/Cluster-v0", scenario=scenario, control="replicas", action="replicas")
    env.reset(seed=0)
    for _ in range(10):
        env.step([40])
    fallback, reserved = sorted(
        zip([p.name for p in scenario.pools], nodes_by_pool(env.unwrapped), strict=True)
    )
    assert fallback[1] <= 1 < 5 <= reserved[1]


@pytest.mark.parametrize(("kind", "spot"), [("NodePool", True), ("Provisioner", False)])
def test_with_no_capacity_type_a_node_pool_launches_spot(imported, kind, spot):
    scenario, said = imported(workload(), hpa(), node_pool() | {"kind": kind})
    assert {own.spot for own in scenario.pools} == {spot}
    assert ("launches spot nodes" in said) == spot


def test_priority_classes_are_kept(imported):
    classes = [thing("PriorityClass", "high") | {"value": 9, "preemptionPolicy": "Never"}]
    urgent = workload("urgent")
    urgent["spec"]["template"]["spec"]["priorityClassName"] = "high"
    services = imported(workload(), urgent, *classes)[0].services
    assert [(own.priority, own.preempts) for own in services] == [(9, False), (0, True)]


def test_scaled_to_zero_stays_there_unless_it_has_load(imported, load_csv):
    objects = workload(replicas=0), workload("cart", replicas=0), hpa()
    scenario, _ = imported(*objects, flags="--trace cart=load.csv:cart_rps")
    assert [service.current.replicas for service in scenario.services] == [0, 1]
    assert play(scenario)["replica_hours"] == pytest.approx(2 / 60)
    assert imported(*objects)[0].services[0].current.manifest


def test_namespaces_tell_workloads_apart(imported):
    objects = workload(namespace="a"), workload(namespace="b"), hpa(namespace="b")
    services = imported(*objects)[0].services
    assert [(s.name, targets(s)) for s in services] == [("a/web", {}), ("b/web", {"cpu": 80})]
    (kept,) = imported(*objects, flags="--only b/*")[0].services
    assert (kept.name, kept.current.namespace) == ("web", "b")


def test_a_document_without_a_kind_is_read_by_its_shape_or_counted(imported):
    bare = [{k: v for k, v in one.items() if k != "kind"} for one in (workload(), thing("", "x"))]
    scenario, said = imported(*bare)
    assert scenario.services[0].current.workload == "Deployment/web"
    assert "1 without a kind" in said


def test_an_edited_scenario_is_not_lost(imported, tmp_path):
    (tmp_path / "out.yaml").write_text("mine")
    for _ in range(2):
        imported(workload("a\nb: {"))
    assert [path.read_text() for path in tmp_path.glob("*.bak")] == ["mine"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "line 3: is an unrendered Helm"),
        ("kind: Pod\nmetadata: {name: '{{ .Release.Name }}'}\n", "unrendered Helm"),
        ("replicaCount: 2\n", "part of a Helm chart"),
        ("- {op: add, path: /spec}\n", "JSON patch"),
        ("NAME   READY   STATUS\nweb    1/1     Running\n", "kubectl's table"),
        ("kind: Pod\n\tspec: 1\n", "line 2: not valid YAML"),
        ("- " * 300, "nested more than"),
        (as_yaml(workload(replicas="many")), "line 1 (web): not a Deployment"),
        (as_yaml(workload(None)), "it has no 'name'"),
        (as_yaml(workload(), hpa(minReplicas=40)), "minReplicas (40) is outside"),
        (as_yaml(workload(), hpa(behavior={"scaleUp": {"selectPolicy": "Most"}})), "(web): "),
    ],
)
def test_wrong_input_is_named_and_nothing_is_written(scaleenv, tmp_path, text, message):
    (tmp_path / "in.yaml").write_text(text)
    assert message in scaleenv("import in.yaml --out out.yaml", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["in.yaml"]


def places(value):
    """Each container inside a value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value) if isinstance(value, list) else 0)
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.property
@settings(max_examples=300)
@given(
    st.integers(0, 10**6), st.sampled_from([None, -1, 0, 10**30, "x", True, [], [1], {}, {"a": 1}])
)
def test_any_one_wrong_value_imports_or_is_an_input_error(tmp_path_factory, where, wrong):
    objects = [
        workload(replicas=2, priorityClassName="high", tolerations=[{"key": "k"}]),
        hpa(
            metrics=cpu_metric(averageUtilization=50), behavior={"scaleUp": {"selectPolicy": "Max"}}
        ),
        workload("cart"),
        scaled_object(CPU_70, WORKING_HOURS, RATE, name="cart", idleReplicaCount=0),
        thing("LimitRange", "l", spec={"limits": [{"type": "Container", "max": {"cpu": 2}}]}),
        node("a", {"zone": "a"}),
        pod("p", "DaemonSet/d", "a"),
        node_pool(("kubernetes.io/arch", "In", ["amd64"]), limits={"cpu": 99}),
        thing("ClusterConfig", "c", nodeGroups=[{"name": "g", "minSize": 1, "labels": {"a": "b"}}]),
    ]
    everywhere = list(places(objects))
    holder, key = everywhere[where % len(everywhere)]
    holder[key] = wrong
    path = tmp_path_factory.getbasetemp() / "mutated.json"
    path.write_text(json.dumps(objects))
    with contextlib.suppress(InputError):
        assert World([str(path)]).keys({})["task"] in ("autoscale", "cluster")
