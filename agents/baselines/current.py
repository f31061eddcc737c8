"""The baseline `current`: what the user's cluster does today."""

from collections.abc import Mapping
from typing import Any

from scaleenv import InputError
from scaleenv.control.hpa.current import current_settings
from scaleenv.scenario.autoscale import AutoscaleScenario

from .autoscalers import Autoscaler


class CurrentAgent(Autoscaler):
    """Each service's own HPA settings, or a fixed count where it has no HPA."""

    targets = ()

    def build_controller(self) -> Any:
        return self.batch.current_rule()

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: AutoscaleScenario) -> Any:
        if options:
            raise InputError(f"agent {name}: its settings are the scenario's `current` keys")
        return current_settings(scenario.services)
