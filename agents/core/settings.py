"""Training settings: the task's defaults, then the algorithm's, then the user's file and flags."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import Field

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.plugins import Code
from scaleenv.scenario.base import Section
from scaleenv.scenario.documents import Document, read_document
from scaleenv.scenario.loading import CONFIGS
from scaleenv.scenario.provision import OneBatch
from scaleenv.scenario.validation import validate


class Search(Section):
    """The budget of a search for linear weights."""

    population: int = Field(ge=4, le=4096)
    generations: int = Field(ge=0)
    episodes: int = Field(1, ge=1)  # that a candidate plays in a generation
    pods: int | None = Field(None, ge=1)  # for the placer: as many episodes as place these
    nodes: int | None = Field(None, ge=1)  # that an episode samples
    seed: int = Field(0, ge=0, lt=2**31)


class Settings(Section):
    algo: str
    seed: int = Field(0, ge=0, lt=2**31)
    steps: int = Field(ge=1)
    envs: int = Field(ge=1, le=65_536)
    twins: int = Field(1, ge=1, le=1024)  # environments that play each episode together
    checkpoints: int = Field(ge=1, le=10_000)
    validation_episodes: int = Field(ge=1, le=2000)
    objective: str | None = None
    nodes: int | None = Field(None, ge=1)  # sampled for a training episode, where pods are placed
    validation_nodes: int | None = Field(None, ge=1)  # the same as `nodes`, if left out
    replica_steps: float = Field(1.0, gt=0)  # of a cluster's autoscaler, for each of `steps`
    search: Search | None = None  # of weights to start from, in place of random ones
    randomize: bool = False  # the world and the late_weight, where the scenario has that key
    wants_count: bool = False  # whether an autoscaler has ReplicaPolicy, or SB3's MlpPolicy
    least_entropy: float = Field(0.0, ge=0)  # of ppo and maskable-ppo
    decay: bool = False  # of the learning rate, in a line to 0
    wrappers: tuple[Code, ...] = ()  # around each environment, innermost first
    scenarios: tuple[str, ...] = ()  # to train on; the first is the one that is given
    hyperparameters: dict[str, Any] = Field(default_factory=dict)

    @property
    def is_own_code(self) -> bool:
        return ":" in self.algo

    @property
    def code(self) -> list[str]:
        """All of the user's that a run needs."""
        return [self.algo] * self.is_own_code + list(self.wrappers)


def load_settings(
    scenario: Scenario,
    config: str | Path | None,
    flags: Mapping[str, Any],
    base: Settings | None = None,
) -> Settings:
    """`flags` that are None were not given. A `base` takes the place of the defaults."""
    own = read_document(Path(config)) if config else Document("", {})
    if not isinstance(own.content, dict):
        raise InputError(f"{config}: expected keys such as `steps` and `hyperparameters`")
    given = {key: value for key, value in flags.items() if value is not None}
    asked = _merge(own.content, given)
    if family := asked.get("scenarios"):  # or the defaults would follow what it is tested on
        scenario = load_scenario(family[0] if isinstance(family, list | tuple) else family)
    defaults = _defaults(scenario)
    if asked.get("wrappers"):  # the task's own network and settings are for its own features
        defaults = read_document(CONFIGS / "training" / "wrapped.yaml").content
    by_algorithm, budget = defaults.pop("algorithms"), defaults.pop("searched", None)
    algo = str(asked.get("algo", base.algo if base else defaults["algo"]))
    algo = algo if ":" in algo else algo.lower()
    start = base.model_dump() if base else _merge(defaults, by_algorithm.get(algo, {}))
    merged = _merge(start, asked) | {"algo": algo}
    if algo == "factored-ppo" and scenario.reward and scenario.reward.function:
        if "algo" in asked:
            raise InputError("algo factored-ppo: needs the built-in reward; choose maskable-ppo")
        return load_settings(scenario, config, {**flags, "algo": "maskable-ppo"}, base)
    if getattr(scenario, "action", "") != "relative" or scenario.task != "autoscale":
        merged["wants_count"] = False
    if merged.get("randomize") and scenario.task != "autoscale":
        raise InputError(f"randomize: is for the autoscale task, not {scenario.task}")
    merged["search"] = None if merged.get("search") is None else _merge(budget, merged["search"])
    return validate(Settings, merged, lambda k: "" if k and k[0] in given else own.place(k))


def default_search(scenario: Scenario) -> dict[str, Any]:
    return _defaults(scenario)["searched"]


def _defaults(scenario: Any) -> dict[str, Any]:
    defaults = read_document(CONFIGS / "training" / f"{scenario.task}.yaml").content
    several, one_batch = defaults.pop("several_services", {}), defaults.pop("one_batch", {})
    if isinstance(getattr(scenario, "arrivals", None), OneBatch):
        return _merge(defaults, one_batch)
    if has_several_services(scenario):
        defaults = _merge(defaults, {"algorithms": several})
    for own in (one.get("hyperparameters", {}) for one in defaults["algorithms"].values()):
        if own.get("gamma") == "startup":
            own["gamma"] = _discount(scenario)
    return defaults


def has_several_services(scenario: Scenario) -> bool:
    return len(getattr(scenario, "services", ())) > 1


def _discount(scenario: Any) -> float:
    """Far enough to see a new pod pay off, and no farther: the rest is noise."""
    startup = fmean(service.useful_after for service in scenario.services) / scenario.interval
    return round(1 - 1 / (5 + 6 * startup), 3)


def _merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}
