"""Copernicus DEM tiles from the public buckets, for regions that bring no DEM of their own."""

import math
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fieldcast.common import web
from fieldcast.common.arrays import Floats
from fieldcast.common.environment import Environment
from fieldcast.common.progress import progress
from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.terrain.dem import heights_at, heights_on
from fieldcast.terrain.grid import Grid
from fieldcast.terrain.rasters import UnreadableRasterError

# File names give the spacing in tenths of a second of arc.
NAME_CODES = {30: 10, 90: 30}
# Nine GLO-90 pixels give a cell's mean as well as GLO-30 does, for a ninth of the download.
GLO_90_FROM_M = 270
MAX_TILES = 1000
MAX_TILE_BYTES = 500_000_000
CONCURRENT_DOWNLOADS = 4
SEA_M = 0.0
REMEDY = "To work without it, set `dem` under [grid] to a local elevation raster."

Tile = tuple[int, int]
"""The latitude and longitude of the south-west corner."""


class DemSettings(Environment):
    """Where the tiles are."""

    dem_url: str = "https://copernicus-dem-{metres}m.s3.amazonaws.com"
    """`{metres}` stands for 30 or 90. The word `off` forbids downloads."""


def tile_path(tile: Tile, metres: int) -> str:
    """Return a tile's path within its bucket."""
    lat, lon = tile
    corner = f"{'S' if lat < 0 else 'N'}{abs(lat):02d}_00_{'W' if lon < 0 else 'E'}{abs(lon):03d}_00"
    name = f"Copernicus_DSM_COG_{NAME_CODES[metres]}_{corner}_DEM"
    return f"/{name}/{name}.tif"


def downloads_allowed() -> bool:
    """Return whether the user lets tiles be fetched."""
    return DemSettings.load().dem_url.lower() != "off"


def copernicus_on(grid: Grid) -> Floats:
    """Return each cell's mean height. The sea has no tiles, and is at 0 m as it is within coastal tiles."""
    lat, lon = grid.padded(1).axes()
    east = np.unwrap(lon, period=360)
    tiles = [
        (south, (west + 180) % 360 - 180)
        for south in range(math.floor(lat[-1]), math.floor(lat[0]) + 1)
        for west in range(math.floor(east[0]), math.floor(east[-1]) + 1)
    ]
    return _heights(partial(heights_on, grid), tiles, (90, 30) if grid.resolution >= GLO_90_FROM_M else (30, 90))


def copernicus_at(lat: Floats, lon: Floats) -> Floats:
    """Return the height at points, from GLO-90."""
    # Pixel centres sit on whole degrees, so a tile reaches half a pixel north and west of its name. Pixels are
    # 3 seconds high and up to 30 wide.
    tiles = {
        (math.floor(north - 1.5 / 3600), (math.floor(east + reach) + 180) % 360 - 180)
        for north, east in zip(lat, lon, strict=True)
        for reach in (0, 15 / 3600)
    }
    return _heights(partial(heights_at, lat, lon), sorted(tiles), (90, 30))


def _heights(read: Callable[[Iterable[Path]], Floats], tiles: list[Tile], products: Iterable[int]) -> Floats:
    if not downloads_allowed():
        raise InputError(f"FIELDCAST_DEM_URL is off, so the Copernicus DEM is not fetched. {REMEDY}")
    if len(tiles) > MAX_TILES:
        raise InputError(
            f"The region needs {len(tiles):,} Copernicus DEM tiles, over the limit of {MAX_TILES:,}. {REMEDY}"
        )
    try:
        with closing(_files(tiles, products)) as files:
            return np.nan_to_num(read(files), nan=SEA_M)
    except UnreadableRasterError as error:
        raise SourceUnavailableError(
            f"The Copernicus DEM's tile {error.path.name} arrived damaged; try again later. {REMEDY}"
        ) from None


def _files(tiles: list[Tile], products: Iterable[int]) -> Generator[Path, None, None]:
    """Yield each land tile as a file that lasts until the next is asked for."""
    base, found = DemSettings.load().dem_url.rstrip("/"), False
    with TemporaryDirectory(prefix="fieldcast-dem-") as folder, ThreadPoolExecutor(CONCURRENT_DOWNLOADS) as pool:
        files = pool.map(lambda tile: _download(base, tile, products, Path(folder)), tiles)
        try:
            for file in filter(None, progress(files, "Fetching terrain", total=len(tiles))):
                found = True
                yield file
                file.unlink()
        finally:
            pool.shutdown(cancel_futures=True)
    if not found:
        raise SourceUnavailableError(
            "The Copernicus DEM has no tile for this region: it is all open sea, its latitudes and longitudes are "
            f"swapped, or FIELDCAST_DEM_URL is wrong. {REMEDY}"
        )


def _download(base: str, tile: Tile, products: Iterable[int], folder: Path) -> Path | None:
    # GLO-30 leaves out some countries, so only a tile that neither product has is sea.
    for metres in products:
        path = tile_path(tile, metres)
        file = folder / Path(path).name
        try:
            with file.open("wb") as opened:
                web.download(base.replace("{metres}", str(metres)) + path, opened, max_bytes=MAX_TILE_BYTES)
        except web.NotFoundError:
            continue
        except web.WebError as error:
            raise SourceUnavailableError(f"Cannot fetch the Copernicus DEM: {error}. {REMEDY}") from None
        return file
    return None
