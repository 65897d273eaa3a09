"""Who a station's neighbours are, and how each of its values compares with theirs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.geometry import on_globe_km
from fieldcast.errors import InputError
from fieldcast.stations.rules import Hours
from fieldcast.stations.threads import in_threads
from fieldcast.stations.timeline import HOUR, earlier, gaps, seconds_of, station_of
from fieldcast.variables import Variable

NEIGHBOURS = 12
FEWEST_NEIGHBOURS = 3
RADIUS_KM = 150
KM_PER_M_OF_HEIGHT = 0.05
"""A station 200 m higher is as unlike as one 10 km further away."""
RECENT = 3 * HOUR
"""Across a longer gap, a change says nothing about the sensor."""
MAX_STATION_HOURS = 1_000_000_000
_BLOCK_ROWS = 2**13


@dataclass(frozen=True)
class Network:
    """Each listed station's nearest others. It follows from the list alone, never from who reports."""

    others: Ints
    """(station, NEIGHBOURS); one past the last station where there are too few."""
    weight: Floats
    rise: Floats
    """Metres from each neighbour up to the station; 0 where a height is unknown."""


def network_of(stations: pd.DataFrame) -> Network:
    """Return the neighbours of a station list."""
    points = on_globe_km(*stations[["lat", "lon"]].to_numpy(float).T)
    km, others = KDTree(points).query(points, 2 * NEIGHBOURS, distance_upper_bound=RADIUS_KM)
    elevation = np.append(stations["elevation"].to_numpy(float), [np.nan])
    rise = np.nan_to_num(elevation[:-1, None] - elevation[others])
    unlike = np.where(others == np.arange(len(points))[:, None], np.inf, km + KM_PER_M_OF_HEIGHT * np.abs(rise))
    best = np.argsort(unlike, axis=1, kind="stable")[:, :NEIGHBOURS]
    unlike, others, rise = (np.take_along_axis(part, best, 1) for part in (unlike, others, rise))
    others[np.isinf(unlike)] = len(points)
    return Network(others, (1 / (unlike + 5) ** 2).astype(np.float32), rise.astype(np.float32))


@dataclass(frozen=True)
class Comparison:
    """Each hourly value beside its neighbours' values, adjusted for height; NaN with too few of them."""

    departure: Floats
    outside: Floats
    """How far the value lies beyond that of every neighbour."""
    change: Floats
    """Since the station's last value, if that is recent."""
    leap: Floats
    """How much more it changed than the neighbours did."""
    shared: Mask
    """Whether neighbours changed in the same way, as they do in a front."""


def compare(hours: Hours, network: Network, variable: Variable) -> Comparison:
    """Compare accepted values with those of the neighbours that are known no later."""
    station, (slot, times) = station_of(hours.at), pd.factorize(seconds_of(hours.at), sort=True)
    # Only stations with values get a column. All others share the first, which stays empty.
    reports = np.bincount(station, minlength=len(network.others) + 1) > 0
    column, shape = np.cumsum(reports) * reports, (len(times), int(reports.sum()) + 1)
    if shape[0] * (shape[1] - 1) > MAX_STATION_HOURS:
        raise InputError(
            f"{shape[1] - 1:,} stations have {variable.name} at {shape[0]:,} different hours, over the limit of "
            f"{MAX_STATION_HOURS:,} station-hours; take a shorter period, or split the region."
        )
    values, waits = np.full(shape, np.nan, np.float32), np.zeros(shape, np.int32)
    values[slot, column[station]], waits[slot, column[station]] = hours.value, hours.wait
    change = np.where(gaps(hours.at) <= RECENT, hours.value - earlier(hours.value, np.nan), np.nan)
    departure, outside, leap = (np.empty(len(slot), np.float32) for _ in range(3))
    shared, slot_before, their_columns = np.empty(len(slot), bool), earlier(slot, 0), column[network.others]

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK_ROWS)
        others, weight = their_columns[station[rows]], network.weight[station[rows]]
        now, before = (slots[rows, None] * shape[1] + others for slots in (slot, slot_before))
        # A neighbour that reports later than the station itself must not bear on it.
        known = waits.take(now) <= hours.wait[rows, None]
        theirs = np.where(known, values.take(now), np.nan)
        above = hours.value[rows, None] - theirs - np.float32(variable.lapse_per_m) * network.rise[station[rows]]
        departure[rows], outside[rows] = _robust(above, weight)
        changes = np.where(waits.take(before) <= hours.wait[rows, None] + HOUR, theirs - values.take(before), np.nan)
        own = change[rows]
        leap[rows] = own - _robust(changes, weight)[0]
        shared[rows] = (changes * np.sign(own)[:, None] >= np.abs(own)[:, None] / 2).sum(1) >= 2

    in_threads(fill, range(0, len(slot), _BLOCK_ROWS))
    return Comparison(departure, outside, change, leap, shared)


def _robust(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return each row's weighted mean with its extremes drawn in, and how far all of it is from zero."""
    ordered, present = np.sort(values, axis=1), ~np.isnan(values)
    count, rows = present.sum(1), np.arange(len(values))
    low, high = ordered[rows, 1], ordered[rows, count - 2]
    weight = weight * present
    total = np.einsum("ij,ij->i", np.fmin(np.fmax(values, low[:, None]), high[:, None]), weight)
    enough = np.where(count >= FEWEST_NEIGHBOURS, np.float32(1), np.nan)
    return total / (weight.sum(1) * enough), np.maximum(ordered[:, 0], -ordered[rows, count - 1]) * enough
