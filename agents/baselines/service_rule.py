"""Baselines that run a rule for each service, which may have options of its own."""

from collections.abc import Mapping
from typing import Any

from scaleenv import InputError
from scaleenv.errors import suggest

from .base import Baseline


class ServiceRule(Baseline):
    """`cart.target=0.6` sets an option for one service. Parsed options are a list, one for each."""

    @staticmethod
    def parts(scenario: Any) -> list[str]:
        return [service.name for service in scenario.services]

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: Any) -> Any:
        owned: dict[str, dict[str, Any]] = {service: {} for service in cls.parts(scenario)}
        common: dict[str, Any] = {}
        for dotted, value in options.items():
            service, _, key = dotted.rpartition(".")
            if service and service not in owned:
                raise InputError(f"agent {name}: no service {service!r}; {suggest(service, owned)}")
            (owned[service] if service else common)[key] = value
        parse_one = super().parse
        return [parse_one(name, common | own, scenario) for own in owned.values()]
