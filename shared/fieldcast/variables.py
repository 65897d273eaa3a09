"""The one table of variables. Past the readers, every value is in the unit given here."""

from dataclasses import dataclass, field
from typing import Literal

STANDARD_LAPSE_C_PER_M = -0.0065

HourlyRule = Literal["top", "mean", "sum", "min", "max"]


@dataclass(frozen=True)
class Variable:
    """What Fieldcast knows about one quantity."""

    name: str
    unit: str
    valid_range: tuple[float, float]
    cf_name: str
    hourly: HourlyRule = "top"
    """How readings within an hour become its value: the one at the top of the hour, or a statistic of the hour."""
    jump: float | None = field(default=None, kw_only=True)
    """The largest believable change within an hour."""
    lapse_per_m: float = field(default=0.0, kw_only=True)
    """The usual change with height."""
    typical_error: float = field(default=1.0, kw_only=True)
    """A weather model's usual mean absolute error. It sets interval widths until the region has errors of its own."""
    estimate: Literal["median", "mean"] = field(default="median", kw_only=True)
    """What a forecast's value aims at. The median of rain is nearly always zero, so rain takes the mean."""


def _temperature(name: str, hourly: HourlyRule) -> Variable:
    return Variable(
        name, "°C", (-90, 60), "air_temperature", hourly, jump=15, lapse_per_m=STANDARD_LAPSE_C_PER_M, typical_error=1.6
    )


VARIABLES = {
    variable.name: variable
    for variable in (
        _temperature("temperature", "top"),
        _temperature("temperature_min", "min"),
        _temperature("temperature_max", "max"),
        Variable("dew_point", "°C", (-90, 40), "dew_point_temperature", jump=20, lapse_per_m=-0.002, typical_error=1.8),
        Variable("relative_humidity", "%", (0, 100), "relative_humidity", jump=70, typical_error=9),
        Variable("wind_speed", "m/s", (0, 80), "wind_speed", "mean", jump=30, typical_error=1.4),
        Variable(
            "precipitation",
            "mm",
            (0, 400),
            "lwe_thickness_of_precipitation_amount",
            "sum",
            typical_error=0.2,
            estimate="mean",
        ),
        Variable("pressure", "hPa", (450, 1100), "surface_air_pressure", jump=15, lapse_per_m=-0.11),
        Variable("radiation", "W/m²", (0, 1600), "surface_downwelling_shortwave_flux_in_air", "mean", typical_error=50),
        Variable("cloud_cover", "%", (0, 100), "cloud_area_fraction", typical_error=25),
        Variable("orography", "m", (-500, 9000), "surface_altitude"),
    )
}
