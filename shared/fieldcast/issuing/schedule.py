"""What a region should issue now. The answer comes from the clock and the store, so a restart changes nothing."""

from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_high
from zoneinfo import ZoneInfo

from fieldcast.issuing.manifests import published
from fieldcast.nwp.runs import available_runs
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast_schemas.base import Record, UtcTime
from fieldcast_schemas.messages import RunDue

# Every model has a run at least once a day, and by default issues it within another.
NEWEST_RUN_WITHIN = timedelta(days=2)
EVENING = timedelta(hours=3)
"""Updates start this long before the night."""
FRESH = timedelta(days=1)
"""An older run gets no more updates."""


class Start(Record):
    """The first run that was ever scheduled for a region."""

    init_time: UtcTime


def due(
    region: Region, store: Store, now: datetime, *, catch_up: timedelta, issue_from: datetime | None = None
) -> list[RunDue]:
    """Return the issues whose time has come and that have no manifest, oldest first.

    A new region starts with its newest run. From then on, every run is due that is at most `catch_up` older than the
    newest one. That is measured between runs, not from `now`, so that files of years ago are published too.
    `issue_from` names the oldest run instead. In the evening and the night, the newest run is due again each hour.
    """
    reach = catch_up + NEWEST_RUN_WITHIN + (region.forecast.latency or timedelta(0))
    runs = available_runs(region, now, issue_from or now - reach, store)
    if not runs:
        return []
    oldest = issue_from or max(runs[-1] - catch_up, min(_start(region, store, runs[-1]), runs[-1]))
    issues = [(run, region.forecast.issue_time(run)) for run in runs if run >= oldest]
    if (update := _update_time(region, now)) and timedelta(0) < update - region.forecast.issue_time(runs[-1]) < FRESH:
        issues.append((runs[-1], update))
    done = {(key.init_time, key.issue_time) for key in published(store, region.name, oldest, now)}
    return [
        RunDue(region=region.name, init_time=init_time, issue_time=issue_time)
        for init_time, issue_time in issues
        if (init_time, issue_time) not in done
    ]


def next_issue(region: Region, store: Store, run: datetime) -> datetime:
    """Return when the run after this one should be issued. A region's own files are expected at last week's pace."""
    if region.forecast.path is None:
        until = region.forecast.issue_time(run) + NEWEST_RUN_WITHIN
        return region.forecast.issue_time(available_runs(region, until, run + timedelta(hours=1))[0])
    runs = sorted({key.init_time for key in published(store, region.name, run - timedelta(days=7), run)})
    pace = median_high([later - earlier for earlier, later in pairwise(runs)] or [timedelta(days=1)])
    return region.forecast.issue_time(run + pace)


def awaits_poll(region: Region, store: Store, issue_time: datetime) -> bool:
    """Return whether an issue would still gain from a station poll. The runtime bounds how long it waits for one."""
    from fieldcast.stations.history import last_poll

    if not region.observations:
        return False
    polled = last_poll(region, store)
    return polled is None or polled < issue_time


def _update_time(region: Region, now: datetime) -> datetime | None:
    """Return this hour, if it has an update. One that was missed is of no use later."""
    hour, (dusk, dawn) = now.replace(minute=0, second=0, microsecond=0), region.frost.night
    local = hour.astimezone(ZoneInfo(region.timezone))
    dark = local.time() < dawn or local.replace(tzinfo=None) >= datetime.combine(local, dusk) - EVENING
    return hour if dark and region.has_updates else None


def _start(region: Region, store: Store, newest: datetime) -> datetime:
    key = f"{region.name}/schedule/start.json"
    return (store.find(key, Start) or store.record(key, Start(init_time=newest))).init_time
