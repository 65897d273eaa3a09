"""Which forecast speaks for each hour and each night: the latest that covers it."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby

import numpy as np

from fieldcast.common.arrays import Ints
from fieldcast.errors import InputError
from fieldcast.serving.cache import Cache
from fieldcast.serving.catalogue import Catalogue
from fieldcast.serving.forecast import Forecast
from fieldcast_schemas.manifest import Night

FIRST_YEAR, LAST_YEAR = 1900, 2200
LONGEST_SPAN = timedelta(days=48)
LONGEST_RUN = timedelta(days=16)
USUAL_RUN = timedelta(days=2)
"""How far an earlier run is taken to reach, unless the latest reaches farther."""
RELIST_S = 60
"""An old run that is published late shows after this long."""
BYTES_PER_STEP = 400


@dataclass(frozen=True)
class Stretch:
    """The part of an axis that one forecast gives."""

    forecast: Forecast
    bands: Ints
    places: Ints
    """On the axis."""


@dataclass(frozen=True)
class Axis:
    """Valid times, or the ends of nights, ascending."""

    steps: list[tuple[datetime, Forecast, int]]
    """Each time with its forecast and band."""
    stretches: list[Stretch]

    @property
    def times(self) -> list[datetime]:
        return [step[0] for step in self.steps]

    def nights(self) -> list[Night]:
        return [each.manifest.frost.nights[band] for _, each, band in self.steps if each.manifest.frost]

    @cached_property
    def partial_nights(self) -> list[datetime]:
        """The ends of those that may be colder than their values."""
        return [night.end for night in self.nights() if not night.whole]


@dataclass(frozen=True, eq=False)
class Timeline:
    """A region's forecasts for a span of time."""

    latest: Forecast
    hours: Axis
    nights: Axis

    def axis(self, *, nightly: bool) -> Axis:
        return self.nights if nightly else self.hours


def timeline(
    catalogue: Catalogue, cache: Cache, latest: Forecast, first: datetime | None = None, last: datetime | None = None
) -> Timeline:
    """Return the hours within two times, and the nights that touch them. The default is from the latest run on."""
    if not all(FIRST_YEAR <= each.year <= LAST_YEAR for each in (first, last) if each):
        raise InputError(f"Times must lie in the years {FIRST_YEAR} to {LAST_YEAR}.")
    # A night that was over at the issue is no part of the default.
    nights_from = first
    if first is None:
        first, nights_from = latest.manifest.valid_times[0], latest.manifest.issue_time
        if last and last < first:
            first = nights_from = last - USUAL_RUN
    last = last or max(first, latest.manifest.init_time + LONGEST_RUN)
    if last - first > LONGEST_SPAN:
        raise InputError(f"One request can span {LONGEST_SPAN.days} days; ask for a shorter time.")

    def load() -> tuple[Timeline, int]:
        found = _gather(catalogue, latest, first, nights_from or first, last)
        return found, BYTES_PER_STEP * (10 + len(found.hours.steps))

    return cache.get(("timeline", latest.key, first, nights_from, last, time.time() // RELIST_S), load)


def _gather(catalogue: Catalogue, latest: Forecast, first: datetime, nights_from: datetime, last: datetime) -> Timeline:
    manifest = latest.manifest
    reach = max(USUAL_RUN, manifest.expires_at - manifest.init_time)
    hours: dict[datetime, tuple[Forecast, int]] = {}
    nights: dict[datetime, tuple[Forecast, int]] = {}
    for forecast in catalogue.up_to(latest, first - reach, last):
        for band, valid_time in enumerate(forecast.manifest.valid_times):
            if first <= valid_time <= last:
                hours.setdefault(valid_time, (forecast, band))
        for band, night in enumerate(forecast.manifest.frost.nights if forecast.manifest.frost else ()):
            if night.start <= last and nights_from <= night.end:
                later, _ = nights.setdefault(night.end, (forecast, band))
                # A run that stops before dawn misses the cold, and would hide the frost of one that sees it.
                if night.whole and later.manifest.expires_at < night.end:
                    nights[night.end] = forecast, band
    return Timeline(latest, _axis(hours), _axis(nights))


def _axis(sources: dict[datetime, tuple[Forecast, int]]) -> Axis:
    steps = [(at, *sources[at]) for at in sorted(sources)]
    places = sorted(range(len(steps)), key=lambda place: steps[place][1].key)
    groups = (list(group) for _, group in groupby(places, lambda place: steps[place][1].key))
    return Axis(steps, [Stretch(steps[at[0]][1], np.array([steps[i][2] for i in at]), np.array(at)) for at in groups])
