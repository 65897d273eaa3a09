"""Alerts: the public message that an outlook has changed."""

from datetime import datetime
from typing import ClassVar, Literal

from fieldcast_schemas.base import ForecastMessage, Record, UtcTime


class Probability(Record):
    """The chance that the night's minimum is below a temperature."""

    below: float
    """In °C."""
    probability: float
    """From 0 to 1."""


class AlertState(Record):
    """All that is known about one place's night, or about the weather model's error there."""

    kind: Literal["frost", "model_error"]
    place_kind: Literal["station", "field"]
    place: str
    lat: float
    """Of the station, or of the field's coldest cell."""
    lon: float
    variable: str
    """`night_minimum` for frost."""
    unit: str
    start: UtcTime
    """Of the night, or of the forecast hours that were searched for the largest error."""
    end: UtcTime
    """The alert lapses then, without a message."""
    time: UtcTime
    """When it is likely to be coldest, or when the error is largest."""
    raw: float
    """The weather model as given. Its expected error is `raw` minus `value`."""
    value: float
    q10: float
    q90: float
    probabilities: list[Probability] = []
    whole: bool = True
    """False when part of the night is not covered, so that it may be colder still."""
    simulated: bool

    def subject(self) -> tuple[datetime | str, ...]:
        """Return what the alerts that supersede each other have in common."""
        night = (self.start,) if self.kind == "frost" else ()
        return self.kind, self.place_kind, self.place, self.variable, *night


class Alert(AlertState, ForecastMessage):
    """An outlook crossed its level, changed or cleared. Each message carries the full state."""

    topic: ClassVar[str] = "fieldcast.alerts.v1"
    status: Literal["active", "cleared"]
    supersedes: str | None
    """The id of the alert that this one replaces."""

    def identity(self) -> tuple[datetime | int | str, ...]:
        return *super().identity(), *self.subject()


class AlertLog(Record):
    """A forecast's alerts."""

    standing: list[Alert]
    """Every alert that is active after it, whichever forecast sent it."""
    sent: list[Alert]
