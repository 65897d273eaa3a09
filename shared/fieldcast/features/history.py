"""Model runs and observations at the stations, lined up as arrays of (run, lead, station)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

import numpy as np
import pandas as pd

from fieldcast.arrays import Floats, Ints, Mask
from fieldcast.errors import InputError
from fieldcast.features.panel import Moments
from fieldcast.region import Region
from fieldcast.seconds import HOUR_S, to_seconds, to_times

WINDOW = timedelta(days=60)
"""How far back a run's features look, which keeps the cost of a live run flat as history grows."""
MAX_VALUES = 300_000_000
NEVER = np.iinfo(np.int64).max
LOWEST = "lowest_temperature"
"""Observed beside temperature: the lowest reading since the lead before."""
LONGEST_STEP_S = 3 * HOUR_S
"""Leads farther apart than this can miss a night's minimum."""
DEEPEST_DIP_C = 4
"""A minimum farther below its hour's temperature is a whole day's."""
KEYS = ["station", "init_time", "valid_time"]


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
    observed: dict[str, Floats]
    """By target, at each forecast's valid time. It includes the future: see `known_at` before using a value."""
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
        forecasts: pd.DataFrame,
        observations: pd.DataFrame,
        issuing: Moments | None = None,
    ) -> Self:
        """Line up a table of forecasts at stations with the usable hourly observations.

        `issuing` is the newest run, with its own issue time. It is included even where no station has a forecast.
        """
        starts, ends = to_seconds(forecasts["init_time"]), to_seconds(forecasts["valid_time"])
        if issuing:
            starts, ends = np.append(starts, issuing.init_time), np.append(ends, issuing.valid_time)
        (run, init_time), (lead, leads) = pd.factorize(starts, sort=True), pd.factorize(ends - starts, sort=True)
        at = run[: len(forecasts)], lead[: len(forecasts)], sites.index.get_indexer(forecasts["station"])
        shape = len(init_time), len(leads), len(sites)
        if np.prod(shape) > MAX_VALUES:
            raise InputError(
                f"{shape[0]:,} runs × {shape[1]:,} leads × {shape[2]:,} stations is over the limit of {MAX_VALUES:,} "
                f"values for '{region.name}'; use fewer leads or a shorter period, or split the region."
            )
        given = np.zeros(shape, bool)
        given[at] = True
        fields = {name: np.full(shape, np.nan, np.float32) for name in forecasts if name not in KEYS}
        for name, values in fields.items():
            values[at] = forecasts[name]
        valid_time = init_time[:, None] + leads
        observed, known_at = {}, {}
        for name in region.targets:
            rows = observations[observations["variable"] == name]
            observed[name], known_at[name] = _at_times(rows, sites.index, valid_time)
        if "temperature" in region.targets:
            observed[LOWEST], known_at[LOWEST] = _lowest(observations, sites.index, valid_time, leads)
        issues = [region.forecast.issue_time(time.to_pydatetime()).timestamp() for time in to_times(init_time)]
        issue_time = np.array(issues, np.int64)
        if issuing:
            issue_time[-1] = issuing.issue_time[0]
        others = observations[~observations["variable"].isin(region.targets)]
        return cls(sites, init_time, _ascending(issue_time), leads, given, fields, observed, known_at, others)

    @property
    def targets(self) -> list[str]:
        """What is both forecast and observed."""
        return sorted(self.observed.keys() - {LOWEST})

    @property
    def ahead(self) -> Mask:
        """Which forecasts are of a time after their issue, as (run, lead, 1)."""
        return (self.init_time[:, None] + self.leads > self.issue_time[:, None])[..., None]

    def runs(self, first: float, last: float) -> Self:
        """Return the runs that start within two times, inclusive."""
        cut = slice(np.searchsorted(self.init_time, first), np.searchsorted(self.init_time, last, "right"))
        return replace(
            self,
            init_time=self.init_time[cut],
            issue_time=self.issue_time[cut],
            given=self.given[cut],
            fields={name: values[cut] for name, values in self.fields.items()},
            observed={name: values[cut] for name, values in self.observed.items()},
            known_at={name: values[cut] for name, values in self.known_at.items()},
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


def _lowest(observations: pd.DataFrame, stations: pd.Index, times: Ints, leads: Ints) -> tuple[Floats, Ints]:
    hourly, minima = (observations[observations["variable"] == name] for name in ("temperature", "temperature_min"))
    steps = np.diff(leads, prepend=leads[:1] - HOUR_S).clip(HOUR_S, LONGEST_STEP_S) // HOUR_S
    lowest = np.full((*times.shape, len(stations)), np.nan, np.float32)
    known_at = np.zeros(lowest.shape, np.int64)
    for back in range(steps.max(initial=0)):
        within = times[:, steps > back] - back * HOUR_S
        value, known = _at_times(hourly, stations, within)
        if len(minima):
            dip, dip_known = _at_times(minima, stations, within)
            deeper = (dip < value) & (dip >= value - DEEPEST_DIP_C)
            value, known = np.where(deeper, dip, value), np.where(deeper, np.maximum(known, dip_known), known)
        lowest[:, steps > back] = np.fmin(lowest[:, steps > back], value)
        known_at[:, steps > back] = np.maximum(known_at[:, steps > back], np.where(np.isnan(value), 0, known))
    return lowest, np.where(np.isnan(lowest), NEVER, known_at)


def _at_times(rows: pd.DataFrame, stations: pd.Index, times: Ints) -> tuple[Floats, Ints]:
    hour, hours = pd.factorize(to_seconds(rows["time"]))
    # The spare last row answers for the times that nobody observed.
    value = np.full((len(hours) + 1, len(stations)), np.nan, np.float32)
    known_at = np.full(value.shape, NEVER)
    at = hour, stations.get_indexer(rows["station"])
    value[at], known_at[at] = rows["value"], to_seconds(rows["known_at"])
    wanted = pd.Index(hours).get_indexer(times.ravel()).reshape(times.shape)
    return value[wanted], known_at[wanted]
