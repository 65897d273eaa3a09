"""Region files, maps, rasters, fields and GRIB files that ask for too much."""

import json

import numpy as np
import pytest
import rasterio
from rasterio.transform import from_bounds

from fieldcast.frost import fields
from fieldcast.frost.settings import MOST_THRESHOLDS
from fieldcast.nwp import decoding
from fieldcast.nwp.messages import MAX_LEAD_HOURS
from fieldcast.region import MAX_NESTING, MAX_REGION_FILE_BYTES
from fieldcast.sections import MAX_WAIT
from fieldcast.superres.maps import MAX_MAP_VALUES
from fieldcast.terrain import settings as grid
from fieldcast.terrain.land_cover import MAX_CLASSES
from fieldcast.terrain.rasters import MAX_BLOCK_PIXELS
from tests.limits.capped import limit, refusal
from tests.limits.made import BOX, FORECAST, READINGS, write_hollow, write_mapped_region, write_region
from tests.nwp.made_grib import message
from tests.terrain.made_rasters import write_dem

LOCAL_GRIB = 'source = "gfs"\npath = "run.grib2"\n'


@limit("A region file", MAX_REGION_FILE_BYTES)
def test_a_long_region_file(tmp_path):
    write_hollow(tmp_path / "region.toml", 10_000 * MAX_REGION_FILE_BYTES)
    assert f"is over {MAX_REGION_FILE_BYTES:,} bytes" in refusal(tmp_path)


@limit("Nesting in a region file", MAX_NESTING)
@pytest.mark.parametrize("text", ["a = " + "[" * 400_000, "a." * 400_000 + "b = 1"], ids=["arrays", "keys"])
def test_a_deep_region_file(tmp_path, text):
    (tmp_path / "region.toml").write_text(text)
    assert f"nests over {MAX_NESTING} levels deep" in refusal(tmp_path)


@limit("`latency` and `delay`", MAX_WAIT.days)
def test_a_long_wait(tmp_path):
    wait = f'"{MAX_WAIT.days + 1}d"\n'
    write_region(tmp_path, f"{READINGS}delay = {wait}", forecast=f'source = "gfs"\nlatency = {wait}')
    assert refusal(tmp_path).count(f"the limit is {MAX_WAIT.days} days") == 2


@limit("Frost thresholds", MOST_THRESHOLDS)
def test_many_thresholds(tmp_path):
    write_region(tmp_path, f"[frost]\nthresholds = {list(range(MOST_THRESHOLDS + 1))}")
    assert f"frost.thresholds: List should have at most {MOST_THRESHOLDS} items" in refusal(tmp_path)


@limit("Cells of a map", grid.MAX_CELLS)
@limit("Cells along a map's side", grid.MAX_SIDE_CELLS)
@limit("`resolution`", grid.MIN_RESOLUTION_M, grid.MAX_RESOLUTION_M)
@limit("A map's latitude and width", grid.MAX_LATITUDE, grid.MAX_WIDTH_DEGREES)
@pytest.mark.parametrize(
    ("box", "resolution", "cause"),
    [
        ([0, 40, 30, 60], 500, f"over the limit of {grid.MAX_CELLS:,}; shrink bbox"),
        ([0, 0, 170, 0.0004], 10, f"over the limit of {grid.MAX_SIDE_CELLS:,} a side"),
        (BOX, 1, f"from {grid.MIN_RESOLUTION_M} to {grid.MAX_RESOLUTION_M}"),
        ([0, 80, 1, 86], 500, f"within ±{grid.MAX_LATITUDE}°"),
        ([-100, 0, 100, 1], 5000, f"at most {grid.MAX_WIDTH_DEGREES}°"),
    ],
)
def test_a_large_map(tmp_path, box, resolution, cause):
    write_region(tmp_path, f"[grid]\nbbox = {box}\nresolution = {resolution}\n")
    assert cause in refusal(tmp_path, *FORECAST)


@limit("Cells × leads of a map", MAX_MAP_VALUES)
def test_a_map_of_many_leads(tmp_path):
    write_mapped_region(tmp_path, leads=range(1, MAX_MAP_VALUES // 500**2 + 2))
    assert f"over the limit of {MAX_MAP_VALUES:,} values a map" in refusal(tmp_path, *FORECAST)


def test_running_out_of_memory_within_the_limits_is_said_plainly(tmp_path):
    write_mapped_region(tmp_path, leads=range(1, 1800))
    assert "Error: out of memory" in refusal(tmp_path, *FORECAST)


def write_vast_raster(path, side, **layout):
    shape = {"width": side, "height": side, "count": 1, "dtype": "float32", "crs": "EPSG:4326"}
    place = from_bounds(*BOX, side, side)
    rasterio.open(path, "w", "GTiff", **shape, transform=place, compress="zstd", sparse_ok=True, **layout).close()


@limit("A strip or tile of a raster", MAX_BLOCK_PIXELS)
def test_a_raster_in_one_strip(tmp_path):
    write_mapped_region(tmp_path)
    write_vast_raster(tmp_path / "dem.tif", 20_000, blockysize=20_000)
    assert f"blocks of over {MAX_BLOCK_PIXELS:,} pixels" in refusal(tmp_path)


@limit("Classes of land cover", MAX_CLASSES)
def test_many_classes(tmp_path):
    write_mapped_region(tmp_path, 'land_cover = "cover.tif"\n')
    write_dem(tmp_path / "cover.tif", BOX, lambda lat, _: np.arange(lat.size).reshape(lat.shape))
    assert f"at most {MAX_CLASSES} different ones" in refusal(tmp_path)


@pytest.fixture
def outlines(tmp_path):
    write_mapped_region(tmp_path, '[frost]\nfields = "fields.geojson"\n')
    return tmp_path / "fields.geojson"


def collection(count, ring):
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    return json.dumps({"type": "FeatureCollection", "features": [feature] * count})


WHOLE_MAP = [BOX[:2], [BOX[2], BOX[1]], BOX[2:], [BOX[0], BOX[3]], BOX[:2]]


@limit("The file of fields", fields.MAX_FILE_BYTES)
def test_a_long_file_of_fields(tmp_path, outlines):
    write_hollow(outlines, 100 * fields.MAX_FILE_BYTES)
    assert f"over the limit of {fields.MAX_FILE_BYTES:,} bytes" in refusal(tmp_path)


@limit("Numbers and other values in it", fields.MAX_VALUES)
def test_fields_of_many_corners(tmp_path, outlines):
    outlines.write_text(collection(1, "ring").replace('"ring"', "[" + "[1,1]," * 8_000_000 + "[1,1]]"))
    assert f"holds over {fields.MAX_VALUES:,} values" in refusal(tmp_path)


def test_fields_of_many_faults(tmp_path, outlines):
    outlines.write_text(collection(1, [None] * (fields.MAX_VALUES - 10)))
    assert "coordinates.0.0: Input should be a valid array" in refusal(tmp_path)


PYDANTIC_NESTING = 200


@limit("Nesting in it", PYDANTIC_NESTING)
def test_deep_fields(tmp_path, outlines):
    outlines.write_text("[" * (PYDANTIC_NESTING + 2))
    assert "recursion limit exceeded" in refusal(tmp_path)


@limit("Fields", fields.MAX_FIELDS)
def test_many_fields(tmp_path, outlines):
    outlines.write_text(collection(fields.MAX_FIELDS + 1, WHOLE_MAP))
    assert f"features: List should have at most {fields.MAX_FIELDS} items" in refusal(tmp_path)


@limit("Cells of all fields together", fields.MAX_FIELD_CELLS)
def test_large_fields(tmp_path, outlines):
    outlines.write_text(collection(fields.MAX_FIELDS, WHOLE_MAP))
    assert f"cover over {fields.MAX_FIELD_CELLS:,} cells in all" in refusal(tmp_path)


def constant_field(side, lead=1):
    """Return a message over the map that claims side × side cells, and takes 200 bytes."""
    corners = {"south": 49, "north": 49.7, "west": 16, "east": 16.7, "step": 0.7}
    data = bytearray(message("TMP", 280, lead, grid=corners))
    grid_at = 16 + int.from_bytes(data[16:20])
    for at, value in ((6, side**2), (30, side), (34, side), (63, 700_000 // side), (67, 700_000 // side)):
        data[grid_at + at : grid_at + at + 4] = value.to_bytes(4)
    return bytes(data)


@limit("Cells of a GRIB message", decoding.MAX_CELLS)
def test_a_vast_grib_message(tmp_path):
    write_region(tmp_path, "", forecast=LOCAL_GRIB)
    (tmp_path / "run.grib2").write_bytes(constant_field(50_000))
    assert f"50,000 × 50,000 cells, and the limit is {decoding.MAX_CELLS:,}" in refusal(tmp_path)


@limit("Cells × leads × fields of a run, over the region", decoding.MAX_CROP_VALUES)
def test_a_vast_run(tmp_path):
    write_region(tmp_path, "[grid]\nbbox = [16.05, 49.05, 16.65, 49.65]\n", forecast=LOCAL_GRIB)
    (tmp_path / "run.grib2").write_bytes(b"".join(constant_field(7000, lead) for lead in range(1, 13)))
    assert f"over the limit of {decoding.MAX_CROP_VALUES:,} values a run" in refusal(tmp_path)


@limit("A lead in a GRIB file", MAX_LEAD_HOURS // 24)
def test_a_long_lead(tmp_path):
    write_region(tmp_path, "", forecast=LOCAL_GRIB)
    (tmp_path / "run.grib2").write_bytes(message("TMP", 280, MAX_LEAD_HOURS + 1))
    assert f"has a lead of over {MAX_LEAD_HOURS // 24} days" in refusal(tmp_path)
