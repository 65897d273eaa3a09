"""From one GRIB2 message to the region's part of its field, in Fieldcast's units."""

import struct
from collections.abc import Mapping
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.errors import InputError
from fieldcast.nwp.geometry import Extent, ModelGrid, projection
from fieldcast.nwp.messages import FIELDS, BadGribError, Buffer, Field, Label
from fieldcast.nwp.packing import require_sound_packing
from fieldcast.nwp.places import Places
from fieldcast.variables import VARIABLES

MAX_CELLS = 50_000_000
"""Twenty-five times HRRR's. A constant field of any size takes 200 bytes, so a file's size is no limit."""
MAX_CROP_VALUES = 500_000_000
"""Cells × leads × fields: 2 GB. HRRR over Texas has a sixth of that."""
RANGE_SLACK = 0.25
"""A value beyond its variable's valid range by this share of the range marks a damaged message."""

# Not every build of ecCodes is thread-safe.
_ECCODES = Lock()
_NO_VALUE = 2.0**100
_EAST_TO_WEST, _SOUTH_TO_NORTH = 0x80, 0x40


class Cut(NamedTuple):
    """The region's part of a model's grid."""

    domain: ModelGrid
    grid: ModelGrid
    rows: Ints
    columns: Ints
    winds_follow_grid: bool


class Piece(NamedTuple):
    """The region's part of one message."""

    label: Label
    values: Floats
    cut: Cut


class Cutter:
    """Decodes one run's messages for one region, from any number of threads."""

    def __init__(self, places: Places, extent: Extent, messages: int) -> None:
        self._places, self._extent, self._messages = places, extent, messages
        self._cuts: dict[bytes, Cut] = {}

    def cut(self, label: Label, field: Field, data: Buffer) -> Piece:
        """Decode a field and crop it."""
        _, grid_section, _, packing, _, packed = (data[start:end] for start, end in field.sections)
        try:
            require_sound_packing(packing, packed, MAX_CELLS)
            with _ECCODES:
                values, cut = self._decode(field.message(data), grid_section)
        except (_libraries()[1].CodesInternalError, struct.error, KeyError, ValueError, RuntimeError) as error:
            raise BadGribError(f"the message at byte {field.offset:,} cannot be decoded ({error})") from None
        return Piece(label, _converted(label, values, field.offset), cut)

    def _decode(self, data: bytes, grid_section: bytes) -> tuple[Floats, Cut]:
        cfgrib, eccodes = _libraries()
        message = cfgrib.Message(eccodes.codes_new_from_message(data))
        try:
            if grid_section not in self._cuts:
                self._cuts[grid_section] = self._plan(message)
            cut = self._cuts[grid_section]
            if message["numberOfValues"] > cut.domain.nx * cut.domain.ny:
                raise ValueError("it has more values than cells")
            eccodes.codes_set_double(message.codes_id, "missingValue", _NO_VALUE)
            whole = eccodes.codes_get_float_array(message.codes_id, "values").reshape(cut.domain.ny, cut.domain.nx)
            return whole[np.ix_(cut.rows, cut.columns)], cut
        finally:
            del message  # Releases the handle while the lock is held.

    def _plan(self, message: Mapping[str, Any]) -> Cut:
        domain = _grid_of(message)
        self._places.require_within(domain)
        rows, columns, grid = domain.window(self._extent)
        if grid.nx * grid.ny * self._messages > MAX_CROP_VALUES:
            raise InputError(
                f"The stations and the map span {grid.describe()}: {grid.nx * grid.ny:,} model cells in each of "
                f"{self._messages:,} fields, over the limit of {MAX_CROP_VALUES:,} values a run. Check for a misplaced "
                "station, split the region, or take fewer leads or predictors."
            )
        return Cut(domain, grid, rows, columns, bool(message["uvRelativeToGrid"]))


@lru_cache
def _libraries() -> tuple[Any, Any]:
    # Loaded on first use: most processes that read stored runs never decode GRIB.
    import cfgrib
    import eccodes

    return cfgrib, eccodes


def _grid_of(message: Mapping[str, Any]) -> ModelGrid:
    kind, scanning = message["gridType"], message["scanningMode"]
    if kind not in ("regular_ll", "lambert") or scanning & ~(_EAST_TO_WEST | _SOUTH_TO_NORTH):
        raise ValueError(f"its grid is {kind} with scanning mode {scanning}, which Fieldcast does not read")
    nx, ny = message["Nx"], message["Ny"]
    if not 0 < nx * ny <= MAX_CELLS or nx * ny != message["numberOfDataPoints"]:
        raise ValueError(f"it claims {nx:,} × {ny:,} cells, and the limit is {MAX_CELLS:,}")
    x0, y0 = message["longitudeOfFirstGridPointInDegrees"], message["latitudeOfFirstGridPointInDegrees"]
    if kind == "lambert":
        proj, dx, dy = message["projString"], message["DxInMetres"], message["DyInMetres"]
        x0, y0 = projection(proj)(x0, y0)
    else:
        proj, dx, dy = None, message["iDirectionIncrementInDegrees"], message["jDirectionIncrementInDegrees"]
    if min(dx, dy) <= 0:
        raise ValueError("its cells have no size")
    dx, dy = -dx if scanning & _EAST_TO_WEST else dx, dy if scanning & _SOUTH_TO_NORTH else -dy
    return ModelGrid(proj=proj, x0=x0, y0=y0, dx=dx, dy=dy, nx=nx, ny=ny)


def _converted(label: Label, packed: Floats, offset: int) -> Floats:
    grib, variable = FIELDS[label.name], VARIABLES[label.name]
    values = np.where(packed == _NO_VALUE, np.nan, packed.astype(float) * grib.scale + grib.offset)
    low, high = variable.valid_range
    high *= label.lead - label.start if grib.window == "acc" else 1
    wild = values[(values < low - RANGE_SLACK * (high - low)) | (values > high + RANGE_SLACK * (high - low))]
    if wild.size:
        raise BadGribError(f"the message at byte {offset:,} gives {label.name} as {wild[0]:.4g} {variable.unit}")
    return values.astype(np.float32)
