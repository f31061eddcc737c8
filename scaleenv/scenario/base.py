"""What every part of a scenario has in common."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, ClassVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from ..errors import InputError
from ..plugins import Code


class Section(BaseModel):
    """Frozen, and strict about keys: a misspelt one would otherwise be ignored in silence."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class SparseSection(Section):
    """Most of its keys are unused most of the time, so those are left out when it is written."""

    sparse_keys: ClassVar[frozenset[str]] = frozenset()

    @model_serializer(mode="wrap")
    def _without_unused(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {
            key: value
            for key, value in write(self).items()
            if key not in self.sparse_keys or bool(value) != (fields[key].default is True)
        }


def spell_out_function(section: Any) -> Any:
    """A function, or its name, is short for a section that holds nothing else."""
    is_code = callable(section) or (isinstance(section, str) and ":" in section)
    return {"function": section} if is_code else section


class OwnReward(Section):
    function: Code


class Scenario(Section):
    """A world to run in. Each task has a subclass; `load_scenario` builds the right one."""

    task: str
    description: str = ""
    reward: Annotated[OwnReward, BeforeValidator(spell_out_function)] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Every key with its value, defaults included, as a scenario file would hold them."""
        return self.model_dump(mode="json", exclude_none=True)

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.to_dict(), sort_keys=False, allow_unicode=True)

    def files(self) -> list[str]:
        """The data files that the scenario reads."""
        return []

    def code(self) -> list[str]:
        """The users' functions that the scenario names."""
        return [self.reward.function] if self.reward and self.reward.function else []

    def file_hashes(self) -> dict[str, str]:
        """The SHA-256 of each data file."""
        hashes = {}
        for name in self.files():
            try:
                with Path(name).open("rb") as file:
                    hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
            except OSError as error:
                raise InputError(f"{name}: {error.strerror}") from None
        return hashes

    def defining_keys(self) -> dict[str, Any]:
        """`to_dict` without the keys that only record where the others came from."""
        return self.to_dict()

    def identity(self) -> str:
        """Equal for two scenarios with the same keys and data, wherever their files lie."""
        text = json.dumps(self.defining_keys(), sort_keys=True)
        for name, digest in self.file_hashes().items():
            text = text.replace(json.dumps(name), digest)
        return hashlib.sha256(text.encode()).hexdigest()
