"""From options that all services share to each one's own, by compass search.

Each move changes one option of one service, and is judged by the objective of the whole
application, so a service that would save a core at the others' expense does not get to.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, product
from typing import Any

from optuna import Study
from optuna.distributions import CategoricalDistribution

from .losses import Losses

_NEGLIGIBLE = 1e-4  # of the loss

Params = Mapping[str, Any]


class _Answers:
    """Stands in for a trial. An option that no trial ever reached is put at its lowest."""

    def __init__(self, params: Params) -> None:
        self.params = params

    def suggest_int(self, name: str, low: int, high: int, log: bool = False) -> Any:
        return self.params.get(name, low)

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        return self.params.get(name, choices[0])


def refine(
    study: Study,
    parts: Sequence[str],
    strides: Sequence[float],
    suggest: Callable[[Any], Params],
    key_of: Callable[[Params], str],
    losses: Losses,
) -> Iterator[float]:
    """Tries options of the form `part.option` on `losses`. Yields the share that is done."""
    start: dict[str, Any] = {}
    ranges: dict[str, Any] = {}
    # Best last. An option that the best trial did not use comes from the best that did.
    for trial in sorted(study.trials, key=lambda trial: -(trial.value or 0.0)):
        start, ranges = start | trial.params, ranges | trial.distributions

    def key_at(point: Mapping[str, Params]) -> str:
        return key_of(_spell({part: suggest(_Answers(own)) for part, own in point.items()}))

    def unless_better(first: int) -> Iterator[str]:
        for (stride, part, name), direction in product(moves[first:], (1, -1)):
            value = _step(ranges[name], point[part][name], direction * stride)
            if value is not None and (part, name) not in idle:
                yield key_at(point | {part: {**point[part], name: value}})

    point = dict.fromkeys(parts, start)
    least, idle = losses(key_at(point)), set[tuple[str, str]]()
    moves = list(product(strides, parts, ranges))
    for done, (stride, part, name) in enumerate(moves, start=1):
        if (part, name) in idle:
            continue
        before, effects = least, []
        for direction in (1, -1):
            while (value := _step(ranges[name], point[part][name], direction * stride)) is not None:
                moved = point | {part: {**point[part], name: value}}
                losses.expect(chain([key_at(moved)], unless_better(done - (least == before))))
                effects.append(losses(key_at(moved)) - least)
                if effects[-1] >= 0:
                    break
                point, least = moved, losses(key_at(moved))
            if least < before:
                break
        # No effect at all may only mean that another option has switched this one off.
        if 0 < max(map(abs, effects), default=0) < _NEGLIGIBLE * abs(least):
            idle.add((part, name))
        yield done / len(moves)


def _step(span: Any, value: Any, stride: float) -> Any:
    """The next value in the stride's direction, or None at the end of the range."""
    if isinstance(span, CategoricalDistribution):
        place = span.choices.index(value) + (1 if stride > 0 else -1)
        return span.choices[place] if 0 <= place < len(span.choices) else None
    far = (
        value * (span.high / span.low) ** stride
        if span.log
        else value + stride * (span.high - span.low)
    )
    moved = max(round(far), value + 1) if stride > 0 else min(round(far), value - 1)
    moved = min(max(moved, span.low), span.high)
    return None if moved == value else moved


def _spell(options: Mapping[str, Params]) -> dict[str, Any]:
    """What all parts agree on is said once."""
    first, *others = options.values()
    common = {k: v for k, v in first.items() if all(own.get(k) == v for own in others)}
    return common | {
        f"{part}.{key}": value
        for part, own in options.items()
        for key, value in own.items()
        if key not in common
    }
