"""A forecast's files, and its maps as tiles."""

from pathlib import Path
from threading import Lock
from typing import IO, Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from fieldcast.errors import InputError, NotPublishedError
from fieldcast.products.export import named_objects
from fieldcast.products.spreadsheet import to_csv
from fieldcast.sections import suggestion
from fieldcast.serving.forecast import MINIMUM, Forecast
from fieldcast.serving.legend import legend, value_range
from fieldcast.serving.netcdf import write_netcdf
from fieldcast.serving.reader import Reader
from fieldcast.serving.tiles import Tile, coloured, sample, shaded
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Ground, Statistic
from fieldcast_services.api.shared import OfRun, Reading

router = APIRouter(prefix="/v1/regions/{region}/runs/{run}", tags=["Files and tiles"])

MEDIA_TYPES = {
    ".tif": "image/tiff; application=geotiff; profile=cloud-optimized",
    ".nc": "application/x-netcdf",
    ".csv": "text/csv; charset=utf-8",
    ".png": "image/png",
    ".geojson": "application/geo+json",
}
MOST_ZOOM = 20
PNG: dict[int | str, dict[str, object]] = {200: {"content": {"image/png": {}}}}
Zoom = Annotated[int, InPath(ge=0, le=MOST_ZOOM)]
Index = Annotated[int, InPath(ge=0, le=2**MOST_ZOOM)]
Bound = Annotated[float | None, Query(ge=-1e5, le=1e5, description="Of the colours. Default: the forecast's own.")]
Scale = Annotated[int, Query(ge=1, le=2, description="2 gives 512 pixels, for dense screens.")]
# Converting takes a core for seconds, and the point queries need one.
_one_conversion = Lock()


def file_names(forecast: Forecast) -> list[str]:
    """Return what can be downloaded."""
    mapped = (name for name, statistic in forecast.maps if statistic == "value" and forecast.manifest.ground)
    cubes = [f"{name}.nc" for name in mapped if name == MINIMUM or name in forecast.manifest.units]
    return [*_objects(forecast), *cubes]


@router.head("/files/{name}", include_in_schema=False)
@router.get("/files/{name}", responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}})
def file(reader: Reading, forecast: OfRun, run: str, name: str) -> FileResponse:
    """A GeoTIFF, a CF NetCDF file or a CSV table. Byte ranges work, so GDAL can read a part."""
    if name not in (names := file_names(forecast)):
        raise NotPublishedError(f"This forecast has no file '{name}'; {suggestion(name, names)}")
    scratch, manifest = _scratch(reader, forecast, name), forecast.manifest
    return FileResponse(
        scratch.name,
        media_type=MEDIA_TYPES[Path(name).suffix],
        filename=f"{manifest.region}-{manifest.init_time:%Y%m%dT%HZ}-{name}",
        # Replicas must agree on it, which they would not on one made from a scratch file's time.
        headers=_lifetime(run) | {"ETag": f'"{forecast.digest}-{name}"'},
        # Keeps the file until it is sent, even if the cache lets go of it.
        background=BackgroundTask(scratch.flush),
    )


@router.get("/tiles/hill_shade/{z}/{x}/{y}.png", response_class=Response, responses=PNG)
def hill_shade(reader: Reading, forecast: OfRun, run: str, z: Zoom, x: Index, y: Index, scale: Scale = 1) -> Response:
    """An XYZ tile of shadow and light, to lay over the others."""
    png = shaded(reader.rasters, _ground(forecast), Tile(z, x, y, 256 * scale))
    return Response(png, media_type="image/png", headers=_lifetime(run))


@router.get("/tiles/{layer}/{band}/{z}/{x}/{y}.png", response_class=Response, responses=PNG)
def tile(
    reader: Reading,
    forecast: OfRun,
    run: str,
    layer: str,
    band: Annotated[int, InPath(ge=1, description="The hour or the night, counted from 1.")],
    z: Zoom,
    x: Index,
    y: Index,
    statistic: Statistic = "value",
    low: Bound = None,
    high: Bound = None,
    scale: Scale = 1,
) -> Response:
    """An XYZ tile. For a probability, `raw` is 1 where the weather model's minimum is below the threshold, else 0."""
    found, ground = forecast.layer(layer), _ground(forecast)
    verdict = found.threshold if statistic == "raw" else None
    if not (ref := forecast.maps.get((layer if verdict is None else MINIMUM, statistic))):
        raise NotPublishedError(f"'{layer}' has no {statistic}.")
    if band > (count := len(forecast.times(nightly=found.nightly))):
        raise NotPublishedError(f"'{layer}' has {count} bands in this forecast.")
    if low is None and high is None:
        low, high = value_range(reader, forecast, found)
    elif low is None or high is None or high - low < 0.01:
        raise InputError("Give both low and high, with high at least 0.01 above low.")
    values = sample(reader.rasters, ground, ref, band - 1, Tile(z, x, y, 256 * scale))
    if verdict is not None:
        values = np.where(np.isnan(values), np.nan, values < verdict)
    return Response(coloured(values, legend(found, low, high)), media_type="image/png", headers=_lifetime(run))


def _objects(forecast: Forecast) -> dict[str, ObjectRef]:
    manifest = forecast.manifest
    further = {
        "fields.geojson": manifest.frost and manifest.frost.outlines,
        "health.csv": manifest.health,
        "observations.csv": manifest.observations,
        "relief.tif": manifest.ground and manifest.ground.relief,
    }
    return named_objects(manifest) | {name: ref for name, ref in further.items() if ref}


def _scratch(reader: Reader, forecast: Forecast, name: str) -> IO[bytes]:
    ref = _objects(forecast).get(name)
    if ref and not name.endswith(".csv"):
        return reader.rasters.fetched(ref)

    def convert(path: Path) -> None:
        with _one_conversion:
            if ref:
                table = from_parquet(reader.store.get(ref))
                path.write_bytes(to_csv(table, simulated=forecast.manifest.simulated))
            else:
                grid = reader.rasters.grid(_ground(forecast).relief)
                write_netcdf(path, reader.rasters, forecast, forecast.layer(Path(name).stem), grid)

    return reader.rasters.scratch(f"{forecast.digest}/{name}", convert)


def _ground(forecast: Forecast) -> Ground:
    if forecast.manifest.ground is None:
        raise NotPublishedError(f"'{forecast.manifest.region}' has no maps; its region file has no [grid].")
    return forecast.manifest.ground


def _lifetime(run: str) -> dict[str, str]:
    # Not for good: a store can be emptied, and the same id made again from other inputs.
    return {"Cache-Control": "no-cache" if run == "latest" else "private, max-age=3600"}
