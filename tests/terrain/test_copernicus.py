"""Terrain from a loopback stand-in for the Copernicus DEM's buckets."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fieldcast.errors import FieldcastError, InputError, SourceUnavailableError
from fieldcast.terrain.ground import station_sites
from tests.standin import QUICK_RETRIES, StandIn, refusing_url
from tests.terrain.made_rasters import copernicus_key, copernicus_tile, hills, region_on

BOX, KEY = [16.3, 49.3, 16.6, 49.5], copernicus_key("N49_00_E016")


@pytest.fixture
def host(monkeypatch):
    with StandIn({KEY: copernicus_tile(49, 16)}) as host:
        for name, value in (QUICK_RETRIES | {"FIELDCAST_DEM_URL": host.url + "/{metres}"}).items():
            monkeypatch.setenv(name, value)
        yield host


def assert_hills(terrain):
    np.testing.assert_allclose(terrain.elevation, hills(*terrain.grid.lat_lon()), atol=3)


@pytest.mark.parametrize(
    ("bbox", "tiles"),
    [
        (
            [15.8, 49.8, 16.2, 50.2],
            {"N49_00_E015": (49, 15), "N49_00_E016": (49, 16), "N50_00_E015": (50, 15), "N50_00_E016": (50, 16)},
        ),
        (
            [-0.2, -0.2, 0.2, 0.2],
            {"S01_00_W001": (-1, -1), "S01_00_E000": (-1, 0), "N00_00_W001": (0, -1), "N00_00_E000": (0, 0)},
        ),
        ([179.8, -16.9, -179.8, -16.6], {"S17_00_E179": (-17, 179), "S17_00_W180": (-17, -180)}),
    ],
    ids=["pixels widen at 50°", "Greenwich and the equator", "the date line"],
)
@pytest.mark.parametrize("resolution", [300, 1000])
def test_tiles_join_without_a_seam(host, terrain_of, bbox, tiles, resolution):
    host.files = {copernicus_key(name): copernicus_tile(*corner, rows=480) for name, corner in tiles.items()}
    assert_hills(terrain_of(bbox, resolution=resolution))
    assert sorted(request.path for request in host.requests) == sorted(host.files)


def test_terrain_is_fetched_once(host, terrain_of):
    assert_hills(terrain_of(BOX))
    assert_hills(terrain_of(BOX))
    assert len(host.requests) == 1


def test_a_fine_grid_takes_glo_30_and_else_glo_90(host, terrain_of):
    assert_hills(terrain_of(BOX, resolution=200))
    assert [request.path for request in host.requests] == [copernicus_key("N49_00_E016", 30), KEY]


def test_a_tile_that_neither_product_has_is_sea(host, terrain_of):
    terrain = terrain_of([16.7, 49.3, 17.3, 49.5])
    assert (terrain.elevation[terrain.lon > 17.01] == 0).all() and (terrain.elevation[terrain.lon < 16.99] > 200).all()


@pytest.mark.parametrize("fault", ["302", "html", "503", "cut"])
def test_a_passing_fault_ends_in_the_right_terrain(host, terrain_of, fault):
    host.fail(fault, times=2)
    assert_hills(terrain_of(BOX))


@pytest.mark.parametrize("fault", ["302", "html", "503", "403", "cut", "stall", "half a file"])
def test_a_tile_that_fails_is_an_error_and_never_sea(host, terrain_of, store, monkeypatch, fault):
    east, tile = copernicus_key("N49_00_E017"), copernicus_tile(49, 17)
    host.files[east] = tile[: len(tile) // 2] if fault == "half a file" else tile
    host.fail(fault, "E017")
    with monkeypatch.context() as patch, pytest.raises(SourceUnavailableError, match=r"Copernicus DEM.*set `dem`"):
        patch.setenv("FIELDCAST_HTTP_STALL_S", "0.3" if fault == "stall" else "20")
        terrain_of([16.7, 49.3, 17.3, 49.5])
    assert not list(store.root.glob("test/terrain/*"))
    host.faults.clear()
    host.files[east] = tile
    assert_hills(terrain_of([16.7, 49.3, 17.3, 49.5]))


def test_with_no_network_the_error_says_how_to_use_a_local_file(terrain_of, monkeypatch):
    with (
        refusing_url() as url,
        pytest.raises(SourceUnavailableError, match=r"cannot connect.*set `dem` under \[grid\]"),
    ):
        monkeypatch.setenv("FIELDCAST_DEM_URL", url)
        terrain_of(BOX)


@pytest.mark.parametrize(("bbox", "error"), [([49.3, 16.3, 49.5, 16.6], "swapped"), ([0, 0, 60, 40], "limit of 1,000")])
def test_a_box_with_no_land_or_too_many_tiles_is_refused(host, terrain_of, bbox, error):
    with pytest.raises(FieldcastError, match=error):
        terrain_of(bbox, resolution=5000)


def test_downloads_can_be_forbidden(terrain_of, monkeypatch):
    monkeypatch.setenv("FIELDCAST_DEM_URL", "off")
    with pytest.raises(InputError, match="FIELDCAST_DEM_URL is off"):
        terrain_of(BOX)


def test_missing_station_heights_are_fetched_once(host, store):
    host.files[copernicus_key("N48_00_E016")] = copernicus_tile(48, 16)
    listed = pd.DataFrame({"lat": [49.35, 49.0, 49.4], "lon": [16.4, 16.5, 16.4], "elevation": [np.nan, np.nan, 7]})
    for _ in range(2):
        sites = station_sites(region_on(BOX), listed, None, store)
        assert list(sites.elevation) == approx([hills(49.35, 16.4), hills(49.0, 16.5), 7], abs=0.1)
        assert sites.attrs["elevation_from_dem"] == [0, 1]
    assert len(host.requests) == 2
