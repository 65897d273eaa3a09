"""Every way to a value gives the one in the GeoTIFF."""

import io
import json
from datetime import UTC, datetime
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from covjson_pydantic.coverage import Coverage, CoverageCollection
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.colors import to_hex
from owslib.ogcapi.edr import EnvironmentalDataRetrieval
from PIL import Image
from rasterio.warp import transform
from rio_cogeo.cogeo import cog_validate

from fieldcast.serving.chunks import Chunk
from fieldcast.simulation.landscape import BOX
from fieldcast.simulation.sensors import SILENT
from tests.api.conftest import FORMULA, MARKUP, POINT, ok, refused
from tests.api.made import hours_ago, publish

RUN = "/v1/regions/hills/runs/latest"


def in_geotiff(file, latitude, longitude):
    with rasterio.open(file) as raster:
        (x,), (y,) = transform("EPSG:4326", raster.crs, [longitude], [latitude])
        return dict(zip(raster.descriptions, next(raster.sample([(x, y)])).tolist(), strict=True))


def tile_pixel(api, path, latitude, longitude, zoom, **query):
    x, y = (longitude + 180) / 360 * 2**zoom, (1 - np.arcsinh(np.tan(np.radians(latitude))) / np.pi) / 2 * 2**zoom
    reply = api.get(f"{path}/{zoom}/{int(x)}/{int(y)}.png", params=query)
    image = Image.open(io.BytesIO(reply.raise_for_status().content)).convert("RGBA")
    return image.getpixel((int(x % 1 * image.width), int(y % 1 * image.height)))


@given(st.floats(BOX[1], BOX[3]), st.floats(BOX[0], BOX[2]), st.sampled_from(["", "_q10", "_q90", "_raw"]))
def test_open_meteo_edr_and_the_page_data_agree_with_the_geotiff(api, hills, latitude, longitude, suffix):
    point = {"latitude": latitude, "longitude": longitude}
    expected = in_geotiff(hills / f"out/temperature{suffix}.tif", **point)

    hourly = ok(api.get("/v1/forecast", params=point | {"hourly": f"temperature_2m{suffix}"}))["hourly"]
    coverage = ok(api.get("/edr/collections/hills/position", params={"coords": f"POINT({longitude} {latitude})"}))
    own = ok(api.get("/v1/regions/hills/point", params=point))

    by_time = {f"{time}:00Z": value for time, value in zip(*hourly.values(), strict=True)}
    assert {time: by_time[time] for time in expected} == pytest.approx(expected, abs=0.0051)
    for times, values in (
        (coverage["domain"]["axes"]["t"]["values"], coverage["ranges"][f"temperature{suffix}"]["values"]),
        (own["times"], own["layers"]["temperature"][suffix[1:] or "value"]),
    ):
        assert dict(zip(times, values, strict=True)) == pytest.approx(expected, abs=0.00051)


@given(
    arrays(np.int32, st.tuples(st.integers(1, 8), st.just(2), st.just(3)), elements=st.integers(-(2**22), 2**22)),
    st.sampled_from([1, 300, 2**23]),
    st.booleans(),
)
def test_the_cache_loses_nothing_however_wide_a_map_ranges(steps, narrowing, blank):
    values = (steps // narrowing / 128 + 1000).astype(np.float32)
    values[0, 1, 0] = np.nan if blank else values[0, 1, 0]
    np.testing.assert_array_equal(Chunk.of(values).at(1, 0), values[:, 1, 0])


def test_a_days_frost_is_that_of_the_night_that_ends_on_its_morning(api, hills):
    query = POINT | {"daily": "night_minimum,frost_probability", "hourly": "frost_probability", "timezone": "auto"}
    reply = ok(api.get("/v1/forecast", params=query | {"start_date": "2025-04-16", "end_date": "2025-04-16"}))

    minimum, chance = (in_geotiff(hills / f"out/{name}.tif", **POINT) for name in ("night_minimum", "below_0"))
    assert reply["daily"]["night_minimum"] == pytest.approx([minimum["2025-04-16T13:00:00Z"]], abs=0.006)
    assert reply["daily"]["frost_probability"] == pytest.approx([100 * chance["2025-04-16T13:00:00Z"]], abs=0.006)
    assert reply["hourly"]["frost_probability"][:11] == reply["daily"]["frost_probability"] * 10 + [None]


def test_owslib_reads_the_service_and_the_coverages_are_valid(api, hills, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    edr = EnvironmentalDataRetrieval(f"{api.base_url}edr")

    assert edr.data() == ["hills", "hills:nights"]
    assert any(each.endswith("ogcapi-edr-1/1.1/conf/core") for each in edr.conformance()["conformsTo"])
    assert "/edr/collections/{collection}/position" in edr.api()["paths"]
    assert edr.collection("hills")["parameter_names"]["wind_speed"]["unit"]["symbol"] == "m/s"
    span = "2025-04-16T00:00:00Z/2025-04-16T04:00:00+02:00"
    one = edr.query_data(
        "hills", "position", coords="POINT(-84.2 36.6)", parameter_names=["wind_speed"], datetime_=span
    )
    many = edr.query_data("hills:nights", "position", coords="MULTIPOINT((-84.2 36.6), (-84.3 36.5))")

    wind = list(in_geotiff(hills / "out/wind_speed.tif", **POINT).values())[11:14]
    assert {name: each.values for name, each in Coverage.model_validate_json(json.dumps(one)).ranges.items()} == {
        "wind_speed": pytest.approx(wind, abs=0.001)
    }
    second = CoverageCollection.model_validate_json(json.dumps(many)).coverages[1]
    assert second.ranges["below_0"].values == pytest.approx(
        list(in_geotiff(hills / "out/below_0.tif", 36.5, -84.3).values()), abs=0.001
    )


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"coords": "LINESTRING(0 0, 1 1)"}, "POINT(lon lat)"),
        ({"coords": "POINT(nan 1)"}, "POINT(lon lat)"),
        ({"coords": f"MULTIPOINT({','.join(['0 0'] * 101)})"}, "up to 100"),
        ({"coords": "POINT(36.6 -84.2)"}, "No forecast covers"),
        ({"parameter-name": "temperatur"}, "did you mean 'temperature'"),
        ({"datetime": "tomorrow"}, "no ISO 8601 time"),
        ({"datetime": "0001-01-01T00:00+05:00"}, "out of range"),
        ({"datetime": "2024-01-01/2025-01-01"}, "48 days"),
        ({"f": "netcdf"}, "CoverageJSON"),
    ],
)
def test_edr_says_what_is_wrong_with_a_query(api, query, cause):
    reply = api.get("/edr/collections/hills/position", params={"coords": "POINT(-84.2 36.6)"} | query)
    assert cause in refused(reply, 400)


def test_edr_has_no_content_for_a_time_without_a_forecast(api):
    query = {"coords": "POINT(-84.2 36.6)", "datetime": "2020-01-01T00:00Z"}
    assert api.get("/edr/collections/hills/position", params=query).status_code == 204


def test_edr_bounds_stations_on_both_sides_of_the_date_line_by_the_short_way(serve, store):
    publish(store, hours_ago(1), box=None, lons=[-179.5, 178])
    assert ok(serve(store).get("/edr/collections/r"))["extent"]["spatial"]["bbox"] == [[178, 50, -179.5, 51]]


def test_a_table_keeps_a_place_to_the_metre(serve, store):
    publish(store, hours_ago(1), night=(hours_ago(0), hours_ago(-3)))
    table = pd.read_csv(io.BytesIO(serve(store).get("/v1/regions/r/runs/latest/files/fields.csv").content))
    assert table.loc[0, ["lat", "lon"]].tolist() == [49.01234, 16.01234]


def test_every_file_downloads_and_each_geotiff_is_cloud_optimised(api, hills, tmp_path):
    names = ok(api.get(RUN))["files"]
    for name in names:
        (tmp_path / name).write_bytes(api.get(f"{RUN}/files/{name}").raise_for_status().content)

    exported = {path.name for path in (hills / "out").iterdir()} - {"manifest.json"}
    assert all((tmp_path / name).read_bytes() == (hills / "out" / name).read_bytes() for name in exported)
    assert {cog_validate(path, strict=True, quiet=True)[0] for path in tmp_path.glob("*.tif")} == {True}
    for name, column in (("stations.csv", "station"), ("health.csv", "station"), ("fields.csv", "field")):
        assert {MARKUP, f"'{FORMULA}"} <= set(pd.read_csv(tmp_path / name)[column])
    part = api.get(f"{RUN}/files/temperature.tif", headers={"Range": "bytes=0-99"})
    assert (part.status_code, part.content) == (206, (tmp_path / "temperature.tif").read_bytes()[:100])
    assert "did you mean 'temperature.nc'" in refused(api.get(f"{RUN}/files/temperature.nc4"), 404)


@pytest.mark.parametrize(("file", "name"), [("temperature", "temperature_q90"), ("night_minimum", "below_minus_2")])
def test_xarray_finds_the_geotiffs_values_at_the_netcdfs_coordinates(api, hills, tmp_path, file, name):
    (tmp_path / "a.nc").write_bytes(api.get(f"{RUN}/files/{file}.nc").content)

    with xr.open_dataset(tmp_path / "a.nc") as cube:
        for row, column in ((0, 0), (3, 261), (-1, -1)):
            cell = cube[name].isel(lat=row, lon=column)
            found = dict(zip(cell.time.dt.strftime("%Y-%m-%dT%H:%M:%SZ").values, cell.values.tolist(), strict=True))
            assert found == in_geotiff(hills / f"out/{name}.tif", float(cell.lat), float(cell.lon))
        assert cube.forecast_reference_time == np.datetime64("2025-04-15T12:00")
        assert (cube[file].units, cube[file].standard_name, cube.simulated) == ("degC", "air_temperature", "true")


@pytest.mark.parametrize(("box", "zoom"), [((16, 49, 18, 50), 7), ((16, 49, 18, 50), 13), ((179, -17, -179, -16), 9)])
def test_a_tile_has_each_value_in_its_place_and_in_the_legends_colour(serve, store, box, zoom):
    def quarters(grid):
        row, column = np.indices(grid.shape)
        south, east = row >= grid.height / 2, column >= grid.width / 2
        return np.where(south & east, np.nan, 4.2 * south + 8.6 * east)

    publish(store, hours_ago(1), leads=1, level=0.1, box=box, field=quarters, resolution=250)
    api = serve(store)
    legend, (west, south, east, north) = ok(api.get("/v1/regions/r/layers/temperature"))["legend"], box
    # Six cells to either side of the middle.
    lat, lon, step = (south + north) / 2, west + 1, 0.02

    def pixel(latitude, longitude):
        path = "/v1/regions/r/runs/latest/tiles/temperature/1"
        return tile_pixel(api, path, latitude, (longitude + 180) % 360 - 180, zoom)

    for place, value in (
        ((lat + step, lon - step), 1.1),
        ((lat - step, lon - step), 5.3),
        ((lat + step, lon + step), 9.7),
    ):
        assert to_hex(np.divide(pixel(*place), 255)) == legend["colours"][np.searchsorted(legend["edges"], value) - 1]
        point = {"latitude": place[0], "longitude": (place[1] + 180) % 360 - 180}
        assert ok(api.get("/v1/regions/r/point", params=point))["layers"]["temperature"]["value"] == pytest.approx(
            [value], abs=0.01
        )
    assert pixel(lat - step, lon + step)[3] == pixel(north + step, west + step)[3] == pixel(lat, east + step)[3] == 0
    blank = {"latitude": lat - step, "longitude": (lon + step + 180) % 360 - 180}
    assert "No forecast covers" in refused(api.get("/v1/forecast", params=blank), 400)


def test_a_station_has_its_own_forecast_and_what_it_observed_up_to_the_issue(api, hills):
    reply = ok(api.get(f"/v1/regions/hills/stations/{quote(FORMULA, safe='')}"))

    rows = pd.read_csv(hills / "out/stations.csv").query("variable == 'temperature'")
    assert reply["layers"]["temperature"]["q10"] == pytest.approx(
        rows.loc[rows["station"] == f"'{FORMULA}", "q10"].tolist(), abs=0.0011
    )
    read = pd.read_csv(hills / "observations.csv").set_index(["station", "time"])["temperature"][FORMULA]
    observed = {each["time"]: each["value"] for each in reply["observations"] if each["variable"] == "temperature"}
    assert len(observed) > 60
    assert observed == read[list(observed)].to_dict()
    assert datetime.fromisoformat(max(observed)) <= datetime(2025, 4, 15, 16, tzinfo=UTC)


def test_health_fields_runs_and_scores_are_those_of_the_latest_forecast(api, hills):
    stations, fields, runs, scores = (
        ok(api.get(f"/v1/regions/hills/{part}")) for part in ("stations", "fields", "runs", "scores")
    )

    assert {each["station"]: each["status"] for each in stations if each["status"] != "reporting"} == {SILENT: "silent"}
    chances = [each["below_0"] for each in fields if each["valid_time"] == "2025-04-16T13:00:00Z"]
    assert chances == sorted(chances, reverse=True) != chances[::-1]
    assert [run["init_time"] for run in runs] == ["2025-04-15T12:00:00Z", "2025-04-14T12:00:00Z"]
    assert ok(api.get(f"/v1/regions/hills/runs/{runs[1]['id']}"))["expires_at"] == "2025-04-15T14:00:00Z"
    total = next(each for each in scores["skill"] if each["variable"] == "temperature")
    for key in ("by_lead", "by_station"):
        rows = pd.DataFrame(scores[key]).query("variable == 'temperature'")
        assert rows["count"].sum() == total["count"]
        assert np.average(rows["mae"], weights=rows["count"]) == pytest.approx(total["mae"], abs=0.001)
