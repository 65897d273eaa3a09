"""Model runs and observations at the stations, lined up as arrays of (run, lead, station)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import pandas as pd

from fieldcast.arrays import Floats, Ints, Mask
from fieldcast.features.panel import Moments
from fieldcast.nwp.forecasts import Forecasts
from fieldcast.region import Region
from fieldcast.seconds import HOUR_S, to_seconds, to_times

WINDOW = timedelta(days=60)
"""How far back a run's features look, which keeps the cost of a live run flat as history grows."""
NEVER = np.iinfo(np.int64).max
LOWEST = "lowest_temperature"
"""Observed beside temperature: the lowest reading since the lead before."""
LONGEST_STEP_S = 3 * HOUR_S
"""Leads farther apart than this can miss a night's minimum."""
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
    slot: Ints
    """For each (run, lead), its row of the observations. Many runs forecast the same hour, and share one."""
    observed: dict[str, Floats]
    """By target, as (slot, station). It includes the future: see `known_at` before using a value."""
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
        init_time, leads = forecasts.init_time, forecasts.leads
        # A slot is a valid time, with the hours since the lead before, which its lowest reading spans.
        hours = np.diff(leads, prepend=leads[:1] - HOUR_S).clip(HOUR_S, LONGEST_STEP_S) // HOUR_S
        base = hours.max(initial=0) + 1
        slots, slot = np.unique((init_time[:, None] + leads) * base + hours, return_inverse=True)
        times, spans = np.divmod(slots, base)
        observed, known_at = {}, {}
        for name in region.targets:
            rows = observations[observations["variable"] == name]
            observed[name], known_at[name] = _at_times(rows, sites.index, times)
        if "temperature" in region.targets:
            observed[LOWEST], known_at[LOWEST] = _lowest(observations, sites.index, times, spans)
        issues = [region.forecast.issue_time(time) for time in to_times(init_time).to_pydatetime()]
        if last_issue:
            issues[-1] = last_issue
        return cls(
            sites=sites,
            issue_time=_ascending(np.array([time.timestamp() for time in issues], np.int64)),
            slot=slot.reshape(len(init_time), len(leads)),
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
        slot = self.slot[cut]
        rows = slice(slot.min(), slot.max() + 1) if slot.size else slice(0, 0)
        return replace(
            self,
            init_time=self.init_time[cut],
            issue_time=self.issue_time[cut],
            given=self.given[cut],
            fields={name: values[cut] for name, values in self.fields.items()},
            slot=slot - rows.start,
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


def _lowest(observations: pd.DataFrame, stations: pd.Index, times: Ints, hours: Ints) -> tuple[Floats, Ints]:
    hourly, minima = (observations[observations["variable"] == name] for name in ("temperature", "temperature_min"))
    lowest = np.full((len(times), len(stations)), np.nan, np.float32)
    known_at = np.zeros(lowest.shape, np.int64)
    for back in range(hours.max(initial=0)):
        rows = hours > back
        value, known = _at_times(hourly, stations, within := times[rows] - back * HOUR_S)
        if len(minima):
            dip, dip_known = _at_times(minima, stations, within)
            deeper = (dip < value) & (dip >= value - DEEPEST_DIP_C)
            value, known = np.where(deeper, dip, value), np.where(deeper, np.maximum(known, dip_known), known)
        lowest[rows] = np.fmin(lowest[rows], value)
        known_at[rows] = np.maximum(known_at[rows], np.where(np.isnan(value), 0, known))
    return lowest, np.where(np.isnan(lowest), NEVER, known_at)


def _at_times(rows: pd.DataFrame, stations: pd.Index, times: Ints) -> tuple[Floats, Ints]:
    hour, hours = pd.factorize(to_seconds(rows["time"]))
    # The spare last row answers for the times that nobody observed.
    value = np.full((len(hours) + 1, len(stations)), np.nan, np.float32)
    known_at = np.full(value.shape, NEVER)
    at = hour, stations.get_indexer(rows["station"])
    value[at], known_at[at] = rows["value"], to_seconds(rows["known_at"])
    wanted = pd.Index(hours).get_indexer(times)
    return value[wanted], known_at[wanted]
