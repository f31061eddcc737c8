"""The rules that read the clock or the past, on loads whose timetable is known."""

import numpy as np
import pytest
from model.worlds import service, world

from scaleenv import InputError
from scaleenv_agents import evaluate, make_agent
from scaleenv_agents.core.interface import around

OPENING = {"at": "9h", "lasts": "2h", "height": 3, "ramp": "1s", "days": "weekdays"}


@pytest.mark.parametrize("days", ["weekend", "each"])
def test_the_floor_rises_a_start_up_before_opening_and_not_at_weekends(days):
    load = {"pattern": "constant", "mean_rps": 100, "schedule": {"events": [OPENING]}}
    batch = world(service(load=load, startup="4m"), episode="7d", interval="1m")
    # So high a target leaves the count to the floor.
    agent = make_agent("scheduled:target=100:window=0:floor_target=0.5", around(batch), days=days)
    counts = []
    while batch.running[0]:
        counts.append(agent.predict(batch.observations)[0].item())
        batch.step(np.array(counts[-1:]))
    dates = np.datetime64(batch.date(0), "m") + np.arange(len(counts))
    minute, works = dates.astype(int) % 1440, np.is_busday(dates.astype("datetime64[D]"))
    # A load of 84.8 between openings fills 4.2 replicas, and four times that 17.
    is_open = works & (minute >= 9 * 60 - 5) & (minute < 11 * 60 + 15)
    assert counts == np.where(is_open, 34, 9).tolist()


def test_seasons_and_floors_each_beat_the_same_rule_without_them():
    agents = ["predictive", "predictive:seasons=false", "hpa:target=0.7:window=1m"]
    agents += ["scheduled:target=0.7:window=1m:slot=2m"]
    frame = evaluate("autoscale/cron-jobs", agents, 8).groupby("agent", sort=False)
    seasonal, recent, hpa, scheduled = frame["cost_index"].mean()
    assert seasonal < 0.8 * recent
    assert scheduled < 0.9 * hpa


def test_a_slot_that_does_not_divide_the_day_is_refused():
    with pytest.raises(InputError, match=r"slot.*divide a day"):
        evaluate("autoscale/diurnal", ["scheduled:slot=7m"], 1)
