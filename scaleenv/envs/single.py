"""A batch of one, as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np

from ..errors import InputError, suggest
from ..jit import Bools, Floats
from ..scenario import Scenario
from ..workloads.streams import Split
from .batch import Batch
from .mixed import Scenarios, build_batch

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "ansi"], "render_fps": 30}


def needs_history(render_mode: str | None) -> bool:
    if render_mode not in (None, *METADATA["render_modes"]):
        raise InputError(f"render_mode is 'rgb_array' or 'ansi', not {render_mode!r}")
    return render_mode == "rgb_array"


def check_options(options: Mapping[str, Any] | None, *known: str) -> Mapping[str, Any]:
    for key in (options or {}).keys() - {*known}:
        raise InputError(f"reset: unknown option {key!r}; {suggest(str(key), known)}")
    return options or {}


def forked(env: Any, seed: int, agent: Any) -> tuple[Any, Any]:
    twin = object.__new__(type(env))
    vars(twin).update(vars(env), _np_random=None, _np_random_seed=None)
    twin.batch, agent = env.batch.fork(seed, agent)
    return twin, agent


def reward_space(batch: Batch) -> gymnasium.spaces.Box:
    """Of the reward's terms, under the name that MO-Gymnasium looks for."""
    return gymnasium.spaces.Box(-np.inf, np.inf, (len(batch.reward_names),), np.float32)


class SingleEnv(gymnasium.Env[Any, Any]):
    batch_type: ClassVar[type[Batch]]
    metadata = METADATA

    def __init__(
        self,
        scenario: Scenarios | None = None,
        split: Split = "train",
        overrides: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        record: bool = False,
        **options: Any,
    ) -> None:
        self.render_mode = render_mode
        record = needs_history(render_mode) or record
        self.batch = build_batch(self.batch_type, 1, scenario, split, overrides, record, **options)
        self.observation_space = self.batch.observation_space
        self.action_space = self.batch.action_space
        self.reward_space = reward_space(self.batch)
        self.reward_dim = len(self.batch.reward_names)

    @property
    def scenario(self) -> Scenario:
        return self.batch.scenario_of(0)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        if "scenario" in (options := check_options(options, "scenario")):
            self.batch.choose(options["scenario"], np.ones(1, np.bool_))
        super().reset(seed=seed)
        self.batch.seed([seed])
        self.batch.reset()
        return self.batch.observations[0].copy(), self.batch.drawn(0)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        batch = self.batch
        if not batch.running[0]:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset()")
        batch.step(action)
        info = dict(zip(batch.term_names, batch.terms[0].tolist(), strict=True))
        over = not batch.running[0]
        if over:
            info |= batch.metrics(0)
        terminated, truncated = over and batch.terminates, over and not batch.terminates
        return batch.observations[0].copy(), batch.rewards.item(0), terminated, truncated, info

    def fork(self, seed: int) -> Self:
        """A copy of the present, whose future is drawn anew."""
        return self.fork_with(seed, None)[0]

    def fork_with(self, seed: int, agent: Any) -> tuple[Self, Any]:
        """The same, with a copy of a rule that reads the fork, and remembers what this one does."""
        return forked(self, seed, agent)

    def action_masks(self) -> Bools:
        """Which discrete actions would be carried out."""
        return self.batch.action_masks()[0]

    def view(self, observation: Floats) -> dict[str, Floats]:
        """An observation as labelled parts."""
        return self.batch.view(observation)

    def render(self) -> Any:
        return self.batch.render(0, self.render_mode)
