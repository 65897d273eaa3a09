"""A night as one more target: the features of its coldest hour, with the night's lowest value in place of that hour's.

The target is the lowest reading of what is left of the night at the issue time.
"""

from dataclasses import replace
from datetime import datetime

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.common.seconds import HOUR_S
from fieldcast.features.builder import station_features
from fieldcast.features.history import History
from fieldcast.features.panel import Panel
from fieldcast.frost.lows import observed_lows
from fieldcast.frost.nights import Nights, night_around
from fieldcast.models.settings import ModelSettings
from fieldcast.region import Region
from fieldcast.variables import VARIABLES

SETTLED_S = 4 * HOUR_S
"""By this time after a night, every reading of it has its verdict."""


def anchors(nights: Nights, raw: Floats) -> Ints:
    """Return each night's coldest moment over all stations."""
    count = np.isfinite(raw).sum(axis=1, keepdims=True)
    mean = np.nansum(raw, axis=1, keepdims=True, dtype=float) / np.where(count, count, np.nan)
    return nights.coldest(mean)[:, 0]


def night_panel(at_anchors: Panel, nights: Nights, lowest_raw: Floats) -> Panel:
    """Return the features of nights, from the temperature's features at their anchors."""
    dip = lowest_raw - at_anchors["raw"]
    left = (nights.end - np.maximum(nights.start, at_anchors.moments.issue_time)) / HOUR_S
    base = at_anchors["base"] + dip
    columns = {"raw": lowest_raw, "base": base, "nwp.temperature": base, "nwp.night_dip": dip}
    return Panel(at_anchors.moments, at_anchors.columns | columns | {"time.night_left": left[:, None].astype("f4")})


def night_examples(region: Region, history: History, cutoff: datetime, most_rows: int) -> tuple[Panel, Floats] | None:
    """Return the features and lowest readings of the nights that were over by the cutoff."""
    run, lead = np.nonzero(history.given.any(axis=2))
    moments, raw = history.moments(run, lead), history.fields["temperature"][run, lead]
    if not len(nights := Nights.of(region, moments)):
        return None
    anchor = anchors(nights, raw)
    opens = np.maximum(nights.start, moments.issue_time[anchor] + 1)
    lows = observed_lows(history, opens, nights.end, np.full(len(nights), int(cutoff.timestamp())))
    usable = lows.watched & np.isfinite(lows.value + raw[anchor])
    usable &= (nights.covered & (nights.end + SETTLED_S <= cutoff.timestamp()))[:, None]
    if not len(rows := np.flatnonzero(usable.any(axis=1))):
        return None
    rows = np.sort(np.random.default_rng(0).permutation(rows)[: len(rows) * most_rows // int(usable.sum())])
    hourly = station_features(VARIABLES["temperature"], ModelSettings(), history, run[anchor[rows]], lead[anchor[rows]])
    chosen = replace(nights, start=nights.start[rows], end=nights.end[rows])
    return night_panel(hourly, chosen, nights.lowest(raw)[rows]), np.where(usable, lows.value, np.nan)[rows]


def with_night_so_far(region: Region, history: History, panel: Panel) -> Panel:
    """Return the temperature's features, with what each station had seen of a night under way at the issue time."""
    issues, of_moment = np.unique(panel.moments.issue_time, return_inverse=True)
    lows = observed_lows(history, night_around(region, issues)[0], issues, issues)
    columns = {
        "so_far": lows.value,
        "so_far_hours_ago": (issues[:, None] - lows.time) / HOUR_S,
        "so_far_watched": lows.watched,
    }
    return replace(
        panel, columns=panel.columns | {name: each[of_moment].astype("f4") for name, each in columns.items()}
    )
