"""The scenario of the `cluster` task: an application on node pools."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .autoscale import AutoscaleScenario
from .base import Section
from .guards import CooldownGuard, Guard
from .pods import PodClass, PodTemplate
from .pools import HasPools
from .units import MINUTE

Role = Literal["replicas", "placement", "nodes"]
ROLES: tuple[Role, ...] = ("replicas", "placement", "nodes")


class Controllers(Section):
    """Each is a rule's name, with its options after colons."""

    replicas: str = "hpa"
    placement: str = "spread"
    nodes: str = "cluster-autoscaler"


def _as_roles(value: Any) -> Any:
    return [role.strip() for role in value.split(",")] if isinstance(value, str) else value


class ClusterScenario(HasPools, AutoscaleScenario):
    task: Literal["cluster"] = "cluster"  # type: ignore[assignment]
    control: Annotated[tuple[Role, ...], BeforeValidator(_as_roles)] = Field(ROLES, min_length=1)
    controllers: Controllers = Controllers()
    guard: Guard = CooldownGuard(down=MINUTE)
    action: Literal["relative", "replicas"] = "relative"
    nodes: None = None

    def pod_classes(self) -> tuple[PodClass, ...]:
        """A class for each service, weighted by the replicas that its usual load keeps busy."""
        rates = self.offered([load.mean_rps or 0 for load in self.loads()])
        return tuple(
            PodClass.model_construct(
                **{key: getattr(service, key) for key in PodTemplate.model_fields},
                weight=1 + rps / service.replica_rps,
                owned=True,
            )
            for service, rps in zip(self.services, rates, strict=True)
        )

    def application(self) -> AutoscaleScenario:
        """The same services on nodes that are all there from the start."""
        keys = {key: getattr(self, key) for key in AutoscaleScenario.model_fields.keys() - {"task"}}
        del keys["reward"]  # a cluster's function reads dollars
        return AutoscaleScenario(**keys | {"nodes": self.node_groups()})

    @model_validator(mode="after")
    def _runs_on_its_pools(self) -> Self:
        self.check_pools(self.services)
        if self.reward.kind == "efficiency" or self.reward.churn:
            raise ValueError(
                "reward: a cluster's reward is its cost or your function, with no other term"
            )
        if self.randomize:
            raise ValueError("randomize: is for the autoscale task; a cluster takes a `mismatch`")
        return self
