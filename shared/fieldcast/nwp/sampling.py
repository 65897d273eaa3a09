"""A crop's values at points."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from fieldcast.common.arrays import Floats, Ints
from fieldcast.nwp.geometry import ModelGrid
from fieldcast.nwp.netcdf import from_netcdf
from fieldcast.nwp.places import Places
from fieldcast.nwp.stored import StoredRun
from fieldcast.store.base import Store
from fieldcast.variables import VARIABLES

ROUNDING_CELLS = 1e-3

Method = Literal["bilinear", "nearest"]


def open_crop(store: Store, run: StoredRun) -> xr.Dataset:
    """Return a gridded run, in memory. Variables are (valid_time, y, x), and orography is (y, x)."""
    return from_netcdf(store.get(run.data))


def domain_of(crop: xr.Dataset) -> ModelGrid:
    """Return the whole grid that a crop was cut from."""
    return ModelGrid.model_validate_json(crop.attrs["model_grid"])


def sample(crop: xr.Dataset, lat: Floats, lon: Floats, names: Iterable[str], method: Method) -> dict[str, Floats]:
    """Return each variable as float32 (valid_time, point).

    A variable that the crop lacks is NaN, and so is a point that the model covers but the crop does not, as when a
    distant station was added after the run was stored. A point outside the model's domain is an `InputError`.
    """
    grid = ModelGrid.model_validate_json(crop.attrs["crop_grid"])
    row, column = grid.locate(lat, lon)
    beyond = ~grid.reaches(row, column, ROUNDING_CELLS)
    if beyond.any():
        domain, far = domain_of(crop), Places(np.asarray(lat)[beyond], np.asarray(lon)[beyond])
        far.require_within(domain)
        # Only at the model's own rim may the outermost cell stand in for a point just past it.
        inland = domain.reaches(*domain.locate(far.lat, far.lon), 0)
        beyond[beyond] = inland | ~grid.reaches(row[beyond], column[beyond])
    methods: dict[str, Method] = {name: "nearest" if VARIABLES[name].circular else method for name in names}
    stencils = {kind: _Stencil(grid, row, column, kind) for kind in set(methods.values())}
    sampled = {}
    for name, kind in methods.items():
        values = stencils[kind](crop.variables[name].values) if name in crop else np.full((1, len(row)), np.nan, "f4")
        values[:, beyond] = np.nan
        sampled[name] = values if len(values) > 1 else np.repeat(values, crop.sizes["valid_time"], axis=0)
    return sampled


class _Stencil:
    """The weights depend only on geometry, so all leads are one sparse product."""

    def __init__(self, grid: ModelGrid, row: Floats, column: Floats, method: Method) -> None:
        (rows, row_weights), (columns, column_weights) = _axis(row, grid.ny, method), _axis(column, grid.nx, method)
        cells = (rows[:, :, None] * grid.nx + columns[:, None, :]).ravel()
        weights = (row_weights[:, :, None] * column_weights[:, None, :]).ravel()
        first = int(cells.min(initial=grid.nx * grid.ny - 1))
        self._cells = slice(first, int(cells.max(initial=first)) + 1)
        starts = np.arange(len(row) + 1) * rows.shape[1] ** 2
        self._weights = csr_array((weights, cells - first, starts), shape=(len(row), self._cells.stop - first))
        # A missing neighbour of weight zero must not blank the point.
        self._weights.eliminate_zeros()

    def __call__(self, field: Floats) -> Floats:
        by_cell = field.reshape(-1, field.shape[-2] * field.shape[-1])[:, self._cells].T
        return np.ascontiguousarray((self._weights @ by_cell).T)


def _axis(position: Floats, size: int, method: Method) -> tuple[Ints, Floats]:
    position = position.clip(0, size - 1)[:, None]
    if method == "nearest":
        return (position + 0.5).astype(np.int32), np.ones(position.shape, np.float32)
    low = position.astype(np.int32)
    share = (position - low).astype(np.float32)
    return np.hstack([low, np.minimum(low + 1, size - 1)]), np.hstack([1 - share, share])
