"""The region file's `[frost]` section."""

from datetime import time
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fieldcast.sections import RegionPath, Section

MOST_THRESHOLDS = 8


def _clock(given: Any) -> Any:
    if isinstance(given, int | float):
        raise ValueError(f'write the hour {given} like "18:00"')
    return given.strip().zfill(5) if isinstance(given, str) else given


LocalTime = Annotated[time, BeforeValidator(_clock)]
Thresholds = Annotated[
    list[Annotated[float, Field(ge=-60, le=30)]],
    Field(min_length=1, max_length=MOST_THRESHOLDS),
    AfterValidator(lambda values: sorted({value + 0.0 for value in values}, reverse=True)),
]


class FrostSettings(Section):
    """What a night is, and what counts as frost. It applies when temperature is a target."""

    night: tuple[LocalTime, LocalTime] = (time(18), time(9))
    thresholds: Thresholds = [0.0, -2.0]
    """In °C."""
    fields: RegionPath | None = None
    """GeoJSON polygons."""
    updates: bool = True
    """Issue the newest run again each hour of the evening and the night."""

    @model_validator(mode="after")
    def _night_spans_midnight(self) -> Self:
        if any(each.tzinfo for each in self.night) or self.night[0] <= self.night[1]:
            raise ValueError('night is a local time in the evening and one in the morning, like ["18:00", "09:00"]')
        return self

    def probability_names(self) -> dict[str, float]:
        """Return the thresholds by the names of their columns and maps, such as `below_minus_2`."""
        return {f"below_{each:g}".replace("-", "minus_").replace(".", "_"): each for each in self.thresholds}
