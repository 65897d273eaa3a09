"""The region file: one TOML file that says what to forecast, where, and from which inputs."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from fieldcast.alerts.settings import AlertSettings
from fieldcast.common.text import decoded
from fieldcast.errors import InputError
from fieldcast.frost.settings import FrostSettings
from fieldcast.models.settings import ModelSettings
from fieldcast.nwp.settings import ForecastSettings
from fieldcast.sections import Section, TimeZone, VariableName
from fieldcast.stations.settings import ObservationSettings, StationListSettings
from fieldcast.terrain.settings import GridSettings
from fieldcast.variables import VARIABLES
from fieldcast_schemas.base import RegionName

MAX_REGION_FILE_BYTES = 1_000_000
MAX_NESTING = 100
"""The parser's memory grows with the square of a dotted key's length."""


class Region(Section):
    """A region's settings, with every path made absolute."""

    name: RegionName
    timezone: TimeZone = "UTC"
    targets: Annotated[list[VariableName], AfterValidator(lambda names: list(dict.fromkeys(names)))] = Field(
        default=["temperature"], min_length=1
    )
    simulated: bool = False
    forecast: ForecastSettings
    stations: StationListSettings | None = None
    observations: list[ObservationSettings] = []
    grid: GridSettings | None = None
    model: ModelSettings = ModelSettings()
    frost: FrostSettings = FrostSettings()
    alerts: AlertSettings = AlertSettings()

    @property
    def has_updates(self) -> bool:
        """Whether a run is issued again through the evening."""
        return self.frost.updates and bool(self.observations) and "temperature" in self.targets

    @model_validator(mode="after")
    def _has_places(self) -> Self:
        if self.stations is None and self.grid is None:
            raise ValueError("there is nowhere to forecast; add [stations], [grid] or both")
        if self.stations is None and (self.observations or self.forecast.source == "table"):
            raise ValueError("tables name stations but do not say where they are; add [stations] with a path")
        if self.frost.fields and not (self.grid and "temperature" in self.targets):
            raise ValueError("fields are read from the temperature's map; add [grid], and temperature to the targets")
        if angles := [name for name in self.targets if VARIABLES[name].circular]:
            raise ValueError(f"{angles[0]} is an angle and cannot be a target; use wind_u and wind_v")
        return self


def load_region(path: str | Path, **model: str | None) -> Region:
    """Read a region file. Keywords that are not None override its `[model]` section."""
    path = Path(path)
    given = _read_toml(path)
    if overrides := {key: value for key, value in model.items() if value is not None}:
        given["model"] = given.get("model", {}) | overrides
    try:
        return Region.model_validate(given, context={"folder": path.resolve().parent})
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None


def describe(error: ValidationError) -> str:
    """Return a validation error's faults on one line, each after its key."""
    faults = [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors(include_url=False)
    ]
    return "; ".join(f"{key}: {text}" if key else text for key, text in faults)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_REGION_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_REGION_FILE_BYTES:,} bytes, so it is no region file.")
        lines = decoded(path.read_bytes()).splitlines()
    except OSError as error:
        raise InputError(f"Cannot read the region file {path}: {error.strerror}.") from None
    text = "\n".join(lines) + "\n"
    too_deep = InputError(f"{path} nests over {MAX_NESTING} levels deep, so it is no region file.")
    if re.search(rf"(?:\.[^.,\n]++){{{MAX_NESTING}}}", text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = "".join(lines[int(place[1]) - 1 :][:1]) if place else ""
        hint = " Write a path with forward slashes." * ("\\" in line)
        raise InputError(f"{path} is not valid TOML: {error}{f', in {line[:100]!r}' * bool(line)}.{hint}") from None
