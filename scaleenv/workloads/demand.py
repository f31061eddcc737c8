"""The request rates of an episode, for every service at once."""

import warnings
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputWarning
from ..jit import Floats
from ..scenario.load import FunctionLoad, Load, PatternLoad, TraceLoad
from ..scenario.units import DAY, INSTANT, MINUTE, WEEK, format_duration
from .custom import CustomLoad
from .patterns import continued, generate, past_of
from .schedules import scheduled
from .streams import Episode, Split

if TYPE_CHECKING:
    from .replay import Replay

PAST_MINUTES = 8 * 24 * 60  # a week, and a day on which to judge what that foretells
_NO_LOAD = 1e-12  # requests a second: as the base of prices, less would overflow them
_THURSDAY = 3 * DAY  # on which 1970 began
_NOW, _MIDDLES = np.zeros(1), (np.arange(-PAST_MINUTES, 0) + 0.5) * MINUTE


class Demand:
    """Draws `steps + 1` rates an episode. The first is of the step before it."""

    def __init__(self, loads: Sequence[Load], split: Split, interval: float, steps: int) -> None:
        self.interval, self.steps = interval, steps
        self.sources = [_source(load, split, interval, steps) for load in loads]
        self.replays = [s for s in self.sources if not isinstance(s, PatternLoad | CustomLoad)]
        self.notes = [note for source in self.sources for note in getattr(source, "notes", ())]
        if self.replays:
            shortest = min(self.replays, key=lambda replay: replay.span)
            self.span = shortest.span
            self.steps = min(steps, int(self.span / interval + 1e-9) - 1)
            if self.steps < steps:
                asked, given = (format_duration(n * interval) for n in (steps, self.steps))
                self.notes.append(
                    f"{shortest.name}: its {split} part is short, "
                    f"so episodes are shortened from {asked} to {given}"
                )
                warnings.warn(self.notes[-1], InputWarning, stacklevel=1)

    @property
    def mean_rps(self) -> Floats:
        """[service]: of the training split, so agents may know it."""
        return np.array([source.mean_rps for source in self.sources], float)

    def expected_rps(self) -> Floats:
        """[service]: the mean over all episodes of this split. For prices; no agent may know it."""
        rps = self.mean_rps
        for service, source in enumerate(self.sources):
            if not isinstance(source, PatternLoad | CustomLoad):
                after_lead_in = (np.arange(self._starts) + 1) * self.interval
                rps[service] = source.mean_over(after_lead_in, self.steps * self.interval)
        return np.where(rps > _NO_LOAD, rps, 0.0)

    @property
    def _starts(self) -> int:
        return int(self.span / self.interval + 1e-9) - self.steps

    def offset(self, episode: Episode) -> float | None:
        """How far into the traces' split an episode begins. None if all load is generated."""
        if not self.replays:
            return None
        return int(episode.position() * self._starts) * self.interval

    def overlap(self, episodes: Sequence[Episode]) -> Floats:
        """[episode, episode]: the share of the traces that two have in common."""
        if not self.replays:
            return np.eye(len(episodes))
        starts = np.array([self.offset(episode) for episode in episodes], float)
        return np.maximum(1 - abs(starts[:, None] - starts) / (self.steps * self.interval), 0)

    def date(self, episode: Episode) -> datetime:
        """When an episode begins. It is naive unless a trace says its time zone."""
        ahead = self.replays[0].utc_offset if self.replays else None
        zone = None if ahead is None else timezone(timedelta(seconds=float(ahead)))
        since = timedelta(seconds=float(self._lead_in(episode) + self.interval))
        return datetime(1970, 1, 1, tzinfo=zone) + since

    def _lead_in(self, episode: Episode) -> float:
        """Wall-clock seconds since 1970. Generated load falls on any day of one week."""
        if (offset := self.offset(episode)) is not None:
            return self.replays[0].start + offset
        time_of_day = episode.key("time of day") % int(DAY / self.interval) * self.interval
        return episode.key("weekday") % 7 * DAY + time_of_day

    def time_of_week(self, episode: Episode) -> float:
        """Seconds from a Monday's midnight to the lead-in."""
        return (self._lead_in(episode) + _THURSDAY) % WEEK

    def draw(self, episode: Episode, rates: Floats) -> float:
        """Fill `rates[service, step]`. Returns the time of day at which the episode begins."""
        offset, lead_in = self.offset(episode), self._lead_in(episode) % DAY
        times = lead_in + np.arange(self.steps + 1) * self.interval
        for service, source in enumerate(self.sources):
            rng = episode.rng(f"load {service}")
            if isinstance(source, PatternLoad):
                rates[service] = generate(source, times, self.interval, rng)
                rates[service] *= self._scheduled(episode, service, times - lead_in)
            elif isinstance(source, CustomLoad):
                rates[service] = source.rates(times, rng)
            else:
                rates[service] = source.rates(offset or 0.0, self.steps + 1, rng)
        return lead_in + self.interval

    def redraw(
        self, episode: Episode, future: Episode, rates: Floats, step: int, factor: float = 1.0
    ) -> None:
        """Replace the rates after `step` with others that could follow it, times a `factor`."""
        since = np.arange(self.steps + 1) * self.interval
        times, ahead = self._lead_in(episode) % DAY + since, since[step:]
        for service, source in enumerate(self.sources):
            latest = rates[service, step] / factor
            if isinstance(source, PatternLoad):
                latest /= np.sum(self._scheduled(episode, service, ahead[:1])) or 1
                rng = future.rng(f"load {service}")
                new = continued(source, times[step:], self.interval, latest, rng)
                new *= self._scheduled(episode, service, ahead, future)
            elif isinstance(source, CustomLoad):
                new = source.rates(times, future.rng(f"load {service}"))[step:]
            else:  # one stream, so that all traces go on as they did on one day
                offset = (self.offset(episode) or 0.0) + ahead[0]
                new = source.continued(offset, len(ahead), latest, future.rng("day"))
            rates[service, step + 1 :] = factor * new[1:]

    def past(self, episode: Episode, rates: Floats) -> Floats:
        """[service, minute]: before the minute in which the lead-in ends, and NaN where unknown.

        Of the episode's `rates`, it reads the lead-in's alone.
        """
        past = np.zeros((len(self.sources), PAST_MINUTES), np.float32)
        lead_in = self._lead_in(episode) % DAY
        minute = int((lead_in + self.interval - INSTANT) // MINUTE)
        for service, source in enumerate(self.sources):
            if isinstance(source, CustomLoad):
                past[service] = np.nan  # a function may count from its first time, and so repeat
            elif not isinstance(source, PatternLoad):
                source.past((self.offset(episode) or 0.0) + self.interval, past[service])
            elif source.mean_rps:
                latest = rates[service, 0] / (np.sum(self._scheduled(episode, service, _NOW)) or 1)
                past[service] = past_of(source, minute, PAST_MINUTES, latest)
                if source.schedule:
                    since = minute * MINUTE - lead_in + _MIDDLES
                    past[service] *= self._scheduled(episode, service, since)
        return past

    def _scheduled(
        self, episode: Episode, service: int, since_lead_in: Floats, luck: Episode | None = None
    ) -> Floats | float:
        load = self.sources[service]
        if not (isinstance(load, PatternLoad) and load.schedule):
            return 1.0
        times = self.time_of_week(episode) + since_lead_in
        return scheduled(load, times, (luck or episode).key(f"schedule {service}"))


def _source(
    load: Load, split: Split, interval: float, steps: int
) -> "PatternLoad | CustomLoad | Replay":
    if isinstance(load, FunctionLoad):
        return CustomLoad(load, interval, steps)
    if isinstance(load, TraceLoad):
        from .replay import Replay  # brings in pandas, which generated load can do without

        return Replay(load, split, interval)
    return load
