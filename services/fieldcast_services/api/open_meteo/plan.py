"""All of a reply that is the same for every point of a region, worked out once."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import orjson

from fieldcast.common.arrays import Ints
from fieldcast.serving.forecast import Forecast
from fieldcast.serving.reader import Place, Reader
from fieldcast.serving.timeline import Timeline
from fieldcast_services.api.open_meteo.query import Options
from fieldcast_services.api.open_meteo.variables import Column, columns

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
BYTES_PER_VALUE = 40


@dataclass(frozen=True)
class Section:
    """`hourly`, `daily` or `current`."""

    name: str
    heading: dict[str, Any]
    units: dict[str, str]
    columns: dict[str, tuple[Column, Ints]]
    """Each with the steps of its axis that the reply's times take; -1 where there is none."""

    def at(self, reader: Reader, line: Timeline, place: Place) -> dict[str, Any]:
        found = dict(self.heading)
        for name, (column, steps) in self.columns.items():
            values = np.append(reader.series(place, line, column.layer, column.statistic), np.nan)[steps]
            values = column.over_day(values, axis=1) if column.over_day else values
            values = (values * column.scale + column.offset).round(column.decimals)
            found[name] = values[0] if self.name == "current" else values
        return {f"{self.name}_units": self.units, self.name: found}


@dataclass(frozen=True)
class Plan:
    line: Timeline
    zone: dict[str, Any]
    sections: list[Section]

    @property
    def bytes(self) -> int:
        steps = sum(steps.size for section in self.sections for _, steps in section.columns.values())
        return 5000 + BYTES_PER_VALUE * (steps + 10 * len(self.line.hours.steps))


def plan(reader: Reader, latest: Forecast, options: Options, now: datetime) -> Plan:
    """Lay out the times. Where the latest forecast has expired, "today" is the day on which it was issued."""
    manifest = latest.manifest
    now = manifest.issue_time if now > manifest.expires_at else now
    zone = ZoneInfo(manifest.timezone if options.timezone == "auto" else options.timezone)
    start = options.start_hour or (datetime.combine(options.start_date, time(12)) if options.start_date else None)
    local = start.replace(tzinfo=zone) if start else now.astimezone(zone)
    # As in Open-Meteo, one offset holds for the whole reply, so that every day has 24 hours.
    fixed = timezone(local.utcoffset() or timedelta(0))
    days = _days(options, now.astimezone(fixed))
    hour = now.replace(minute=0, second=0, microsecond=0)
    times = {"hourly": _hours(options, days, hour, fixed), "daily": days, "current": [hour]}
    asked = {name: each for name, each in times.items() if getattr(options, name)}
    spanned = [*(at for each in asked.values() for at in each), *(day + DAY for day in asked.get("daily", ()))]
    line = reader.timeline(latest, min(spanned, default=hour), max(spanned, default=hour))
    about = {
        "utc_offset_seconds": int(fixed.utcoffset(None).total_seconds()),
        "timezone": zone.key,
        "timezone_abbreviation": local.tzname(),
    }
    return Plan(line, about, [_section(name, each, line, options, fixed) for name, each in asked.items()])


def _days(options: Options, now: datetime) -> list[datetime]:
    if options.start_date and options.end_date:
        first, count = options.start_date, (options.end_date - options.start_date).days + 1
    elif options.start_hour and options.end_hour:
        first, count = options.start_hour.date(), (options.end_hour.date() - options.start_hour.date()).days + 1
    else:
        first, count = now.date() - options.past_days * DAY, options.past_days + options.forecast_days
    return [datetime.combine(first + day * DAY, time(), now.tzinfo) for day in range(count)]


def _hours(options: Options, days: list[datetime], hour: datetime, fixed: timezone) -> list[datetime]:
    if options.start_hour and options.end_hour:
        first, last = (each.replace(tzinfo=fixed) for each in (options.start_hour, options.end_hour))
    elif options.past_hours is not None or options.forecast_hours is not None:
        ahead = 24 * options.forecast_days if options.forecast_hours is None else options.forecast_hours
        first, last = hour - (options.past_hours or 0) * HOUR, hour + (ahead - 1) * HOUR
    else:
        return [at for day in days for at in _hours_of(day)]
    return _whole_hours(first, last)


def _hours_of(day: datetime) -> list[datetime]:
    return _whole_hours(day, day + DAY - timedelta(seconds=1))


def _whole_hours(first: datetime, last: datetime) -> list[datetime]:
    """Whole in UTC, which in India is half past."""
    hours = range(-(-int(first.timestamp()) // 3600), int(last.timestamp()) // 3600 + 1)
    return [datetime.fromtimestamp(3600 * hour, UTC) for hour in hours]


def _section(name: str, times: list[datetime], line: Timeline, options: Options, fixed: timezone) -> Section:
    hours, nights = {at: step for step, at in enumerate(line.hours.times)}, line.nights.nights()

    def night_of(at: datetime) -> int:
        """A day's night is the one that ends on its morning."""
        within = (at <= each.end < at + DAY if name == "daily" else each.start <= at <= each.end for each in nights)
        return next((step for step, found in enumerate(within) if found), -1)

    def steps(column: Column) -> Ints:
        if column.layer.nightly:
            return np.array([night_of(at) for at in times], int)
        if column.over_day:
            return np.array([[hours.get(at, -1) for at in _hours_of(day)] for day in times], int).reshape(-1, 24)
        return np.array([hours.get(at, -1) for at in times], int)

    form = "%Y-%m-%d" if name == "daily" else "%Y-%m-%dT%H:%M"
    unix = options.timeformat == "unixtime"
    shown = [int(at.timestamp()) if unix else at.astimezone(fixed).strftime(form) for at in times]
    heading: dict[str, Any] = {"time": orjson.Fragment(orjson.dumps(shown))}
    units = {"time": str(options.timeformat)}
    if name == "current":
        heading, units = {"time": shown[0], "interval": 3600}, units | {"interval": "seconds"}
    chosen = columns(line.latest, options, name)
    units |= {key: column.unit for key, column in chosen.items()}
    return Section(name, heading, units, {key: (column, steps(column)) for key, column in chosen.items()})
