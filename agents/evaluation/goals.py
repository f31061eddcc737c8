"""`--max-late`: an agent made just as cautious as a goal for lateness needs."""

from dataclasses import replace

from scaleenv import InputError, Scenario

from ..core.episodes import TUNING_SEED, play
from ..core.interface import CAUTIONS, Recipe
from .recipes import without_late_weight

_EPISODES, _HALVINGS = 48, 7


def meeting_goal(recipe: Recipe, scenario: Scenario, max_late: float) -> Recipe:
    """The least caution at which `max_late` percent are late or dropped on the training split."""
    if not 0 < max_late < 100:
        raise InputError(f"max_late: should be a percentage above 0 and under 100, not {max_late}")
    if not (cautious := recipe.cautious):
        return _noted(recipe, recipe, "has no setting that --max-late could move")

    def late(caution: float) -> float:
        return float(
            play(cautious(caution), scenario, "train", TUNING_SEED, _EPISODES).missed.mean()
        )

    low, high = CAUTIONS
    if (least := late(high)) > max_late:
        remark = f"misses {max_late:g}% late on the training split: {least:.2g}% at best, with"
    else:
        remark = f"for {max_late:g}% late on the training split,"
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if late(middle) <= max_late else (middle, high)
    chosen = cautious(high)
    return _noted(recipe, chosen, f"{remark} {chosen.note}")


def _noted(before: Recipe, after: Recipe, remark: str) -> Recipe:
    """It is still the same method, on the same curve."""
    note = "; ".join(filter(None, (before.note, remark)))
    source = before.source
    if after is not before:  # whose own source is only the option that it adds
        source = without_late_weight(source)[0] + after.source
    return replace(after, note=note, method=before.method, cautious=before.cautious, source=source)
