"""Forecasts whose every value is known, written straight into a store."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from fieldcast.issuing.manifests import manifest_key, stem
from fieldcast.products.geotiff import bands_to_geotiff, to_geotiff
from fieldcast.stations.health import station_health
from fieldcast.store.parquet import to_parquet
from fieldcast.terrain.grid import grid_for
from fieldcast.terrain.settings import GridSettings
from fieldcast.variables import VARIABLES
from fieldcast_schemas.alerts import Alert
from fieldcast_schemas.base import ForecastKey
from fieldcast_schemas.manifest import Frost, Ground, Manifest, MapFile, Night

HOUR = timedelta(hours=1)
BOX = (16.0, 49.0, 16.2, 49.1)
INSIDE = {"latitude": 49.05, "longitude": 16.1}
SHIFTS = {"value": 0, "q10": -1, "q90": 1, "raw": 3}


def hours_ago(hours):
    return datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - hours * HOUR


def publish(store, init_time, *, region="r", leads=6, level=0, box=BOX, variable="temperature", field=None, **facts):
    """Each cell and station has `level` plus its lead in hours; `field` adds to the cells. With no box, no map.

    `lons` moves the two stations. `night` is a start and an end: its minimum is `level`, at them and in one field.
    """
    key = ForecastKey(region=region, init_time=init_time, issue_time=init_time)
    times, values = [init_time + lead * HOUR for lead in range(1, leads + 1)], level + np.arange(1.0, leads + 1)
    sites = pd.DataFrame(
        {"lat": [50.0, 51.0], "lon": facts.pop("lons", 17.0), "elevation": 200.0},
        pd.Index(["101", "102"], name="station"),
    )
    rows = pd.DataFrame({"variable": variable, "valid_time": times} | {k: values + by for k, by in SHIFTS.items()})
    observed = pd.DataFrame({"station": "101", "time": [init_time], "variable": variable, "value": 1.0})
    observed = observed.assign(flag="good", reason="")
    ground, maps = None, []
    if box:
        grid = grid_for(GridSettings(bbox=box, resolution=facts.pop("resolution", 500)))
        cells = values[:, None, None] + (field(grid) if field else np.zeros(grid.shape))
        relief = np.stack([np.where(np.isnan(cells[0]), np.nan, 300), np.zeros(grid.shape)])
        data = bands_to_geotiff(relief, grid, ["elevation", "hill_shade"], ["m", "1"], {"grid": grid.model_dump_json()})
        relief = store.put(f"{region}/relief/relief", ".tif", data)
        ground = Ground(bbox=grid.edges(), resolution=grid.resolution, relief=relief, credit=None)
        for statistic, shift in SHIFTS.items():
            file = store.put(stem(key, "maps"), ".tif", to_geotiff(cells + shift, grid, times, "", {}))
            maps.append(MapFile(variable=variable, statistic=statistic, file=file))

    def table(content):
        return store.put(stem(key, "stations"), ".parquet", to_parquet(content))

    if night := facts.pop("night", None):
        (start, end), whole = night, times[-1] >= night[1]
        low = {
            "night_start": start,
            "valid_time": end,
            "coldest_time": end,
            "whole": whole,
            "below_0": float(level < 0),
        }
        low |= {name: level + shift for name, shift in SHIFTS.items()}
        facts["frost"] = Frost(
            nights=[Night(start=start, end=end, whole=whole)],
            thresholds={"below_0": 0},
            stations=table(pd.DataFrame({"station": sites.index, "variable": "night_minimum"} | low)),
            fields=table(pd.DataFrame({"field": ["north"], "lat": 49.01234, "lon": 16.01234, "mean": level} | low)),
            outlines=None,
            maps=[],
        )
    usual = {"source": "gfs", "simulated": False, "timezone": "Europe/Prague", "degraded": [], "notes": []}
    manifest = Manifest(
        **dict(key),
        **usual | facts,
        published_at=init_time,
        expires_at=times[-1],
        valid_times=times,
        units={variable: VARIABLES[variable].unit},
        observed_until=None,
        model_version=None,
        code_version="0",
        inputs=store.put(stem(key, "inputs"), ".json", b"{}"),
        stations=table(pd.concat([rows.assign(station=name) for name in sites.index])),
        maps=maps,
        picture=None,
        ground=ground,
        health=table(station_health(sites, observed)),
        observations=table(observed),
    )
    return store.record(manifest_key(key), manifest)


def alert(place, end):
    """Return a frost alert for a night that ends at a time."""
    start = end - 15 * HOUR
    night = {"kind": "frost", "variable": "night_minimum", "unit": "°C", "start": start, "end": end, "time": end}
    numbers = {"lat": 49, "lon": 16, "raw": 2, "value": -1, "q10": -2, "q90": 0}
    about = {"region": "r", "init_time": start, "issue_time": start, "simulated": False}
    return Alert(**night, **numbers, **about, place_kind="field", place=place, status="active", supersedes=None)
