"""Gymnasium environments for running a Kubernetes-style cluster. Importing registers the ids."""

from typing import Any

import gymnasium

from .errors import InputError, InputWarning
from .scenario import Scenario, list_scenarios, load_scenario

__all__ = ["InputError", "InputWarning", "Scenario", "list_scenarios", "load_scenario"]
__all__ += ["parallel_env"]


def parallel_env(scenario: Any = "autoscale/shop", **options: Any) -> Any:
    """A PettingZoo parallel environment: an agent for each service, and a cluster's `nodes`."""
    from .envs.parallel import ParallelEnv

    return ParallelEnv(scenario, **options)


# Entry points are text, so that Numba loads with the first environment and not with the package.
for _task in ("Autoscale", "Place", "Provision", "Cluster", "Reclaim", "Colocate"):
    gymnasium.register(
        f"scaleenv/{_task}-v0",
        entry_point=f"scaleenv.envs.{_task.lower()}.env:{_task}Env",
        vector_entry_point=f"scaleenv.envs.{_task.lower()}.env:{_task}VectorEnv",
    )
