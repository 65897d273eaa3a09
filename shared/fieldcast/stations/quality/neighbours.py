"""The check of a station against its neighbours, and against its own usual departure from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fieldcast.arrays import Floats, Ints, Mask
from fieldcast.stations.quality.verdicts import REJECTED
from fieldcast.stations.rules import Hours
from fieldcast.stations.timeline import DAY, HOUR, earlier, gaps, seconds_of, station_of
from fieldcast.variables import Variable

EARTH_RADIUS_KM = 6371
NEIGHBOURS = 12
FEWEST_NEIGHBOURS = 3
RADIUS_KM = 150
KM_PER_M_OF_HEIGHT = 0.05
"""A station 200 m higher is as unlike as one 10 km further away."""
USUAL_OVER = 7 * DAY
RECENT = 3 * HOUR
LONGEST_OFFSET = 2 * DAY
NIGHT = 18 * HOUR
_BLOCK_ROWS = 2**15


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
    lat, lon = np.radians(stations[["lat", "lon"]].to_numpy(float).T)
    points = EARTH_RADIUS_KM * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    km, others = KDTree(points).query(points, 2 * NEIGHBOURS, distance_upper_bound=RADIUS_KM)
    elevation = np.append(stations["elevation"].to_numpy(float), np.nan)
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
    spread: Floats
    """How far the neighbours lie from each other."""
    outside: Floats
    """How far the value lies beyond that of every neighbour."""
    surprise: Floats
    """How much more it changed since its last value than the neighbours did."""
    shared: Mask
    """Whether neighbours changed in the same way, as they do in a front."""


def check_neighbours(hours: Hours, network: Network, variable: Variable) -> tuple[Ints, Mask, Mask]:
    """Return a reason for each value, whether it could be checked, and whether its neighbours changed with it."""
    limit, seen = variable.checks.neighbours or np.inf, _compare(hours, network, variable)
    return np.zeros(len(hours.at), np.int8), np.isfinite(seen.departure), seen.shared


def _compare(hours: Hours, network: Network, variable: Variable) -> Comparison:
    station, (_, slot) = station_of(hours.at), np.unique(seconds_of(hours.at), return_inverse=True)
    shape = (slot.max() + 1, len(network.others) + 1)
    values, waits = np.full(shape, np.nan, np.float32), np.zeros(shape, np.int32)
    values[slot, station], waits[slot, station] = np.where(hours.reason < REJECTED, hours.value, np.nan), hours.wait
    change = np.where(gaps(hours.at) <= RECENT, hours.value - earlier(hours.value, np.nan), np.nan)
    slot_before, blocks = earlier(slot, 0), []
    for start in range(0, len(slot), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        others, weight = network.others[station[rows]], network.weight[station[rows]]
        now, before = (slots[rows, None] * shape[1] + others for slots in (slot, slot_before))
        # A neighbour that reports later than the station itself must not bear on it.
        theirs = np.where(waits.take(now) <= hours.wait[rows, None], values.take(now), np.nan)
        above = hours.value[rows, None] - theirs - np.float32(variable.lapse_per_m) * network.rise[station[rows]]
        departure, spread, outside = _robust(above, weight)
        changes = theirs - values.take(before)
        own = change[rows]
        alike = (changes * np.sign(own)[:, None] >= np.abs(own)[:, None] / 2).sum(1)
        blocks.append((departure, spread, outside, own - _robust(changes, weight)[0], alike >= 2))
    return Comparison(*map(np.concatenate, zip(*blocks, strict=True)))


def _robust(values: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each row's weighted mean with its extremes drawn in, its spread, and how far all of it is from zero."""
    ordered, present = np.sort(values, axis=1), ~np.isnan(values)
    count, rows = present.sum(1), np.arange(len(values))
    low, high = ordered[rows, 1], ordered[rows, count - 2]
    weight = weight * present
    total = np.einsum("ij,ij->i", np.fmin(np.fmax(values, low[:, None]), high[:, None]), weight)
    mean = total / np.where(count >= FEWEST_NEIGHBOURS, weight.sum(1), np.nan)
    spread = ordered[rows, count - 1 - count // 4] - ordered[rows, count // 4]
    return mean, spread, np.maximum(ordered[:, 0], -ordered[rows, count - 1])
