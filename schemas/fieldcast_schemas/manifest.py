"""The description of a published forecast."""

from typing import Literal

from fieldcast_schemas.base import ForecastKey, ObjectRef, Record, UtcTime

Statistic = Literal["value", "q10", "q90", "raw"]


class Degradation(Record):
    """One way in which a forecast had less to go on than it should."""

    code: Literal[
        "no_stations", "no_model", "silent_stations", "stale_observations", "missing_leads", "missing_predictors"
    ]
    detail: str


class MapFile(Record):
    """A cloud-optimised GeoTIFF with one band per valid time, each described by its ISO time."""

    variable: str
    statistic: Statistic
    """`value` is the forecast, `q10` and `q90` bound 80% of outcomes, and `raw` is the weather model as given."""
    file: ObjectRef


class Ground(Record):
    """What the maps lie on."""

    bbox: tuple[float, float, float, float]
    """Their outer edges in degrees: west, south, east, north. East is above 180 for a map across the date line."""
    resolution: float
    """In metres."""
    relief: ObjectRef
    """GeoTIFF on their grid: elevation in metres, and hill shade from -1 in shadow to 1."""
    credit: str | None
    """To be shown with the relief."""


class Night(Record):
    """A night that is not over at the issue time."""

    start: UtcTime
    end: UtcTime
    whole: bool
    """False when the run or the observations lack part of it, so that it may be colder still."""


class Frost(Record):
    """Each night's minimum temperature, its likely hour, and the probability of each threshold."""

    nights: list[Night]
    thresholds: dict[str, float]
    """In °C, by the name of the column and of the map that hold its probability, from 0 to 1."""
    stations: ObjectRef
    """Parquet: the columns of `Manifest.stations`, with the night's end as valid_time, and night_start, coldest_time,
    so_far (the lowest reading of a night under way), whole and the thresholds."""
    fields: ObjectRef | None
    """Parquet: field, night_start, valid_time, whole, mean, the thresholds' highest probabilities, and the coldest
    cell's lat, lon, coldest_time, raw, value, q10 and q90."""
    outlines: ObjectRef | None
    """GeoJSON of the fields, with each name as a feature's id."""
    maps: list[MapFile]
    """A band per night, described by its end: `night_minimum`, `coldest_hour` (since the night's start) and each
    threshold."""


class Skill(Record):
    """How the forecasts of the last seven days' runs did at the stations, as far as they are observed."""

    variable: str
    count: int
    mae: float
    raw_mae: float
    """Of the weather model as given."""
    coverage: float
    """The share of observations between q10 and q90, which should be near 0.8."""


class Manifest(ForecastKey):
    """Written last: a forecast that has one is whole."""

    published_at: UtcTime
    expires_at: UtcTime
    """The last valid time."""
    valid_times: list[UtcTime]
    units: dict[str, str]
    """By variable."""
    source: str
    """The weather model: gfs, hrrr or table."""
    simulated: bool
    """True when the inputs were made up, as in the demo."""
    degraded: list[Degradation]
    """Empty when nothing was lacking."""
    notes: list[str]
    observed_until: UtcTime | None
    """The newest observation that the forecast used."""
    model_version: str | None
    """None until there is enough history to train on."""
    code_version: str
    inputs: ObjectRef
    """JSON that pins the settings, the model run, the stations and the features."""
    stations: ObjectRef
    """Parquet: station, init_time, issue_time, valid_time, variable, raw, value, q10, q50, q90, error, basis."""
    maps: list[MapFile]
    picture: ObjectRef | None
    """PNG of the raw model beside the result."""
    frost: Frost | None = None
    """Null unless temperature is a target and the run has leads in a night, at most three hours apart."""
    skill: list[Skill] = []
    scores: ObjectRef | None = None
    """Parquet, the same in detail: variable, station, lead_hours, count, mae, raw_mae, bias, coverage."""
    alerts: ObjectRef | None = None
    """JSON with the alerts that are `standing` and those `sent`. Null if expired or superseded when published."""

    timezone: str = "UTC"
    """The region's, by its IANA name."""
    ground: Ground | None = None
    """Null for a region without maps."""
    health: ObjectRef | None = None
    """Parquet, a row per station: station, lat, lon, elevation, status, last_observed, rejected, reason."""
    observations: ObjectRef | None = None
    """Parquet, the hourly values of the three days before the issue: station, time, variable, value, flag, reason."""

    def all_maps(self) -> list[MapFile]:
        """Return the hourly maps and those of the nights."""
        return [*self.maps, *(self.frost.maps if self.frost else ())]
