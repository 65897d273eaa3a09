"""The lowest reading at each station over a stretch of time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.seconds import HOUR_S, to_seconds
from fieldcast.features.history import LOWEST, NEVER, History
from fieldcast.frost.nights import LONGEST_STEP_S

WATCHED_SHARE = 0.8
GRACE_S = HOUR_S
"""The newest hour may still be on its way."""


@dataclass(frozen=True)
class Lows:
    """Arrays of (stretch, station). The value and time are NaN where nothing was observed."""

    value: Floats
    time: Floats
    watched: Mask
    """Whether the readings span enough of the stretch to stand for it."""


def observed_lows(history: History, first: Ints, last: Ints, known_by: Ints) -> Lows:
    """Return the lowest readings between pairs of times, inclusive, from what had arrived by a third."""
    times, sources = (
        history.times,
        [(history.observed[name], history.known_at[name]) for name in ("temperature", LOWEST)],
    )
    value, when, span = (np.full((len(first), len(history.sites)), fill) for fill in (np.nan, np.nan, 0.0))
    bounds = times.searchsorted([first - LONGEST_STEP_S, first, last + 1]).T
    for row, (before, low, high) in enumerate(bounds):
        if low < high:
            rows = slice(before, high)
            known = np.fmin(
                *(np.where(arrived[rows] <= known_by[row], each[rows], np.nan) for each, arrived in sources)
            )
            readings = np.where(np.isnan(known), np.inf, known)[low - before :]
            value[row], when[row] = readings.min(axis=0), times[low + readings.argmin(axis=0)]
            span[row] = _spans(times[rows], np.isfinite(known))[low - before :].sum(axis=0)
    seen = np.isfinite(value)
    watched = span >= (WATCHED_SHARE * (last - first - GRACE_S))[:, None]
    return Lows(np.where(seen, value, np.nan).astype(np.float32), np.where(seen, when, np.nan), watched)


def _spans(times: Ints, reported: Mask) -> Ints:
    """Return the seconds that each reading stands for: those since the station's last, or an hour after a gap."""
    latest = np.maximum.accumulate(np.where(reported, times[:, None], 0))
    since = np.diff(latest, axis=0, prepend=0)
    return np.where(since > LONGEST_STEP_S, HOUR_S, since)


def observed_minima(history: History, nights: pd.DataFrame) -> Floats:
    """Return the lowest reading of each row of a table of nights; NaN where too little of the night was observed."""
    spans = np.column_stack([to_seconds(nights[name]) for name in ("night_start", "valid_time")])
    spans, night = np.unique(spans, axis=0, return_inverse=True)
    lows = observed_lows(history, spans[:, 0], spans[:, 1], np.full(len(spans), NEVER - 1))
    minima: Floats = np.where(lows.watched, lows.value, np.nan)[
        night, history.sites.index.get_indexer(nights["station"])
    ]
    return minima
