"""The shapes of the replies. Times are UTC, and a gap is null."""

from typing import Any, Literal

import pandas as pd
from pydantic import ConfigDict

from fieldcast.serving.legend import Legend
from fieldcast.serving.reader import Place
from fieldcast.serving.timeline import Timeline
from fieldcast_schemas.base import Record, UtcTime
from fieldcast_schemas.manifest import Degradation, Night, Skill

Values = list[float | None]
DECIMALS = 3


class LayerSummary(Record):
    name: str
    label: str
    unit: str
    """`1` for a probability from 0 to 1."""
    nightly: bool
    statistics: list[str]
    threshold: float | None
    """In °C, where the layer is the probability of a night's minimum below it."""


class Run(Record):
    id: str
    init_time: UtcTime
    issue_time: UtcTime
    revision: int


class RunDetail(Run):
    published_at: UtcTime
    expires_at: UtcTime
    observed_until: UtcTime | None
    source: str
    simulated: bool
    degraded: list[Degradation]
    notes: list[str]
    model_version: str | None
    valid_times: list[UtcTime]
    files: list[str]
    """Each is at `files/NAME` below the forecast."""


class Region(Record):
    name: str
    timezone: str
    bbox: tuple[float, float, float, float] | None
    """Of the maps: west, south, east, north. East is above 180 across the date line. Null without maps."""
    resolution: float | None
    credit: str | None
    stale: bool
    """The latest forecast has expired, or two further runs should have come."""
    expired: bool
    layers: list[LayerSummary]
    latest: RunDetail


class Step(Record):
    time: UtcTime
    """A night goes by its end."""
    night: Night | None
    run: str
    band: int
    """Counted from 1, as GDAL does."""
    highest: float | None
    """For a probability: its greatest value at the stations and on the map."""


class LayerDetail(LayerSummary):
    low: float
    high: float
    """Pass both to the tiles of any step to get this legend's colours."""
    legend: Legend
    steps: list[Step]
    stations: dict[str, dict[str, Values]]
    """`value` and `raw` at each step, by station."""


class Observation(Record):
    time: UtcTime
    variable: str
    value: float | None
    flag: str
    """`good` and `suspect` are used; `warning` and `failure` are not."""
    reason: str


class Point(Record):
    latitude: float
    longitude: float
    elevation: float | None
    fieldcast: dict[str, Any]
    """The region, the latest forecast's times, and whether it is stale, degraded or simulated."""
    times: list[UtcTime]
    nights: list[Night]
    layers: dict[str, dict[str, Values]]
    """By layer and statistic. Each list follows `times`, or for a nightly layer `nights`."""
    observations: list[Observation]
    """Of the three days before the issue, at a station."""


class Station(Record):
    station: str
    lat: float
    lon: float
    elevation: float | None
    status: Literal["reporting", "silent", "faulty"]
    last_observed: UtcTime | None
    rejected: int
    """Hourly values that quality control kept out on the last day."""
    reason: str | None


class FieldNight(Record):
    """Further keys hold the highest probability in the field of each threshold."""

    model_config = ConfigDict(extra="allow")

    field: str
    night_start: UtcTime
    valid_time: UtcTime
    whole: bool
    coldest_time: UtcTime
    lat: float
    lon: float
    """Of the coldest cell, like the four values that follow."""
    raw: float | None
    value: float | None
    q10: float | None
    q90: float | None
    mean: float | None


class Score(Record):
    """Of one station, or of one lead."""

    variable: str
    station: str | None = None
    lead_hours: int | None = None
    count: int
    mae: float | None
    raw_mae: float | None
    bias: float | None
    coverage: float | None


class Scores(Record):
    """How the forecasts of the last seven days' runs did at the stations."""

    skill: list[Skill]
    by_lead: list[Score]
    by_station: list[Score]


def origin(place: Place, line: Timeline) -> dict[str, Any]:
    """Return what a reader must know before acting on a point's values."""
    manifest = place.latest.forecast.manifest
    return {
        "region": manifest.region,
        "station": place.station,
        "init_time": manifest.init_time,
        "issue_time": manifest.issue_time,
        "expires_at": manifest.expires_at,
        "stale": place.latest.stale,
        "simulated": manifest.simulated,
        "degraded": list(dict.fromkeys(each.code for each in manifest.degraded)),
        "partial_nights": line.nights.partial_nights,
    }


def records(table: pd.DataFrame) -> list[Any]:
    """Return a table's rows, rounded but for coordinates, and with None for gaps."""
    floats = table.select_dtypes("floating").columns.difference(["lat", "lon"])
    rounded = table.astype(dict.fromkeys(floats, float)).round(dict.fromkeys(floats, DECIMALS))
    rows: list[Any] = rounded.astype(object).where(table.notna(), None).to_dict("records")
    return rows
