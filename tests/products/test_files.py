"""GeoTIFFs and the export folder, as other programs read them."""

import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import rasterio
from pyproj import Transformer
from rio_cogeo.cogeo import cog_validate

from fieldcast.errors import FieldcastError, InputError
from fieldcast.products.export import export
from fieldcast.products.geotiff import to_geotiff
from fieldcast.products.spreadsheet import to_csv
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import to_parquet
from fieldcast.terrain.grid import grid_for
from fieldcast.terrain.settings import GridSettings
from fieldcast_schemas.manifest import Manifest, MapFile

RUN = datetime(2024, 4, 20, 6, tzinfo=UTC)
TIMES = [RUN + timedelta(hours=lead) for lead in (1, 2, 3)]
GRID = grid_for(GridSettings(bbox=(16.05, 49.05, 16.95, 49.95)))
FORECASTS = pd.DataFrame({"station": ["007", "Žabčice"], "valid_time": TIMES[:2], "value": [1.23456, np.nan]})


@pytest.mark.parametrize("shape", [(2, 3), (256, 257), (513, 9), (1025, 771)])
def test_maps_of_any_size_are_cloud_optimised_and_hold_their_values(tmp_path, shape):
    grid = GRID.model_copy(update={"height": shape[0], "width": shape[1]})
    values = np.random.default_rng(0).normal(0, 20, (3, *shape))
    values[:, 0, 0] = np.nan
    (tmp_path / "map.tif").write_bytes(to_geotiff(values, grid, TIMES, "°C", {"simulated": True}))
    assert cog_validate(tmp_path / "map.tif", strict=True, quiet=True) == (True, [], [])
    with rasterio.open(tmp_path / "map.tif") as raster:
        assert raster.descriptions == ("2024-04-20T07:00:00Z", "2024-04-20T08:00:00Z", "2024-04-20T09:00:00Z")
        assert (raster.units, raster.tags()["simulated"]) == (("°C",) * 3, "True")
        assert raster.read(masked=True).mask.sum() == 3
        np.testing.assert_allclose(raster.read(), values, atol=0.004)


@pytest.mark.parametrize(
    ("bbox", "lat", "lon"), [((16, 49, 17, 50), 49.25, 16.7), ((179.5, -17, -179.5, -16), -16.2, -179.8)]
)
def test_a_gis_finds_a_place_where_it_is(bbox, lat, lon):
    grid = grid_for(GridSettings(bbox=bbox))
    with rasterio.open(io.BytesIO(to_geotiff(np.array(grid.lat_lon()), grid, TIMES[:2], "°", {}))) as raster:
        at = Transformer.from_crs("EPSG:4326", raster.crs, always_xy=True).transform(lon, lat)
        assert next(raster.sample([at])) == pytest.approx([lat, lon], abs=0.008)


def test_the_same_map_is_the_same_bytes():
    assert len({to_geotiff(np.ones((3, *GRID.shape)), GRID, TIMES, "mm", {}) for _ in range(2)}) == 1


def test_a_station_name_never_runs_as_a_formula():
    names = ["=1+1", "@home", "-top", "-12", "007", 'a,"b"']
    table = pd.read_csv(
        io.BytesIO(to_csv(pd.DataFrame({"station": names, "reason": names}), simulated=True)), dtype=str
    )
    assert list(table.station) == list(table.reason) == ["'=1+1", "'@home", "'-top", "-12", "007", 'a,"b"']
    assert set(table.simulated) == {"True"}


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


def published(store, *variables):
    def file(name):
        return store.put("test/maps/file", ".bin", name.encode())

    return Manifest(
        **dict.fromkeys(["init_time", "issue_time", "published_at", "expires_at"], RUN),
        **dict.fromkeys(["observed_until", "model_version"]),
        **{"region": "test", "valid_times": TIMES, "units": {}, "source": "gfs", "simulated": False},
        **{"degraded": [], "notes": [], "code_version": "0", "inputs": file("inputs"), "picture": file("picture")},
        stations=store.put("test/stations/table", ".parquet", to_parquet(FORECASTS)),
        maps=[
            MapFile(variable=name, statistic=kind, file=file(name)) for name in variables for kind in ("value", "q10")
        ],
    )


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_an_export_replaces_the_one_before_and_nothing_else(tmp_path, store):
    export(store, published(store, "temperature"), tmp_path / "out")
    (tmp_path / "out/dem.tif").write_text("mine")
    export(store, manifest := published(store, "wind_speed"), tmp_path / "out")
    files = contents(tmp_path / "out")
    assert Manifest.model_validate_json(files.pop("manifest.json")) == manifest
    assert files == {
        "dem.tif": b"mine",
        "map.png": b"picture",
        "wind_speed.tif": b"wind_speed",
        "wind_speed_q10.tif": b"wind_speed",
        "stations.csv": b"station,valid_time,value\n"
        + "007,2024-04-20T07:00:00Z,1.235\nŽabčice,2024-04-20T08:00:00Z,\n".encode(),
    }


def test_the_users_station_list_is_never_overwritten(tmp_path, store):
    (tmp_path / "stations.csv").write_text("mine")
    with pytest.raises(InputError, match=r"stations\.csv is not from an earlier forecast"):
        export(store, published(store), tmp_path)
    assert (tmp_path / "stations.csv").read_text() == "mine"


def test_an_export_that_fails_leaves_the_one_before_whole(tmp_path, store):
    export(store, published(store, "temperature"), tmp_path / "out")
    before, manifest = contents(tmp_path / "out"), published(store, "wind_speed")
    (store.root / manifest.maps[-1].file.key).unlink()
    with pytest.raises(FieldcastError):
        export(store, manifest, tmp_path / "out")
    assert contents(tmp_path / "out") == before
