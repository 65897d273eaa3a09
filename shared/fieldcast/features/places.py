"""The features that any place has, be it a station or a map cell."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.common.seconds import DAY_S, HOUR_S
from fieldcast.features.panel import Moments, Panel
from fieldcast.variables import VARIABLES, Variable

YEAR_S = 365.25 * DAY_S
TERRAIN_SHAPE = ["slope_north", "slope_east", "position_near", "position_far"]


def place_features(variable: Variable, moments: Moments, sites: pd.DataFrame, fields: Mapping[str, Floats]) -> Panel:
    """Return the features of places, given the weather model's fields there as (moment, place)."""
    return Panel(moments, _site(sites) | _time(moments) | model_features(variable, sites, fields))


def model_features(variable: Variable, sites: pd.DataFrame, fields: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return `raw`, `base` and the `nwp` inputs, from fields of any shape that ends in the places."""
    raw, elevation = fields[variable.name], sites["elevation"].to_numpy(np.float32)
    columns = {"raw": raw, "base": raw}
    if "orography" in fields:
        columns["nwp.relief"] = relief = elevation - fields["orography"]
        columns["base"] = raw + np.float32(variable.lapse_per_m) * np.where(np.isnan(relief), 0, relief)
    for name, values in fields.items():
        if name not in VARIABLES and name.startswith(f"{variable.name}_"):
            # Another model's forecast of the target tells most as its disagreement with this one.
            columns[f"nwp.rival.{name}"] = values - raw
        elif name != "orography" and not (name in VARIABLES and VARIABLES[name].circular):
            columns[f"nwp.{name}"] = values
    if rivals := [values for name, values in columns.items() if name.startswith("nwp.rival.")]:
        count = np.isfinite(rivals).sum(axis=0, dtype=np.float32).clip(1)
        columns["nwp.rivals_mean"] = mean = np.nansum(rivals, axis=0) / count
        columns["nwp.rivals_spread"] = np.sqrt(np.nansum((rivals - mean) ** 2, axis=0) / count)
    columns[f"nwp.{variable.name}"] = columns["base"]
    return columns


def like_stations(places: Panel, stations: Panel) -> Panel:
    """Return places with no disagreement among models, as the stations have when only earlier runs had a rival."""
    agreed = {name: np.zeros((1, 1), np.float32) for name in stations.columns if name.startswith("nwp.rivals_")}
    return replace(places, columns=agreed | places.columns)


def site_panel(sites: pd.DataFrame) -> Panel:
    """Return only where places are, at no time."""
    never = np.empty(0, np.int64)
    return Panel(Moments(never, never, never), _site(sites))


def _site(sites: pd.DataFrame) -> dict[str, Floats]:
    # Distances need a height for every place; a typical one does the least harm.
    if sites["elevation"].hasnans:
        sites = sites.assign(elevation=sites["elevation"].fillna(sites["elevation"].median()).fillna(0))
    names = ["lat", "lon", "elevation", *TERRAIN_SHAPE]
    cover = {
        f"site.cover.{name}": np.nan_to_num(sites[name].to_numpy(np.float32))[None]
        for name in sites
        if name.startswith("land_cover_")
    }
    return {f"site.{name}": sites[name].to_numpy(np.float32)[None] for name in names} | cover


def _time(moments: Moments) -> dict[str, Floats]:
    day, year = 2 * np.pi * moments.valid_time / DAY_S, 2 * np.pi * moments.valid_time / YEAR_S
    columns = {
        "lead": np.log1p(np.maximum(moments.valid_time - moments.init_time, 0) / HOUR_S),
        "day_sin": np.sin(day),
        "day_cos": np.cos(day),
        "year_sin": np.sin(year),
        "year_cos": np.cos(year),
    }
    # Rounded, so that an hour of the day is one value and not a cloud of them for trees to split.
    return {f"time.{name}": values.round(5).astype(np.float32)[:, None] for name, values in columns.items()}
