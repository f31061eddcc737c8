"""`current` sets the counts that the user's own HPA or ScaledObject would."""

import math
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import gymnasium as gym
import numpy as np
import pytest
from importing.objects import (
    CPU_70,
    RATE,
    WORKING_HOURS,
    container,
    cpu_metric,
    hpa,
    node,
    node_pool,
    scaled_object,
    thing,
    trigger,
    workload,
)
from importing.scenarios import CASES, case

from scaleenv import load_scenario
from scaleenv.control.hpa.current import CurrentRule
from scaleenv.model.monitoring import READING
from scaleenv.model.services import build_services
from scaleenv.scenario.gaps import gaps
from scaleenv.scenario.scaling import WITHHELD
from scaleenv_agents import make_agent

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def counts(scenario, rps=None, steps=60, split="train", **keys):
    """Those that `current` sets, under a steady load or `rps(seconds)`, of 100 ms a request."""
    own = {"cpu_per_request": "100ms", "slo": "5s", "startup": "5s"} | keys
    if rps is not None:
        at = rps if callable(rps) else lambda _: rps
        own["load"] = lambda times, _: np.array([at(t - times[1]) for t in times], float)
    overrides = {f"services.0.{key}": value for key, value in own.items()} | {"episode": 15 * steps}
    env = gym.make(
        "scaleenv/Autoscale-v0",
        scenario=scenario,
        overrides=overrides,
        action="replicas",
        split=split,
    )
    agent, (observation, _), found = make_agent("current", env), env.reset(seed=0), []
    for _ in range(steps):
        observation = env.step(agent.predict(observation)[0])[0]
        found.append(int(env.unwrapped.batch.readings["replicas"][0, 0]))
    return found


def first_syncs(services, replicas, date=MONDAY, times=(0,), **sample):
    """[time, row]: what each row's service is set to, from so many ready pods and one sample."""
    specs = build_services(load_scenario("autoscale/diurnal"), 1).specs
    rule = CurrentRule([[service] for service in services], specs, 15.0, lambda _: date)
    readings = np.zeros((len(services), 1), READING)
    readings["replicas"] = readings["ready"] = replicas
    for key, value in ({"pods": replicas, "settled": replicas} | sample).items():
        readings["sample"][key] = value
    found = []
    for time in times:
        readings["time"] = time
        found.append(rule.decide(readings)[:, 0].tolist())
    return found


def lacks(scenario):
    """What a verdict lacks, but for measurements."""
    return " ".join(gap.what for gap in gaps(scenario) if gap.kind not in ("load", "cpu"))


def custom(kind, name="m", **target):
    return {"type": kind, kind.lower(): {"metric": {"name": name}, "target": target}}


def test_only_the_watched_container_counts(imported):
    scenario, _ = imported(*case("container-metric"))
    (api,) = scenario.services
    assert (api.cpu, api.limit, lacks(scenario)) == (2000, 500, "")
    assert counts(scenario, 42, **{"replicas.initial": 10})[-1] == 12


def test_each_watched_container_has_its_own_request_and_share(imported):
    deployment, own = case("container-metric")
    proxy = {"name": "cpu", "container": "proxy", "target": {"averageValue": "100m"}}
    own["spec"]["metrics"].append({"type": "ContainerResource", "containerResource": proxy})
    assert "proxy's share is guessed" in lacks(imported(deployment, own)[0])
    for api, expected in ((0.9, 11), (0.5, 20)):  # 3.6 cores at 350m; 2 cores at 100m
        flags = f"--metric api/cpu=cpu*{api} --metric proxy/cpu=cpu*{1 - api:.1f}"
        scenario, _ = imported(deployment, own, flags=flags)
        assert first_syncs(scenario.services, 16, ready_cpu=0.25, times=(0, 400))[1] == [expected]
        assert not lacks(scenario)


def test_an_hpa_that_cannot_read_its_metric_stays_where_it_is(imported):
    scenario, said = imported(*case("sidecar-without-request"))
    assert set(counts(scenario, 85)) == {5}
    assert gaps(scenario)[0].what in said
    assert gaps(scenario)[0].what == (
        "The HPA of api cannot read its cpu metric, so it stays at 5: "
        "container proxy has no cpu request."
    )


BARE = container(name="bare")
STATUS = {"type": "ScalingActive", "reason": "FailedGetPodsMetric", "message": "get metric m: 404"}


@pytest.mark.parametrize(
    ("spec", "scaler", "cause"),
    [
        ({"initContainers": [BARE | {"restartPolicy": "Always"}]}, hpa(), "bare has no cpu"),
        ({"initContainers": [BARE]}, hpa(), None),
        ({"containers": [BARE], "resources": {"requests": {"cpu": 1}}}, hpa(), None),
        (
            {"containers": [container({"cpu": 1}), BARE]},
            hpa(metrics=cpu_metric(averageValue="500m")),
            None,
        ),
        ({"containers": [BARE]}, scaled_object(CPU_70, minReplicaCount=1), "bare has no cpu"),
        (
            {},
            scaled_object(trigger("cpu", "Utilization", value="70", containerName="gone")),
            "no container gone",
        ),
        (
            {},
            hpa(metrics=[custom("Pods", averageValue=1)]) | {"status": {"conditions": [STATUS]}},
            "FailedGetPodsMetric",
        ),
    ],
)
def test_what_makes_a_metric_unreadable(imported, spec, scaler, cause):
    scenario, _ = imported(workload(replicas=3, **spec), scaler)
    assert cause in lacks(scenario) if cause else not lacks(scenario)
    assert (first_syncs(scenario.services, 3, ready_cpu=1.0) == [[3]]) == bool(cause)


def test_an_unreadable_metric_stops_only_scaling_down_until_it_is_explained(imported, scaleenv):
    def burst(seconds):
        return 20 if seconds < 120 else 1

    scenario, _ = imported(*case("memory-target"))
    assert "cannot read its memory metric, so it never scales down" in lacks(scenario)
    assert counts(scenario, burst)[-1] == 10
    scenario, _ = imported(*case("memory-target"), flags="--metric memory=60%")
    assert not lacks(scenario)
    assert counts(scenario, burst)[-1] == 6  # 60% of 80% is 10, 8, 6 pods, five minutes apart
    said = scaleenv("import in.yaml --metric memory=600Mi --out o.yaml", status=2).err
    assert "memory request is not known" in said


def test_memory_in_use_is_asked_for_unless_the_hpa_reports_it(imported):
    deployment, own = case("memory-target")
    deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = (
        "1Gi"
    )
    assert "memory, whose use is guessed" in lacks(imported(deployment, own)[0])
    told, _ = imported(deployment, own, flags="--metric web:memory=1229Mi")
    seen = {"name": "memory", "current": {"averageUtilization": 120}}
    shown, _ = imported(deployment, own | {"status": {"currentMetrics": [{"resource": seen}]}})
    assert first_syncs([*told.services, *shown.services], 4) == [[6, 6]]
    assert not lacks(told) + lacks(shown)


@pytest.mark.parametrize(
    ("metric", "meaning", "expected"),
    [  # of 10 pods, at 120 requests a second of 300 ms
        (custom("Pods", averageValue="8"), "rps", 15),
        (custom("Pods", averageValue="200m"), "latency", 15),
        (custom("Pods", averageValue="2"), "concurrency", 18),
        (custom("Object", type="Value", value="100"), "rps", 12),
        (custom("Object", type="AverageValue", averageValue="480"), "rps*60", 15),
        (custom("External", value="8"), "rps/pod", 15),
        (custom("External", value="100k"), "150k", 15),
        (custom("External", averageValue="4"), "44", 10),
        (custom("External", averageValue="4"), "45", 12),
    ],
)
def test_every_metric_type_and_target_type(imported, metric, meaning, expected):
    objects = workload(), hpa(metrics=[metric])
    assert "only you can say" in lacks(imported(*objects)[0])
    scenario, _ = imported(*objects, flags=f"--metric m={meaning}")
    assert first_syncs(scenario.services, 10, rps=120, latency=0.3) == [[expected]]
    assert not lacks(scenario)


def test_each_direction_has_its_own_tolerance(imported):
    behavior = {"scaleUp": {"tolerance": "10m"}, "scaleDown": {"tolerance": 0.3}}
    own = hpa(metrics=cpu_metric(averageUtilization=50), behavior=behavior)
    services = imported(workload(), own)[0].services
    after = [first_syncs(services, 10, times=(0, 400), ready_cpu=c)[1] for c in (0.52, 0.36, 0.3)]
    assert after == [[11], [10], [6]]


def test_edited_copies_run_side_by_side(imported):
    (web,) = imported(*case("no-scale-down"))[0].services
    edited = case("no-scale-down")[1]
    edited["spec"]["metrics"][0]["containerResource"]["target"]["averageUtilization"] = 20
    other = web.model_copy(update={"current": web.current.with_manifest(edited)})
    assert first_syncs([web, other, web], 10, ready_cpu=0.15, times=(0, 400))[1] == [10, 15, 10]


def test_keda_keeps_its_bounds_and_its_working_hours(imported, tmp_path):
    deployment, scaler = case("scaledobject")
    scenario, _ = imported(deployment, scaler)
    assert (scenario.services[0].current.manifest, lacks(scenario)) == (scaler, "")
    assert counts(scenario, 1000)[-1] == 40
    # The test part of each trace begins at 06:50 in UTC, whatever its own zone.
    for day, after in (("02", 12), ("07", 4)):
        start = datetime.fromisoformat(f"2026-03-{day}T07:50+01:00") - timedelta(minutes=70)
        rows = [f"{(start + timedelta(minutes=m)).isoformat()},1" for m in range(100)]
        (tmp_path / f"{day}.csv").write_text("\n".join(["time,rps", *rows]))
        scenario, _ = imported(deployment, scaler, flags=f"--trace {day}.csv")
        found = counts(scenario, steps=119, split="test")
        assert found == [4] * 39 + [min(8, after)] + [after] * 79


@pytest.mark.parametrize("zone", [UTC, None])
def test_a_cron_trigger_follows_the_wall_clock_through_a_change_of_time(imported, zone):
    night = WORKING_HOURS["metadata"] | {"start": "30 22 * * *", "end": "15 6 * * *"}
    night = trigger("cron", **night | {"desiredReplicas": "7"})
    at_once = {"scaleDown": {"stabilizationWindowSeconds": 0}}
    advanced = {"horizontalPodAutoscalerConfig": {"behavior": at_once}}
    own = scaled_object(WORKING_HOURS, night, minReplicaCount=2, advanced=advanced)
    services = imported(workload(), own)[0].services
    start = datetime(2026, 3, 27, tzinfo=zone)
    times = [0, *sorted(random.Random(0).sample(range(0, 4 * 86400, 60), 1000))]

    def expected(seconds):
        now = start + timedelta(seconds=seconds)
        now = now.astimezone(ZoneInfo("Europe/Berlin")) if zone else now
        if now.weekday() < 5 and 7 <= now.hour < 19:
            return [12]
        return [2] if (6, 15) <= (now.hour, now.minute) < (22, 30) else [7]

    # From 30 pods, so that no count is within the tolerance.
    assert first_syncs(services, 30, start, times)[1:] == list(map(expected, times[1:]))


def test_keda_scales_to_zero_after_its_cooldown_and_wakes_on_requests(imported):
    rate = trigger("prometheus", **RATE["metadata"], activationThreshold="2")
    own = scaled_object(CPU_70, rate, idleReplicaCount=0, minReplicaCount=3, cooldownPeriod=120)
    scenario, _ = imported(workload(replicas=0), own)
    found = counts(scenario, lambda t: 4 if t < 60 else 1 if t < 600 else 30, cpu_per_request="1ms")
    assert set(found[:12]) == {3}
    assert set(found[17:40]) == {0}  # one request a second is under the activation
    assert (next(filter(None, found[40:])), found[-1], lacks(scenario)) == (3, 6, "")


def test_keda_stays_awake_for_a_trigger_that_is_not_explained(imported):
    objects = workload(), scaled_object(CPU_70, trigger("kafka", topic="orders"))
    assert "target is not known" in lacks(imported(*objects)[0])
    for flags, expected in (("", 2), ("--metric kafka=0", 0)):
        services = imported(*objects, flags=flags)[0].services
        assert first_syncs(services, 2, ready_cpu=0.7) == [[expected]]


def test_a_rate_over_a_window_lags_as_prometheus_would(imported):
    slow = trigger("prometheus", query="sum(rate(http_requests_total[2m])) * 60", threshold="600")
    scenario, _ = imported(workload(), scaled_object(slow, minReplicaCount=1))
    found = counts(scenario, lambda t: 10 if t < 60 else 90, 14, cpu_per_request="1ms")
    assert found == [1] * 5 + [math.ceil(1 + step) for step in range(1, 9)] + [9]


@pytest.mark.parametrize(
    ("query", "meaning"),
    [
        ('sum(increase(http_requests_total{namespace="a", service="b"}[1m]))', "rps[1m]*60"),
        ("sum(irate(nginx_ingress_controller_requests_total[5m]))", "rps"),
        ("sum:trace.web.request.hits{service:api}.as_rate()", "rps"),
        ('sum(rate(http_requests_total{code=~"5.."}[1m]))', None),
        ('sum(rate(http_requests_total{path="/pay"}[1m]))', None),
        ("sum(rate(failed_requests_total[1m]))", None),
        ("avg(rate(http_requests_total[1m]))", None),
        ("sum(rate(http_requests_total[1m])) / sum(up)", None),
        ("sum(rate(jobs_total[1m]))", None),
    ],
)
def test_only_a_query_for_all_requests_needs_no_explaining(imported, query, meaning):
    own = scaled_object(trigger("prometheus", query=query, threshold="5"))
    assert imported(workload(), own)[0].services[0].current.metrics.get("prometheus") == meaning


def test_the_scaled_object_is_kept_and_not_the_hpa_that_it_owns(imported):
    owned = hpa("web", metadata={"name": "keda-hpa-web"})
    queue = trigger("rabbitmq", host="amqp://me:hunter2@mq", value="9", passwordFromEnv="PW")
    scenario, said = imported(workload(), owned, scaled_object(queue), flags="--metric rabbitmq=0")
    current = scenario.services[0].current
    kept = {"host": WITHHELD, "value": "9", "passwordFromEnv": "PW"}
    assert (current.manifest["spec"]["triggers"][0]["metadata"], current.withholds) == (kept, True)
    assert "hunter2" not in scenario.to_yaml() + said
    assert not lacks(scenario)
    assert "the ScaledObject was not imported" in lacks(imported(workload(), owned)[0])
    assert "obeys neither" in lacks(imported(workload(), hpa(), scaled_object(CPU_70))[0])
    assert "Deployment was not imported" in lacks(imported(hpa())[0])


def test_a_paused_scaled_object_holds_its_count(imported):
    for key, value, expected in (("paused", "true", 6), ("paused-replicas", "2", 2)):
        paused = {"annotations": {f"autoscaling.keda.sh/{key}": value}}
        own = scaled_object(CPU_70, metadata=paused, minReplicaCount=4)
        scenario, _ = imported(workload(replicas=6), own)
        assert set(counts(scenario, 100, 5)) == {expected}
        assert "KEDA is paused" in lacks(scenario)


@pytest.mark.parametrize(
    ("scale_down", "strategy", "left"),
    [
        ("onsuccess", {}, None),
        ("progressively", {}, None),
        (None, {"canary": {}}, "shares"),
        ("never", {"blueGreen": {"activeService": "web"}}, "idles"),
    ],
)
def test_what_a_rollout_leaves_running(imported, scale_down, strategy, left):
    reference = {"kind": "Deployment", "name": "web", "scaleDown": scale_down}
    spec = {"workloadRef": reference, "replicas": 5, "strategy": strategy}
    scenario, _ = imported(workload(replicas=3), thing("Rollout", "web", spec=spec))
    running = {service.name: service.current.replicas for service in scenario.services}
    assert running == {"web": 5} | ({"Deployment/web": 3} if left else {})
    assert ("takes a part of its load" in lacks(scenario)) == (left == "shares")
    assert (scenario.services[0].load.mean_rps == 0) == (left == "idles")


def limit_range(name, *items, namespace=None):
    limits = [{"type": "Container"} | item for item in items]
    return thing("LimitRange", name, namespace, spec={"limits": limits})


def test_limit_ranges_each_fill_in_what_is_missing(imported):
    scenario, _ = imported(*case("two-limit-ranges"))
    (web,) = scenario.services
    assert (web.cpu, web.limit, web.memory, lacks(scenario)) == (500, 1000, 256 * 2**20, "")


@pytest.mark.parametrize(
    ("own", "ranges", "expected"),
    [
        (BARE, [[{"min": {"cpu": "300m"}}]], 300),
        (BARE, [[{"min": {"cpu": "300m"}, "max": {"cpu": "2"}}]], 2000),
        (BARE, [[{"default": {"cpu": "700m"}}, {"default": {"memory": "1Gi"}}]], 700),
        (container(limits={"cpu": "3"}), [[{"defaultRequest": {"cpu": "200m"}}]], 3000),
        (BARE, [[{"default": {"cpu": "1"}}], [{"default": {"cpu": "1000m"}}]], 1000),
        (BARE, [[{"default": {"cpu": "1"}}], [{"default": {"cpu": "2"}}]], "either may win"),
        (container({"cpu": "2"}), [[{"default": {"cpu": "1"}}]], "below their request"),
        (container({"cpu": "50m"}), [[{"min": {"cpu": "100m"}}]], "below its min"),
        (container(limits={"cpu": "3"}), [[{"type": "Pod", "max": {"cpu": "2"}}]], "above its max"),
        (container({"cpu": 1}, {"cpu": 3}), [[{"maxLimitRequestRatio": {"cpu": 2}}]], "Ratio"),
    ],
)
def test_limit_ranges_as_the_api_server_applies_them(imported, own, ranges, expected):
    objects = [limit_range(f"r{i}", *items) for i, items in enumerate(ranges)]
    elsewhere = limit_range("other", {"min": {"cpu": "9"}}, namespace="other")
    scenario, _ = imported(workload(containers=[own], namespace="default"), *objects, elsewhere)
    if isinstance(expected, str):
        assert expected in lacks(scenario)
    else:
        assert (scenario.services[0].cpu, lacks(scenario)) == (expected, "")


def test_a_price_is_known_or_given(imported):
    def prices(*objects, flags=""):
        scenario, said = imported(*objects, flags=flags)
        return [pool.hourly for pool in getattr(scenario, "pools", ())], said + lacks(scenario)

    listed, burstable = [0.0416, 0.0752, 0.1504], case("burstable-machines")
    assert prices(*burstable)[0] == pytest.approx([0.45 * price for price in listed])  # as spot
    on_demand = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}
    burstable[0]["spec"]["template"]["spec"]["requirements"].append(on_demand)
    assert prices(*burstable)[0] == listed
    assert prices(*burstable, flags="--machine t3.medium=0.03")[0][0] == 0.03
    pool = node_pool(("node.kubernetes.io/instance-type", "In", ["m99.xlarge"]), on_demand.values())
    found, said = prices(workload(), pool)
    assert (found, "the price of m99.xlarge is not known" in said) == ([], True)
    assert prices(workload(), pool, flags="--machine m99.xlarge=0.3,4,16Gi")[0] == [0.3]
    objects = *case("burstable-machines"), node("n", {"node.kubernetes.io/instance-type": "odd"})
    assert "The price of odd is not known." in prices(*objects)[1]
    found, said = prices(*objects, flags="--machine odd=0.5")
    assert (found[-1], "not known" in said) == (0.5, False)


def test_a_higher_ceiling_changes_nothing_but_the_ceiling(imported):
    def at(most):
        scenario, _ = imported(workload(), hpa(minReplicas=3, maxReplicas=most), node_pool())
        (web,) = scenario.services
        return web.cpu_per_request, web.load, [pool.machine for pool in scenario.pools]

    assert at(60) == at(200)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--metric orders_queue=0", "did you mean 'orders_queue_depth'?"),
        ("--metric orders_queue_depth=queue", "should be one of rps"),
        ("--metric orders_queue_depth=60%", "give an amount"),
        ("--metric rps", "should be NAME=MEANING"),
        ("--machine m99.large=0,19", "should be dollars an hour"),
        ("--machine m99.large=0.1,2,8", "should be dollars an hour"),
        ("--cpu cpu.csv", "needs the load too"),
        ("--query load=up", "needs --prometheus"),
    ],
)
def test_a_wrong_flag_is_named(scaleenv, tmp_path, flags, message):
    assert message in scaleenv(f"import {CASES}/checkout.yaml {flags} --out o.yaml", status=2).err
    assert not list(tmp_path.iterdir())


def test_what_the_first_release_imported_runs():
    scenario = load_scenario(CASES / "imported-by-0.1.0.yaml")
    assert scenario.services[0].current.target == 0.6
    assert counts(scenario, 120, **{"replicas.initial": 16})[-1] == 20
    assert [gap.kind for gap in gaps(scenario)] == ["load", "cpu", "current"]
