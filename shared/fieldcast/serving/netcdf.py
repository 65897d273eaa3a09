"""A layer's maps as one CF NetCDF file."""

from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from pyproj import CRS

from fieldcast.common.cf import HDF5, UDUNITS
from fieldcast.common.times import iso
from fieldcast.serving.forecast import MINIMUM, Forecast, Layer, Quantity
from fieldcast.serving.rasters import Rasters
from fieldcast.terrain.grid import Grid

SECONDS = {"units": "seconds since 1970-01-01T00:00:00Z", "calendar": "proleptic_gregorian"}


def write_netcdf(path: Path, rasters: Rasters, forecast: Forecast, layer: Layer, grid: Grid) -> None:
    """Write every statistic of a layer, a band at a time. With the night's minimum come the other nightly layers."""
    with HDF5:
        file = netCDF4.Dataset(path, "w")
    try:
        with HDF5:
            _describe(file, forecast, layer, grid)
        for each in forecast.quantities():
            if not (each.layer.nightly if layer.nightly else each.layer == layer):
                continue
            with rasters.open(forecast.maps[each.layer.name, each.statistic]) as raster:
                with HDF5:
                    array = _add_maps(file, each, grid)
                for band in range(raster.count):
                    values = raster.read(band + 1)
                    with HDF5:
                        array[band] = values
    finally:
        with HDF5:
            file.close()


def _add_maps(file: netCDF4.Dataset, quantity: Quantity, grid: Grid) -> Any:
    variable = quantity.layer.variable
    facts = {"long_name": quantity.label, "units": variable.unit.translate(UDUNITS)}
    facts |= {"standard_name": variable.cf_name} if variable.cf_name else {}
    facts |= {"cell_methods": "time: minimum"} if quantity.layer.name == MINIMUM else {}
    packing: dict[str, Any] = {"compression": "zlib", "complevel": 1, "chunksizes": (1, *np.minimum(grid.shape, 512))}
    array = file.createVariable(quantity.name, "f4", ("time", "lat", "lon"), fill_value=np.nan, **packing)
    # Each chunk is written whole, and HDF5 would keep tens of megabytes of them for every variable.
    array.set_var_chunk_cache(size=1)
    array.setncatts(facts | {"grid_mapping": "crs", "coordinates": "forecast_reference_time"})
    return array


def _describe(file: netCDF4.Dataset, forecast: Forecast, layer: Layer, grid: Grid) -> None:
    manifest, (lat, lon) = forecast.manifest, grid.axes()
    about = {"title": f"{layer.label}, {manifest.region}", "source": f"Fieldcast {manifest.code_version}"}
    about |= {"issue_time": iso(manifest.issue_time), "simulated": str(manifest.simulated).lower()}
    file.setncatts({"Conventions": "CF-1.10", **about, "comment": " ".join(each.detail for each in manifest.degraded)})

    def add(name: str, values: Any, dimensions: tuple[str, ...], **facts: Any) -> None:
        for dimension, size in zip(dimensions, np.shape(values), strict=True):
            if dimension not in file.dimensions:
                file.createDimension(dimension, size)
        array = file.createVariable(name, "f8", dimensions)
        array.setncatts(facts)
        array[...] = values

    times = [each.timestamp() for each in forecast.times(nightly=layer.nightly)]
    add("time", times, ("time",), standard_name="time", axis="T", **SECONDS)
    if layer.nightly and manifest.frost:
        nights = [(night.start.timestamp(), night.end.timestamp()) for night in manifest.frost.nights]
        add("time_bounds", nights, ("time", "bound"))
        file["time"].setncattr("bounds", "time_bounds")
    add("lat", lat, ("lat",), standard_name="latitude", units="degrees_north", axis="Y")
    add("lon", np.unwrap(lon, period=360), ("lon",), standard_name="longitude", units="degrees_east", axis="X")
    start = manifest.init_time.timestamp()
    add("forecast_reference_time", start, (), standard_name="forecast_reference_time", **SECONDS)
    add("crs", 0, (), **CRS.from_epsg(4326).to_cf())
