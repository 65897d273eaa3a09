"""A region's runs: which there are, and getting them into the store."""

from datetime import datetime

from fieldcast.common.progress import progress
from fieldcast.common.times import as_utc
from fieldcast.nwp.local import GribFolder
from fieldcast.nwp.source import LocalSource, Source
from fieldcast.nwp.stored import find_run, outdated, save
from fieldcast.nwp.table_source import TableSource
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast_schemas.base import ObjectRef


def source_of(region: Region, store: Store | None = None) -> Source:
    """Return where a region's runs come from. Without a store to remember them, a table's files are all read."""
    if region.forecast.source == "table":
        return TableSource(region, store)
    if region.forecast.path:
        return GribFolder(region, region.forecast.path)
    from fieldcast.nwp.archive import Archive

    return Archive(region)


def ingest(region: Region, store: Store, init_time: datetime) -> ObjectRef:
    """Store a run unless the store has it as it now is, and return the pointer to its `StoredRun`."""
    source, init_time = source_of(region, store), as_utc(init_time)
    found = find_run(region, store, init_time)
    if found and source.is_current(found[1]):
        return found[0]
    run = source.read(store, init_time)
    return found[0] if found and found[1] == run else save(region, store, run)


def available_runs(
    region: Region, now: datetime, since: datetime | None = None, store: Store | None = None
) -> list[datetime]:
    """Return the runs whose issue time has come, ascending: all that local files hold, or an archive's since a time."""
    return [time for time in source_of(region, store).init_times(since, now) if region.forecast.issue_time(time) <= now]


def newest_run(region: Region, now: datetime, store: Store | None = None) -> datetime:
    """Return the newest run that is whole and whose issue time has come."""
    return source_of(region, store).newest(now)


def sync_local(region: Region, store: Store) -> None:
    """Store each run of the region's own files that is new or has changed. An archive is left to `backfill`."""
    source = source_of(region, store)
    if not isinstance(source, LocalSource):
        return
    if lacking := outdated(region, store, {time: source.state(time) for time in source.held()}):
        for init_time in progress(lacking, "Reading runs"):
            save(region, store, source.read(store, init_time))
