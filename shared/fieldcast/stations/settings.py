"""The region file's `[stations]` and `[[observations]]` sections."""

from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from fieldcast.sections import RegionPath, Section, VariableName, Wait
from fieldcast.tables.settings import TableSettings
from fieldcast.variables import VARIABLES

Flag = Literal["good", "suspect", "warning", "failure"]
Text = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]


class StationListSettings(TableSettings):
    """Where the stations are."""

    roles: ClassVar[tuple[str, ...]] = ("station", "lat", "lon", "elevation", "group", "sensor_height")

    path: RegionPath


class Source(Section):
    """Anything that gives readings."""

    delay: Wait = timedelta(0)
    """How long a reading takes to arrive."""
    rain: Literal["amount", "counter"] | None = None
    """Whether precipitation is what fell since the last reading, or a running total."""


class TableSource(Source, TableSettings):
    """Readings in tables."""

    roles: ClassVar[tuple[str, ...]] = ("station", "time", "date", "variable", "value", "unit", "flag", *VARIABLES)

    station: Text | None = None
    """Whose readings a file with no station column holds."""
    variable: VariableName | None = None
    """What a file with a column for each station holds."""
    flags: dict[str, Flag] = {}
    """What the network's quality codes mean."""


class FileSource(TableSource):
    """A file, a folder or a glob."""

    source: Literal["table"] = "table"
    path: RegionPath


class BucketSource(TableSource):
    """Tables under `s3://bucket/prefix`, which may end in a glob."""

    source: Literal["table"] = "table"
    path: str


class IemSource(Source):
    """The listed stations' airport reports, from the Iowa Environmental Mesonet."""

    source: Literal["iem"]
    stations: list[Text] | None = None
    """Those to ask for, where the list also has other networks."""


class FeedSource(Source):
    """Readings that arrive as numbers with names."""

    columns: dict[VariableName, Text] = {}
    units: dict[VariableName, str] = {}


class SensLogSource(FeedSource):
    """A SensLog user's units. A station's id is its unit's."""

    source: Literal["senslog"]
    user: str


class KafkaSource(FeedSource):
    """A topic of JSON readings."""

    source: Literal["kafka"]
    topic: str = Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")


def _kind(given: Any) -> str:
    keys = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    source = str(keys.get("source", "table")).lower()
    return "bucket" if source == "table" and str(keys.get("path")).startswith("s3://") else source


ObservationSettings = Annotated[
    Annotated[FileSource, Tag("table")]
    | Annotated[BucketSource, Tag("bucket")]
    | Annotated[IemSource, Tag("iem")]
    | Annotated[SensLogSource, Tag("senslog")]
    | Annotated[KafkaSource, Tag("kafka")],
    Discriminator(
        _kind, custom_error_type="source", custom_error_message='source must be "table", "iem", "senslog" or "kafka"'
    ),
]
