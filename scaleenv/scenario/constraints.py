"""Kubernetes' words for where a pod may run: selectors, taints, affinity and spread."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .base import Section

HOSTNAME = "kubernetes.io/hostname"
NODE_NAME = "metadata.name"  # what `matchFields` goes by; the hostname may be another
ZONE = "topology.kubernetes.io/zone"
_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,18}")


def _as_text(value: Any) -> Any:
    """Labels are text, but YAML reads `6` and `true` as other things."""
    return str(value).lower() if isinstance(value, int) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Requirement(Section):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"] = "In"
    values: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _has_its_values(self) -> Self:
        if self.operator in ("Gt", "Lt"):
            if not _WHOLE_NUMBER.fullmatch(",".join(self.values)):
                raise ValueError(f"{self.operator} takes one whole number in `values`")
        elif bool(self.values) != (self.operator in ("In", "NotIn")):
            raise ValueError(f"{self.operator} takes {'no' if self.values else 'some'} `values`")
        return self

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if value is None or not _WHOLE_NUMBER.fullmatch(value):
            return False
        bound = int(self.values[0])
        return int(value) > bound if self.operator == "Gt" else int(value) < bound


def _as_requirements(selector: Any) -> Any:
    if not isinstance(selector, Mapping):
        return selector
    return [
        {"key": key, "values": value if isinstance(value, list) else [value]}
        for key, value in selector.items()
    ]


# All must hold. `{app: web, disk: [ssd, nvme]}` is short for two `In` requirements.
Selector = Annotated[tuple[Requirement, ...], BeforeValidator(_as_requirements)]


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.matches(labels) for requirement in selector)


class Taint(Section):
    key: str
    value: Text = ""
    effect: Effect = "NoSchedule"


class Toleration(Section):
    """Whatever is left out matches anything."""

    key: str | None = None
    value: Text | None = None
    effect: Effect | None = None

    def tolerates(self, taint: Taint) -> bool:
        pairs = ((self.key, taint.key), (self.value, taint.value), (self.effect, taint.effect))
        return all(own in (None, theirs) for own, theirs in pairs)


class NodeTerm(Section):
    """With a weight it is a preference. Of the terms without, one must hold."""

    match: Selector
    weight: int | None = Field(None, ge=1, le=100)


class PodTerm(NodeTerm):
    """About the matching pods in the node's domain. All the terms without a weight must hold."""

    topology: str = HOSTNAME


class Spread(Section):
    """Without `match`, it is about the pods that have all of this pod's labels."""

    topology: str = ZONE
    max_skew: int = Field(1, ge=1, le=10**6)
    hard: bool = True
    min_domains: int = Field(1, ge=1, le=10**6)
    match: Selector | None = None
