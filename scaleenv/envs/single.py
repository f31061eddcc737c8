"""A batch of one, as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium

from ..errors import InputError
from ..jit import Bools, Floats
from ..scenario import Scenario, ScenarioSource
from ..workloads.streams import Split
from .batch import Batch

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "ansi"], "render_fps": 30}


def needs_history(render_mode: str | None) -> bool:
    if render_mode not in (None, *METADATA["render_modes"]):
        raise InputError(f"render_mode is 'rgb_array' or 'ansi', not {render_mode!r}")
    return render_mode == "rgb_array"


class SingleEnv(gymnasium.Env[Any, Any]):
    batch_type: ClassVar[type[Batch]]
    metadata = METADATA

    def __init__(
        self,
        scenario: ScenarioSource | None = None,
        split: Split = "train",
        overrides: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        record: bool = False,
        **options: Any,
    ) -> None:
        self.render_mode = render_mode
        record = needs_history(render_mode) or record
        self.batch = self.batch_type.build(1, scenario, split, overrides, record, **options)
        self.observation_space = self.batch.observation_space
        self.action_space = self.batch.action_space

    @property
    def scenario(self) -> Scenario:
        return self.batch.scenario

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.batch.seed([seed])
        self.batch.reset()
        return self.batch.observations[0].copy(), {}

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

    def action_masks(self) -> Bools:
        """Which discrete actions would be carried out."""
        return self.batch.action_masks()[0]

    def view(self, observation: Floats) -> dict[str, Floats]:
        """An observation as labelled parts."""
        return self.batch.view(observation)

    def render(self) -> Any:
        return self.batch.render(0, self.render_mode)
