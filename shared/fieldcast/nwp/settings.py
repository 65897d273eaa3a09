"""The region file's `[forecast]` section."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from fieldcast.nwp.models import MODELS, WeatherModel
from fieldcast.sections import RegionPath, VariableName, Wait, suggestion
from fieldcast.tables.settings import TableSettings

DEFAULT_LAST_LEAD = 48
DEFAULT_PREDICTORS = [
    "temperature", "dew_point", "wind_speed", "wind_u", "wind_v", "cloud_cover", "radiation", "precipitation",
]  # fmt: skip

Hours = Annotated[list[StrictInt], Field(min_length=1), AfterValidator(lambda hours: sorted(set(hours)))]


def _whole_hours(given: Any) -> Any:
    if not given or any(type(hour) is not int for hour in (given if isinstance(given, list) else [given])):
        raise ValueError("give the last lead in hours, like 48, or a list of leads, like [12, 24, 36]")
    return given


def _source(name: str) -> str:
    if name.lower() not in (known := [*MODELS, "table"]):
        raise ValueError(f"unknown source '{name}'; {suggestion(name, known)}")
    return name.lower()


class ForecastSettings(TableSettings):
    """Where the weather model's runs come from."""

    source: Annotated[str, AfterValidator(_source)]
    path: RegionPath | None = None
    latency: Wait | None = None
    """Left out, it follows from the model and the run's length."""
    sampling: Literal["bilinear", "nearest"] = "bilinear"
    leads: Annotated[StrictInt | Hours, BeforeValidator(_whole_hours)] | None = None
    """The last lead, or a list of them, in hours. Left out: 48 from an archive, and all that local files hold."""
    cycles: Hours | None = None
    predictors: list[VariableName] | None = None

    @model_validator(mode="after")
    def _suits_the_source(self) -> Self:
        if self.source == "table":
            if self.path is None or self.latency is None:
                raise ValueError('a table needs `path`, and `latency` (like "4h"): how long a run takes to reach you')
            if given := [key for key in ("leads", "cycles", "predictors") if getattr(self, key) is not None]:
                raise ValueError(f"`{given[0]}` is for GRIB sources; a table is used whole, so remove the key")
            return self
        if given := [key for key in TableSettings.model_fields if getattr(self, key)]:
            raise ValueError(f"`{given[0]}` is for tables; GRIB files describe themselves, so remove the key")
        cycles, leads = self.model.cycles, self.model.leads
        if wrong := set(self.cycles or ()) - set(cycles):
            raise ValueError(f"{self.source} has no cycle {min(wrong)}; choose from {', '.join(map(str, cycles))}")
        if isinstance(self.leads, int) and not 0 < self.leads <= leads[-1]:
            raise ValueError(f"leads = {self.leads} is out of range; {self.source} runs from 1 to {leads[-1]} h")
        if isinstance(self.leads, list) and (wrong := set(self.leads) - set(leads)):
            nearest = min(leads, key=lambda lead: abs(lead - min(wrong)))
            raise ValueError(f"{self.source} has no lead {min(wrong)}; the nearest is {nearest}")
        return self

    @property
    def model(self) -> WeatherModel:
        """The calendar and archive of a gfs or hrrr source."""
        return MODELS[self.source]

    def wants(self, lead: int) -> bool:
        """Return whether a lead is to be fetched from an archive."""
        return lead in self.leads if isinstance(self.leads, list) else 0 < lead <= (self.leads or DEFAULT_LAST_LEAD)

    def leads_of(self, init_time: datetime) -> list[int]:
        """Return the leads that are wanted from a gfs or hrrr run, and that such a run has."""
        return [lead for lead in self.model.leads_of(init_time) if self.wants(lead)]

    def issue_time(self, init_time: datetime) -> datetime:
        """Return when a run is first issued."""
        if self.latency is not None:
            return init_time + self.latency
        return init_time + self.model.latency(max(self.leads_of(init_time), default=0))
