"""The hourly rules: how checked readings become one value an hour."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.stations.long_table import Tally
from fieldcast.stations.quality.sensor import largest_steps
from fieldcast.stations.quality.verdicts import REJECTED, Reason
from fieldcast.stations.timeline import DAY, HOUR, MINUTE, Rows, earlier, gaps, later, recent
from fieldcast.variables import HourlyRule

NEAR = 15 * MINUTE
"""A reading further from the hour than this, and up to twice as far, stands for the hour only as a suspect one."""
MINIMUM_COVERAGE = {"mean": 0.5, "sum": 0.75, "min": 0.75, "max": 0.75}
"""Of the readings that the station usually has in an hour."""
GLITCH_MM = 5
"""A counter that drops from more than this, and is back at the next reading, was not reset."""


@dataclass(frozen=True)
class Hours(Rows):
    """Hourly values."""

    step: Floats
    """The largest change between two readings on the way to the value."""


def top_of_hour(readings: Rows) -> Hours:
    """Return the reading nearest each hour."""
    top = readings.take(_nearest(readings.at))
    hour = _nearest_hour(top.at)
    distance = np.abs(top.at - hour)
    reason = np.maximum(top.reason, np.where(distance > NEAR, Reason.OFF_HOUR, 0)).astype(np.int8)
    wait = _settled(distance) + top.wait
    return Hours(hour, top.value, reason, top.unchecked, wait, largest_steps(readings, top.at))


def over_hour(readings: Rows, rule: HourlyRule, tally: Ints, needs_several: Mask) -> Hours:
    """Return the mean, sum, minimum or maximum of the accepted readings in the hour up to each full hour.

    Args:
        readings: Each stamped at the end of the time that it covers.
        rule: Which statistic.
        tally: For each reading, since when it has been adding up.
        needs_several: The readings that make no hourly value alone.
    """
    hour, settled = _hours_of(readings.at)
    counted = _one_report_an_hour(readings, hour, tally == Tally.HOURLY_REPORT)
    rows, hour = readings.take(counted), hour[counted]
    starts = np.flatnonzero(gaps(hour) > 0)
    accepted = rows.reason < REJECTED
    count, good = np.diff(starts, append=len(hour)), np.add.reduceat(accepted.astype(np.int32), starts)
    coverage = good / _usual_count(rows.at, hour[starts], starts, count)
    worst, doubt = (np.maximum.reduceat(reason, starts) for reason in (rows.reason, rows.reason * accepted))
    gappy = np.where((coverage < 1) & (rule != "mean"), Reason.GAPS, 0)
    reason = np.where(coverage < MINIMUM_COVERAGE[rule], np.maximum(worst, Reason.INCOMPLETE), np.maximum(doubt, gappy))
    # An hour with nothing accepted shows what was rejected.
    value = _statistic(rule, rows.value, accepted | np.repeat(good == 0, count), starts)
    wait = np.maximum.reduceat(settled[counted] + rows.wait, starts)
    unchecked = np.bitwise_and.reduceat(rows.unchecked, starts)
    step = largest_steps(readings, rows.at[starts + count - 1])
    hours = Hours(hour[starts], value, reason.astype(np.int8), unchecked, wait, step)
    return hours.take((count > 1) | ~needs_several[counted][starts])


def hours_fed(at: Ints, rule: HourlyRule) -> Ints:
    """Return the hour whose value each reading goes into, or -1."""
    return np.where(_nearest(at), _nearest_hour(at), -1) if rule == "top" else _hours_of(at)[0]


def _nearest_hour(at: Ints) -> Ints:
    return (at + HOUR // 2) // HOUR * HOUR


def _nearest(at: Ints) -> Mask:
    """Return the readings nearest to their hour; of two, the earlier."""
    hour = _nearest_hour(at)
    distance = np.abs(at - hour)
    beats_previous = (hour != earlier(hour, -1)) | (distance < earlier(distance, 0))
    return np.asarray(beats_previous & ((hour != later(hour, -1)) | (distance <= later(distance, 0))))


def _settled(distance: Ints) -> Ints:
    """Return the seconds after the hour from which no nearer reading can come, in steps that stations share."""
    return (-(-distance // NEAR) * NEAR).astype(np.int32)


def _hours_of(at: Ints) -> tuple[Ints, Ints]:
    """Return the hour that each reading adds to, and when that hour has all its readings.

    A logger that runs at 7 past closes the hour then, so the reading nearest an hour belongs to it even when late.
    Not so if it is the first after a gap and another follows within the half hour: then it opens the next hour.
    """
    nearest, near_hour = _nearest(at), _nearest_hour(at)
    half_past = near_hour + 2 * NEAR
    late_alone = (at > near_hour) & (gaps(at) >= HOUR)
    nearest &= ~(late_alone & (later(at, np.iinfo(np.int64).max) <= half_past))
    hour = np.where(nearest, near_hour, -(-at // HOUR) * HOUR)
    closing = np.append(np.where(late_alone, half_past, at)[nearest], [-1])[np.searchsorted(hour[nearest], hour)]
    return hour, _settled(np.minimum(np.abs(closing - hour), 2 * NEAR))


def _one_report_an_hour(readings: Rows, hour: Ints, since_report: Mask) -> Mask:
    """Keep an airport's routine report, known by its fixed minute: the special ones repeat part of its rain."""
    counted, rows = ~since_report, np.flatnonzero(since_report)
    routine = np.isin(readings.at[rows] - HOUR, readings.at[rows])
    rows = rows[np.lexsort((readings.value[rows], routine, hour[rows]))]
    counted[rows[hour[rows] != later(hour[rows], -1)]] = True
    return counted


def _usual_count(at: Ints, hours: Ints, starts: Ints, count: Ints) -> Floats:
    """Return how many readings an hour the station had over the last day, or else what their spacing suggests."""
    if (count == 1).all():
        return np.ones(len(count))
    spacing = (at[starts + count - 1] - at[starts]) / np.maximum(count - 1, 1)
    own = np.where(count > 1, HOUR // np.maximum(spacing, 1), 1)
    usual = np.floor(recent(hours, count.astype(float), DAY).median().to_numpy())
    return np.where(np.isnan(usual), np.maximum(own, 1), usual)


def _statistic(rule: HourlyRule, values: Floats, used: Mask, starts: Ints) -> Floats:
    if rule in ("min", "max"):
        return (np.fmin if rule == "min" else np.fmax).reduceat(np.where(used, values, np.nan), starts)
    total = np.add.reduceat(np.where(used, values, 0).astype(float), starts)
    return np.asarray(total if rule == "sum" else total / np.add.reduceat(used.astype(np.int32), starts), np.float32)


def from_running_totals(readings: Rows, tally: Ints) -> Rows:
    """Return the readings with each running total of rain replaced by what fell since the reading before."""
    counter = np.isin(tally, (Tally.ANY_RESET, Tally.MIDNIGHT_UTC))
    rows = np.flatnonzero(counter & (readings.reason < REJECTED) & (readings.value >= 0))
    at, total = readings.at[rows], readings.value[rows].astype(float)
    before, before_that = earlier(total, np.nan), earlier(total, np.nan, 2)
    # The reading at midnight still belongs to the day that it ends.
    new_day = (tally[rows] == Tally.MIDNIGHT_UTC) & ((at - 1) // DAY != earlier((at - 1) // DAY, -1))
    reset = new_day | (total < before / 2)
    was_dip = (before < before_that) & ~earlier(new_day, False) & (gaps(at, 2) <= 2 * HOUR + NEAR)
    recovered = was_dip & (~earlier(reset, False) | ((before_that > GLITCH_MM) & (total >= before_that)))
    fallen = np.where(reset, total, np.maximum(total - np.where(recovered, before_that, before), 0))
    unknown = gaps(at) > HOUR + NEAR
    value, reason = readings.value.copy(), readings.reason.copy()
    value[rows] = np.where(unknown, np.nan, fallen.round(3))
    reason[rows[unknown]] = Reason.INCOMPLETE
    return replace(readings, value=value, reason=reason)
