"""One message type per topic, in the order in which a forecast passes through them."""

from datetime import datetime
from typing import ClassVar

from fieldcast_schemas.base import ForecastMessage, Message, ObjectRef, Record, UtcTime
from fieldcast_schemas.manifest import Frost, Manifest, MapFile


class RunDue(ForecastMessage):
    """A model run should be issued. The schedule or a command hands this to gfs-ingest; it is never on the bus."""

    topic: ClassVar[str] = "fieldcast.run-due.v1"
    revise: bool = False


class PollDue(Message):
    """The stations should be polled. The schedule or a command hands this to station-feeder; it is never on the bus."""

    topic: ClassVar[str] = "fieldcast.poll-due.v1"
    time: UtcTime

    def identity(self) -> tuple[datetime, ...]:
        return (self.time,)


class NwpReady(ForecastMessage):
    """A model run is stored, and due to be issued."""

    topic: ClassVar[str] = "fieldcast.nwp.v1"
    run: ObjectRef
    """JSON that describes the stored run."""
    revise: bool = False
    """Make a new revision if the inputs or settings differ from those of the last one."""


class ObservationsReady(Message):
    """The station sources were polled, and what they had is stored."""

    topic: ClassVar[str] = "fieldcast.observations.v1"
    polled_at: UtcTime
    new_readings: int
    failures: list[str] = []
    """One line for each source that could not be reached."""

    def identity(self) -> tuple[datetime, ...]:
        return (self.polled_at,)


class FeaturesReady(ForecastMessage):
    """A forecast's inputs are pinned."""

    topic: ClassVar[str] = "fieldcast.features.v1"
    inputs: ObjectRef


class StationForecastsReady(ForecastMessage):
    """The stations that have observations are forecast."""

    topic: ClassVar[str] = "fieldcast.station-forecasts.v1"
    inputs: ObjectRef
    stations: ObjectRef


class GridsReady(ForecastMessage):
    """The correction is spread to the map and to the stations without observations."""

    topic: ClassVar[str] = "fieldcast.grids.v1"
    inputs: ObjectRef
    stations: ObjectRef
    maps: list[MapFile]
    frost: Frost | None = None


class StoreAddress(Record):
    """Where a message's objects are. An object's address is `location`, a slash, and its key."""

    location: str
    """`s3://bucket/prefix`, or a folder."""
    endpoint: str | None
    """The S3 service's URL; null for a folder. Subscribers bring their own credentials."""


class StationSeries(Record):
    """One variable at one station, in the unit that `units` gives. Each list follows `valid_times`; a gap is null."""

    station: str
    variable: str
    value: list[float | None]
    """The forecast."""
    q10: list[float | None]
    """One outcome in ten should fall below this."""
    q90: list[float | None]
    """One outcome in ten should fall above this."""
    raw: list[float | None]
    """The weather model as given."""


class ForecastPublished(Manifest, ForecastMessage):
    """A forecast is whole and can be read. The latest is the greatest (init_time, issue_time, revision)."""

    topic: ClassVar[str] = "fieldcast.forecasts.v1"
    store: StoreAddress
    station_values: list[StationSeries] | None
    """Null when they are too many for a message: read `stations` then."""


class DeadLetter(Record):
    """A message that a service could not handle."""

    topic: ClassVar[str] = "fieldcast.dead-letters.v1"
    id: str
    """The same whenever one service fails on one record."""
    service: str
    cause: str
    failed_at: UtcTime
    region: str | None
    """Null when the message could not be read."""
    source_topic: str
    source_partition: int
    source_offset: int
    key: str | None
    body: str
    """The message as text, cut at 64 KiB."""
