"""Checks of one sensor against its own past: range, stuck, spike and jump."""

from dataclasses import replace

import numpy as np

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.stations.quality.verdicts import REJECTED, Reason, Unchecked
from fieldcast.stations.timeline import HOUR, MINUTE, Rows, earlier, gaps, later, latest
from fieldcast.variables import Checks, Variable

SPIKE_SPACING = 20 * MINUTE
"""Readings further apart than this cannot show a spike."""
JUMP_SPACING = 3 * HOUR
STUCK_SPACING = 6 * HOUR
STUCK_EVIDENCE = 150
"""Hours times readings without a change: 3.5 h of readings every 5 min, or 12 h of hourly ones."""
STUCK_HOURS = (3, 36)
"""The least time without a change for a sensor that resolves small ones, and for any other."""


def check_readings(readings: Rows, variable: Variable) -> Rows:
    """Return readings with the verdicts of the range, stuck and spike checks."""
    checks, (low, high) = variable.checks, variable.valid_range
    possible = (readings.value >= low - checks.slack) & (readings.value <= high + checks.slack)
    value = np.where(possible, readings.value.clip(low, high), readings.value)
    reason = np.maximum(readings.reason, np.where(possible | np.isnan(value), 0, Reason.RANGE)).astype(np.int8)
    unchecked, wait = readings.unchecked.copy(), readings.wait.copy()
    rows = np.flatnonzero(reason < REJECTED)
    at, spacing = readings.at[rows], gaps(readings.at[rows])
    if checks.spike:
        spike, held = _spikes(spacing, value[rows], checks.spike)
        reason[rows[spike]] = Reason.SPIKE
        wait[rows] += held
        unchecked[rows[spacing > SPIKE_SPACING]] |= Unchecked.SPIKE.value
    if checks.stuck:
        reason[rows[_stuck(at, spacing, value[rows], checks)]] = Reason.STUCK
        unchecked[rows[spacing > STUCK_SPACING]] |= Unchecked.STUCK.value
    return replace(readings, value=value, reason=reason, unchecked=unchecked, wait=wait)


def _spikes(spacing: Ints, value: Floats, limit: float) -> tuple[Mask, Ints]:
    """Return the readings that leap and fall back, and the seconds for which each verdict has to wait.

    A leap alone may be a front, so only the next reading can tell.
    """
    leap = np.where(spacing <= SPIKE_SPACING, value - earlier(value, np.nan), 0)
    back = later(leap, 0)
    leaps = np.abs(leap) > limit
    held = np.where(leaps, np.minimum(later(spacing, SPIKE_SPACING), SPIKE_SPACING), 0)
    return leaps & (np.abs(back) > limit) & (leap * back < 0), held


def _stuck(at: Ints, spacing: Ints, value: Floats, checks: Checks) -> Mask:
    start = latest((value != earlier(value, np.nan)) | (spacing > STUCK_SPACING))
    hours, count = (at - at[start]) / HOUR, np.arange(1, len(at) + 1) - start
    stuck: Mask = (hours * count >= STUCK_EVIDENCE) & (hours >= STUCK_HOURS[0])
    held = value[stuck]
    resting = (held >= checks.rests[0]) & (held <= checks.rests[1]) if checks.rests else False
    stuck[stuck] = ((hours[stuck] >= STUCK_HOURS[1]) | (_finely_resolved(held) & checks.restless)) & ~np.bool_(resting)
    return stuck


def _finely_resolved(celsius: Floats) -> Mask:
    """Airports round to whole degrees, and melting snow holds the air at zero: both can stay the same for a day."""
    fahrenheit = celsius * 1.8 + 32
    whole = (np.abs(celsius - celsius.round()) < 0.06) | (np.abs(fahrenheit - fahrenheit.round()) < 0.01)
    return np.asarray(~whole & (np.abs(celsius) > 0.5))


def largest_steps(readings: Rows, hours: Ints) -> Floats:
    """Return the largest change from one accepted reading to the next, in the hour up to each of some readings."""
    accepted = readings.take(readings.reason < REJECTED)
    steps = np.where(gaps(accepted.at) <= JUMP_SPACING, np.abs(accepted.value - earlier(accepted.value, np.nan)), 0)
    first, after = (np.searchsorted(accepted.at, bound, "right") for bound in (hours - HOUR, hours))
    largest = np.maximum.reduceat(np.append(steps, [0]), np.column_stack([first, after]).ravel())[::2]
    return np.where(after > first, largest, 0).astype(np.float32)


def jumps(hours: Rows, limit: float) -> tuple[Mask, Mask]:
    """Return the hourly values that jump, and those with a recent value to compare with.

    The limit grows with the root of the time between. Coming back from a jump is none.
    """
    near, far = (
        np.abs(hours.value - earlier(hours.value, np.nan, steps)) / np.sqrt(gaps(hours.at, steps) / HOUR) > limit
        for steps in (1, 2)
    )
    checked = gaps(hours.at) <= JUMP_SPACING
    came_back = ~far & (gaps(hours.at, 2) <= 2 * JUMP_SPACING) & earlier(near & checked, False)
    return near & checked & ~came_back, checked
