"""The one table of variables. Past the readers, every value is in the unit given here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from fieldcast.common.arrays import Floats

STANDARD_LAPSE_C_PER_M = -0.0065
ZERO_KELVIN_C = -273.15

HourlyRule = Literal["top", "mean", "sum", "min", "max"]
Statistic = Literal["ave", "acc", "max", "min"]
"""What a GRIB message holds for a window of time, in the words of NCEP's index files."""


class Level(NamedTuple):
    """A level as an index file writes it, and as GRIB2 codes it (table 4.5)."""

    text: str
    kind: int
    value: float = 0


SURFACE = Level("surface", 1)
SEA_LEVEL = Level("mean sea level", 101)
AT_2_M = Level("2 m above ground", 103, 2)
AT_10_M = Level("10 m above ground", 103, 10)
LOWEST_3_KM = Level("3000-0 m above ground", 103, 3000)
AT_500_HPA = Level("500 mb", 100, 50_000)
ATMOSPHERE = Level("entire atmosphere", 10)
ATMOSPHERE_AS_LAYER = Level("entire atmosphere (considered as a single layer)", 200)


@dataclass(frozen=True)
class Grib:
    """How a variable appears in GRIB2: its value is the message's times `scale`, plus `offset`."""

    parameters: dict[tuple[int, int, int], str]
    """Index-file names by (discipline, category, number)."""
    level: Level
    scale: float = 1
    offset: float = 0
    window: Statistic | None = None
    """Means (`ave`) and totals (`acc`) are made hourly. A value at an instant may stand in for a mean."""
    rounding: float = 0
    """How far packing can move a mean or a total, in the variable's unit."""


class Derived(NamedTuple):
    """A forecast field that is computed from others."""

    inputs: tuple[str, ...]
    formula: Callable[..., Floats]


@dataclass(frozen=True, kw_only=True)
class Checks:
    """Which checks a station's readings get besides that of range, and their limits in the variable's unit."""

    slack: float = 0
    """How far past its range a sound sensor strays. Such a value is moved to the bound."""
    spike: float | None = None
    """The largest believable leap that is undone within minutes."""
    jump: float | None = None
    """The largest believable change within an hour."""
    stuck: bool = False
    restless: bool = False
    """A temperature, which never stays within a tenth of a degree for hours."""
    rests: tuple[float, float] | None = None
    """Values at which the weather itself can stay for days: calm, fog, no rain."""
    neighbours: float | None = None
    """The least departure from the neighbours that can be a fault."""
    at_most: str | None = None
    """The variable that this one cannot exceed."""


@dataclass(frozen=True)
class Variable:
    """What Fieldcast knows about one quantity."""

    name: str
    unit: str
    valid_range: tuple[float, float]
    cf_name: str
    hourly: HourlyRule = "top"
    """How readings within an hour become its value: the one at the top of the hour, or a statistic of the hour."""
    checks: Checks = field(default=Checks(), kw_only=True)
    aliases: tuple[str, ...] = field(default=(), kw_only=True)
    """Other headings that it goes by in tables. Letter case, spaces and punctuation do not count."""
    usual_range: tuple[float, float] | None = field(default=None, kw_only=True)
    """A column that is often outside this is in another unit."""
    extreme_of: str | None = field(default=None, kw_only=True)
    """The variable whose sub-hourly readings give this one, at a station that does not report it."""
    lapse_per_m: float = field(default=0.0, kw_only=True)
    """The usual change with height."""
    typical_error: float = field(default=1.0, kw_only=True)
    """A weather model's usual mean absolute error. It sets interval widths until the region has errors of its own."""
    estimate: Literal["median", "mean"] = field(default="median", kw_only=True)
    """What a forecast's value aims at. The median of rain is nearly always zero, so rain takes the mean."""
    circular: bool = field(default=False, kw_only=True)
    """An angle, which cannot be averaged or interpolated like a number."""
    grib: Grib | Derived | None = field(default=None, kw_only=True, compare=False)
    """Where GFS and HRRR have it."""


def _celsius(number: int, name: str, level: Level = AT_2_M, window: Statistic | None = None) -> Grib:
    return Grib({(0, 0, number): name}, level, offset=ZERO_KELVIN_C, window=window)


def _temperature(name: str, hourly: HourlyRule, grib: Grib, aliases: str, at_most: str | None = None) -> Variable:
    return Variable(
        name,
        "°C",
        (-90, 60),
        "air_temperature",
        hourly,
        checks=Checks(spike=3, jump=15, stuck=True, restless=True, neighbours=3, at_most=at_most),
        aliases=tuple(aliases.split()),
        usual_range=(-75, 50),
        extreme_of=None if hourly == "top" else "temperature",
        lapse_per_m=STANDARD_LAPSE_C_PER_M,
        typical_error=1.6,
        grib=grib,
    )


def _direction_from(east: Floats, north: Floats) -> Floats:
    return np.asarray(np.degrees(np.arctan2(-east, -north)) % 360)


# fmt: off
_TABLE = (
    _temperature("temperature", "top", _celsius(0, "TMP"),
                 "temp t ta air_temperature air_temp temp_air t_air t2m temp_2m temperature_2m 2m_temperature "
                 "outdoor_temperature outside_temperature temp_out temperatuur temperatur lufttemperatur température "
                 "temperatura teplota"),
    _temperature("temperature_min", "min", _celsius(5, "TMIN", window="min"),
                 "tmin tn temp_min min_temp min_temperature minimum_temperature temperature_2m_min low_temp",
                 at_most="temperature_max"),
    _temperature("temperature_max", "max", _celsius(4, "TMAX", window="max"),
                 "tmax tx temp_max max_temp max_temperature maximum_temperature temperature_2m_max hi_temp"),
    Variable("surface_temperature", "°C", (-100, 90), "surface_temperature",
             lapse_per_m=STANDARD_LAPSE_C_PER_M, typical_error=2.5, grib=_celsius(0, "TMP", SURFACE)),
    Variable("dew_point", "°C", (-90, 40), "dew_point_temperature",
             checks=Checks(spike=5, jump=20, stuck=True, neighbours=6, at_most="temperature"), usual_range=(-85, 33),
             aliases=("dew_point_temperature", "dew_point_2m", "dew_pt", "dew", "td", "d2m", "taupunkt", "dauwpunt"),
             lapse_per_m=-0.002, typical_error=1.8, grib=_celsius(6, "DPT")),
    Variable("relative_humidity", "%", (0, 100), "relative_humidity",
             checks=Checks(slack=5, spike=30, jump=70, stuck=True, rests=(90, 100)), usual_range=(1.05, 105),
             aliases=("rh", "humidity", "hum", "rel_humidity", "relative_humidity_2m", "out_hum", "vochtigheid",
                      "luftfeuchte", "luftfeuchtigkeit", "humidité", "humedad", "vlhkost"),
             typical_error=9, grib=Grib({(0, 1, 1): "RH"}, AT_2_M)),
    Variable("specific_humidity", "g/kg", (0, 50), "specific_humidity",
             grib=Grib({(0, 1, 0): "SPFH"}, AT_2_M, scale=1000)),
    Variable("wind_u", "m/s", (-80, 80), "eastward_wind", "mean",
             typical_error=1.5, grib=Grib({(0, 2, 2): "UGRD"}, AT_10_M)),
    Variable("wind_v", "m/s", (-80, 80), "northward_wind", "mean",
             typical_error=1.5, grib=Grib({(0, 2, 3): "VGRD"}, AT_10_M)),
    Variable("wind_speed", "m/s", (0, 80), "wind_speed", "mean",
             checks=Checks(jump=30, stuck=True, rests=(0, 0.6)), usual_range=(0, 45),
             aliases=("wind", "ws", "wspd", "wind_speed_10m", "wind_speed_avg", "avg_wind_speed", "wind_avg", "ff",
                      "windsnelheid", "windgeschwindigkeit"),
             typical_error=1.4, grib=Derived(("wind_u", "wind_v"), np.hypot)),
    Variable("wind_direction", "degree", (0, 360), "wind_from_direction",
             aliases=("wind_dir", "wd", "wdir", "wind_direction_10m"),
             typical_error=35, circular=True, grib=Derived(("wind_u", "wind_v"), _direction_from)),
    Variable("wind_gust", "m/s", (0, 115), "wind_speed_of_gust", "max",
             aliases=("gust", "gust_speed", "wind_gusts", "wind_gusts_10m"),
             typical_error=2.2, grib=Grib({(0, 2, 22): "GUST"}, SURFACE)),
    Variable("precipitation", "mm", (0, 400), "lwe_thickness_of_precipitation_amount", "sum",
             aliases=("rain", "rainfall", "precip", "prcp", "rr", "neerslag", "niederschlag", "pluie",
                      "lluvia", "srážky"),
             typical_error=0.2, estimate="mean", grib=Grib({(0, 1, 8): "APCP"}, SURFACE, window="acc", rounding=0.125)),
    Variable("snowfall", "mm", (0, 1000), "thickness_of_snowfall_amount", "sum",
             estimate="mean", grib=Grib({(0, 1, 29): "ASNOW"}, SURFACE, scale=1000, window="acc", rounding=1)),
    Variable("pressure", "hPa", (450, 1100), "surface_air_pressure",
             checks=Checks(spike=3, jump=15, stuck=True), usual_range=(450, 1100),
             aliases=("station_pressure", "station_level_pressure", "surface_pressure", "air_pressure", "pres"),
             lapse_per_m=-0.11, grib=Grib({(0, 3, 0): "PRES"}, SURFACE, scale=0.01)),
    Variable("sea_level_pressure", "hPa", (850, 1100), "air_pressure_at_mean_sea_level",
             checks=Checks(spike=3, jump=15, stuck=True), usual_range=(850, 1100),
             aliases=("mslp", "slp", "pressure_msl"),
             grib=Grib({(0, 3, 1): "PRMSL", (0, 3, 198): "MSLMA"}, SEA_LEVEL, scale=0.01)),
    Variable("radiation", "W/m²", (0, 1600), "surface_downwelling_shortwave_flux_in_air", "mean",
             checks=Checks(slack=30, stuck=True, rests=(0, 30)), typical_error=50,
             aliases=("solar_radiation", "solar_insolation", "solar_rad", "global_radiation",
                      "shortwave_radiation", "ghi"),
             grib=Grib({(0, 4, 7): "DSWRF", (0, 4, 192): "DSWRF"}, SURFACE, window="ave", rounding=10)),
    Variable("longwave_radiation", "W/m²", (0, 700), "surface_downwelling_longwave_flux_in_air", "mean",
             typical_error=20,
             grib=Grib({(0, 5, 3): "DLWRF", (0, 5, 192): "DLWRF"}, SURFACE, window="ave", rounding=1)),
    Variable("cloud_cover", "%", (0, 100), "cloud_area_fraction",
             typical_error=25, grib=Grib({(0, 6, 1): "TCDC"}, ATMOSPHERE, window="ave", rounding=1)),
    Variable("precipitable_water", "mm", (0, 130), "lwe_thickness_of_atmosphere_mass_content_of_water_vapor",
             grib=Grib({(0, 1, 3): "PWAT"}, ATMOSPHERE_AS_LAYER)),
    Variable("cape", "J/kg", (0, 15_000), "atmosphere_convective_available_potential_energy",
             typical_error=200, grib=Grib({(0, 7, 6): "CAPE"}, SURFACE)),
    Variable("helicity", "m²/s²", (-5000, 5000), "atmosphere_helicity",
             typical_error=50, grib=Grib({(0, 7, 8): "HLCY"}, LOWEST_3_KM)),
    Variable("height_500hpa", "m", (4300, 6300), "geopotential_height",
             typical_error=10, grib=Grib({(0, 3, 5): "HGT"}, AT_500_HPA)),
    Variable("orography", "m", (-500, 9000), "surface_altitude", grib=Grib({(0, 3, 5): "HGT"}, SURFACE)),
)
# fmt: on

VARIABLES = {variable.name: variable for variable in _TABLE}
