"""Judging a station's departure from its neighbours by its own usual one.

Being unlike the neighbours is no fault: a frost hollow is, and so is the first station that a front reaches. A fault
comes at once and to one station alone, and then either goes as it came or stays for longer than weather would.
Sizes are multiples of the variable's `neighbours` limit.
"""

from dataclasses import dataclass

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.stations.quality.neighbours import RECENT, Comparison
from fieldcast.stations.quality.verdicts import Reason
from fieldcast.stations.rules import Hours
from fieldcast.stations.timeline import DAY, ERA, HOUR, gaps, later

USUAL_OVER = 7 * DAY
FEWEST_USUAL = 5
"""With fewer values, a station has no usual departure."""
LEAP_TIMES_USUAL = 3
FRONT = 4 * HOUR
"""How long a station may stay warmer after a leap, until a front would have reached its neighbours."""
NIGHT = 18 * HOUR
"""How long it may stay colder, until a pool of cold air would have broken up."""
LONGEST_OFFSET = 3 * DAY
"""After this, an offset counts as the station's new normal, which forecasts learn."""
LARGE, GROSS = 4, 5
_BLOCK_ROWS = 2**12


@dataclass(frozen=True)
class Usual:
    """The week before some rows; NaN with too few values."""

    departure: Floats
    """The median."""
    range: Floats
    """From the 10th to the 90th percentile of the departures."""
    leap: Floats
    """The 75th percentile of the leaps' sizes."""


def judge(hours: Hours, seen: Comparison, limit: float) -> tuple[Ints, Ints]:
    """Return a reason for each value, and the seconds for which its verdict waits for the next value."""
    reason, held = np.zeros(len(hours.at), np.int8), np.zeros(len(hours.at), np.int32)
    size = np.abs(seen.leap)
    # Weather that takes several readings to arrive is no leap, however far it goes within the hour.
    rows = np.flatnonzero((size > limit * np.sqrt(gaps(hours.at) / HOUR)) & (hours.step > size / 2))
    usual = _usual(hours.at, seen, rows)
    sign, size = np.sign(seen.leap[rows]), size[rows]
    # A hollow that the wind mixes out leaps back to its neighbours, and to where it usually is.
    rejoins = np.maximum(seen.departure[rows] * sign, (seen.departure[rows] - usual.departure) * sign) < size / 3
    odd = ~rejoins & ~(size < LEAP_TIMES_USUAL * usual.leap)
    rows, normal = rows[odd], usual.departure[odd]
    known = hours.at + hours.wait
    until_next = np.maximum(later(known, known[-1] + ERA)[rows] - known[rows], 0)
    held[rows] = np.minimum(until_next, RECENT)
    reason[rows] = np.where(seen.shared[rows], Reason.NONE, Reason.UNUSUAL)
    # Without a usual departure, the value before the leap may as well be the odd one.
    alone = ~seen.shared[rows] & (np.isfinite(normal) | (np.abs(seen.leap[rows]) > LARGE * limit))
    _mark_offsets(reason, hours.at, seen, rows[alone], normal[alone], limit)
    reason[_undone(seen, rows[until_next <= RECENT], limit)] = Reason.NEIGHBOURS
    reason[_far_out(hours.at, seen, limit)] = Reason.NEIGHBOURS
    return reason, held


def _undone(seen: Comparison, leaps: Ints, limit: float) -> Ints:
    """Return the leaps that the station's next value undoes. After a front, it is the neighbours that follow."""
    sign = np.sign(seen.leap[leaps])
    back, own = -sign * seen.leap[leaps + 1], -sign * seen.change[leaps + 1]
    return leaps[(back > np.maximum(limit * 2 / 3, np.abs(seen.leap[leaps]) / 2)) & (own > back / 3)]


def _mark_offsets(reason: Ints, at: Ints, seen: Comparison, leaps: Ints, normal: Floats, limit: float) -> None:
    """Mark the values that stay where a leap took them, beyond all neighbours."""
    steps = np.arange(LONGEST_OFFSET // HOUR)
    for start in range(0, len(leaps), _BLOCK_ROWS):
        first, usual = leaps[start : start + _BLOCK_ROWS, None], normal[start : start + _BLOCK_ROWS, None]
        rows, leap = np.minimum(first + steps, len(at) - 1), seen.leap[first]
        age, departure = at[rows] - at[first], seen.departure[rows] * np.sign(leap)
        shifted = departure - np.nan_to_num(usual) * np.sign(leap) > np.maximum(limit, np.abs(leap) / 2)
        stays = shifted & (departure > limit) & (seen.outside[rows] > 0)
        # An hour without neighbours neither ends an offset nor shows it.
        lasts = np.logical_and.accumulate(stays | np.isnan(departure), axis=1) & stays & (age < LONGEST_OFFSET)
        patience = np.select([np.abs(leap) > LARGE * limit, leap > 0], [0, FRONT], NIGHT)
        np.maximum.at(reason, rows[lasts], np.where(age >= patience, Reason.OFFSET, Reason.UNUSUAL)[lasts])


def _far_out(at: Ints, seen: Comparison, limit: float) -> Ints:
    """Return the rows far beyond all neighbours that no recent value leads up to, or that are always as far."""
    rows = np.flatnonzero(seen.outside > np.where(np.isnan(seen.leap), 2, GROSS) * limit)
    usual, gross = _usual(at, seen, rows), seen.outside[rows] > GROSS * limit
    shift = np.abs(seen.departure[rows] - usual.departure)
    sudden = np.isnan(seen.leap[rows]) & (shift > np.maximum(LARGE * limit, 3 * usual.range))
    always = gross & ~(np.abs(usual.departure) < 2 * usual.range) & ~(shift > GROSS * limit / 2)
    return rows[sudden | always]


def _usual(at: Ints, seen: Comparison, rows: Ints) -> Usual:
    """Few rows need it, so their weeks are gathered; a rolling window would visit every row."""
    low, middle, high, leap = found = np.empty((4, len(rows)), np.float32)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        past = rows[block, None] - np.arange(1, USUAL_OVER // HOUR + 1)
        within = past >= np.searchsorted(at, at[rows[block]] - USUAL_OVER)[:, None]
        departures, leaps = (np.where(within, part[past.clip(0)], np.nan) for part in (seen.departure, seen.leap))
        found[:3, block], found[3:, block] = _quantiles(departures, 0.1, 0.5, 0.9), _quantiles(np.abs(leaps), 0.75)
    return Usual(middle, high - low, leap)


def _quantiles(values: Floats, *levels: float) -> Floats:
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(1)
    places = np.round(np.array(levels)[:, None] * (count - 1)).astype(int)
    return np.where(count >= FEWEST_USUAL, ordered[np.arange(len(values)), places], np.nan)
