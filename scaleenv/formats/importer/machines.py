"""Machine types by name: the catalogue's, and others as far as AWS's names give them away."""

import re
from typing import Any

from ...scenario.catalogue import MACHINES, SPOT_SHARE, Machine
from ...scenario.pools import MACHINE_LABEL, Prices

DEFAULT_MACHINE = "m5.large"  # eksctl's
ARCH, OS = "kubernetes.io/arch", "kubernetes.io/os"
_NAME = re.compile(r"([a-z]+)(\d+)([a-z-]*)\.(nano|micro|small|medium|large|(\d{0,3})xlarge)")
_GIB_A_CORE = {"c": 2, "r": 8, "i": 8, "z": 8, "x": 16}
_BURSTABLE_GIB = {"nano": 1, "micro": 1, "small": 2, "medium": 4}
_AWS = "karpenter.k8s.aws/instance-"


def machine_of(name: str) -> Machine:
    """An unknown one is priced by its size, and has that of the default if its name is no help."""
    if name in MACHINES:
        return MACHINES[name]
    if not (match := _NAME.fullmatch(name)):
        return MACHINES[DEFAULT_MACHINE]
    category, size = match[1], match[4]
    cores = 4 * max(int(match[5] or 1), 1) if size.endswith("xlarge") else 1 + (size == "large")
    gibibytes = cores * _GIB_A_CORE.get(category[0], 4)
    if category == "t" and size in _BURSTABLE_GIB:
        cores, gibibytes = 2, _BURSTABLE_GIB[size]
    gpus = int(category in ("g", "p"))
    price = round(Prices().of(1000 * cores, gibibytes * 2**30, gpus), 4)
    pods = min(7 * gibibytes, 29 if cores <= 2 else 58 if cores <= 8 else 234)
    return Machine(cores, gibibytes, price, pods, gpus)


def machine_keys(name: str, spot: bool, unknown: set[str]) -> dict[str, Any]:
    """A pool's keys for it. Its name is added to `unknown` if they are a guess."""
    keys: dict[str, Any] = {"machine": name} | ({"spot": True} if spot else {})
    if name in MACHINES:
        return keys
    unknown.add(name)
    own = machine_of(name)
    keys |= {"cpu": str(own.cores), "memory": f"{own.gibibytes}Gi", "pods": own.pods}
    keys |= {"gpus": own.gpus} if own.gpus else {}
    return keys | {"price": round(own.price * (SPOT_SHARE if spot else 1), 4)}


def machine_labels(name: str) -> dict[str, str]:
    """Those that Kubernetes and Karpenter give its nodes."""
    own, match = machine_of(name), _NAME.fullmatch(name)
    is_arm = match and (match[3].startswith("g") or match[1] == "a")
    labels = {MACHINE_LABEL: name, OS: "linux", ARCH: "arm64" if is_arm else "amd64"}
    labels |= {f"beta.{key}": labels[key] for key in (OS, ARCH)}
    facts: dict[str, Any] = {"cpu": own.cores, "memory": 1024 * own.gibibytes}
    if match:
        facts |= {"category": match[1], "generation": match[2], "size": match[4]}
        facts |= {"family": name.partition(".")[0], "hypervisor": "nitro"}
    if own.gpus:
        facts |= {"gpu-count": own.gpus, "gpu-manufacturer": "nvidia"}
        facts |= {"gpu-name": own.gpu_model.lower()}
    return labels | {_AWS + key: str(value) for key, value in facts.items()}


def likely_machines(families: list[str]) -> list[str]:
    """Of these families; without any, of those that are common and not in the catalogue."""
    common = [f"{use}{kind}" for kind in ("6i", "7i", "7g", "6g", "8i", "8g") for use in "cmr"]
    sizes = ("medium", "large", "xlarge", "2xlarge", "4xlarge", "8xlarge", "16xlarge")
    names = [f"{family}.{size}" for family in families or [*common, "t3", "t4g"] for size in sizes]
    return [name for name in names if name.startswith("t") or not name.endswith(".medium")]
