"""What all baselines share: they act on their environment's readings, not on its observation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces

from scaleenv import InputError, Scenario
from scaleenv.envs.batch import Batch
from scaleenv.scenario.base import Section
from scaleenv.scenario.validation import validate

from ..core.interface import Recipe, batch_of

if TYPE_CHECKING:
    from optuna import Trial

TUNED = "-tuned"


class Baseline(ABC):
    role: ClassVar[Literal["baseline", "bound"]] = "baseline"
    env_options: ClassVar[Mapping[str, Any]] = {}
    options_type: ClassVar[type[Section]] = Section
    search_share: ClassVar[float] = 1.0  # of tuning's trials; fewer options need fewer
    # The sweeps that tune each part: how far each moves an option, as a share of its range.
    strides: ClassVar[tuple[float, ...]] = (0.2, 0.08, 0.08, 0.03, 0.012)
    refines_one_part: ClassVar[bool] = False  # whether they run where there is only one

    def __init__(self, batch: Batch, options: Any) -> None:
        self.batch: Any = batch
        self.options = options
        self._decided: tuple[int, Any, Any] | None = None

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: Any) -> Any:
        """Checked options, in the form that `__init__` takes."""
        if options and not cls.options_type.model_fields:
            raise InputError(f"agent {name}: it takes no options")
        return validate(cls.options_type, dict(options), lambda keys: f"agent {name}")

    @classmethod
    def recipe(cls, options: Any, scenario: Scenario) -> Recipe:
        return Recipe(lambda env: cls(batch_of(env), options), cls.role, cls.env_options)

    @staticmethod
    def suggest(trial: "Trial", scenario: Any) -> dict[str, Any]:
        """Options to try, from the ranges that `-tuned` searches."""
        return {}

    @staticmethod
    def parts(scenario: Any) -> list[str]:
        """What may have options of its own, as in `part.option`."""
        return []

    @staticmethod
    def fingerprints(options: Any) -> list[str]:
        """Hashes of the code or weights that parsed options name, for the tuning cache."""
        return []

    @staticmethod
    def note(options: Any) -> str:
        """What a report should say of the agent with these parsed options."""
        return ""

    @classmethod
    def with_caution(cls, options: Any, caution: float, scenario: Any) -> dict[str, Any]:
        """The changes to parsed options that trade cost for lateness. None, if it has no way to."""
        return {}

    @abstractmethod
    def decide(self) -> Any:
        """An action for each row of the batch. Called once a step."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        **masks: Any,  # from sb3-contrib's evaluation; a baseline reads them in its environment
    ) -> tuple[Any, None]:
        if self._decided is None or self._decided[0] != self.batch.updates:
            actions = np.reshape(self.decide(), (self.batch.size, *self.batch.action_space.shape))
            self._decided = (self.batch.updates, np.array(observation), actions)
        _, seen, actions = self._decided
        if seen is not observation and not np.array_equal(seen, observation):
            raise InputError(
                "this baseline reads the environment that make_agent was given, "
                "but the observation is from another"
            )
        return (actions if np.ndim(observation) == 2 else actions[0]), None


def baseline_recipe(
    name: str, kind: type[Baseline], options: Mapping[str, Any], scenario: Scenario
) -> Recipe:
    parsed = kind.parse(name, options, scenario)

    def cautious(caution: float) -> Recipe:
        changes = kind.with_caution(parsed, caution, scenario)
        note = ", ".join(f"{key}={value:g}" for key, value in changes.items())
        return replace(baseline_recipe(name, kind, {**options, **changes}, scenario), note=note)

    return replace(
        kind.recipe(parsed, scenario),
        options=options,
        note=kind.note(parsed),
        cautious=cautious if kind.with_caution(parsed, 0, scenario) else None,
    )


class RandomAgent(Baseline):
    """Any action that is not masked, all equally likely."""

    def __init__(self, batch: Batch, options: Any) -> None:
        super().__init__(batch, options)
        self._streams: dict[int, tuple[Any, np.random.Generator]] = {}

    def decide(self) -> Any:
        space = self.batch.action_space
        rngs = [self._rng(row) for row in range(self.batch.size)]
        if isinstance(space, spaces.Box):
            return np.array([rng.uniform(-1, 1, space.shape) for rng in rngs], np.float32)
        masks = self.batch.action_masks()
        draws = masks + np.array([rng.random(masks.shape[1]) for rng in rngs])
        edges = np.cumsum(getattr(space, "nvec", [0]))[:-1]
        return np.stack([part.argmax(axis=1) for part in np.split(draws, edges, axis=1)], axis=1)

    def _rng(self, row: int) -> np.random.Generator:
        """A stream for each episode, so that its result does not depend on the batch around it."""
        episode = self.batch.episodes[row]
        if row not in self._streams or self._streams[row][0] is not episode:
            self._streams[row] = (episode, episode.rng("random agent"))
        return self._streams[row][1]
