"""The inputs and answers of Kubernetes' own scheduler tests."""

import json

import gymnasium as gym
from model.clusters import Bench

from scaleenv.control.placement.profile import nodes_to_score
from scaleenv.control.placement.resource_scores import balance
from scaleenv.formats.kubernetes import pod_keys, pod_request
from scaleenv.jit import kernel
from scaleenv.workloads.pod_streams import Stream

APP = {"app": "a"}


def quantities(amounts):
    return {name: f"{n}m" if name == "cpu" else n for name, n in (amounts or {}).items()}


def spec(containers, init_containers=(), overhead=None, **_):
    def container(amounts):
        requests = quantities({name: n for name, n in amounts.items() if name != "sidecar"})
        policy = {"restartPolicy": "Always"} if amounts.get("sidecar") else {}
        return {"resources": {"requests": requests}} | policy

    return {
        "containers": list(map(container, containers)),
        "initContainers": list(map(container, init_containers)),
        "overhead": quantities(overhead),
    }


def pod(**parts):
    return pod_keys({"metadata": {"name": "pod"}, "spec": parts})


def node(amounts):
    basic = {name: n for name, n in amounts.items() if name in ("cpu", "memory", "pods")}
    return quantities(basic) | {"resources": {k: n for k, n in amounts.items() if k not in basic}}


def busy_nodes(case):
    existing = [pod(**spec(one["existing_containers"])) for one in case["nodes"]]
    sizes = [one["allocatable"] for one in case["nodes"]]
    # No scenario may have a node without CPU or memory, so those are set past the check.
    nodes = [
        node(size | {"cpu": size["cpu"] or 1, "memory": size["memory"] or 1}) for size in sizes
    ]
    bench = Bench(nodes, [pod(**spec(**case)), *existing])
    for i, size in enumerate(sizes):
        bench.cluster.allocatable[i, :2] = bench.cluster.free[0, i, :2, 0] = (
            size["cpu"],
            size["memory"],
        )
    for i in range(len(existing)):
        bench.bind(i + 1, i)
    return bench


def strategy(scorer):
    def answer(case):
        profile = {"weights": {scorer: 1}, "resource": case["weights"]}
        if "shape" in case:
            profile["shape"] = "/".join(f"{used}-{score}" for used, score in case["shape"])
        return busy_nodes(case).scores(0, profile)

    return answer


@kernel
def _balance(cluster, node):
    return balance(cluster, 0, 0, node)


def balanced_allocation(case):
    return [_balance(busy_nodes(case).cluster, i) for i in range(len(case["nodes"]))]


def fit_filter(case):
    used = {name: n for name, n in case["used"].items() if name != "pods"}
    bench = Bench([node(case["allocatable"])], [pod(**spec(**case)), pod(**spec([used]))])
    bench.bind(1, 0)
    return sorted(reason.split()[-1] for reason in bench.reasons(0)[0])


def taint_filter(case):
    bench = Bench(
        [{"taints": case["taints"]}], [pod(containers=[], tolerations=case["tolerations"])]
    )
    return bench.feasible(0)[0]


def taint_score(case):
    nodes = [{"taints": taints} for taints in case["node_taints"]]
    bench = Bench(nodes, [pod(containers=[], tolerations=case["tolerations"])])
    return bench.scores(0, {"weights": {"taint-toleration": 1}})


def node_affinity_score(case):
    terms = [{"match": term["match_all"], "weight": term["weight"]} for term in case["terms"]]
    bench = Bench([{"labels": own} for own in case["node_labels"]], [{"node_affinity": terms}])
    return bench.scores(0, {"weights": {"node-affinity": 1}})


def among_matching_pods(case, newcomer):
    nodes = [{"labels": {"area": domain} if domain else {}} for domain in case["node_domains"]]
    bench = Bench(nodes, [newcomer, {"labels": APP}])
    for i, count in enumerate(case["matching_pods"]):
        for _ in range(count):
            bench.bind(1, i)
    return bench


def pod_affinity_score(case):
    term = {"match": APP, "topology": "area", "weight": case["weight"]}
    bench = among_matching_pods(case, {"pod_affinity": [term]})
    return bench.scores(0, {"weights": {"pod-affinity": 1}})


def spread_filter(case):
    spread = {"match": APP, "topology": "area", "max_skew": case["max_skew"]}
    newcomer = {"spread": [spread], "labels": APP if case["matches_itself"] else {}}
    return among_matching_pods(case, newcomer).feasible(0)


def spread_score(case):
    spread = {"match": APP, "topology": "area", "max_skew": case["max_skew"], "hard": False}
    among = [i < case["feasible_first_n"] for i in range(len(case["node_domains"]))]
    bench = among_matching_pods(case, {"spread": [spread]})
    return bench.scores(0, {"weights": {"topology-spread": 1}}, among)


def preemption_node(case):
    """The running pods arrive at their start times, and then the one that preempts."""
    running = [one | {"node": i} for i, own in enumerate(case["nodes"]) for one in own]
    everyone = [*sorted(running, key=lambda one: one["start"]), case["pod"] | {"start": 99}]
    pods = [
        {"name": f"p{i}", "cpu": f"{one['size']}m", "priority": one["priority"]}
        for i, one in enumerate(everyone)
    ]
    nodes = [{"count": len(case["nodes"]), "cpu": f"{case['node_size']}m"}]
    env = gym.make("scaleenv/Place-v0", nodes=nodes, pods=pods).unwrapped
    starts = [one["start"] for one in everyone]
    env.batch.streams.draw = lambda *_: Stream(range(len(pods)), starts, 1e9, 100, 0)
    env.reset(seed=0)
    for one in everyone[:-1]:
        assert env.action_masks()[one["node"]]
        env.step(one["node"])
    (freed,) = env.action_masks().nonzero()[0]
    return freed


ANSWERS = {
    "least_allocated": strategy("least-allocated"),
    "most_allocated": strategy("most-allocated"),
    "requested_to_capacity_ratio": strategy("requested-to-capacity"),
    "pod_request": lambda case: dict(pod_request(spec(**case))),
    "nodes_to_score": lambda case: nodes_to_score(case["nodes"], case["percentage"]),
}


def test_all_93_answers(data):
    cases = json.loads(data("kubernetes/scheduler_cases.json").read_text())["cases"]
    ours = {case["id"]: (globals() | ANSWERS)[case["kind"]](case) for case in cases}
    assert ours == {case["id"]: case["expected"] for case in cases}
    assert len(ours) == 93


def test_a_spread_with_an_empty_selector_counts_no_pod():
    """As kube-scheduler 1.34.3 did. A selector that every pod matches does count them."""
    every_pod = {"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}
    for selector, expected in (({}, [True, True]), (every_pod, [False, True])):
        spread = {"topologyKey": "area", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        own = pod(containers=[], topologySpreadConstraints=[spread | {"labelSelector": selector}])
        bench = Bench([{"labels": {"area": area}} for area in "ab"], [own])
        bench.bind(0, 0)
        assert bench.feasible(0) == expected


def test_a_pods_own_limit_is_its_request_where_no_container_has_one():
    """As kube-scheduler 1.34.3 did: a request of 0 is one, and no default is added for scores."""
    containers = [{"resources": {"requests": {"memory": "0"}}}]
    keys = pod(containers=containers, resources={"limits": {"cpu": "3", "memory": "6G"}})
    assert (keys["cpu"], keys["memory"]) == ("3", 0)
    assert (keys["assumed_cpu"], keys["assumed_memory"]) == ("0", 0)
