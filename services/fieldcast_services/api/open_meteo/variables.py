"""Open-Meteo's names and units for a forecast's layers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fieldcast.errors import InputError
from fieldcast.serving.forecast import Forecast, Layer, Quantity
from fieldcast_services.api.open_meteo.query import Options

NAMES = {
    "temperature": ("temperature_2m",),
    "temperature_min": ("temperature_2m_min",),
    "temperature_max": ("temperature_2m_max",),
    "dew_point": ("dew_point_2m", "dewpoint_2m"),
    "relative_humidity": ("relative_humidity_2m", "relativehumidity_2m"),
    "wind_speed": ("wind_speed_10m", "windspeed_10m"),
    "wind_gust": ("wind_gusts_10m", "windgusts_10m"),
    "wind_u": ("wind_u_component_10m",),
    "wind_v": ("wind_v_component_10m",),
    "pressure": ("surface_pressure",),
    "sea_level_pressure": ("pressure_msl",),
    "radiation": ("shortwave_radiation",),
    "cloud_cover": ("cloud_cover", "cloudcover"),
}
"""Where they differ from ours. A second one is an older spelling that clients still send."""
WIND_UNITS = {"kmh": ("km/h", 3.6), "ms": ("m/s", 1), "mph": ("mp/h", 1 / 0.44704), "kn": ("kn", 3600 / 1852)}
MM_PER_INCH = 25.4


@dataclass(frozen=True)
class Column:
    """A variable of the reply: its layer's value times `scale`, plus `offset`."""

    layer: Layer
    statistic: str
    unit: str
    scale: float = 1
    offset: float = 0
    over_day: Callable[..., Any] | None = None

    @property
    def decimals(self) -> int:
        return 3 if self.unit == "inch" else 2


def columns(forecast: Forecast, options: Options, section: str) -> dict[str, Column]:
    """Return the variables that one of `hourly`, `daily` and `current` asks for."""
    offered, names = _hourly(forecast, options), getattr(options, section)
    offered = _daily(offered) if section == "daily" else offered
    if unknown := [name for name in names if name not in offered]:
        raise InputError(
            f"'{forecast.manifest.region}' has no {section} variable '{unknown[0][:60]}'; it has {', '.join(offered)}."
        )
    return {name: offered[name] for name in names}


def _hourly(forecast: Forecast, options: Options) -> dict[str, Column]:
    offered: dict[str, Column] = {}
    for layer in forecast.layers.values():
        names = NAMES.get(layer.name, (layer.name,))
        if layer.threshold is not None:
            # The thresholds come warmest first.
            names = (*["frost_probability"] * ("frost_probability" not in offered), f"frost_probability_{layer.name}")
        for name in names:
            for statistic in layer.statistics:
                offered[name + Quantity(layer, statistic).suffix] = Column(layer, statistic, *_unit(layer, options))
    return offered


def _daily(hourly: dict[str, Column]) -> dict[str, Column]:
    daily = {name: column for name, column in hourly.items() if column.layer.nightly}
    for name, column in hourly.items():
        if column.statistic == "value" and not column.layer.nightly:
            rule = column.layer.variable.hourly
            for word in [rule] if rule in ("sum", "min", "max") else ["min", "max", "mean"]:
                over_day = name if name.endswith(f"_{word}") else f"{name}_{word}"
                # A target that is itself the extreme also sees between the hours, so it keeps its name.
                if over_day == name or over_day not in hourly:
                    daily[over_day] = replace(column, over_day=getattr(np, word))
    return daily


def _unit(layer: Layer, options: Options) -> tuple[str, float, float]:
    unit = layer.variable.unit
    if layer.threshold is not None:
        return "%", 100, 0
    if unit == "°C" and options.temperature_unit == "fahrenheit":
        return "°F", 1.8, 32
    if unit == "m/s":
        return *WIND_UNITS[options.wind_speed_unit], 0
    if layer.variable.hourly == "sum" and options.precipitation_unit == "inch":
        return "inch", 1 / MM_PER_INCH, 0
    return ("cm", 0.1, 0) if layer.name == "snowfall" else (unit, 1, 0)
