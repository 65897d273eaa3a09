"""Which map a forecast's picture shows."""

from datetime import timedelta

import numpy as np
import pandas as pd
from rasterio.io import MemoryFile

from fieldcast.issuing.pins import Pins
from fieldcast.products.geotiff import read_band
from fieldcast.products.picture import draw_map
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast.terrain.ground import Terrain
from fieldcast_schemas.messages import GridsReady

FIRST_DAY = timedelta(hours=24)
LOWEST_MATTERS = ("temperature", "temperature_min", "surface_temperature")
THUMBNAIL_CELLS = 64


def preview(store: Store, pins: Pins, terrain: Terrain, grids: GridsReady, notes: list[str]) -> bytes:
    """Draw the first target at its most telling hour of the day ahead: the coldest, the windiest or the wettest."""
    variable, times = pins.region.targets[0], pd.DatetimeIndex(pins.run.valid_times)
    value, raw = (
        store.get(next(each.file for each in grids.maps if (each.variable, each.statistic) == (variable, statistic)))
        for statistic in ("value", "raw")
    )
    ahead = times >= min(grids.issue_time, times[-1])
    candidates = np.flatnonzero(ahead & (times < times[ahead][0] + FIRST_DAY))
    with MemoryFile(value) as file, file.open() as raster:
        small = raster.read((candidates + 1).tolist(), out_shape=(len(candidates), THUMBNAIL_CELLS, THUMBNAIL_CELLS))
    means = np.ma.masked_invalid(small).mean(axis=(1, 2))
    band = int(candidates[means.argmin() if variable in LOWEST_MATTERS else means.argmax()])

    table = from_parquet(store.get(grids.stations))
    rows = table[(table["variable"] == variable) & (table["valid_time"] == times[band])].set_index("station")
    stations = pins.station_sites(store)[["lat", "lon"]].join(rows[["value", "basis"]], how="inner")
    return draw_map(
        region=pins.region,
        variable=variable,
        init_time=grids.init_time,
        valid_time=pins.run.valid_times[band],
        raw=read_band(raw, band),
        value=read_band(value, band),
        terrain=terrain,
        stations=stations.assign(observed=stations["basis"] == "station"),
        notes=notes,
    )
