"""A batch whose episodes are each of a scenario from a list, or from a user's sampler."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError
from ..jit import Bools, Floats
from ..scenario import Scenario, ScenarioSource
from ..workloads.streams import Episode
from .batch import Batch

Sampler = Callable[[np.random.Generator], ScenarioSource]
Scenarios = ScenarioSource | Sequence[ScenarioSource] | Sampler

_ALIKE = ("observation_space", "action_space", "term_names", "terminates")


def build_batch(kind: type[Batch], size: int, scenario: Any, *given: Any, **options: Any) -> Batch:
    if not (callable(scenario) or isinstance(scenario, list | tuple)):
        return kind.build(size, scenario, *given, **options)
    return MixedBatch(partial(_build, kind, given, options), size, scenario)


def _build(kind: type[Batch], given: Any, options: Any, size: int, source: Any) -> Batch:
    batch = kind.build(size, source, *given, **options)
    batch.reset()  # so that a rule finds sound readings in the rows that are never played
    batch.running[:] = False
    return batch


class MixedBatch(Batch):
    """A list has a whole batch for each scenario, in which only that one's rows run.

    A sampler has a batch of one for each episode.
    """

    def __init__(self, make: Callable[[int, Any], Batch], size: int, scenarios: Any) -> None:
        self.make, self.sampler = make, scenarios if callable(scenarios) else None
        self.sources = [] if self.sampler else list(scenarios)
        if not (self.sampler or self.sources):
            raise InputError("scenario: the list is empty")
        self.listed = [make(size, source) for source in self.sources]
        first = self.listed[0] if self.listed else make(1, scenarios(np.random.default_rng(0)))
        super().__init__(first.scenario, size, first.split, first.record)
        vars(self).update({name: getattr(first, name) for name in (*_ALIKE, "task")})
        for source, batch in zip(self.sources, self.listed, strict=True):
            self._check(source, batch)
        self.places = [(first, row % first.size) for row in range(size)]
        self.infos: list[dict[str, Any]] = [{}] * size
        self.chosen: dict[int, Any] = {}
        self.observations = np.zeros((size, *first.observation_space.shape), np.float32)
        self.terms = np.zeros((size, len(self.term_names)))
        self.actions = np.zeros((size, *(self.action_space.shape or ())))

    def parts(self) -> Iterator[tuple[Batch, list[int], list[int]]]:
        """Each batch that is in use, its rows here, and its own."""
        groups: dict[Batch, tuple[list[int], list[int]]] = {}
        for row, (batch, own) in enumerate(self.places):
            here, there = groups.setdefault(batch, ([], []))
            here.append(row)
            there.append(own)
        return ((batch, *rows) for batch, rows in groups.items())

    def choose(self, choice: Any, mask: Bools) -> None:
        """A number in the list or an item of it, or anything that a sampler might give."""
        choices = choice if isinstance(choice, list | tuple | np.ndarray) else [choice] * self.size
        if len(choices) != self.size:
            raise InputError(f"options: {len(choices)} scenarios for {self.size} environments")
        self.chosen = {row: self._found(choices[row]) for row in np.flatnonzero(mask).tolist()}

    def drawn(self, row: int) -> dict[str, Any]:
        return dict(self.infos[row])

    def _found(self, choice: Any) -> Any:
        is_number = isinstance(choice, int | np.integer)
        if self.sampler and not is_number:
            return choice
        if is_number and 0 <= choice < len(self.sources):
            return int(choice)
        if choice not in self.sources:
            raise InputError(
                f"options: scenario {choice!r} is none of the {len(self.sources)} listed"
            )
        return self.sources.index(choice)

    def _check(self, source: Any, batch: Batch) -> None:
        for name in (name for name in _ALIKE if getattr(batch, name) != getattr(self, name)):
            title = "one of them" if isinstance(source, Scenario | dict) else source
            raise InputError(
                f"scenario: all should have the same {name}, but {title} has "
                f"{getattr(batch, name)}, and the first {getattr(self, name)}"
            )

    def _begin(self, mask: Bools) -> None:
        for row in np.flatnonzero(mask).tolist():
            episode, (last, own) = self.episodes[row], self.places[row]
            rng, last.running[own] = episode.rng("scenario"), False
            if self.sampler:
                source = self.chosen.pop(row, None) or self.sampler(rng)
                self._check(source, batch := self.make(1, source))
                self.places[row], self.infos[row] = (batch, 0), {"scenario": source}
            else:
                number = self.chosen.pop(row, int(rng.integers(len(self.listed))))
                self.places[row] = (self.listed[number], row)
                self.infos[row] = {"scenario": self.sources[number], "scenario_index": number}
            batch, own = self.places[row]
            batch.episodes[own] = episode._replace(number=episode.number - 1)
        for batch, here, there in self.parts():
            if mask[here].any():
                batch.reset(np.isin(np.arange(batch.size), np.compress(mask[here], there)))
                self.observations[here] = batch.observations[there]

    def _advance(self, actions: Any) -> None:
        self._take(actions, self.actions)
        space: Any = self.action_space
        for action in self.actions[self.running]:  # before any part moves
            with np.errstate(invalid="ignore"):
                typed = action.astype(space.dtype)
            if not (space.contains(typed) and np.allclose(typed, action)):
                raise InputError(f"action {action} is outside {space}")
        for batch, here, there in self.parts():
            own = np.zeros((batch.size, *self.actions.shape[1:]))
            own[there], batch.running[there] = self.actions[here], self.running[here]
            batch.step(own)
            for name in ("observations", "rewards", "terms", "running"):
                getattr(self, name)[here] = getattr(batch, name)[there]

    def _redraw(self, row: int, future: Episode) -> None:
        batch, own = self.places[row]
        batch._redraw(own, future)

    def _constants(self) -> list[Any]:
        batches = {*self.listed, *(batch for batch, _ in self.places)}
        return [self.make, self.sources, *(x for batch in batches for x in batch._constants())]

    def action_masks(self) -> Bools:
        masks = {batch: batch.action_masks() for batch, _, _ in self.parts()}
        return np.array([masks[batch][own] for batch, own in self.places])

    def view(self, observation: Floats) -> dict[str, Floats]:
        return self.places[0][0].view(observation)

    def scenario_of(self, row: int) -> Scenario:
        return self.places[row][0].scenario

    def metrics(self, row: int) -> dict[str, float]:
        return self.places[row][0].metrics(self.places[row][1])

    def history(self, row: int) -> dict[str, Any]:
        return self.places[row][0].history(self.places[row][1])

    def draw(self, row: int, figure: Any) -> None:
        self.places[row][0].draw(self.places[row][1], figure)

    def describe(self, row: int) -> str:
        return self.places[row][0].describe(self.places[row][1])
