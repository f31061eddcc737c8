"""Rules that state a pool's raw requirement, and the ranges that `-tuned` searches for each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from scaleenv.control.cores.canonical import FALLBACK_CORES, Canonical, CanonicalOptions
from scaleenv.control.cores.rama import Rama, RamaOptions
from scaleenv.control.cores.vpa import Vpa, VpaOptions
from scaleenv.envs.reclaim.batch import ReclaimBatch
from scaleenv.jit import Floats, Records
from scaleenv.scenario.base import Section
from scaleenv.scenario.reclaim import ReclaimScenario
from scaleenv.scenario.units import DAY, MINUTE

from .ranges import suggest_period
from .service_rule import ServiceRule

if TYPE_CHECKING:
    from optuna import Trial

_BANDS = {"sched_wait": 0.99, "usage_ratio": 0.2, "cpi": 0.05}  # the widest that tuning tries


class Reclaimer(ServiceRule):
    """States its requirements exactly, with continuous actions."""

    env_options: ClassVar[Mapping[str, Any]] = {"action": "continuous"}
    controller_type: ClassVar[Any]
    refines_one_part, search_share = True, 2.0

    def __init__(self, batch: ReclaimBatch, options: Any) -> None:
        super().__init__(batch, options)
        specs = batch.pools.specs
        self.controller = self.controller_type(options, specs, batch.interval, batch.size)

    def decide(self) -> Floats:
        return self.batch.stating(self.controller.decide(self.batch.readings))


def _hundredths(trial: "Trial", name: str, low: float, high: float, log: bool = False) -> float:
    return trial.suggest_int(name, round(100 * low), round(100 * high), log=log) / 100


def _extra(trial: "Trial", scenario: ReclaimScenario) -> float:
    """From well under taking the reserve back, to a tenth of the node."""
    reach = scenario.node.available / 10
    return round(_hundredths(trial, "extra", -scenario.reserve - reach / 4, reach), 1)


class CanonicalAgent(Reclaimer):
    options_type, controller_type = CanonicalOptions, Canonical

    @staticmethod
    def suggest(trial: "Trial", scenario: ReclaimScenario) -> dict[str, Any]:
        return {
            "multiplier": _hundredths(trial, "multiplier", 0.8, 3, log=True),
            "load_1m": _hundredths(trial, "load_1m", 0, 2),
            "load_5m": _hundredths(trial, "load_5m", 0, 2),
            "extra": _extra(trial, scenario),
        }


class RamaAgent(Reclaimer):
    """It starts from the present size, so it runs with no reserve."""

    env_options: ClassVar[Mapping[str, Any]] = {"action": "continuous", "reserve": 0}
    options_type, controller_type, search_share = RamaOptions, Rama, 3.0

    @staticmethod
    def suggest(trial: "Trial", scenario: ReclaimScenario) -> dict[str, Any]:
        # A high target with a steep fall switches an indicator off, since the largest result wins.
        targets = {
            "sched_wait": trial.suggest_int("sched_wait", 1, 100_000, log=True),
            "usage_ratio": _hundredths(trial, "usage_ratio", 0.3, 1),
        }
        if trial.suggest_categorical("with_cpi", (False, True)):
            base = max(pool.cpi for pool in scenario.services)
            targets["cpi"] = _hundredths(trial, "cpi", base, base * scenario.node.worst_slowdown)
        options = dict(targets)
        for name in targets:
            options[f"{name}_up"] = _hundredths(trial, f"{name}_up", 0.1, 300, log=True)
            options[f"{name}_down"] = _hundredths(trial, f"{name}_down", 0.05, 100, log=True)
            options[f"{name}_above"] = _hundredths(trial, f"{name}_above", 0, _BANDS[name])
            options[f"{name}_below"] = _hundredths(trial, f"{name}_below", 0, _BANDS[name])
        return options


class VpaAgent(Reclaimer):
    """Its recommendation takes effect at once, as if pods were resized in place."""

    options_type, controller_type = VpaOptions, Vpa

    @staticmethod
    def suggest(trial: "Trial", scenario: ReclaimScenario) -> dict[str, Any]:
        return {
            "percentile": _hundredths(trial, "percentile", 0.5, 0.99),
            "margin": _hundredths(trial, "margin", -0.1, 1),
            "half_life": suggest_period(trial, "half_life", DAY, scenario),
            "period": suggest_period(trial, "period", MINUTE, scenario),
            "extra": _extra(trial, scenario),
        }


class StaticOptions(Section):
    cores: float | None = Field(None, ge=0)


class _Static:
    def __init__(
        self, options: list[StaticOptions], specs: Records, interval: float, size: int
    ) -> None:
        requests = specs["pods"] * np.where(specs["cpu"], specs["cpu"], FALLBACK_CORES)
        given = [own.cores for own in options]
        self.cores = np.array([r if c is None else c for c, r in zip(given, requests, strict=True)])

    def decide(self, readings: Records) -> Floats:
        return self.cores


class StaticAgent(Reclaimer):
    """A fixed requirement: `cores`, or else the pods' requests."""

    options_type, controller_type, search_share = StaticOptions, _Static, 0.3

    @staticmethod
    def suggest(trial: "Trial", scenario: ReclaimScenario) -> dict[str, Any]:
        return {"cores": trial.suggest_int("cores", 0, scenario.node.available)}
