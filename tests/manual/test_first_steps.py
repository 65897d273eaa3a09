"""The demo and a place of one's own, typed as the pages give them. Stand-ins serve made-up runs and terrain."""

import json
import re
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fieldcast.simulation.region import write_simulated_region
from fieldcast_services import models, train
from tests.manual.pages import runs
from tests.manual.terminal import says
from tests.nwp import made_grib
from tests.standin import StandIn
from tests.terrain.made_rasters import copernicus_key, copernicus_tile

PAGES_ADDRESS = "http://127.0.0.1:8000"
GFS_KEY = re.compile(r"/gfs\.(\d{8}/\d\d)/atmos/gfs\.t\d\dz\.pgrb2\.0p25\.f(\d{3})(\.idx)?")
GROUND_M = 349


class EveryRun(dict):
    """At 49° N the model's ground is the terrain's, and its temperature is the lead plus 4.9 °C."""

    def get(self, path):
        if not (parts := GFS_KEY.fullmatch(path)):
            return super().get(path)
        run = datetime.strptime(parts[1], "%Y%m%d/%H").replace(tzinfo=UTC)
        data, index = self[int(parts[2])]
        return re.sub(rb"d=\d+", f"d={run:%Y%m%d%H}".encode(), index) if parts[3] else made_grib.restamped(data, run)


@pytest.fixture
def archive(monkeypatch):
    files = EveryRun({lead: (data := made_grib.gfs_lead(lead), made_grib.index_of(data)) for lead in range(1, 49)})
    for south, west in ((south, west) for south in (48, 49) for west in (15, 16, 17)):
        tile = copernicus_tile(south, west, lambda lat, lon: 0 * lat + GROUND_M)
        files[copernicus_key(f"N{south}_00_E0{west}")] = tile
    with StandIn(files) as host:
        monkeypatch.setenv("FIELDCAST_GFS_MIRRORS", host.url)
        monkeypatch.setenv("FIELDCAST_DEM_URL", host.url + "/{metres}")
        yield host


@pytest.fixture
def stations(terminal):
    """Five stations with two days of readings. Returns the first day."""
    times = pd.date_range(end=datetime.now(UTC), periods=48, freq="h").floor("h")
    places = pd.DataFrame({"station": [*"abcde"], "lat": np.linspace(48.9, 49.1, 5), "lon": [16.5, 16.7] * 2 + [16.6]})
    places.to_csv(terminal.folder / "stations.csv", index=False)
    (terminal.folder / "readings").mkdir()
    for number, name in enumerate(places["station"]):
        values = 8 + 4 * np.sin(times.hour / 24 * 2 * np.pi) + number / 10
        readings = pd.DataFrame({"station": name, "time": times, "temperature": values.round(1)})
        readings.to_csv(terminal.folder / f"readings/{name}.csv", index=False)
    return times[0].date()


@runs(make="README.md: make demo", serve="api.md: fieldcast serve", curl="api.md: curl", edr="api.md: owslib")
def test_the_demo_is_served_to_curl_and_owslib(terminal, address, make, serve, curl, edr):
    assert "serve --store fieldcast-demo/store" in terminal.run(make)
    says(terminal.start(serve), address)

    reply = json.loads(terminal.run(curl, {PAGES_ADDRESS: address}))
    coverage = terminal.python(edr, {PAGES_ADDRESS: address})["coverage"]

    assert reply["fieldcast"]["simulated"] and any(each is not None for each in reply["daily"]["frost_probability"])
    hourly = [value for value in reply["hourly"]["temperature_2m"] if value is not None]
    assert coverage["ranges"]["temperature"]["values"][-24:] == approx(hourly[-24:], abs=0.01)


@runs(block="README.md: fieldcast init", read="products.md: rasterio")
def test_a_box_gives_a_map_that_is_served_and_read(terminal, archive, address, block, read):
    says(terminal.start(block), address)

    series = terminal.python(read)["series"]
    point = {"latitude": 49.2, "longitude": 16.6, "hourly": "temperature_2m", "past_days": 1}
    served = httpx.get(f"{address}/v1/forecast", params=point).json()["hourly"]["temperature_2m"]

    assert [*series.values()] == approx(np.arange(1, 49) + 4.92, abs=0.02)
    assert [value for value in served if value is not None] == approx([*series.values()], abs=0.01)
    assert (terminal.folder / "out/map.png").exists()


@runs(keys="forecast-sources.md: FIELDCAST_GFS_KEYS", block="starting.md: init --bbox")
def test_the_stated_template_finds_the_archives_files(terminal, archive, keys, block):
    said = terminal.type(keys.text + block.text)

    assert "Next: fieldcast forecast region.toml" in said and "No stations corrected" in said
    assert (terminal.folder / "forecast/map.png").exists()


@runs(block="starting.md: init --stations")
def test_stations_and_a_backfill_correct_the_forecast(terminal, archive, stations, block):
    said = terminal.run(block, {"2026-03-01": stations})

    assert re.findall(r"^  fieldcast (\w+) region.toml", said, re.MULTILINE)[:3] == ["check", "backfill", "forecast"]
    table = pd.read_csv(terminal.folder / "forecast/stations.csv")
    assert set(table["basis"]) == {"station"} and (table["value"] - table["raw"]).abs().mean() > 1


@runs(
    file="region.md: [forecast]",
    check="stations.md: fieldcast check",
    backfill="forecast-sources.md: fieldcast backfill",
    script="region.md: import forecast",
)
def test_the_region_file_is_checked_backfilled_and_forecast(terminal, archive, stations, file, check, backfill, script):
    (terminal.folder / "region.toml").write_text(file.text)

    terminal.run(check)
    said = terminal.run(backfill, {"2024-01-01": stations + timedelta(days=1)})
    published = terminal.python(script)["published"]

    assert len(pd.read_csv(terminal.folder / "hourly.csv")) == 5 * 48
    assert said.count("Runs stored") == 1
    assert (published.region, len(published.station_values)) == ("moravia", 5)


@runs(block="evaluating.md: fieldcast evaluate")
def test_evaluate_writes_its_report(terminal, block):
    write_simulated_region(terminal.folder, days=12, stations=6, cells=None)

    assert "Open report/report.html" in terminal.run(block)
    assert "SIMULATED" in (terminal.folder / "report/report.html").read_text("utf-8")


@runs(block="backbones.md: models promote", in_pod="runbook.md: models promote")
def test_a_model_is_rolled_back_and_forth(terminal, block, in_pod):
    region = write_simulated_region(terminal.folder, days=10, cells=None)
    store = terminal.folder / "fieldcast-store"
    older, newer = (train(region, until=until, store=store).version for until in ("2025-04-13", None))

    assert f"* {newer}" in terminal.run(block, {"VERSION": older})
    assert f"* {older}" in terminal.run(in_pod, {"/regions/NAME.toml": region, "VERSION": newer})
    assert f"* {newer}" in "\n".join(map(str, models(region, store=store)))
