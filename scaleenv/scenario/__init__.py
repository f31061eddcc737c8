"""What a world is: frozen, checked descriptions, read from YAML."""

from .base import Scenario
from .loading import ScenarioSource, list_scenarios, load_scenario

__all__ = ["Scenario", "ScenarioSource", "list_scenarios", "load_scenario"]
