"""A random HPA over random pods, and the random metrics that it is given at each sync."""

from dataclasses import replace

from control import hpa_driver as ours
from control.hpa_pods import PodStatus, tally_pods
from live.random_clusters import several, sometimes

from benchmarks.testbed.control_plane import pods_in, stamp
from scaleenv.control.hpa import proposal

SHORT_SPANS = (1, 3, 5)  # seconds, for windows and periods
_KINDS = {"Utilization": proposal.UTILIZATION, "AverageValue": proposal.POD_AVERAGE}


def random_spec(rng):
    least = rng.choice((1, 1, 2, 4))
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"},
        "minReplicas": least,
        "maxReplicas": least + rng.choice((5, 20, 60)),
        "metrics": several(rng, _metric),
    }
    behavior = sometimes(rng, 0.8, scaleUp=_rules(rng)) | sometimes(rng, 0.9, scaleDown=_rules(rng))
    return spec | sometimes(rng, 0.7, behavior=behavior)


def _metric(rng):
    if rng.random() < 0.25:
        kind, key = rng.choice((("Value", "value"), ("AverageValue", "averageValue")))
        target = {"type": kind, key: f"{rng.choice((4100, 30_001))}m"}
        return {"type": "External", "external": {"metric": {"name": "queue"}, "target": target}}
    name = rng.choice(("cpu", "cpu", "cpu", "memory"))
    target = {"type": "Utilization", "averageUtilization": rng.choice((30, 50, 70, 80, 150))}
    if name == "cpu" and rng.random() < 0.25:
        target = {"type": "AverageValue", "averageValue": f"{rng.choice((150, 400))}m"}
    return {"type": "Resource", "resource": {"name": name, "target": target}}


def _rules(rng):
    def policy(rng):
        kind, values = rng.choice((("Pods", (1, 2, 4)), ("Percent", (10, 30, 50, 100))))
        period = rng.choice((*SHORT_SPANS, 1800))
        return {"type": kind, "value": rng.choice(values), "periodSeconds": period}

    return {
        "stabilizationWindowSeconds": rng.choice((0, 0, 0, *SHORT_SPANS, 3600)),
        "selectPolicy": rng.choice(("Max", "Max", "Max", "Min", "Min", "Disabled")),
    } | sometimes(rng, 0.85, policies=several(rng, policy))


def random_pods(rng):
    """Each asks for as many MiB as millicores."""

    def pod():
        request = rng.choice((250, 1000))
        if rng.random() < 0.65:
            return PodStatus(None, request)
        age, changed = rng.choice(((10, 5), (60, 30), (60, 29), (900, 870), (900, 871), (900, 60)))
        phase = rng.choice(("Running",) * 6 + ("Pending", "Failed"))
        ready = phase == "Running" and rng.random() < 0.5
        deleting = phase == "Running" and rng.random() < 0.15
        return PodStatus(None, request, phase, deleting, ready, age, changed)

    return [pod() for _ in range(rng.randint(2, 9))]


def create_pods(kube, namespace, pods, now):
    for i, pod in enumerate(pods):
        requests = {"cpu": f"{pod.request}m", "memory": f"{pod.request}Mi"}
        containers = [{"name": "app", "image": "app", "resources": {"requests": requests}}]
        kube.pod(namespace, f"p{i}", {"app": "app"}, containers=containers, nodeName="node")
        times = (now - pod.age, now - pod.readiness_age)
        kube.set_status(namespace, f"p{i}", pod.ready, *times, pod.phase)
        if pod.deleting:  # with no kubelet to end it, it stays
            kube.api.request("DELETE", f"{pods_in(namespace)}/p{i}")


def random_answer(rng, metric, pods, current, now, failing):
    """The items of the metrics API, and the same as our rule takes them."""
    # Often at the edge of the tolerance.
    ratio = rng.choice((0.9, 1.0, 1.1, *(2 ** rng.uniform(-2.5, 2.5) for _ in range(9))))
    if failing or rng.random() < 0.05:
        return [], ours.failed()
    source = metric[metric["type"].lower()]
    kind, target = source["target"]["type"], source["target"]
    (amount,) = (int(str(value).rstrip("m")) for key, value in target.items() if key != "type")
    if metric["type"] == "External":
        value = round(ratio * amount * (1 if kind == "Value" else current))
        code = proposal.VALUE if kind == "Value" else proposal.AVERAGE_VALUE
        item = {"metricName": "queue", "timestamp": stamp(now), "value": f"{value}m"}
        return [item], ours.whole_service(code, amount, value, sum(pod.ready for pod in pods))

    def usage(pod):
        usual = amount * pod.request / 100 if kind == "Utilization" else amount
        return None if rng.random() < missing else round(usual * ratio * rng.uniform(*spread))

    missing, spread = rng.choice((0, 0, 0.3)), rng.choice(((1, 1), (0.5, 1.5)))
    name, sampled = source["name"], [replace(pod, usage=usage(pod)) for pod in pods]
    unit = "m" if name == "cpu" else "Mi"
    items = [
        {"metadata": {"name": f"p{i}"}, "timestamp": stamp(now), "window": f"{pod.sample_age:g}s"}
        | {"containers": [{"name": "app", "usage": {name: f"{pod.usage}{unit}"}}]}
        for i, pod in enumerate(sampled)
        if pod.usage is not None
    ]
    return items, tally_pods(sampled, _KINDS[kind], amount, is_cpu=name == "cpu")
