"""The parameters of a request."""

from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic import model_validator as validator

from fieldcast.errors import InputError
from fieldcast.region import describe
from fieldcast.sections import time_zone

MOST_POINTS, MOST_VARIABLES = 100, 50
LISTS = ("latitude", "longitude", "hourly", "daily", "current")
MOST_PAST_DAYS, MOST_FORECAST_DAYS = 31, 16


def _as_date(text: str) -> date:
    return date.fromisoformat(text)


def _as_hour(text: str) -> datetime:
    if (hour := datetime.fromisoformat(text)).tzinfo:
        raise ValueError("give the time in `timezone`, without an offset")
    return hour


_zone = lru_cache(maxsize=1024)(lambda name: name if name == "auto" else time_zone(name))
Names = Annotated[tuple[str, ...], Field(max_length=MOST_VARIABLES)]
Day = Annotated[date, BeforeValidator(_as_date), Field(ge=date(1901, 1, 1), le=date(2199, 1, 1))]
Hour = Annotated[datetime, BeforeValidator(_as_hour)]


class Points(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)

    latitude: list[Annotated[float, Field(ge=-90, le=90)]] = Field(min_length=1, max_length=MOST_POINTS)
    """With several, the reply is a list."""
    longitude: list[Annotated[float, Field(ge=-180, le=180)]] = Field(min_length=1, max_length=MOST_POINTS)

    @validator(mode="after")
    def _paired(self) -> Self:
        if len(self.latitude) != len(self.longitude):
            raise ValueError("latitude and longitude must have the same number of elements")
        return self


class Options(BaseModel):
    """All that does not depend on the point. Other parameters are ignored."""

    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True)

    hourly: Names = ()
    """Such as `temperature_2m`, and the same with `_q10`, `_q90` or `_raw`."""
    daily: Names = ()
    """Such as `temperature_2m_max`, `night_minimum` or `frost_probability`."""
    current: Names = ()
    timezone: Annotated[str, AfterValidator(_zone)] = "GMT"
    """An IANA name, or `auto` for the region's."""
    start_date: Day | None = None
    end_date: Day | None = None
    start_hour: Hour | None = None
    end_hour: Hour | None = None
    past_days: int = Field(default=0, ge=0, le=MOST_PAST_DAYS)
    forecast_days: int = Field(default=7, ge=0, le=MOST_FORECAST_DAYS)
    past_hours: int | None = Field(default=None, ge=0, le=24 * MOST_PAST_DAYS)
    forecast_hours: int | None = Field(default=None, ge=0, le=24 * MOST_FORECAST_DAYS)
    temperature_unit: Literal["celsius", "fahrenheit"] = "celsius"
    wind_speed_unit: Literal["kmh", "ms", "mph", "kn"] = Field(
        default="kmh", validation_alias=AliasChoices("wind_speed_unit", "windspeed_unit")
    )
    precipitation_unit: Literal["mm", "inch"] = "mm"
    timeformat: Literal["iso8601", "unixtime"] = "iso8601"
    format: Literal["json"] = "json"
    region: str | None = None
    """Chooses among regions that overlap."""

    @validator(mode="after")
    def _ordered(self) -> Self:
        longest = timedelta(days=MOST_PAST_DAYS + MOST_FORECAST_DAYS)
        for unit in ("date", "hour"):
            start, end = getattr(self, f"start_{unit}"), getattr(self, f"end_{unit}")
            if (start is None) != (end is None):
                raise ValueError(f"give both start_{unit} and end_{unit}")
            if start and not timedelta(0) <= end - start < longest:
                raise ValueError(f"end_{unit} must not be before start_{unit}, and within {longest.days} days of it")
        if self.start_hour and not 1901 <= self.start_hour.year < 2199:
            raise ValueError("start_hour must lie in the years 1901 to 2198")
        return self


def parse(parameters: list[tuple[str, str]]) -> tuple[Points, Options]:
    """A list is given with commas, or by repeating its parameter."""
    lists: dict[str, tuple[str, ...]] = {}
    for name, value in parameters:
        if name in LISTS:
            lists[name] = (*lists.get(name, ()), *filter(None, value.replace(" ", "").split(",")))
    try:
        return Points.model_validate(lists), Options.model_validate(dict(parameters) | lists)
    except ValidationError as error:
        raise InputError(f"{describe(error)}.") from None


def openapi_parameters() -> list[dict[str, object]]:
    return [
        {"name": name, "in": "query", "required": model is Points, "explode": False, "schema": schema}
        | {"description": schema.get("description", "")}
        for model in (Points, Options)
        for name, described in model.model_json_schema()["properties"].items()
        # A query has no null.
        for schema in [described.pop("anyOf", [{}])[0] | {k: v for k, v in described.items() if v is not None}]
    ]
