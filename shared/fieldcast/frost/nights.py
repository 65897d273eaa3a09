"""Which nights a forecast speaks of, and which of its moments lie in each."""

from dataclasses import dataclass
from datetime import time
from typing import Self

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.seconds import HOUR_S, to_seconds, to_times
from fieldcast.features.panel import Moments
from fieldcast.region import Region

LONGEST_STEP_S = 3 * HOUR_S
"""Leads or readings farther apart than this can miss a night's minimum."""


def night_around(region: Region, seconds: Ints) -> tuple[Ints, Ints]:
    """Return the start and end of the night that each time lies in, or else of the one before it."""
    dusk, dawn = (_since_midnight(each) for each in region.frost.night)
    times, back = np.unique(seconds, return_inverse=True)
    evening = (to_times(times).tz_convert(region.timezone).tz_localize(None) - dusk).floor("D")
    start, end = (
        wall.tz_localize(region.timezone, ambiguous=np.zeros(len(wall), bool), nonexistent="shift_forward")
        for wall in (evening + dusk, evening + pd.Timedelta(days=1) + dawn)
    )
    return to_seconds(start)[back], to_seconds(end)[back]


@dataclass(frozen=True)
class Nights:
    """One entry per night of each run, for the part of it that is still to come at the issue time."""

    members: Ints
    """The moments in any night, as places among all the moments, night after night."""
    offsets: Ints
    """Where each night starts in `members`."""
    start: Ints
    end: Ints
    covered: Mask
    """Whether the run spans all that is left of the night."""

    @classmethod
    def of(cls, region: Region, moments: Moments) -> Self:
        """Find the nights among moments that are sorted by run and valid time."""
        valid = moments.valid_time
        start, end = night_around(region, valid)
        same_run = np.diff(moments.init_time) == 0
        before, after = (np.full(len(valid), np.inf) for _ in range(2))
        before[1:] = after[:-1] = np.where(same_run, np.diff(valid), np.inf)
        dense = np.minimum(before, after) <= LONGEST_STEP_S
        members = np.flatnonzero(dense & (valid <= end) & (valid > moments.issue_time))
        changes = np.diff(np.array([moments.init_time[members], start[members]]), prepend=-1).any(axis=0)
        offsets = np.flatnonzero(changes)
        first = members[offsets]
        # Each moment but the night's last must be followed soon, and the first must come soon.
        holes = (after > LONGEST_STEP_S) & (valid < end)
        opens = np.maximum(start, moments.issue_time)[first]
        on_time = valid[first] - opens <= np.minimum(after[first], LONGEST_STEP_S)
        covered = on_time & (np.bincount(np.cumsum(changes) - 1, holes[members], len(offsets)) == 0)
        return cls(members, offsets, start[first], end[first], covered)

    def __len__(self) -> int:
        return len(self.offsets)

    def lowest(self, values: Floats) -> Floats:
        """Return each night's lowest of values that are given as (moment, place)."""
        lows: Floats = np.fmin.reduceat(values[self.members], self.offsets)
        return lows

    def coldest(self, values: Floats) -> Ints:
        """Return the moment of each night's lowest value, as (night, place)."""
        parts = np.split(self.members, self.offsets[1:])
        return np.array([part[np.where(np.isnan(values[part]), np.inf, values[part]).argmin(axis=0)] for part in parts])


def _since_midnight(clock: time) -> pd.Timedelta:
    return pd.Timedelta(hours=clock.hour, minutes=clock.minute)
