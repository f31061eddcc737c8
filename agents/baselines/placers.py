"""Rule-based schedulers, and the ranges that `-tuned` searches for those that have options."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from scaleenv import InputError
from scaleenv.control.placement.profile import KUBE_PLUGINS, SCORERS, Profile
from scaleenv.control.placement.scheduler import Scheduler
from scaleenv.envs.place.batch import PlaceBatch
from scaleenv.errors import suggest
from scaleenv.jit import Floats
from scaleenv.model.cluster import CPU, GPU, MEMORY
from scaleenv.plugins import import_callable
from scaleenv.scenario.validation import validate

from .base import Baseline, RandomAgent

if TYPE_CHECKING:
    from optuna import Trial

_SETTINGS = ("shape", "percentage", "ties")


class Placer(Baseline):
    """A weighted sum of scorers. `my_module.score=2` adds a user's own."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    batch: PlaceBatch

    def __init__(self, batch: PlaceBatch, options: Profile) -> None:
        super().__init__(batch, options)
        for name in options.resource.keys() - batch.resources:
            raise InputError(f"resource.{name}: no such resource; {suggest(name, batch.resources)}")
        self.scheduler = Scheduler([options], batch.cluster, batch.resources)
        own = [name for name in options.weights if name not in SCORERS]
        self.own = {name: import_callable(":".join(name.rsplit(".", 1))) for name in own}

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: Any) -> Profile:
        keys: dict[str, Any] = {"weights": {}, "resource": {}}
        for key, value in {**cls.defaults, **options}.items():
            if key in _SETTINGS:
                keys[key] = value
            elif key.startswith("resource."):
                keys["resource"][key.removeprefix("resource.")] = value
            elif key in SCORERS or "." in key:
                keys["weights"][key] = value
            else:
                hint = suggest(key, (*SCORERS, *_SETTINGS))
                raise InputError(f"agent {name}: no scorer or option {key!r}; {hint}")
        return validate(Profile, keys, lambda keys: f"agent {name}")

    def decide(self) -> Any:
        batch, pod_classes = self.batch, self.batch.pod_classes()
        for scores, name in zip(self.scheduler.sheet.own_scores, self.own, strict=True):
            for row in np.flatnonzero(pod_classes >= 0).tolist():
                scores[row] = self._own_scores(name, row, pod_classes[row])
        keys, steps = batch.pods.ledgers["key"], batch.accounts["steps"]
        return self.scheduler.decide(batch.survey.choices, pod_classes, keys, steps)

    def _own_scores(self, name: str, row: int, pod_class: int) -> Floats:
        batch = self.batch
        free, kinds = batch.cluster.free[row, :, :, 0], batch.cluster.nodes["kind"][row]
        nodes = batch.view(batch.observations[row].copy()) | {
            "cpu": free[:, CPU].copy(),
            "memory": free[:, MEMORY].copy(),
            "gpu": free[:, GPU].copy(),
            "devices": batch.cluster.devices[row].copy(),
            "group": np.array([group.name for group in batch.groups])[kinds],
        }
        scores = np.asarray(self.own[name](batch.classes[pod_class], nodes), float)
        if scores.shape != kinds.shape or not np.isfinite(scores[nodes["fits"] > 0]).all():
            raise InputError(f"scorer {name}: should give a finite number for each of the nodes")
        return scores


class Weighted(Placer):
    @staticmethod
    def suggest(trial: "Trial", scenario: Any) -> dict[str, Any]:
        return _suggest_weights(trial, SCORERS[:9])


class KubeScheduler(Placer):
    """The default profile. Its ImageLocality scores 0 everywhere, as no node holds an image."""

    env_options: ClassVar[Mapping[str, Any]] = {"device_rule": "tightest"}
    defaults: ClassVar[Mapping[str, Any]] = KUBE_PLUGINS | {
        "least-allocated": 1,
        "percentage": 0,
        "ties": "random",
    }

    @staticmethod
    def suggest(trial: "Trial", scenario: Any) -> dict[str, Any]:
        percentage = trial.suggest_categorical("percentage", (0, 100))
        return _suggest_weights(trial, tuple(KUBE_PLUGINS)) | {"percentage": percentage}


class MostAllocated(KubeScheduler):
    defaults: ClassVar[Mapping[str, Any]] = {
        **KubeScheduler.defaults,
        "least-allocated": 0,
        "most-allocated": 1,
    }


class RequestedToCapacity(KubeScheduler):
    defaults: ClassVar[Mapping[str, Any]] = {
        **KubeScheduler.defaults,
        "least-allocated": 0,
        "requested-to-capacity": 1,
        "resource.gpu": 1,
    }


class RandomPlacer(RandomAgent):
    env_options: ClassVar[Mapping[str, Any]] = {"device_rule": "random"}


class Heuristic(Placer):
    """A published heuristic: it has no options, and ties go to the first node."""

    env_options: ClassVar[Mapping[str, Any]] = {"device_rule": "tightest"}
    scorer: ClassVar[str | None]

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: Any) -> Profile:
        if options:
            raise InputError(f"agent {name}: it takes no options; `weighted` mixes scorers")
        return Profile(weights={cls.scorer: 1} if cls.scorer else {})


class Fgd(Heuristic):
    env_options: ClassVar[Mapping[str, Any]] = {"device_rule": "fgd"}
    scorer = "fgd"


class BestFit(Heuristic):
    scorer = "best-fit"


class GpuPacking(Heuristic):
    scorer = "gpu-packing"


class GpuClustering(Heuristic):
    scorer = "gpu-clustering"


class DotProduct(Heuristic):
    scorer = "dot-product"


class FirstFit(Heuristic):
    scorer = None


def _suggest_weights(trial: "Trial", scorers: tuple[str, ...]) -> dict[str, Any]:
    """0 to 31, the small ones more finely."""
    keys = (*scorers, "resource.cpu", "resource.memory", "resource.gpu")
    return {key: trial.suggest_int(key, 1, 32, log=True) - 1 for key in keys}
