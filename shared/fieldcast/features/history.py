"""Model runs and observations at the stations, lined up as arrays of (run, lead, station)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.seconds import DAY_S, to_seconds, to_times
from fieldcast.features.panel import Moments
from fieldcast.nwp.forecasts import Forecasts
from fieldcast.region import Region

WINDOW = timedelta(days=60)
"""How far back a run's features look, which keeps the cost of a live run flat as history grows."""
NEVER = np.iinfo(np.int64).max
LOWEST = "lowest_temperature"
"""Observed beside temperature: the lowest reading of each hour."""
DEEPEST_DIP_C = 4
"""A minimum farther below its hour's temperature is a whole day's."""


@dataclass(frozen=True)
class History:
    """Times are in seconds since 1970, ascending."""

    sites: pd.DataFrame
    init_time: Ints
    issue_time: Ints
    leads: Ints
    given: Mask
    """Where the source has a row."""
    fields: dict[str, Floats]
    times: Ints
    """Of the observations: every valid time, and the hours that were observed between them, which nights need."""
    slot: Ints
    """For each (run, lead), its place among the times. Many runs forecast the same hour, and share one."""
    observed: dict[str, Floats]
    """By target, as (time, station). It includes the future: see `known_at` before using a value."""
    known_at: dict[str, Ints]
    others: pd.DataFrame | None = None
    """The hourly observations of variables that are no targets, where the backbone reads any."""
    recent: pd.DataFrame | None = None
    """From a store: the last days' observations with their flags, the rejected ones too."""

    @classmethod
    def of(
        cls,
        region: Region,
        sites: pd.DataFrame,
        forecasts: Forecasts,
        observations: pd.DataFrame,
        last_issue: datetime | None = None,
    ) -> Self:
        """Line up forecasts with the usable hourly observations. The last run may have an issue time of its own."""
        init_time = forecasts.init_time
        valid_time = init_time[:, None] + forecasts.leads
        times = np.union1d(valid_time, to_seconds(observations["time"].drop_duplicates()))
        times = times[_around(times, init_time, forecasts.leads)]
        observed, known_at = {}, {}
        for name in region.targets:
            rows = observations[observations["variable"] == name]
            observed[name], known_at[name] = _at_times(rows, sites.index, times)
        if "temperature" in region.targets:
            dips = _at_times(observations[observations["variable"] == "temperature_min"], sites.index, times)
            observed[LOWEST], known_at[LOWEST] = _lowest(*dips, observed["temperature"], known_at["temperature"])
        issues = [region.forecast.issue_time(time) for time in to_times(init_time).to_pydatetime()]
        if last_issue:
            issues[-1] = last_issue
        return cls(
            sites=sites,
            issue_time=_ascending(np.array([time.timestamp() for time in issues], np.int64)),
            times=times,
            slot=times.searchsorted(valid_time),
            observed=observed,
            known_at=known_at,
            others=observations[~observations["variable"].isin(region.targets)],
            **vars(forecasts),
        )

    @property
    def targets(self) -> list[str]:
        """What is both forecast and observed."""
        return sorted(self.observed.keys() - {LOWEST})

    @property
    def ahead(self) -> Mask:
        """Which forecasts are of a time after their issue, as (run, lead, 1)."""
        return (self.init_time[:, None] + self.leads > self.issue_time[:, None])[..., None]

    def between(self, first: float, last: float) -> slice:
        """Return where the runs are that start within two times, inclusive."""
        return slice(np.searchsorted(self.init_time, first), np.searchsorted(self.init_time, last, "right"))

    def runs(self, first: float, last: float) -> Self:
        """Return the history of those runs."""
        cut = self.between(first, last)
        rows = _around(self.times, self.init_time[cut], self.leads)
        return replace(
            self,
            init_time=self.init_time[cut],
            issue_time=self.issue_time[cut],
            given=self.given[cut],
            fields={name: values[cut] for name, values in self.fields.items()},
            times=self.times[rows],
            slot=self.slot[cut] - rows.start,
            observed={name: values[rows] for name, values in self.observed.items()},
            known_at={name: values[rows] for name, values in self.known_at.items()},
        )

    def other_sensors(self, times: Ints) -> Iterator[tuple[str, Floats, Ints]]:
        """Yield each of `others` by name, with its values at some times and their arrival, as (time, station)."""
        if self.others is not None:
            for name, rows in self.others[np.isin(to_seconds(self.others["time"]), times)].groupby("variable"):
                yield name, *_at_times(rows, self.sites.index, times)

    def issued(self, later_s: Ints | int) -> Self:
        """Return the history with each run issued later, or where negative with older observations."""
        return replace(self, issue_time=_ascending(self.issue_time + later_s))

    def places_of(self, moments: Moments) -> tuple[Ints, Ints]:
        """Return the run and the lead of some moments, or -1."""
        lead = moments.valid_time - moments.init_time
        return pd.Index(self.init_time).get_indexer(moments.init_time), pd.Index(self.leads).get_indexer(lead)

    def moments(self, run: Ints, lead: Ints) -> Moments:
        """Return the times of some (run, lead) pairs."""
        return Moments(self.init_time[run], self.issue_time[run], self.init_time[run] + self.leads[lead])


def _ascending(issue_time: Ints) -> Ints:
    """No run may see what a later one does not, though a short HRRR run is out before the long one ahead of it."""
    return np.minimum.accumulate(issue_time[::-1])[::-1]


def _around(times: Ints, init_time: Ints, leads: Ints) -> slice:
    """Return the times that some runs span, and a day on either side, which holds any night that they touch."""
    if not len(init_time):
        return slice(0, 0)
    return slice(*times.searchsorted([init_time[0] - DAY_S, init_time[-1] + leads.max(initial=0) + DAY_S]))


def _lowest(dip: Floats, dip_known: Ints, hourly: Floats, known: Ints) -> tuple[Floats, Ints]:
    deeper = (dip < hourly) & (dip >= hourly - DEEPEST_DIP_C)
    return np.where(deeper, dip, hourly), np.where(deeper, np.maximum(known, dip_known), known)


def _at_times(rows: pd.DataFrame, stations: pd.Index, times: Ints) -> tuple[Floats, Ints]:
    hour, hours = pd.factorize(to_seconds(rows["time"]))
    # The spare last row answers for the times that nobody observed.
    value = np.full((len(hours) + 1, len(stations)), np.nan, np.float32)
    known_at = np.full(value.shape, NEVER)
    at = hour, stations.get_indexer(rows["station"])
    value[at], known_at[at] = rows["value"], to_seconds(rows["known_at"])
    wanted = pd.Index(hours).get_indexer(times)
    return value[wanted], known_at[wanted]
