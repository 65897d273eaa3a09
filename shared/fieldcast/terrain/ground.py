"""A region's terrain: the ground at every cell of its map, built once and kept in the store, and at its stations."""

from dataclasses import dataclass, field
from threading import Lock

import numpy as np
import pandas as pd
import scipy
import structlog
from cachetools import LRUCache, cached
from rasterio.io import MemoryFile

from fieldcast.common.arrays import Floats
from fieldcast.common.fingerprints import fingerprint_of_files
from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.terrain import relief
from fieldcast.terrain.dem import describe_extent, heights_on
from fieldcast.terrain.grid import Grid, grid_for
from fieldcast.terrain.land_cover import class_shares
from fieldcast.terrain.rasters import raster_files
from fieldcast.terrain.settings import GridSettings
from fieldcast.terrain.station_heights import station_heights
from fieldcast_schemas.base import ObjectRef

SHAPE_COLUMNS = ["slope_north", "slope_east", "position_near", "position_far"]
LAYERS = ["elevation", *SHAPE_COLUMNS]
NEAR_M, FAR_M = 500, 2000
COVER_PREFIX = "land_cover_"
RECIPE = 1
"""Counts up when a release builds terrain differently, so that stored terrain is built again."""


@dataclass(frozen=True)
class Terrain:
    """Each layer is a float32 array of the grid's shape."""

    grid: Grid
    elevation: Floats
    """Metres above sea level. NaN where there is no map; the slopes and positions are 0 there."""
    slope_north: Floats
    """The rise towards the north in m/m."""
    slope_east: Floats
    position_near: Floats
    """Metres above the mean of the ground within about 500 m."""
    position_far: Floats
    """The same within about 2 km."""
    land_cover: dict[int, Floats] = field(default_factory=dict)
    """The share of each cell by class code; empty when the region gives none."""

    @property
    def lat(self) -> Floats:
        return np.broadcast_to(self.grid.axes()[0].astype(np.float32)[:, None], self.grid.shape)

    @property
    def lon(self) -> Floats:
        return np.broadcast_to(self.grid.axes()[1].astype(np.float32), self.grid.shape)

    def layers(self) -> dict[str, Floats]:
        """Return every layer by its name as a site column."""
        cover = {f"{COVER_PREFIX}{code}": share for code, share in self.land_cover.items()}
        return {name: getattr(self, name) for name in LAYERS} | cover

    def cells(self) -> pd.DataFrame:
        """Return the site columns of every cell, row by row."""
        columns = {"lat": self.lat, "lon": self.lon} | self.layers()
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def build_terrain(settings: GridSettings) -> Terrain:
    """Average the DEM onto the grid, and derive the ground's shape from it."""
    # Imported here, since the stages that only load a terrain need no HTTP client.
    from fieldcast.terrain.copernicus import copernicus_on

    grid = grid_for(settings)
    near, far = max(1, round(NEAR_M / grid.resolution)), max(2, round(FAR_M / grid.resolution))
    # A valley on the map's edge is known by the ground beyond it.
    wide, inner = grid.padded(far), np.s_[far:-far, far:-far]
    files = raster_files(settings.dem, "dem")
    heights = heights_on(wide, files, settings.dem_unit) if files else copernicus_on(wide)
    if np.isnan(heights[inner]).all():
        raise InputError(
            f"The DEM {files[0]} covers {describe_extent(files[0])} and has no heights in bbox = {list(settings.bbox)}"
            f"{f', nor have the other {len(files) - 1} tiles' if files[1:] else ''}. Check the order (west, south, "
            "east, north), give a DEM of this area, or remove `dem` to have the Copernicus DEM fetched."
        )
    heights = relief.fill_voids(heights, grid.resolution)
    shape = (*relief.slopes(heights, wide.cell_size()), relief.position(heights, near), relief.position(heights, far))
    elevation, north, east, position_near, position_far = (
        layer[inner].astype(np.float32) for layer in (heights, *shape)
    )
    cover = class_shares(grid, raster_files(settings.land_cover, "land_cover")) if settings.land_cover else {}
    return Terrain(grid, elevation, north, east, position_near, position_far, cover)


def stored_terrain(region: Region, store: Store) -> ObjectRef | None:
    """Return the region's terrain in the store, built on first use and whenever `[grid]` or its files change."""
    if (settings := region.grid) is None:
        return None
    files = raster_files(settings.dem, "dem") + raster_files(settings.land_cover, "land_cover")
    key = f"{region.name}/terrain/{fingerprint_of_files(files, RECIPE, settings.model_dump_json())}.json"
    return store.find(key, ObjectRef) or store.record(
        key, store.put(f"{region.name}/terrain/terrain", ".tif", _encode(build_terrain(settings)))
    )


@cached(LRUCache(maxsize=4), key=lambda store, ref: ref.sha256, lock=Lock())
def load_terrain(store: Store, ref: ObjectRef) -> Terrain:
    """Return stored terrain. Callers share it, so its arrays are read-only."""
    with MemoryFile(store.get(ref)) as file, file.open() as raster:
        values = raster.read()
        values.flags.writeable = False
        bands = dict(zip(raster.descriptions, values, strict=True))
        grid = Grid.model_validate_json(raster.tags()["grid"])
    layers = {name: bands.pop(name) for name in LAYERS}
    return Terrain(grid, **layers, land_cover={int(name.removeprefix(COVER_PREFIX)): bands[name] for name in bands})


def _encode(terrain: Terrain) -> bytes:
    bands = terrain.layers()
    with MemoryFile() as file:
        with file.open(**terrain.grid.geotiff_profile(len(bands)), compress="zstd", interleave="band") as raster:
            raster.descriptions = tuple(bands)
            raster.update_tags(grid=terrain.grid.model_dump_json())
            raster.write(np.stack(list(bands.values())))
        return bytes(file.read())


def station_sites(
    region: Region, stations: pd.DataFrame, terrain: Terrain | None, store: Store | None = None
) -> pd.DataFrame:
    """Return the station list with every site column.

    Where the terrain does not reach, slopes and positions are 0 and land cover is NaN. A missing elevation is read
    from the DEM, and its station is listed in `attrs["elevation_from_dem"]`; it stays NaN where no DEM reaches. With
    a store, heights that had to be downloaded are kept for later runs.
    """
    sites = stations.copy()
    lat, lon, given = (sites[name].to_numpy(float) for name in ("lat", "lon", "elevation"))
    sites[LAYERS] = np.nan
    if terrain is not None:
        for name, layer in terrain.layers().items():
            sites[name] = _interpolate(terrain, layer, lat, lon)
    sites[SHAPE_COLUMNS] = sites[SHAPE_COLUMNS].fillna(0.0)
    heights, missing = given.copy(), np.isnan(given)
    if missing.any():
        try:
            heights[missing] = station_heights(region, lat[missing], lon[missing], store)
        except SourceUnavailableError as error:
            structlog.get_logger().warning("Stations without an elevation get no height adjustment", cause=str(error))
    # A station in a void takes the height of the filled cells around it.
    sites["elevation"] = np.where(np.isnan(heights), sites["elevation"], heights)
    sites.attrs["elevation_from_dem"] = list(sites.index[missing & sites["elevation"].notna()])
    return sites


def _interpolate(terrain: Terrain, layer: Floats, lat: Floats, lon: Floats) -> Floats:
    """Interpolate a layer linearly between the cells that have ground."""
    at = np.array(terrain.grid.row_column(lat, lon)).reshape(2, -1)
    inside = ((at >= -0.5) & (at <= np.array(terrain.grid.shape)[:, None] - 0.5)).all(axis=0)
    ground = np.isfinite(terrain.elevation) & np.isfinite(layer)
    total, weight = (
        scipy.ndimage.map_coordinates(part, np.where(inside, at, 0), np.float64, order=1, mode="nearest")
        for part in (np.where(ground, layer, 0), ground.view(np.uint8))
    )
    values: Floats = total / np.where(inside & (weight > 0), weight, np.nan)
    return values
