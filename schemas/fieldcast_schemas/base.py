"""What every message and stored record is made of."""

from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal
from uuid import NAMESPACE_URL, uuid5

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, computed_field

UtcTime = Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]
# A region's name starts every key of the store, so it can hold no path.
RegionName = Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=63)]


class Record(BaseModel):
    """Frozen, and blind to fields that a later release adds."""

    model_config = ConfigDict(frozen=True, extra="ignore", use_attribute_docstrings=True)


class ObjectRef(Record):
    """An object in the store. Its bytes never change."""

    key: str
    """Relative to the store's folder, or to its bucket and prefix."""
    size: int
    """In bytes."""
    sha256: str


class Message(Record):
    """Says what happened in a region."""

    topic: ClassVar[str]

    version: Literal[1] = 1
    region: RegionName

    def identity(self) -> tuple[datetime | int | str, ...]:
        """Return what tells this event from the region's others on the topic."""
        raise NotImplementedError

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        """The same for every repeat of one event."""
        return str(uuid5(NAMESPACE_URL, "/".join(map(str, (self.topic, self.region, *self.identity())))))


class ForecastKey(Record):
    """Names one forecast."""

    region: RegionName
    init_time: UtcTime
    """The start of the weather model's run."""
    issue_time: UtcTime
    """Nothing later than this influenced the forecast."""
    revision: int = Field(default=0, ge=0)
    """Counts up when the same issue is made again from mended inputs or other settings."""


class ForecastMessage(ForecastKey, Message):
    """Says what happened to one forecast."""

    def identity(self) -> tuple[datetime | int | str, ...]:
        return self.init_time, self.issue_time, self.revision
