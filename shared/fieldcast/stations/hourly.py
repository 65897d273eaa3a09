"""Hourly values and their flags, derived from readings.

Two properties make a hindcast equal a live run. The rows known at a time do not depend on readings after it, and
no row depends on readings more than LOOKBACK before it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from datetime import timedelta
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from fieldcast.common.arrays import UTC_TIME, Ints, Mask
from fieldcast.stations.ids import positions
from fieldcast.stations.long_table import FLAGS, combine, microseconds
from fieldcast.stations.quality.departures import judge
from fieldcast.stations.quality.neighbours import Network, compare, network_of
from fieldcast.stations.quality.sensor import check_readings, jumps
from fieldcast.stations.quality.verdicts import NETWORK_REASONS, OF_WHOLE_HOURS, REJECTED, Reason, Unchecked
from fieldcast.stations.rules import Hours, from_running_totals, hours_fed, over_hour, top_of_hour
from fieldcast.stations.threads import in_threads
from fieldcast.stations.timeline import DAY, ERA, MINUTE, Rows, later, place, seconds_of, station_of
from fieldcast.variables import VARIABLES, Variable

LOOKBACK = timedelta(days=14)
OWN_EXTREMES_OVER = 2 * DAY
"""A station that reported a minimum or maximum itself within this time gets none derived for it."""
CONSISTENCY_SLACK = 1.0
_BLOCK_READINGS = 2**18
_REASONS = ["" if reason is Reason.NONE else reason.name.lower() for reason in Reason]
_UNCHECKED = [" ".join(str(check.name).lower() for check in Unchecked(bits)) for bits in range(2 ** len(Unchecked))]

Readings: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]
"""One long table, or its parts in order. Joining years of them would triple their size."""


def hourly(readings: Readings, stations: pd.DataFrame, variables: Iterable[str]) -> pd.DataFrame:
    """Return station, time, variable, value, flag, reason, unchecked and known_at, by variable, station and time.

    `unchecked` names the checks that lacked the readings to judge the value by. `known_at` is when the row is final
    and has arrived. An hour with no reading has no row, and readings of unlisted stations are left out.

    Args:
        readings: From `read_local_readings` or `stored_readings`.
        stations: The station list, with elevations filled.
        variables: Those to return.
    """
    checked, names = _checker(readings, stations), sorted(set(variables))
    return _as_table([checked(name) for name in names], names, stations.index)


def flagged_readings(readings: Readings, stations: pd.DataFrame, variables: Iterable[str]) -> pd.DataFrame:
    """Return each reading at its own time and with its own value, in the columns of `hourly` but for `known_at`.

    A reading that goes into an hourly value shares that value's verdict from the checks of whole hours.
    """
    checked, names = _checker(readings, stations), sorted(set(variables))
    flagged = [_flagged(readings, stations.index, VARIABLES[name], checked(name)) for name in names]
    return _as_table(flagged, names, stations.index).drop(columns="known_at")


def _checker(readings: Readings, stations: pd.DataFrame) -> Callable[[str], Hours]:
    network, done = network_of(stations), dict[str, Hours]()

    def checked(name: str) -> Hours:
        bound = VARIABLES[name].checks.at_most
        for each in filter(None, (bound, name)):
            if each not in done:
                done[each] = _checked_hours(readings, stations.index, network, VARIABLES[each])
        return _checked_against(done[name], done[bound]) if bound else done[name]

    return checked


def _checked_hours(readings: Readings, listed: pd.Index, network: Network, variable: Variable) -> Hours:
    hours = Hours.joined(in_threads(partial(_by_rule, variable=variable), _blocks(readings, listed, variable)))
    return _checked_in_time_and_space(hours, network, variable)


def _flagged(readings: Readings, listed: pd.Index, variable: Variable, hours: Hours) -> Rows:
    checks, blocks = variable.checks, []
    hourly_checks = np.int8(
        Unchecked.JUMP * bool(checks.jump)
        | Unchecked.NEIGHBOURS * bool(checks.neighbours)
        | Unchecked.CONSISTENCY * bool(checks.at_most)
    )
    at = np.append(hours.at, [-2])
    reason = np.append(hours.reason * np.isin(hours.reason, OF_WHOLE_HOURS), np.zeros(1, np.int8))
    unchecked = np.append(hours.unchecked & hourly_checks, [hourly_checks])
    for given, tally, _ in _blocks(readings, listed, replace(variable, extreme_of=None)):
        rows, hour = _checked_readings(given, tally, variable), hours_fed(given.at, variable.hourly)
        fed = np.searchsorted(hours.at, hour)
        fed[at[fed] != hour] = -1
        worst = np.maximum(rows.reason, reason[fed])
        blocks.append(replace(given, reason=worst, unchecked=rows.unchecked | unchecked[fed]))
    return Rows.joined(blocks)


def _checked_readings(readings: Rows, tally: Ints, variable: Variable) -> Rows:
    return check_readings(from_running_totals(readings, tally) if tally.any() else readings, variable)


def _blocks(given: Readings, listed: pd.Index, variable: Variable) -> Iterator[tuple[Rows, Ints, Mask]]:
    """Yield whole stations' readings, their tallies, and which are of the variable that this is an extreme of."""
    readings = _holding(given, variable)
    at, rows = _series(readings, listed, variable.name)
    borrowed = np.zeros(len(at), bool)
    if variable.extreme_of:
        their_at, their_rows = _series(readings, listed, variable.extreme_of)
        free = np.searchsorted(at, their_at, "right") == np.searchsorted(at, their_at - OWN_EXTREMES_OVER)
        order = np.argsort(joint := np.concatenate([at, their_at[free]]), kind="stable")
        at, rows, borrowed = joint[order], np.concatenate([rows, their_rows[free]])[order], order >= len(at)
    value, quality, tally, delay = (
        readings[name].to_numpy() for name in ("value", "quality", "tally", "delay_minutes")
    )
    cuts = np.unique(np.searchsorted(at, (station_of(at[_BLOCK_READINGS::_BLOCK_READINGS]) + 1) * ERA))
    for own_at, own, own_borrowed in zip(*(np.split(part, cuts) for part in (at, rows, borrowed)), strict=True):
        reason, wait = np.array(NETWORK_REASONS, np.int8)[quality[own]], delay[own].astype(np.int32) * MINUTE
        yield Rows(own_at, value[own], reason, np.zeros(len(own), np.int8), wait), tally[own], own_borrowed


def _holding(readings: Readings, variable: Variable) -> pd.DataFrame:
    if isinstance(readings, pd.DataFrame):
        return readings
    names = [variable.name, variable.extreme_of]
    return combine([table for table in readings if table["variable"].cat.categories.isin(names).any()])


def _series(readings: pd.DataFrame, listed: pd.Index, name: str) -> tuple[Ints, Ints]:
    """Return the sorted points and rows of a variable's readings at listed stations. Of repeats, the last counts."""
    ids = readings["station"].array
    station = positions(ids.categories, listed).astype(np.int32)[ids.codes]
    wanted = (readings["variable"].array == name) & (station >= 0)
    at = place(station[wanted], microseconds(readings)[wanted] // 10**6)
    rows = np.flatnonzero(wanted)
    if (at[1:] > at[:-1]).all():
        return at, rows
    order = np.argsort(at, kind="stable")
    order = order[at[order] != later(at[order], -1)]
    return at[order], rows[order]


def _by_rule(block: tuple[Rows, Ints, Mask], variable: Variable) -> Hours:
    readings, tally, borrowed = block
    if not len(readings.at):
        return Hours(**vars(readings), step=readings.value)
    readings = _checked_readings(readings, tally, variable)
    return top_of_hour(readings) if variable.hourly == "top" else over_hour(readings, variable.hourly, tally, borrowed)


def _checked_in_time_and_space(hours: Hours, network: Network, variable: Variable) -> Hours:
    reason, unchecked, wait = hours.reason.copy(), hours.unchecked.copy(), hours.wait.copy()
    rows = np.flatnonzero(reason < REJECTED)
    accepted, borne_out = hours.take(rows), np.zeros(len(rows), bool)
    if variable.checks.neighbours and rows.size:
        seen = compare(accepted, network, variable)
        verdict, held = judge(accepted, seen, variable.checks.neighbours)
        # A jump is believed if the neighbours make it too, or if it brings a faulty sensor back to them.
        borne_out = seen.shared | (np.abs(seen.departure) < np.abs(seen.change) / 4)
        reason[rows] = np.maximum(reason[rows], verdict)
        wait[rows] += held
        unchecked[rows[np.isnan(seen.departure)]] |= Unchecked.NEIGHBOURS.value
    if variable.checks.jump:
        jumped, compared = jumps(accepted, variable.checks.jump)
        reason[rows] = np.maximum(reason[rows], jumped * np.where(borne_out, Reason.UNUSUAL, Reason.JUMP))
        unchecked[rows[~compared]] |= Unchecked.JUMP.value
    return replace(hours, reason=reason, unchecked=unchecked, wait=wait)


def _checked_against(hours: Hours, bounds: Hours) -> Hours:
    """Reject values above the station's accepted value of another variable, where that is known by then."""
    bounds = bounds.take(bounds.reason < REJECTED)
    rows = np.searchsorted(bounds.at, hours.at)
    at, value, wait = (np.append(part, [-1])[rows] for part in (bounds.at, bounds.value, bounds.wait))
    compared = (at == hours.at) & (wait <= hours.wait)
    above = compared & (hours.value > value + CONSISTENCY_SLACK)
    return replace(
        hours,
        reason=np.maximum(hours.reason, above * np.int8(Reason.INCONSISTENT)),
        unchecked=hours.unchecked | ~compared * np.int8(Unchecked.CONSISTENCY),
    )


def _as_table(variables: Sequence[Rows], names: list[str], listed: pd.Index) -> pd.DataFrame:
    at, value, reason, unchecked, wait = (
        np.concatenate([getattr(hours, field.name) for hours in variables] or [np.empty(0, np.int32)])
        for field in fields(Rows)
    )
    at, counts = at.astype(np.int64, copy=False), [len(hours.at) for hours in variables]
    station, time = listed[station_of(at).astype(np.int32)], seconds_of(at) * 10**6
    del at
    columns = {
        "station": station,
        "time": pd.array(time, UTC_TIME, copy=False),
        "variable": pd.Categorical.from_codes(np.repeat(np.arange(len(names), dtype=np.int8), counts), names),
        "value": value.astype(np.float32, copy=False),
        "flag": pd.Categorical.from_codes(np.array([each.flag for each in Reason], np.int8)[reason], FLAGS),
        "reason": pd.Categorical.from_codes(reason, _REASONS),
        "unchecked": pd.Categorical.from_codes(unchecked, _UNCHECKED),
        "known_at": pd.array(wait * np.int64(10**6) + time, UTC_TIME, copy=False),
    }
    return pd.DataFrame(columns, copy=False)
