"""The user's fields: polygons from a GeoJSON file, and their cells on the map."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from rasterio.features import rasterize
from rasterio.transform import Affine

from fieldcast.common.arrays import Ints
from fieldcast.common.text import decoded
from fieldcast.errors import InputError
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.bucket_files import on_disk
from fieldcast.terrain.grid import Grid
from fieldcast.terrain.ground import Terrain, load_terrain
from fieldcast_schemas.base import ObjectRef, Record

MAX_FILE_BYTES, MAX_FIELDS = 50_000_000, 10_000
MAX_VALUES = 3_000_000
"""In the file. Once parsed, each takes some fifty times the room of a short number's text."""
MAX_FIELD_CELLS = 20_000_000
"""Of all fields together, which may overlap."""
NAME_PROPERTIES = ("name", "field", "field_name", "title", "label", "id")

Ring = Annotated[list[Annotated[list[float], Field(min_length=2, max_length=4)]], Field(min_length=4, fail_fast=True)]
Rings = Annotated[list[Ring], Field(min_length=1, fail_fast=True)]


class Polygon(Record):
    type: Literal["Polygon"]
    coordinates: Rings


class MultiPolygon(Record):
    type: Literal["MultiPolygon"]
    coordinates: Annotated[list[Rings], Field(min_length=1, fail_fast=True)]


class Feature(Record):
    type: Literal["Feature"]
    id: str | int | None = None
    properties: dict[str, Any] | None = None
    geometry: Polygon | MultiPolygon = Field(discriminator="type")

    def polygons(self) -> list[list[list[list[float]]]]:
        return [self.geometry.coordinates] if self.geometry.type == "Polygon" else self.geometry.coordinates


class Fields(Record):
    """GeoJSON. Once read, each feature's `id` is its name, and it has no other properties."""

    type: Literal["FeatureCollection"]
    features: Annotated[list[Feature], Field(min_length=1, max_length=MAX_FIELDS, fail_fast=True)]


_FILE: TypeAdapter[Fields | Feature] = TypeAdapter(Annotated[Fields | Feature, Field(discriminator="type")])


def stored_fields(region: Region, store: Store, terrain: ObjectRef | None) -> ObjectRef | None:
    """Check the region's fields against its map, and return them in the store."""
    if not (region.frost.fields and terrain):
        return None
    fields = read_fields(region.frost.fields, load_terrain(store, terrain))
    return store.put(f"{region.name}/fields/fields", ".geojson", fields.model_dump_json().encode())


def read_fields(path: Path, terrain: Terrain) -> Fields:
    """Return the fields of a GeoJSON file, each with a name of its own and some ground on the map."""
    if (path := on_disk(path)).stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes; simplify the outlines.")
    if max(map((text := decoded(path.read_bytes())).count, ",[{")) > MAX_VALUES:
        raise InputError(f"{path} holds over {MAX_VALUES:,} values; simplify the outlines.")
    try:
        given = _FILE.validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{path} is no GeoJSON of polygon features: {'.'.join(map(str, fault['loc'])) or 'its text'}: "
            f"{fault['msg']}."
        ) from None
    named, cells = dict[str, Feature](), 0
    for number, feature in enumerate(given.features if isinstance(given, Fields) else [given], 1):
        if (name := _name(feature, number)) in named:
            raise InputError(f"{path} has two fields named '{name}'; rename one, or join them as a MultiPolygon.")
        ground = terrain.elevation[cells_of(feature, terrain.grid)]
        if (cells := cells + ground.size) > MAX_FIELD_CELLS:
            raise InputError(f"The fields of {path} cover over {MAX_FIELD_CELLS:,} cells in all; remove the largest.")
        if not np.isfinite(ground).any():
            raise InputError(
                f"The field '{name}' of {path} is not on the map. Widen [grid] bbox, or save the file with longitude "
                "before latitude, in degrees (EPSG:4326)."
            )
        named[name] = feature.model_copy(update={"id": name, "properties": None})
    return Fields(type="FeatureCollection", features=list(named.values()))


def _name(feature: Feature, number: int) -> str:
    properties = {key.strip().lower(): value for key, value in (feature.properties or {}).items()}
    names = (str(each).strip() for each in (*map(properties.get, NAME_PROPERTIES), feature.id) if each is not None)
    return next(filter(None, names), f"field {number}")


def cells_of(feature: Feature, grid: Grid) -> tuple[Ints, Ints]:
    """Return the rows and columns of every cell that a field touches, so that the smallest field has one."""
    polygons = [
        [np.column_stack(grid.row_column(*np.array([at[1::-1] for at in ring]).T)[::-1]) + 0.5 for ring in rings]
        for rings in feature.polygons()
    ]
    corners, size = np.vstack([ring for rings in polygons for ring in rings]), (grid.width, grid.height)
    if not np.isfinite(corners).all():
        return np.empty(0, int), np.empty(0, int)
    low, high = (np.floor(each).clip(0, size).astype(int) for each in (corners.min(axis=0), corners.max(axis=0) + 1))
    if (low >= high).any():
        return np.empty(0, int), np.empty(0, int)
    shape = {"type": "MultiPolygon", "coordinates": [[ring.tolist() for ring in rings] for rings in polygons]}
    touched = rasterize([shape], tuple(high - low)[::-1], transform=Affine.translation(*low), all_touched=True)
    row, column = np.nonzero(touched)
    return row + low[1], column + low[0]
