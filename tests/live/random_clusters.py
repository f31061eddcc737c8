"""Random Node and Pod objects, with every kind of constraint that scaleenv reads."""

from scaleenv.scenario.constraints import HOSTNAME, ZONE

APPS, TIERS, GPU, FPGA = ("api", "db", "web"), ("back", "front"), "nvidia.com/gpu", "acme.io/fpga"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule")


def sometimes(rng, chance, **keys):
    return keys if rng.random() < chance else {}


def several(rng, make, *arguments):
    return [make(rng, *arguments) for _ in range(rng.choice((1, 1, 2)))]


def random_node(rng, name):
    amounts = {
        "cpu": rng.choice(("3920m", "8", "16", "48")),
        "memory": rng.choice(("7500Mi", "16Gi", "64G", "128Gi")),
        "pods": rng.choice(("6", "110", "110", "110")),
    }
    amounts |= sometimes(rng, 0.4, **{GPU: rng.choice("248")}) | sometimes(rng, 0.3, **{FPGA: "3"})
    labels = {HOSTNAME: name, "generation": rng.choice("345")}
    labels |= sometimes(rng, 0.85, **{ZONE: rng.choice("abc")})
    labels |= sometimes(rng, 0.6, disk=rng.choice(("ssd", "hdd")))
    taints = [
        {"key": key, "value": rng.choice("xy"), "effect": rng.choice(_EFFECTS)}
        for key in ("team", "spot")
        if rng.random() < 0.2
    ]
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints, "unschedulable": rng.random() < 0.06},
        "status": {"capacity": amounts, "allocatable": amounts},
    }


def random_pod(rng, name, namespaces):
    """One in three has the owner that `owner_name` gives, which brings the default spread."""
    labels = {"app": rng.choice(APPS), "tier": rng.choice(TIERS)}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner_name(labels)}
    owners = sometimes(rng, 0.3, ownerReferences=[owner | {"uid": "0", "controller": True}])
    containers = [_container(rng, f"app-{i}") for i in range(rng.choice((1, 1, 2)))]
    starters = [
        _container(rng, f"init-{i}") | sometimes(rng, 0.5, restartPolicy="Always")
        for i in range(rng.choice((0, 0, 0, 1, 2)))
    ]
    affinity = {
        "nodeAffinity": _node_affinity(rng),
        "podAffinity": _pod_affinity(rng, namespaces, 0.1),
        "podAntiAffinity": _pod_affinity(rng, namespaces, 0.04),
    }
    # Kubernetes allows one constraint for each topology and hardness.
    spread = {(one["topologyKey"], one["whenUnsatisfiable"]): one for one in several(rng, _spread)}
    spec = {"containers": containers, "initContainers": starters, "affinity": affinity}
    if len(containers + starters) == 1:  # then these cover whatever it asks for
        whole = rng.choice(({"cpu": "3"}, {"memory": "6G"}, {"cpu": "3", "memory": "6G"}))
        spec |= sometimes(rng, 0.15, resources={rng.choice(("requests", "limits")): whole})
    spec |= sometimes(rng, 0.1, nodeSelector={"disk": "ssd"})
    spec |= sometimes(rng, 0.4, tolerations=several(rng, _toleration))
    spec |= sometimes(rng, 0.35, topologySpreadConstraints=list(spread.values()))
    metadata = {"name": name, "namespace": rng.choice(namespaces), "labels": labels}
    return {"metadata": metadata | owners, "spec": spec}


def owner_name(labels):
    return "-".join(labels.values())


def _container(rng, name):
    amounts = sometimes(rng, 0.8, cpu=rng.choice(("0", "50m", "333m", "0.5", "1", "2500m")))
    amounts |= sometimes(rng, 0.8, memory=rng.choice(("0", "128Mi", "1e9", "1.5Gi", "5G")))
    devices = sometimes(rng, 0.06, **{rng.choice((GPU, FPGA)): rng.choice("112")})
    if rng.random() < 0.2:
        return {"name": name, "image": "app", "resources": {"limits": amounts | devices}}
    return {"name": name, "image": "app", "resources": {"requests": amounts, "limits": devices}}


def _toleration(rng):
    key = rng.choice(("team", "spot", "node.kubernetes.io/unschedulable"))
    match = rng.choice(
        ({"operator": "Exists"}, {"key": key, "operator": "Exists"}, {"key": key, "value": "x"})
    )
    return match | sometimes(rng, 0.5, effect=rng.choice(_EFFECTS))


def _requirement(rng, key, values, numeric=False):
    operator = rng.choice(("In", "In", "NotIn", "Exists", "DoesNotExist", *["Gt", "Lt"] * numeric))
    count = {"In": 2, "NotIn": 1, "Gt": 1, "Lt": 1}.get(operator, 0)
    return {"key": key, "operator": operator, "values": rng.sample(values, count)}


def _node_term(rng):
    if rng.random() < 0.1:
        name = {"key": "metadata.name", "operator": rng.choice(("In", "NotIn"))}
        return {"matchFields": [name | {"values": [f"node-0{rng.randrange(10)}"]}]}
    choices = (("generation", "345", True), (ZONE, "abc"), ("disk", ("ssd", "hdd")))
    return {"matchExpressions": several(rng, lambda rng: _requirement(rng, *rng.choice(choices)))}


def _node_affinity(rng):
    preferred = [{"weight": rng.randint(1, 100), "preference": t} for t in several(rng, _node_term)]
    required = sometimes(rng, 0.15, **{_REQUIRED: {"nodeSelectorTerms": several(rng, _node_term)}})
    return required | sometimes(rng, 0.3, **{_PREFERRED: preferred})


def _selector(rng):
    if rng.random() < 0.25:
        return {"matchExpressions": [_requirement(rng, "app", APPS)]}
    if rng.random() < 0.05:
        return {}
    return {"matchLabels": {"app": rng.choice(APPS)} | sometimes(rng, 0.4, tier=rng.choice(TIERS))}


def _pod_term(rng, namespaces):
    where = rng.choice(
        ({}, {}, {"namespaces": [rng.choice(namespaces)]}, {"namespaceSelector": {}})
    )
    topology = rng.choice((HOSTNAME, HOSTNAME, ZONE, "disk"))
    return {"labelSelector": _selector(rng), "topologyKey": topology} | where


def _pod_affinity(rng, namespaces, required):
    terms = several(rng, _pod_term, namespaces)
    preferred = [{"weight": rng.randint(1, 100), "podAffinityTerm": term} for term in terms]
    hard = sometimes(rng, required, **{_REQUIRED: several(rng, _pod_term, namespaces)})
    return hard | sometimes(rng, 0.2, **{_PREFERRED: preferred})


def _spread(rng):
    hard = rng.random() < 0.5
    return {
        "topologyKey": rng.choice((HOSTNAME, ZONE, ZONE, "disk")),
        "maxSkew": rng.randint(1, 3),
        "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
        "labelSelector": _selector(rng),
    } | sometimes(rng, 0.2 * hard, minDomains=rng.randint(2, 4))
