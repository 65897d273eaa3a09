"""Terrain from the user's own rasters."""

import os

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from pyproj import Geod
from pytest import approx

from fieldcast.errors import InputError
from fieldcast.terrain.grid import grid_for
from fieldcast.terrain.ground import station_sites, stored_terrain
from tests.terrain.made_rasters import geotiff, hills, region_on, write_dem

BOX, AROUND = [16.3, 49.3, 16.6, 49.5], [16.2, 49.2, 16.7, 49.6]
DENVER, AROUND_DENVER = [-105.1, 39.6, -104.9, 39.8], [-105.2, 39.5, -104.8, 39.9]
COLORADO_FEET = "EPSG:2232"


def assert_hills(terrain, within=2):
    np.testing.assert_allclose(terrain.elevation, hills(*terrain.grid.lat_lon()), atol=within)


def stations(*points):
    return pd.DataFrame(points, columns=["lat", "lon", "elevation"], dtype=float)


@given(st.floats(-180, 180), st.floats(-80, 79), st.floats(0.2, 3), st.floats(0.2, 1))
def test_any_box_is_covered_by_cells_of_the_size_asked_for(west, south, width, height):
    east, north = (west + width + 180) % 360 - 180, south + height
    grid = grid_for(region_on([west, south, east, north]).grid)
    row, column = grid.row_column(np.array([north, south]), np.array([west, east]))
    assert [*row, *column] == approx([-0.25, grid.height - 0.75, -0.25, grid.width - 0.75], abs=0.26)
    (lat, lon), middle = grid.axes(), grid.height // 2
    assert Geod(ellps="WGS84").inv(lon[0], lat[middle], lon[1], lat[middle])[2] == approx(500, rel=0.01)


@pytest.mark.parametrize(
    ("grid", "error"),
    [
        ({"bbox": [16, 49.5, 17, 49]}, "south .* is not below north"),
        ({"bbox": [17, 49, 16, 50]}, "359°"),
        ({"bbox": [40, -105, 41, -104]}, "latitudes -105 and -104"),
        ({"bbox": [16, 49, 17]}, "four numbers"),
        ({"bbox": BOX, "resolution": 0.005}, "give metres"),
        ({"bbox": [0, 40, 20, 60], "resolution": 10}, "over the limit of 10,000,000"),
        ({"bbox": BOX, "resolution": 50_000}, "too few for a map"),
    ],
)
def test_an_unusable_grid_is_refused(grid, error):
    with pytest.raises(ValidationError, match=error):
        region_on(**grid)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32633", "EPSG:3035", "EPSG:5514", "EPSG:3857"])
@pytest.mark.parametrize("pixels", [40, 300], ids=["coarser than the grid", "finer"])
def test_any_projection_gives_the_same_ground(tmp_path, terrain_of, crs, pixels):
    assert_hills(terrain_of(BOX, dem=write_dem(tmp_path / "dem.tif", AROUND, crs=crs, pixels=pixels)))


@pytest.mark.parametrize("given", ["tiles", "tiles/*.tif", "list"])
def test_tiles_of_different_projections_join_without_a_seam(tmp_path, terrain_of, given):
    tiles = [
        write_dem(tmp_path / "tiles/a.tif", [16.2, 49.2, 16.45, 49.4]),
        write_dem(tmp_path / "tiles/b.tif", [16.2, 49.4, 16.45, 49.6], pixels=150),
        write_dem(tmp_path / "tiles/c.tif", [16.45, 49.2, 16.7, 49.6], crs="EPSG:32633"),
        write_dem(tmp_path / "tiles/far.tif", AROUND_DENVER, crs="EPSG:26913", pixels=20),
    ]
    (tmp_path / "tiles/readme.txt").write_text("not a raster")
    assert_hills(terrain_of(BOX, dem=tiles if given == "list" else tmp_path / given), within=4)


@pytest.mark.parametrize("west", [-180, 0])
@pytest.mark.parametrize("bbox", [[179, -17, -179, -16], [-1, 51, 1, 52], [-101, 40, -99, 41]])
@pytest.mark.parametrize("resolution", [10_000, 40_000])
def test_a_global_dem_serves_across_its_own_edge(tmp_path, terrain_of, west, bbox, resolution):
    def ground(lat, lon):
        return 1000 + 10 * lat + 500 * np.sin(np.radians(5 * lon))

    lat, lon = np.meshgrid(89.875 - np.arange(720) / 4, west + 0.125 + np.arange(1440) / 4, indexing="ij")
    (tmp_path / "world.tif").write_bytes(geotiff(ground(lat, lon), Affine(0.25, 0, west, 0, -0.25, 90)))
    terrain = terrain_of(bbox, dem=tmp_path / "world.tif", resolution=resolution)
    np.testing.assert_allclose(terrain.elevation, ground(*terrain.grid.lat_lon()), atol=6)


def test_feet_are_converted_and_never_guessed(tmp_path, terrain_of):
    def write(name, **unit):
        return write_dem(tmp_path / name, AROUND_DENVER, lambda *at: hills(*at) / 0.3048, crs=COLORADO_FEET, **unit)

    assert_hills(terrain_of(DENVER, dem=write("named.tif", unit="US survey foot")))
    with pytest.raises(InputError, match='add dem_unit = "ft"'):
        terrain_of(DENVER, dem=write("unnamed.tif"))
    assert_hills(terrain_of(DENVER, dem=tmp_path / "unnamed.tif", dem_unit="ft"))


@pytest.mark.parametrize(("mark", "declared"), [(-9999, -9999), (-9999, None), (-32768, None), (np.nan, None)])
def test_a_void_is_filled_from_its_rim_and_is_never_a_height(tmp_path, terrain_of, mark, declared):
    def ground(lat, lon):
        return np.where(np.hypot(lat - 49.4, lon - 16.45) < 0.015, mark, hills(lat, lon))

    dem = write_dem(tmp_path / "dem.tif", AROUND, ground, nodata=declared)
    terrain = terrain_of(BOX, dem=dem)
    assert_hills(terrain, within=20)
    sites = station_sites(region_on(BOX, dem=dem), stations((49.4, 16.45, None)), terrain)
    assert sites.elevation[0] == approx(hills(49.4, 16.45), abs=12)


def test_what_lies_beyond_the_dem_is_blank(tmp_path, terrain_of):
    terrain = terrain_of(BOX, dem=write_dem(tmp_path / "dem.tif", [16.2, 49.2, 16.45, 49.6]))
    assert np.isfinite(terrain.elevation[terrain.lon < 16.45]).all()
    assert np.isnan(terrain.elevation[terrain.lon > 16.46]).all()
    assert np.isfinite(terrain.cells().drop(columns="elevation")).all(axis=None)


def test_slopes_and_positions_describe_the_ground(tmp_path, terrain_of):
    def valley(lat, lon):
        return 500 + 0.02 * 111_200 * (lat - 49.4) + 0.05 * 72_600 * np.abs(lon - 16.45)

    dem = write_dem(tmp_path / "dem.tif", AROUND, valley)
    points = stations((49.4, 16.35, 1), (49.4, 16.45, 2), (49.4, 16.55, 3), (10, 10, 4))
    sites = station_sites(region_on(BOX, dem=dem), points, terrain_of(BOX, dem=dem))
    assert list(sites.slope_north) == approx([0.02, 0.02, 0.02, 0], abs=0.001)
    assert list(sites.slope_east) == approx([-0.05, 0, 0.05, 0], abs=0.001)
    assert list(sites.position_far) == approx([0, -45, 0, 0], abs=6)
    assert sites.position_far[1] < sites.position_near[1] < -5
    assert list(sites.elevation) == [1, 2, 3, 4]


def test_terrain_is_built_again_only_when_its_inputs_change(tmp_path, store, terrain_of):
    dem = write_dem(tmp_path / "dem.tif", AROUND)
    first, stamp = stored_terrain(region_on(BOX, dem=dem), store), dem.stat()
    dem.write_bytes(bytes(stamp.st_size))
    os.utime(dem, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert stored_terrain(region_on(BOX, dem=dem), store) == first
    write_dem(dem, AROUND, lambda lat, lon: 0 * lat + 123)
    assert terrain_of(BOX, dem=dem).elevation == approx(123)
    assert terrain_of(BOX, dem=dem, resolution=1000).grid.resolution == 1000


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda path: path.unlink(), "no raster file at .*dem.tif"),
        (lambda path: path.write_text("<html>"), "Cannot read .*dem.tif"),
        (lambda path: path.write_bytes(path.read_bytes()[:90_000]), "Cannot read .*dem.tif.*cut short"),
        (lambda path: write_dem(path, AROUND_DENVER), r"covers \[-105.20, 39.50, -104.80, 39.90\] and has no heights"),
        (lambda path: path.write_bytes(geotiff(np.ones((9, 9)), Affine(30, 0, 6e5, 0, -30, 5e6), None)), "projection"),
        (
            lambda path: path.write_bytes(geotiff(np.ones((9, 9), "uint8"), Affine(1, 0, 12, 0, -1, 55), count=3)),
            "colour picture",
        ),
    ],
)
def test_a_bad_dem_is_named_and_nothing_is_stored(tmp_path, store, terrain_of, spoil, error):
    spoil(write_dem(tmp_path / "dem.tif", AROUND))
    with pytest.raises(InputError, match=error):
        terrain_of(BOX, dem=tmp_path / "dem.tif")
    assert not list(store.root.glob("test/terrain/*"))


def test_land_cover_becomes_shares_of_each_cell(tmp_path, terrain_of):
    def classes(lat, lon):
        stripes = np.where(np.indices(lat.shape)[1] % 4 == 0, 50, 40)
        return np.select([lat > 49.45, lon < 16.45], [0, 10], stripes)

    cover = write_dem(tmp_path / "cover.tif", AROUND, classes, pixels=1200, nodata=0)
    grid = {"dem": write_dem(tmp_path / "dem.tif", AROUND), "land_cover": cover}
    terrain = terrain_of(BOX, **grid)
    points = stations((49.35, 16.35, 1), (49.35, 16.55, 1), (49.49, 16.55, 1))
    shares = station_sites(region_on(BOX, **grid), points, terrain).filter(like="land_cover")
    assert list(shares) == ["land_cover_10", "land_cover_40", "land_cover_50"]
    np.testing.assert_allclose(shares, [[1, 0, 0], [0, 0.75, 0.25], [np.nan] * 3], atol=0.04)
    assert set(shares) < set(terrain.cells())


def test_heights_are_refused_as_land_cover(tmp_path, terrain_of):
    dem = write_dem(tmp_path / "dem.tif", AROUND)
    with pytest.raises(InputError, match="does not hold land-cover classes"):
        terrain_of(BOX, dem=dem, land_cover=dem)


def test_srtm_around_brno(real_data, terrain_of):
    dem, box = real_data / "samples/terrain/N49E016.hgt", [16, 49, 17, 50]
    with rasterio.open(dem) as raster:
        voids = np.array(raster.xy(*np.nonzero(raster.read(1) == -32768)))
    assert voids.shape == (2, 16)
    terrain = terrain_of(box, dem=dem)
    assert 172 <= terrain.elevation.min() < 185 and 820 < terrain.elevation.max() <= 877
    points = stations((49.25, 16.5, None), (49.2, 16.6, None), *((lat, lon, None) for lon, lat in voids.T))
    sites = station_sites(region_on(box, dem=dem), points, terrain)
    assert list(sites.elevation[:2]) == [299, 236] and sites.elevation.between(172, 877).all()
    assert len(sites.attrs["elevation_from_dem"]) == 18


def test_zion_with_land_cover_in_another_projection(real_data, terrain_of):
    folder, box = real_data / "samples/terrain", [-113.24, 37.132, -112.852, 37.513]
    grid = {"dem": folder / "srtm.tif", "land_cover": folder / "nlcd.tif"}
    terrain = terrain_of(box, **grid)
    assert 1024 <= np.nanmin(terrain.elevation) < 1080 and 2800 < np.nanmax(terrain.elevation) <= 2892
    assert list(terrain.land_cover) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert np.nanmean(terrain.land_cover[4]) == approx(767_537 / (1359 * 1073), abs=0.01)

    spot = [-113.052, 37.298, -113.048, 37.302]
    site = station_sites(
        region_on(spot, **grid, resolution=10), stations((37.3, -113.05, None)), terrain_of(spot, **grid, resolution=10)
    )
    assert site.elevation[0] == 1860 and site.filter(like="land_cover").iloc[0].idxmax() == "land_cover_3"
