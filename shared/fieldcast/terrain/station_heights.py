"""Heights for stations whose list gives none."""

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.common.fingerprints import fingerprint_of_files
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.terrain.dem import heights_at
from fieldcast.terrain.rasters import raster_files
from fieldcast_schemas.base import Record


class Heights(Record):
    """Downloaded heights, in the order of the positions that their key was made from."""

    metres: list[float]


def station_heights(region: Region, lat: Floats, lon: Floats, store: Store | None) -> Floats:
    """Return heights from the region's DEM at its own resolution, else from the Copernicus DEM; NaN if unknown."""
    if region.grid and region.grid.dem:
        return heights_at(lat, lon, raster_files(region.grid.dem, "dem"), region.grid.dem_unit)
    key = f"{region.name}/terrain/stations-{fingerprint_of_files([], lat.tolist(), lon.tolist())}.json"
    if store and (known := store.find(key, Heights)):
        return np.array(known.metres)
    from fieldcast.terrain.copernicus import copernicus_at, downloads_allowed

    if not downloads_allowed():
        return np.full(len(lat), np.nan)
    heights = Heights(metres=copernicus_at(lat, lon).tolist())
    return np.array((store.record(key, heights) if store else heights).metres)
