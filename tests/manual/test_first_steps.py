"""The demo and a place of one's own, typed as the pages give them. Stand-ins serve made-up runs and terrain."""

import json
import re
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import pandas as pd
import pytest
import rasterio
from pytest import approx

from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast_services import models, train
from tests.manual.archives import HRRR_FIELDS, Archives
from tests.manual.pages import runs
from tests.manual.terminal import says
from tests.standin import StandIn

PAGES_ADDRESS = "http://127.0.0.1:8000"


@pytest.fixture
def archive(monkeypatch):
    with StandIn(Archives()) as host:
        for model in ("GFS", "HRRR"):
            monkeypatch.setenv(f"FIELDCAST_{model}_MIRRORS", host.url)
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


@pytest.mark.parametrize("name", ["south-moravia", "new-york", "oklahoma"])
def test_an_example_runs_as_its_comment_says(terminal, archive, name):
    region = load_region(file := terminal.folder / f"examples/{name}.toml")
    if region.forecast.source == "hrrr":
        archive.files = Archives(region.grid.bbox)

    terminal.type(re.search(r"^# +(fieldcast .*)", file.read_text("utf-8"), re.MULTILINE)[1])

    for target in region.targets:
        with rasterio.open(terminal.folder / f"out/{target}.tif") as raster:
            # The model's ground is the terrain's, so nothing is left to adjust.
            expected = HRRR_FIELDS | {"wind_speed": 5} if region.forecast.source == "hrrr" else {"temperature": 5.9}
            np.testing.assert_allclose(raster.read(1), expected[target], atol=0.06)
