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
