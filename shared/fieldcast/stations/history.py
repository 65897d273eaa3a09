"""Polling a region's sources into the store, and reading back what was stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from fieldcast.common.times import as_utc
from fieldcast.errors import FieldcastError, InputError, SourceUnavailableError
from fieldcast.region import Region
from fieldcast.stations import ledger
from fieldcast.stations.long_table import combine
from fieldcast.stations.merging import changes, standing
from fieldcast.stations.readings import require_listed_station
from fieldcast.stations.settings import BucketSource, FileSource, IemSource, KafkaSource, SensLogSource
from fieldcast.stations.sources.delivery import Cursor, Deliveries, Delivery, Request
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.base import Store
from fieldcast_schemas.base import Record, UtcTime

# Imported on first use: a region of files needs no HTTP, S3 or Kafka client.
SOURCES = {
    FileSource: "fieldcast.stations.sources.files:from_folder",
    BucketSource: "fieldcast.stations.sources.files:from_bucket",
    IemSource: "fieldcast.stations.sources.iem:from_iem",
    SensLogSource: "fieldcast.stations.sources.senslog:from_senslog",
    KafkaSource: "fieldcast.stations.sources.topic:from_topic",
}
MOST_FAILURES_LISTED = 20


@dataclass(frozen=True)
class Poll:
    """What a poll achieved."""

    new_readings: int
    """Added or altered."""
    failures: list[str]


class Checkpoint(Record):
    """Where the last poll stopped. Losing it costs only time."""

    number: int = 0
    time: UtcTime | None = None
    cursors: dict[str, Cursor] = {}


def poll(region: Region, store: Store, now: datetime, *, keep_going: bool = False) -> Poll:
    """Store what is new in every source. One that fails does not stop the others.

    A malformed file or setting raises `InputError` once the rest is stored, unless `keep_going` lists it instead.
    """
    return _collect(region, store, as_utc(now), None, keep_going=keep_going)


def backfill(region: Region, store: Store, start: datetime, end: datetime, now: datetime) -> Poll:
    """Store the files, and what SensLog and IEM have for a period."""
    start, end, now = as_utc(start), as_utc(end), as_utc(now)
    return _collect(region, store, now, (min(start, now), min(end, now)), keep_going=False)


def last_poll(region: Region, store: Store) -> datetime | None:
    """Return the time of the latest poll."""
    return _checkpoint(region, store).time


def stored_readings(region: Region, store: Store, start: datetime | None, end: datetime) -> pd.DataFrame:
    """Return the readings that stand, from `start` (None: the beginning) to `end`, inclusive."""
    start, end = start and as_utc(start), as_utc(end)
    rows = ledger.read_days(store, region.name, start and start.date(), end.date())
    return standing(rows[(rows["time"] <= end) & (start is None or rows["time"] >= start)])


def gather(region: Region, request: Request) -> tuple[list[Delivery], list[FieldcastError]]:
    """Return what the region's sources deliver, and their failures."""
    answers: list[Delivery | FieldcastError] = []
    paths = [getattr(source, "path", None) for source in region.observations]
    for position, source in enumerate(region.observations):
        deliver: Callable[..., Deliveries] = resolve_name(SOURCES[type(source)])
        try:
            for answer in deliver(source, replace(request, repeat=paths[:position].count(paths[position]))):
                answers.append(answer)
        except FieldcastError as error:
            answers.append(error)
        except OSError as error:
            answers.append(SourceUnavailableError(f"Cannot read {error.filename}: {error.strerror}."))
    deliveries = [answer for answer in answers if isinstance(answer, Delivery)]
    return deliveries, [answer for answer in answers if isinstance(answer, FieldcastError)]


def _collect(
    region: Region, store: Store, now: datetime, period: tuple[datetime, datetime] | None, *, keep_going: bool
) -> Poll:
    before, listed = _checkpoint(region, store), read_station_list(region).index
    deliveries, errors = gather(region, Request(listed, before.cursors, now, period, before.time))
    cursors = {key: cursor for delivery in deliveries for key, cursor in delivery.cursors.items()}
    if not (before.cursors or keep_going):
        require_listed_station([delivery.readings for delivery in deliveries], listed, next(iter(cursors), ""))
    count = _store(region, store, deliveries, now)
    time = before.time if period else max(now, before.time or now)
    _keep(region, store, before, Checkpoint(number=before.number, time=time, cursors=before.cursors | cursors))
    for error in errors:
        if isinstance(error, InputError) and not keep_going:
            raise error
    failures = [str(error) for error in errors[:MOST_FAILURES_LISTED]]
    return Poll(count, failures + [f"And {len(errors) - len(failures)} more."] * (len(errors) > len(failures)))


def _store(region: Region, store: Store, deliveries: list[Delivery], now: datetime) -> int:
    rewrites = {each.origin: each.rewrite for each in deliveries if each.rewrite and len(each.readings)}
    delivered = combine([_with_origin(delivery) for delivery in deliveries])
    deliveries.clear()
    if delivered.empty:
        return 0
    days = ledger.days_of(delivered)
    for rewrite in set(rewrites.values()):
        days.update(pd.date_range(rewrite.first.date(), rewrite.last.date()).date)
    stored = ledger.read_days(store, region.name, min(days), max(days), days.__contains__)
    rows, count = changes(stored, delivered, rewrites)
    ledger.append(store, region.name, rows, now)
    return count


def _with_origin(delivery: Delivery) -> pd.DataFrame:
    codes = np.zeros(len(delivery.readings), np.int8)
    return delivery.readings.assign(origin=pd.Categorical.from_codes(codes, pd.Index([delivery.origin], dtype="str")))


@ledger.listing_again
def _checkpoint(region: Region, store: Store) -> Checkpoint:
    keys = store.keys(f"{region.name}/polls")
    return Checkpoint.model_validate_json(store.read(keys[-1])) if keys else Checkpoint()


def _keep(region: Region, store: Store, before: Checkpoint, after: Checkpoint) -> None:
    if after == before:
        return
    after = after.model_copy(update={"number": before.number + 1})
    written = store.put(f"{region.name}/polls/{after.number:012}", ".json", after.model_dump_json().encode()).key
    for key in store.keys(f"{region.name}/polls"):
        if key < written:
            store.delete(key)
