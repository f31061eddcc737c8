"""What the makers of node pools share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...scenario.pools import Pool
from ...scenario.validation import validate
from ..manifests import Manifest, Object
from .machines import DEFAULT_MACHINE
from .sources import Objects

ZONES = ("a", "b", "c")


@dataclass(frozen=True)
class Needs:
    """What the services ask of pools that leave the choice of machine open."""

    cores: float  # with every service at its most replicas
    gibibytes: float
    pods: int
    largest: tuple[float, float]  # the most cores and GiB of any one pod
    gpus: bool
    zones: bool


@dataclass
class Pools:
    objects: Objects
    needs: Needs
    keys: list[dict[str, Any]] = field(default_factory=list)
    rule: str = "cluster-autoscaler"
    unknown: set[str] = field(default_factory=set)

    def read(self, readers: Mapping[str, "Reader"]) -> "Pools":
        for manifest in self.objects.of(*readers):
            with manifest.blamed():
                for keys in readers[manifest.kind](self, manifest):
                    self.add(keys, manifest.place)
        if self.unknown:
            self.objects.notes.append(
                f"unknown machine type(s) {', '.join(sorted(self.unknown))}: size and price are "
                f"guessed from the name, or else are {DEFAULT_MACHINE}'s; correct them in `pools`"
            )
        return self

    def add(self, keys: dict[str, Any], place: str) -> None:
        taken, name, number = {pool["name"] for pool in self.keys}, keys["name"], 1
        while keys["name"] in taken:
            keys["name"] = f"{name}-{(number := number + 1)}"
        validate(Pool, keys, lambda _: place)
        self.keys.append(keys)

    def zones(self, zones: Sequence[str]) -> Sequence[str]:
        """One stands for all, unless some service tells them apart."""
        return zones if self.needs.zones else zones[:1]


Reader = Callable[[Pools, Manifest], Iterator[dict[str, Any]]]


def named(name: str, zone: str, zones: Sequence[str]) -> dict[str, str]:
    return {"name": f"{name}-{zone}" if len(zones) > 1 else name, "zone": zone}


def taints_of(holder: Object) -> list[dict[str, Any]]:
    taints = holder.get("taints") or ()
    if isinstance(taints, dict):  # eksctl's older form, `key: value:Effect`
        pairs = {key: str(text).rpartition(":") for key, text in taints.items()}
        return [{"key": key, "value": v, "effect": effect} for key, (v, _, effect) in pairs.items()]
    return [{k: taint[k] for k in ("key", "value", "effect") if taint.get(k)} for taint in taints]
