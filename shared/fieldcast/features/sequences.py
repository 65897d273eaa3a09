"""The error paper's inputs, from a history: windows of forecasts and observations, at a station and its neighbours."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fieldcast.common.arrays import Floats, Ints
from fieldcast.common.geometry import on_globe_km
from fieldcast.features.history import NEVER, History
from fieldcast.features.steps import Steps
from fieldcast.features.windows import LEAD_IN, SITE_CHANNELS, Windows
from fieldcast.variables import VARIABLES

NEIGHBOURS = 3
STATION_FIELDS = (
    "temperature", "dew_point", "relative_humidity", "radiation", "pressure", "sea_level_pressure", "wind_speed",
    "wind_gust", "wind_direction", "precipitation",
)  # fmt: skip
"""What the windows take from the stations that measure it, besides the targets."""


def windows_of(history: History, run: Ints, lead: Ints, length: int) -> Windows:
    """Return the windows of some (run, lead) pairs."""
    moments, steps = history.moments(run, lead), Steps(history)
    valid_time = (history.init_time[:, None] + history.leads).ravel()
    own = run * len(history.leads) + lead
    window = np.column_stack([steps.before(run, lead, moments.valid_time, length - 1), own])
    start = np.where(window < 0, NEVER, valid_time[window]).min(axis=1)
    chosen = np.hstack([steps.before(run, lead, np.minimum(start, moments.issue_time + 1), LEAD_IN), window])

    frames = np.unique(chosen[chosen >= 0])
    times, first, time_of_frame = np.unique(valid_time[frames], return_index=True, return_inverse=True)
    at = np.divmod(frames, len(history.leads))
    fields = [(name, part) for name in sorted(history.fields.keys() - {"orography"}) for part in _parts(name)]
    forecasts = np.full((len(frames) + 1, len(history.sites) + 1, len(fields)), np.nan, np.float32)
    for column, (name, part) in enumerate(fields):
        forecasts[:-1, :-1, column] = _part(history.fields[name][at], part)

    sensors, readings, known_at = zip(*_observed(history, frames[first], times), strict=True)
    known = np.stack(known_at, axis=2)
    arrived = known <= moments.issue_time.max(initial=0)
    sites = history.sites[[name.removeprefix("site.") for name in SITE_CHANNELS]].to_numpy(np.float32)
    return Windows(
        steps=np.where(chosen < 0, -1, frames.searchsorted(chosen)),
        issue_time=moments.issue_time,
        groups=np.column_stack([np.arange(len(sites)), nearest_stations(history.sites)]),
        sites=np.pad(sites, [(0, 1), (0, 0)], constant_values=np.nan),
        fields=np.array([name + part for name, part in fields]),
        forecasts=forecasts,
        time_of_frame=np.append(time_of_frame, [-1]),
        times=np.append(times, [0]),
        sensors=np.array(sensors),
        readings=np.pad(np.where(arrived, np.stack(readings, axis=2), np.nan), _BLANKS, constant_values=np.nan),
        known_at=np.pad(np.where(arrived, known, NEVER), _BLANKS, constant_values=NEVER),
    )


_BLANKS = [(0, 1), (0, 1), (0, 0)]


def nearest_stations(sites: pd.DataFrame) -> Ints:
    """Return each station's nearest others along the globe, nearest first; -1 where the network has too few."""
    points = on_globe_km(sites["lat"].to_numpy(), sites["lon"].to_numpy())
    nearest = KDTree(points).query(points, NEIGHBOURS + 1)[1]
    # Among stations at one place, a station need not come first itself.
    others = np.argsort(nearest == np.arange(len(points))[:, None], axis=1, kind="stable")[:, :NEIGHBOURS]
    nearest = np.take_along_axis(nearest, others, axis=1)
    return np.where(nearest < len(points), nearest, -1)


def _observed(history: History, frames: Ints, times: Ints) -> Iterator[tuple[str, Floats, Ints]]:
    """Yield each sensor's name, and its values and their arrival as (time, station). `frames` has one for each time."""
    at = history.slot.take(frames)
    for name in history.targets:
        yield name, history.observed[name][at], history.known_at[name][at]
    # A station's other sensors count only beside a target, so whoever hides its targets hides all of it.
    reported = np.min([history.known_at[name][at] for name in history.targets], axis=0)
    for name, values, known_at in history.other_sensors(times):
        for part in _parts(name):
            yield name + part, _part(values, part), np.maximum(known_at, reported)


def _parts(name: str) -> Iterable[str]:
    return (".sin", ".cos") if name in VARIABLES and VARIABLES[name].circular else ("",)


def _part(values: Floats, part: str) -> Floats:
    return {".sin": np.sin, ".cos": np.cos}[part](np.radians(values)) if part else values
