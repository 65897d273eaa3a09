"""`init`, then `forecast`, against loopback stand-ins that serve real bytes under the public archives' keys."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import eccodes
import numpy as np
import pandas as pd
import pytest
import rasterio
from PIL import Image
from pyproj import Transformer
from pytest import approx
from typer.testing import CliRunner

from fieldcast.nwp.decoding import _ECCODES
from fieldcast.simulation.region import write_simulated_region
from fieldcast.simulation.weather import MODEL_WARM_BIAS_C
from fieldcast_schemas.manifest import Manifest
from fieldcast_services import forecast
from fieldcast_services.cli.main import app, main
from tests.nwp.made_grib import index_of, messages_of
from tests.standin import QUICK_RETRIES, StandIn, refusing_url
from tests.terrain.made_rasters import copernicus_key, copernicus_tile

BRNO, IDAHO = "16.05,49.05,16.95,49.95", "-116.9,42.9,-116.4,43.3"
GFS_KEY = r"/gfs\.(\d{8})/(\d\d)/atmos/gfs\.t\2z\.pgrb2\.0p25\.f(\d{3})(\.idx)?"
HRRR_KEY = r"/hrrr\.(\d{8})/conus/hrrr\.t(\d\d)z\.wrfsfcf(\d\d)\.grib2(\.idx)?"
SURFACE_FIELDS = {"2t", "2d", "2r", "10u", "10v", "gust", "sp", "orog", "tp", "sdswrf", "tcc"}
IDAHO_GROUND_M = 1500


class EveryRun(dict):
    """An archive whose every run and lead holds one real file's surface fields, under that run's times."""

    def __init__(self, key, file, bucket_hours):
        handles = (eccodes.codes_new_from_message(one) for _, one in messages_of(file.read_bytes()))
        self.handles = [handle for handle in handles if eccodes.codes_get(handle, "shortName") in SURFACE_FIELDS]
        self.key, self.bucket_hours = key, bucket_hours

    def get(self, path):
        if not (parts := re.fullmatch(self.key, path)):
            return super().get(path)
        # The server's threads share ecCodes with the forecast that they serve.
        with _ECCODES:
            if (name := path.removesuffix(".idx")) not in self:
                data = b"".join(self._restamped(handle, *map(int, parts.groups()[:3])) for handle in self.handles)
                self.update({name: data, f"{name}.idx": index_of(data)})
        return self[path]

    def _restamped(self, original, day, hour, lead):
        handle = eccodes.codes_clone(original)
        start = (lead - 1) // self.bucket_hours * self.bucket_hours
        over_window = eccodes.codes_get(handle, "stepType") != "instant"
        steps = {"forecastTime": start, "endStep": lead} if over_window else {"forecastTime": lead}
        for key, value in ({"dataDate": day, "hour": hour} | steps).items():
            eccodes.codes_set(handle, key, value)
        return eccodes.codes_get_message(handle)


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FIELDCAST_STORE", raising=False)
    with StandIn() as host:
        point_at(host.url, monkeypatch)
        yield host


def point_at(url, monkeypatch):
    addresses = {"FIELDCAST_GFS_MIRRORS": url, "FIELDCAST_HRRR_MIRRORS": url, "FIELDCAST_DEM_URL": url + "/{metres}"}
    for name, value in (QUICK_RETRIES | addresses).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def brno_tile(real_data):
    """SRTM's real heights in the Copernicus DEM's layout."""
    with rasterio.open(real_data / "samples/terrain/N49E016.hgt") as raster:
        heights = raster.read(1, masked=True, out_dtype="float32").filled(np.nan)[:-1, :-1]
    return {copernicus_key("N49_00_E016"): copernicus_tile(49, 16, lambda *_: heights, rows=1200)}


def fieldcast(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def add_to_forecast_section(lines):
    region = Path("region.toml")
    region.write_text(region.read_text("utf-8").replace("[forecast]", f"[forecast]\n{lines}"), "utf-8")


def with_lead(message, lead):
    handle = eccodes.codes_new_from_message(message)
    eccodes.codes_set(handle, "forecastTime", lead)
    return eccodes.codes_get_message(handle)


def manifest():
    return Manifest.model_validate_json(Path("out/manifest.json").read_bytes())


def bands(path):
    with rasterio.open(path) as raster:
        return raster.read()


def brno_from_local_files(real_data):
    """Return the maps at 0, 6 and 12 h."""
    forecast(real_data / "cases/brno/region.toml", output="local", store="local-store")
    return bands("local/temperature.tif")


def test_untouched_gfs_files_give_the_brno_map_and_the_gaps_are_named(host, real_data, brno_tile):
    host.files |= brno_tile
    for lead in ("f006", "f012"):
        data = (real_data / f"samples/gfs/20200804/12z/gfs.pgrb2.0p25.{lead}").read_bytes()
        key = f"/gfs.20200804/12/gfs.t12z.pgrb2.0p25.{lead}"
        host.files |= {key: data, f"{key}.idx": index_of(data)}
    fieldcast("init", "--bbox", BRNO)
    fieldcast("forecast", "region.toml", "--run", "2020-08-04T12:00Z", "--output", "out")
    np.testing.assert_allclose(bands("out/temperature.tif"), brno_from_local_files(real_data)[1:], atol=0.02)
    assert {each.code for each in manifest().degraded} == {"no_stations", "missing_leads"}


def test_two_commands_give_todays_forecast_for_brno(host, real_data, brno_tile):
    host.files = EveryRun(GFS_KEY, real_data / "samples/gfs/20200804/12z/gfs.pgrb2.0p25.f006", 6)
    host.files.update(brno_tile)
    fieldcast("init", "--bbox", BRNO)
    assert "No stations corrected" in fieldcast("forecast", "region.toml", "--output", "out")
    published, maps = manifest(), bands("out/temperature.tif")
    assert timedelta(hours=4) <= datetime.now(UTC) - published.init_time < timedelta(hours=11)
    assert (len(maps), [each.code for each in published.degraded]) == (48, ["no_stations"])
    assert np.isfinite(maps).all()
    np.testing.assert_allclose(maps[5], brno_from_local_files(real_data)[1], atol=0.02)
    with Image.open("out/map.png") as picture:
        assert re.search("No stations corrected.*Copernicus", picture.text["Description"], re.DOTALL)


def test_two_commands_give_todays_forecast_for_idaho(host, real_data):
    host.files = EveryRun(HRRR_KEY, real_data / "samples/hrrr/hrrr.20180722/hrrr.t00z.wrfsfcf01.grib2", 1)
    for south in (42, 43):
        tile = copernicus_tile(south, -117, lambda lat, lon: 0 * lat + IDAHO_GROUND_M)
        host.files[copernicus_key(f"N{south}_00_W117")] = tile
    fieldcast("init", "--bbox", IDAHO)
    add_to_forecast_section('sampling = "nearest"')
    fieldcast("forecast", "region.toml", "--output", "out")
    published = manifest()
    assert published.source == "hrrr" and datetime.now(UTC) - published.init_time < timedelta(hours=4)
    assert len(published.valid_times) == (18 if published.init_time.hour % 6 else 48)
    with rasterio.open("out/temperature.tif") as raster:
        at = Transformer.from_crs("EPSG:4326", raster.crs, always_xy=True).transform(-116.759, 43.065)
        assert next(raster.sample([at])) == approx(296.76 - 273.15 + 0.0065 * (2061.68 - IDAHO_GROUND_M), abs=0.02)
        assert np.isfinite(raster.read()).all()


def test_a_station_file_and_a_backfill_give_a_trained_forecast(host):
    write_simulated_region("given", days=15, leads=18, stations=9, cells=None)
    for file in Path("given/grib").iterdir():
        leads = defaultdict(bytes)
        for _, one in messages_of(file.read_bytes()):
            leads[eccodes.codes_get(eccodes.codes_new_from_message(one), "endStep")] += one
        ground = next(one for _, one in messages_of(leads[1]) if b":HGT:" in index_of(one))
        for lead, data in leads.items():
            key = f"/hrrr.{file.name.split('.')[1]}/conus/hrrr.t12z.wrfsfcf{lead:02d}.grib2"
            data += with_lead(ground, lead) * (lead > 1)
            host.files |= {key: data, f"{key}.idx": index_of(data)}
    fieldcast("init", "--stations", "given/stations.csv", "--observations", "given/obs*.csv", "--dem", "given/dem.tif")
    add_to_forecast_section("cycles = [12]\nleads = 18")
    assert "Runs stored: 14 " in fieldcast("backfill", "region.toml", "--from", "2025-04-01", "--to", "2025-04-14")
    fieldcast("forecast", "region.toml", "--run", "2025-04-15T12:00Z", "--output", "out")
    table = pd.read_csv("out/stations.csv")
    assert manifest().model_version and len(table) == 9 * 18 and set(table.basis) == {"station"}
    assert table.error.mean() > MODEL_WARM_BIAS_C / 2


def test_with_no_network_the_error_says_how_to_use_local_files(host, monkeypatch):
    fieldcast("init", "--bbox", BRNO)
    monkeypatch.setattr("sys.argv", ["fieldcast", "forecast", "region.toml", "--output", "out"])
    with (
        refusing_url() as url,
        pytest.raises(SystemExit, match=r"^Error: No GFS archive can be reached.*put GRIB2 files in a folder"),
    ):
        point_at(url, monkeypatch)
        main()
    assert not Path("out").exists()
