"""A floor under a policy's entropy."""

from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

_RISE, _FALL, _MOST = 2.0, 0.8, 1.0


class EntropyFloor(BaseCallback):
    """Raises `ent_coef` while the entropy is under `least`, and lets it back afterwards.

    Early on any move is worse than holding, and a policy that then stops moving learns no more.
    """

    def __init__(self, least: float, usual: float) -> None:
        super().__init__()
        self.least, self.usual = least, usual

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        model: Any = self.model
        if -model.rollout_buffer.log_probs.mean() < self.least:
            model.ent_coef = min(_RISE * max(model.ent_coef, 0.005), _MOST)
        else:
            model.ent_coef = max(_FALL * model.ent_coef, self.usual)

    def _on_training_end(self) -> None:
        self.model.ent_coef = self.usual  # type: ignore[attr-defined]
