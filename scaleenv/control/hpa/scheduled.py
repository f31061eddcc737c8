"""An HPA whose minReplicas follows a timetable, which is fitted to the training split."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from ...jit import Floats, Ints, Records
from ...scenario.autoscale import AutoscaleScenario
from ...scenario.units import DAY, HOUR, MINUTE, WEEK, Duration, Share
from ..training_split import TrainingSplit
from .controller import Hpa, HpaOptions

_MINUTES_A_DAY = round(DAY / MINUTE)
_FITTED_SPAN, _MOST_EPISODES = 10 * WEEK, 512
_ALIKE = {"all": (0,) * 7, "weekend": (0, 0, 0, 0, 0, 1, 1), "each": tuple(range(7))}


class ScheduledOptions(HpaOptions):
    """A slot's floor serves a `quantile` of its peaks, with its pods `floor_target` busy."""

    slot: Duration = Field(15 * MINUTE, ge=MINUTE, le=DAY)
    days: Literal["all", "weekend", "each"] = "weekend"
    quantile: Share = 0.5
    floor_target: float = Field(0.8, ge=0.01, le=100)
    lead: Duration | None = Field(None, le=HOUR)

    @field_validator("slot")
    @classmethod
    def _divides_the_day(cls, slot: float) -> float:
        if DAY % slot or slot % MINUTE:
            raise ValueError("should be whole minutes that divide a day, such as 10m or 2h")
        return slot


class ScheduledHpa(Hpa):
    def __init__(
        self,
        options: Sequence[ScheduledOptions],
        specs: Records,
        scenario: AutoscaleScenario,
        size: int,
    ) -> None:
        super().__init__(options, specs, scenario.interval, size)
        split, floors = TrainingSplit(scenario), []
        for number, (own, service) in enumerate(zip(options, scenario.services, strict=True)):
            rps = _usual_peaks(split, number, round(own.slot / MINUTE), own.days, own.quantile)
            lead = service.useful_after + scenario.interval if own.lead is None else own.lead
            early = [np.roll(rps, -minutes) for minutes in range(math.ceil(lead / MINUTE) + 1)]
            floors.append(np.ceil(np.max(early, axis=0) / service.replica_rps / own.floor_target))
        bounds = self.fewest, self.settings["max"]
        self.timetable = np.clip(np.transpose(floors), *bounds).astype(np.int64)

    def floors(self, readings: Records) -> Ints:
        minutes = (readings["weekday"] * DAY + readings["time_of_day"]) % WEEK // MINUTE
        return np.take_along_axis(self.timetable, minutes.astype(np.int64), axis=0)


@lru_cache(maxsize=256)
def _usual_peaks(
    split: TrainingSplit, service: int, slot: int, days: str, quantile: float
) -> Floats:
    """[minute of the week]: 0 where the training split has no such slot."""
    weeks = _weeks(split)[:, service]
    peaks = np.fmax.reduce(weeks.reshape(len(weeks), 7, -1, slot), axis=3)
    usual, kinds = np.zeros(peaks.shape[1:]), np.array(_ALIKE[days])
    for kind in set(_ALIKE[days]):
        ranked = np.sort(peaks[:, kinds == kind].reshape(-1, peaks.shape[2]), axis=0)  # NaN last
        places = quantile * np.maximum(np.isfinite(ranked).sum(axis=0, keepdims=True) - 1, 0)
        usual[kinds == kind] = np.take_along_axis(ranked, places.round().astype(int), axis=0)
    return np.nan_to_num(usual).repeat(slot)


@lru_cache(maxsize=4)
def _weeks(split: TrainingSplit) -> Floats:
    """[layer, service, minute of the week]: episodes' mean rates, and NaN where there is none."""
    scenario, length = split.scenario, 7 * _MINUTES_A_DAY
    count = min(math.ceil(_FITTED_SPAN / scenario.episode), _MOST_EPISODES)
    layers: list[Floats] = []
    for begins, rates, _ in split.episodes(count):
        edges = begins + np.arange(rates.shape[1] + 1) * scenario.interval
        minutes = np.arange(math.ceil(begins / MINUTE), edges[-1] // MINUTE + 1)[: length + 1]
        so_far = np.pad(rates.cumsum(axis=1), ((0, 0), (1, 0))) * scenario.interval / MINUTE
        places = minutes[:-1].astype(int) % length
        free = next((one for one in layers if np.isnan(one[0, places]).all()), None)
        if free is None:
            layers.append(free := np.full((len(rates), length), np.nan, np.float32))
        free[:, places] = np.diff([np.interp(minutes * MINUTE, edges, own) for own in so_far])
    return np.array(layers)
