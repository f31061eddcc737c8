"""The core of every environment: many episodes side by side, which never restart by themselves."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..jit import Bools, Floats, Ints, Records, step_kernel
from ..plugins import checked_rewards, import_callable
from ..scenario import Scenario, ScenarioSource, load_scenario
from ..workloads.streams import Episode, Split
from .afterstates import Afterstates

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BYTES, _PAST_BYTES = 8 * 2**30, 50_000
_FORKED = -2  # as an episode's number, which no reset reaches
# Attributes that no step or reset writes to, so a fork shares them.
_CONSTANTS: tuple[str, ...] = (
    "scenario",
    "observation_space",
    "action_space",
    "names",
    "notes",
    "demand",
)
_CONSTANTS += ("groups", "classes", "streams", "data", "sampler")


class Batch(ABC):
    """`size` rows, each an episode. A finished row stands still until `reset` is asked for it.

    The arrays that `step` and `reset` fill are reused, so adapters hand out copies.
    """

    task: ClassVar[str]
    default_scenario: ClassVar[str]

    scenario: Any
    observation_space: spaces.Box
    action_space: spaces.Space[Any]
    term_names: tuple[str, ...]  # of each step's `info`: `reward_` terms, quantities and `cost`
    terminates: bool  # whether an episode's end is the task's end, or only a cut in time
    observations: Floats  # [row, feature]
    terms: Floats  # [row, term]
    observes = True  # False lets it skip observations that are dear, where nobody reads them
    max_steps: int | None = None  # after which an episode is `cut`
    reward_function: Any = None

    def __init__(self, scenario: Scenario, size: int, split: Split, record: bool) -> None:
        self.scenario, self.size, self.split, self.record = scenario, size, split, record
        self.notes: list[str] = []  # what was assumed or changed on the way from the user's files
        self.rewards = np.zeros(size)
        self.running = np.zeros(size, np.bool_)
        self.cut, self.lengths = np.zeros(size, np.bool_), np.zeros(size, np.int64)
        self.later_seeds: dict[int, int] = {}  # of a fork's rows, for their next episodes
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
        batch = cls(loaded, size, split, record)
        if loaded.reward and loaded.reward.function:
            batch._take_reward_function()
        return batch

    def _take_reward_function(self) -> None:
        self.reward_function = import_callable(self.scenario.reward.function)
        self.term_names += ("reward_custom",)
        self.terms = np.zeros((self.size, len(self.term_names)))

    @property
    def reward_names(self) -> list[str]:
        return [name for name in self.term_names if name.startswith("reward_")]

    def seed(self, seeds: Sequence[int | None], mask: Bools | None = None) -> None:
        """Start the rows' sequences of episodes afresh. None leaves a row's as it is."""
        if len(seeds) != self.size:
            raise InputError(f"{len(seeds)} seeds for {self.size} environments")
        if mask is not None:
            seeds = [seed if is_reset else None for seed, is_reset in zip(seeds, mask, strict=True)]
        self.episodes: list[Episode] = [
            self.episodes[row] if seed is None else Episode(self.split, int(seed), -1)
            for row, seed in enumerate(seeds)
        ]
        self.later_seeds = {row: own for row, own in self.later_seeds.items() if seeds[row] is None}

    def checked_mask(self, mask: Bools | None) -> Bools:
        mask = np.ones(self.size, np.bool_) if mask is None else np.array(mask, np.bool_)
        if mask.shape != (self.size,):
            raise InputError(f"a reset mask of shape {mask.shape} for {self.size} environments")
        return mask

    def reset(self, mask: Bools | None = None) -> None:
        """Begin the next episode in the masked rows."""
        mask = self.checked_mask(mask)
        for row in np.flatnonzero(mask).tolist():
            if row in self.later_seeds:
                self.episodes[row] = Episode(self.split, self.later_seeds.pop(row), -1)
            self.episodes[row] = self.episodes[row]._replace(number=self.episodes[row].number + 1)
        self._begin(mask)
        self.running |= mask
        self.rewards[mask] = self.terms[mask] = self.lengths[mask] = self.cut[mask] = 0
        self.updates += 1

    def step(self, actions: Any) -> None:
        """Advance the running rows. An action outside the space raises, and nothing moves."""
        stepped = self.running.copy() if self.reward_function or self.max_steps else None
        self._advance(actions)
        self.updates += 1
        if stepped is not None and self.reward_function:
            self._pay_own_reward(stepped)
        if stepped is not None and self.max_steps:
            self.lengths += stepped
            self.cut |= self.running & (self.lengths >= self.max_steps)
            self.running &= ~self.cut

    def _pay_own_reward(self, stepped: Bools) -> None:
        """It sees the built-in terms, which then become 0, so that all still add up."""
        step = SimpleNamespace(**dict(zip(self.term_names[:-1], self.terms.T.copy(), strict=False)))
        name, shapes = self.scenario.reward.function, [(self.size,)]
        rewards = checked_rewards(name, self.reward_function(step), shapes)[stepped]
        self.terms[stepped, : len(self.reward_names) - 1] = 0.0
        self.rewards[stepped] = self.terms[stepped, -1] = rewards

    def fork(self, seed: int, along: Any = None) -> tuple[Self, Any]:
        """A copy with the same past and another future, and a copy of `along` that refers to it."""
        if not self.updates:
            raise InputError("there is no present to fork: call reset()")
        memo = {id(one): one for one in self._constants()}
        twin, along = copy.deepcopy((self, along), memo)
        for row in range(self.size):
            future = Episode(self.split, int(seed) + row, _FORKED)
            twin.later_seeds[row] = future.key("episodes")
            if twin.running[row]:
                twin._redraw(row, future)
        return twin, along

    def _constants(self) -> list[Any]:
        return [*self.episodes, *(getattr(self, name, None) for name in _CONSTANTS)]

    def choose(self, choice: Any, mask: Bools) -> None:
        """The scenario of the masked rows' next episodes."""
        raise InputError("options: `scenario` chooses among several, and this environment has one")

    def drawn(self, row: int) -> dict[str, Any]:
        """What a reset's `info` says."""
        return {}

    def scenario_of(self, row: int) -> Scenario:
        return self.scenario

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
    def _redraw(self, row: int, future: Episode) -> None:
        """Draw again all of the row's outside world that has not happened yet."""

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


def check_memory(size: int, services: int, steps: int, logged: int) -> None:
    """Before any table is made. `logged` is the bytes that are recorded of a service's step."""
    if (needed := size * services * (_PAST_BYTES + steps * (8 + logged))) > _MOST_BYTES:
        raise InputError(
            f"{size:,} episode(s) of {services:,} services and {steps:,} steps need "
            f"{needed / 2**30:,.1f} GiB, over the limit of {_MOST_BYTES / 2**30:g}; "
            "take fewer episodes, a shorter `episode` or a longer `interval`"
        )


def by_service(log: Records, names: Sequence[str]) -> dict[str, Any]:
    """A `history` from `log[step, service]`."""
    step = np.repeat(np.arange(len(log)), len(names))
    columns = {name: log[name].flatten() for name in log.dtype.names or ()}
    return {"step": step, "service": np.tile(names, len(log)), **columns}
