"""The proactive analyser's rules, around predictors whose answers are known."""

import numpy as np
import pytest
from model.worlds import service, world

from scaleenv.control.proactive import ProactiveAnalyser, ProactiveOptions

WINDOW = 3


def counts(predictor, steps=WINDOW, keys=None, **options):
    """Ten pods at 80% are asked for, step after step; the reactive rule would want sixteen."""
    batch = world(service(160, 10), **(keys or {}))
    rule = ProactiveAnalyser(
        [ProactiveOptions(**options)], batch.services.specs, 30, 1, predictor, WINDOW
    )
    decided = []
    for _ in range(steps):
        decided.append(rule.decide(batch.readings).item())
        batch.step(np.array([10]))
    return decided


def predicting(replicas):
    """Less the half that rounding up adds, at the default target of 50%."""
    return lambda windows: np.full(len(windows), (replicas - 0.5) * 0.5)


def test_the_reactive_rule_runs_until_the_window_has_filled():
    assert counts(predicting(20)) == [16, 16, 20]


@pytest.mark.parametrize(
    ("predicted", "rounded_first", "rounded_after"),
    [(10.4, 10, 10), (10.6, 11, 10), (10.85, 11, 11), (9.4, 9, 10), (9.15, 9, 9)],
)
def test_rounding_first_turns_the_threshold_into_a_half(predicted, rounded_first, rounded_after):
    assert counts(predicting(predicted))[-1] == rounded_first
    assert counts(predicting(predicted), round_first=False)[-1] == rounded_after


def test_a_nan_falls_back_to_the_ratio_rule_on_cpu():
    assert counts(predicting(np.nan), memory_target=0.8)[-1] == 16


def test_a_failure_holds_and_says_so():
    with pytest.warns(UserWarning, match="division by zero"):
        assert counts(lambda windows: 1 / 0) == [16, 16, 10]


def test_the_window_holds_the_five_metrics_and_gaps_as_zero():
    seen = []
    counts(lambda w: seen.append(w.copy()) or np.ones(1), keys={"metrics": {"missing": 1}})
    assert seen[-1][0, 0] == pytest.approx([10, 8, 8, 8, 0.0602 / 0.25], rel=0.01)
    assert not seen[-1][0, 1:].any()
