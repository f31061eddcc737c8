"""The core of every environment: many episodes side by side, which never restart by themselves."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..jit import Bools, Floats, Ints, Records, step_kernel
from ..scenario import Scenario, ScenarioSource, load_scenario
from ..workloads.streams import Episode, Split
from .afterstates import Afterstates

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Batch(ABC):
    """`size` rows, each an episode. A finished row stands still until `reset` is asked for it.

    The arrays that `step` and `reset` fill are reused, so adapters hand out copies.
    """

    task: ClassVar[str]
    default_scenario: ClassVar[str]

    scenario: Any
    observation_space: spaces.Box
    action_space: spaces.Space[Any]
    term_names: tuple[str, ...]
    terminates: bool  # whether an episode's end is the task's end, or only a cut in time
    observations: Floats  # [row, feature]
    terms: Floats  # [row, term]
    observes = True  # False lets it skip observations that are dear, where nobody reads them

    def __init__(self, scenario: Scenario, size: int, split: Split, record: bool) -> None:
        self.scenario, self.size, self.split, self.record = scenario, size, split, record
        self.notes: list[str] = []  # what was assumed or changed on the way from the user's files
        self.rewards = np.zeros(size)
        self.running = np.zeros(size, np.bool_)
        self.updates = 0  # how many times the rows have moved
        self.seed([int(np.random.default_rng().integers(2**31)) + row for row in range(size)])

    @classmethod
    def build(
        cls,
        size: int,
        scenario: ScenarioSource | None = None,
        split: Split = "train",
        overrides: Mapping[str, Any] | None = None,
        record: bool = False,
        **options: Any,
    ) -> Self:
        """Any other keyword overrides the scenario's key of that name."""
        if split not in get_args(Split):
            raise InputError(f"split is 'train' or 'test', not {split!r}")
        if size < 1:
            raise InputError(f"a batch needs at least one environment, not {size}")
        loaded = load_scenario(scenario or cls.default_scenario, {**(overrides or {}), **options})
        if loaded.task != cls.task:
            raise InputError(f"this environment runs {cls.task} scenarios, not {loaded.task} ones")
        return cls(loaded, size, split, record)

    def seed(self, seeds: Sequence[int | None]) -> None:
        """Start the rows' sequences of episodes afresh. None leaves a row's as it is."""
        if len(seeds) != self.size:
            raise InputError(f"{len(seeds)} seeds for {self.size} environments")
        self.episodes: list[Episode] = [
            self.episodes[row] if seed is None else Episode(self.split, int(seed), -1)
            for row, seed in enumerate(seeds)
        ]

    def reset(self, mask: Bools | None = None) -> None:
        """Begin the next episode in the masked rows."""
        mask = np.ones(self.size, np.bool_) if mask is None else np.array(mask, np.bool_)
        if mask.shape != (self.size,):
            raise InputError(f"a reset mask of shape {mask.shape} for {self.size} environments")
        for row in np.flatnonzero(mask):
            self.episodes[row] = self.episodes[row]._replace(number=self.episodes[row].number + 1)
        self._begin(mask)
        self.running |= mask
        self.rewards[mask], self.terms[mask] = 0.0, 0.0
        self.updates += 1

    def step(self, actions: Any) -> None:
        """Advance the running rows. An action outside the space raises, and nothing moves."""
        self._advance(actions)
        self.updates += 1

    def _take(self, actions: Any, into: Floats) -> None:
        try:
            into[:] = np.asarray(actions, np.float64).reshape(into.shape)
        except (TypeError, ValueError):
            raise InputError(
                f"expected {self.size} action(s) of {self.action_space}, not {actions!r}"
            ) from None

    def take_choices(self, actions: Any, into: Floats, limits: Any) -> Ints:
        """Whole numbers below `limits`, with 0 in the rows that are not running."""
        self._take(actions, into)
        if not _are_choices(into.reshape(self.size, -1), np.atleast_1d(limits), self.running):
            raise InputError(f"action {into.squeeze()} is outside {self.action_space}")
        return into.astype(np.int64)

    @abstractmethod
    def _begin(self, mask: Bools) -> None: ...

    @abstractmethod
    def _advance(self, actions: Any) -> None: ...

    @abstractmethod
    def action_masks(self) -> Bools:
        """[row, action]: which discrete actions would be carried out."""

    @abstractmethod
    def metrics(self, row: int) -> dict[str, float]:
        """The row's episode so far."""

    @abstractmethod
    def view(self, observation: Floats) -> dict[str, Floats]:
        """One observation, or a stack of them, as labelled parts."""

    @abstractmethod
    def history(self, row: int) -> dict[str, Any]:
        """The columns of a table of the row's steps so far. Needs `record`."""

    @abstractmethod
    def draw(self, row: int, figure: "Figure") -> None: ...

    @abstractmethod
    def describe(self, row: int) -> str: ...

    def clock(self) -> Floats | None:
        """[row]: the time that a learner discounts by. None if every step takes one unit."""
        return None

    def afterstates(self) -> Afterstates:
        raise InputError(f"the {self.task} task's objective is not a sum over nodes")

    def overlap(self) -> Floats:
        """[row, row]: the share of their episodes' outside world that two rows have in common."""
        return np.eye(self.size)

    def render(self, row: int, mode: str | None) -> Any:
        if mode != "rgb_array":
            return self.describe(row) if mode == "ansi" else None
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9.6, 5.6), dpi=100, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        self.draw(row, figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()


@step_kernel
def _are_choices(actions: Floats, limits: Ints, running: Bools) -> bool:
    valid = True
    for row in range(len(running)):
        for i, action in enumerate(actions[row]):
            actions[row, i] = action = action if running[row] else 0.0
            valid &= 0 <= action < limits[min(i, len(limits) - 1)] and action == int(action)
    return valid


def by_service(log: Records, names: Sequence[str]) -> dict[str, Any]:
    """A `history` from `log[step, service]`."""
    step = np.repeat(np.arange(len(log)), len(names))
    columns = {name: log[name].flatten() for name in log.dtype.names or ()}
    return {"step": step, "service": np.tile(names, len(log)), **columns}
