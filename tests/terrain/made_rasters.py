"""Rasters with heights that a test chooses, and Copernicus DEM tiles laid out as the real ones are."""

import numpy as np
import rasterio
from affine import Affine
from pyproj import Transformer
from rasterio.io import MemoryFile
from rasterio.warp import transform_bounds

from fieldcast.region import Region


def hills(lat, lon):
    """Smooth ground that is continuous around the globe."""
    return 600 + 200 * np.sin(np.radians(lat * 900)) + 150 * np.cos(np.radians(lon * 720))


def geotiff(values, transform, crs="EPSG:4326", *, unit=None, point=False, **profile):
    layout = {"driver": "GTiff", "height": values.shape[0], "width": values.shape[1], "count": 1, "dtype": values.dtype}
    with MemoryFile() as file:
        with file.open(**layout | profile, transform=transform, crs=crs) as raster:
            raster.write(values, 1)
            raster.units = [unit or ""] * raster.count
            raster.update_tags(AREA_OR_POINT="Point" if point else "Area")
        return file.read()


def write_dem(path, box, ground=hills, *, crs="EPSG:4326", pixels=300, **profile):
    """Write `ground`, a function of latitude and longitude, over a box."""
    transform = rasterio.transform.from_bounds(*transform_bounds("EPSG:4326", crs, *box), pixels, pixels)
    centres = np.meshgrid(np.arange(pixels) + 0.5, np.arange(pixels) + 0.5)
    lon, lat = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(*transform * centres)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(geotiff(ground(lat, lon).astype(np.float32), transform, crs, **profile))
    return path


def copernicus_tile(south, west, ground=hills, rows=240):
    """Pixel centres sit on whole degrees, the south row and east column are left out, and pixels widen past 50°."""
    columns = rows * 2 // 3 if south >= 50 or south < -50 else rows
    lat, lon = np.meshgrid(south + 1 - np.arange(rows) / rows, west + np.arange(columns) / columns, indexing="ij")
    transform = Affine(1 / columns, 0, west - 0.5 / columns, 0, -1 / rows, south + 1 + 0.5 / rows)
    return geotiff(ground(lat, lon).astype(np.float32), transform, point=True)


def copernicus_key(corner, metres=90):
    """Return the key of a corner such as N49_00_E016, for a FIELDCAST_DEM_URL that ends in /{metres}."""
    name = f"Copernicus_DSM_COG_{ {30: 10, 90: 30}[metres] }_{corner}_00_DEM"
    return f"/{metres}/{name}/{name}.tif"


def region_on(bbox, **grid):
    return Region.model_validate({"name": "test", "forecast": {"source": "gfs"}, "grid": {"bbox": bbox} | grid})
