"""A crop as CF NetCDF bytes, and back."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from fieldcast.common.cf import HDF5, UDUNITS
from fieldcast.common.times import iso
from fieldcast.nwp.assembly import Crop
from fieldcast.nwp.geometry import ModelGrid, projection
from fieldcast.variables import VARIABLES

DECIMALS = 3
DIMENSIONS = ("valid_time", "y", "x")


def to_netcdf(crop: Crop, source: str) -> bytes:
    """Return a crop's file; equal crops give equal bytes."""
    # A file that HDF5 makes in memory holds the time of day.
    with HDF5, TemporaryDirectory() as folder:
        with netCDF4.Dataset(path := Path(folder, "crop.nc"), "w") as file:
            _write(file, crop, source)
        return path.read_bytes()


def from_netcdf(data: bytes) -> xr.Dataset:
    """Return a file's variables over (valid_time, y, x), wholly in memory. Times are UTC."""
    with HDF5, netCDF4.Dataset("crop.nc", memory=data) as file:
        file.set_auto_mask(False)
        arrays = {name: (array.dimensions, array[:]) for name, array in file.variables.items() if name in VARIABLES}
        start = np.datetime64(file.getncattr("init_time").removesuffix("Z"), "us")
        times = start + file["valid_time"][:].astype("timedelta64[h]")
        axes = {"valid_time": times, "y": file["y"][:], "x": file["x"][:]}
        return xr.Dataset(arrays, axes, {name: file.getncattr(name) for name in file.ncattrs()})


def _write(file: netCDF4.Dataset, crop: Crop, source: str) -> None:
    grid, hours = crop.cut.grid, f"hours since {iso(crop.init_time)}"
    grids = {"model_grid": crop.cut.domain.model_dump_json(), "crop_grid": grid.model_dump_json()}
    file.setncatts({"Conventions": "CF-1.10", "source": source, "init_time": iso(crop.init_time)} | grids)
    axes = zip(DIMENSIONS, (np.array(crop.leads, np.int32), *grid.axes()), _axes(grid, hours), strict=True)
    for name, values, (standard_name, units) in axes:
        file.createDimension(name, len(values))
        _add(file, name, values, (name,), {"standard_name": standard_name, "units": units})
    _add(file, "init_time", np.int32(0), (), {"standard_name": "forecast_reference_time", "units": hours})
    mapping = projection(grid.proj).crs.to_cf() if grid.proj else {"grid_mapping_name": "latitude_longitude"}
    _add(file, "crs", np.int32(0), (), mapping)
    for name, values in crop.arrays.items():
        variable = VARIABLES[name]
        facts = {"standard_name": variable.cf_name, "units": variable.unit.translate(UDUNITS)}
        facts |= {"grid_mapping": "crs", "coordinates": "init_time"}
        packing = {"compression": "zlib", "complevel": 1, "least_significant_digit": DECIMALS, "fill_value": np.nan}
        # HDF5 would otherwise hold a copy of every variable until the file is closed.
        packing |= {"chunk_cache": 1}
        _add(file, name, values, DIMENSIONS[-values.ndim :], facts, **packing)


def _axes(grid: ModelGrid, hours: str) -> list[tuple[str, str]]:
    if grid.proj:
        return [("time", hours), ("projection_y_coordinate", "m"), ("projection_x_coordinate", "m")]
    return [("time", hours), ("latitude", "degrees_north"), ("longitude", "degrees_east")]


def _add(
    file: netCDF4.Dataset, name: str, values: Any, dimensions: tuple[str, ...], facts: dict[str, Any], **packing: Any
) -> None:
    array = file.createVariable(name, values.dtype, dimensions, **packing)
    array.setncatts(facts)
    array[...] = values
