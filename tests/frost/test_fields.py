import json
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
from rasterio.mask import mask
from rasterio.warp import transform_geom

from fieldcast.errors import InputError
from fieldcast.frost.fields import read_fields
from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast.terrain.ground import build_terrain
from fieldcast_services import forecast


@pytest.fixture(scope="module")
def hills(tmp_path_factory):
    return write_simulated_region(tmp_path_factory.mktemp("hills"), days=3, leads=27, cells=24, stations=12)


@pytest.fixture(scope="module")
def terrain(hills):
    return build_terrain(load_region(hills).grid)


def square(hills, share, **properties):
    west, south, east, north = load_region(hills).grid.bbox
    x, y, half = (west + east) / 2 + 0.001, (south + north) / 2 + 0.001, share * (north - south) / 2
    ring = [[x + a * half, y + b * half] for a, b in [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]]
    return {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)


def test_a_field_sums_up_the_cells_that_it_touches(hills, tmp_path, store):
    fields = {"Dolní sad": square(hills, 0.4, Name="Dolní sad"), "'=plot": square(hills, 0.002, name="=plot")}
    shutil.copytree(hills.parent, tmp_path / "in")
    (tmp_path / "in/own.geojson").write_text(collection(*fields.values()), "utf-8")
    region = load_region(tmp_path / "in/region.toml")
    frost = region.frost.model_copy(update={"fields": tmp_path / "in/own.geojson"})
    forecast(region.model_copy(update={"frost": frost}), output=tmp_path / "out", store=store)

    table = pd.read_csv(tmp_path / "out/fields.csv").groupby("field").last()
    for name, feature in fields.items():
        cells = {}
        for layer in ("night_minimum", "below_0"):
            with rasterio.open(tmp_path / f"out/{layer}.tif") as raster:
                outline = transform_geom("EPSG:4326", raster.crs, feature["geometry"])
                cells[layer] = mask(raster, [outline], all_touched=True, filled=False)[0][-1].compressed()
        expected = [cells["night_minimum"].min(), cells["night_minimum"].mean(), cells["below_0"].max()]
        np.testing.assert_allclose(table.loc[name, ["value", "mean", "below_0"]].astype(float), expected, atol=0.01)
    assert table.loc["Dolní sad", "value"] < table.loc["Dolní sad", "mean"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_are_read_as_saved_and_made_up_where_absent(hills, terrain, tmp_path, encoding):
    text = collection(square(hills, 0.1, NAME=" Vinice č. 1 "), square(hills, 0.2, id=7), square(hills, 0.3))
    (path := tmp_path / "f.geojson").write_text(text, encoding)
    assert [each.id for each in read_fields(path, terrain).features] == ["Vinice č. 1", "7", "field 3"]


def test_a_lone_feature_is_a_file_of_one_field(hills, terrain, tmp_path):
    (path := tmp_path / "f.geojson").write_text(json.dumps(square(hills, 0.1, name="a")))
    assert [each.id for each in read_fields(path, terrain).features] == ["a"]


def _moved(feature, change):
    ring = [change(*corner) for corner in feature["geometry"]["coordinates"][0]]
    return feature | {"geometry": {"type": "Polygon", "coordinates": [ring]}}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda field: collection(field, field), "two fields named 'a'"),
        (lambda field: collection(_moved(field, lambda x, y: [y, x])), "longitude before latitude"),
        (lambda field: collection(_moved(field, lambda x, y: [x * 1e5, y * 1e5])), "EPSG:4326"),
        (lambda field: collection(field | {"geometry": {"type": "Point", "coordinates": [1, 2]}}), "Point"),
        (lambda field: collection(field)[:-9], "Invalid JSON"),
        (lambda field: "[" * 100_000, "recursion limit"),
    ],
    ids=["same name", "axes swapped", "metres", "a point", "cut short", "nested deep"],
)
def test_a_faulty_file_is_refused_with_its_cause(hills, terrain, tmp_path, spoil, cause):
    (path := tmp_path / "f.geojson").write_text(spoil(square(hills, 0.1, name="a")))
    with pytest.raises(InputError, match=cause):
        read_fields(path, terrain)
