"""CONTRIBUTING.md's four recipes, applied as they stand to a copy of the library, and used together."""

import os
import re
import shutil
import subprocess
import sys
from datetime import timedelta

import httpx
import numpy as np
import pandas as pd
import pytest
import rasterio

from infra.processes import LOOPBACK, Process, free_port, listens
from tests.manual.pages import ROOT, take_all
from tests.nwp.made_grib import RUN, index_of, message, restamped
from tests.standin import StandIn
from tests.terrain.made_rasters import write_dem

RECIPES = take_all("diff")
FIELDCAST = [sys.executable, "-c", "from fieldcast_services.cli.main import main; main()"]
BOX, LEADS = [16.0, 49.0, 16.3, 49.2], [6, 9, 12, 15]
RUNS = [RUN.replace(hour=0) - timedelta(hours=12 * back) for back in range(30)]
MODEL, TRUTH = {"temperature": 10, "visibility": 9000}, {"temperature": 7, "visibility": 4000}
REGION = f"""\
name = "extended"
simulated = true
targets = ["temperature", "visibility"]
[forecast]
source = "regional"
leads = {LEADS}
predictors = []
[stations]
path = "stations.csv"
[[observations]]
path = "acme.csv"
[grid]
bbox = {BOX}
resolution = 2000
dem = "dem.tif"
[model]
backbone = "linear"
"""


def apply(recipe, root):
    for name, change in re.findall(r"^\+\+\+ (\S+)\n((?:(?!\+\+\+ ).*\n)+)", recipe, re.MULTILINE):
        file, lines = root / name, change.splitlines(keepends=True)
        before, after = ("".join(line[1:] for line in lines if line[0] in marks) for marks in (" ", " +"))
        text = file.read_text("utf-8") if before else ""
        assert text.count(before) == 1, name
        file.write_text(text.replace(before, after), "utf-8")


def write_inputs(folder):
    random, ids = np.random.default_rng(0), [f"m{number}" for number in range(8)]
    places = pd.DataFrame(random.uniform(BOX[:2], BOX[2:], (len(ids), 2)), ids, ["lon", "lat"])
    places.to_csv(folder / "stations.csv", index_label="station")
    write_dem(folder / "dem.tif", BOX, lambda lat, _: np.full_like(lat, 300))
    times = pd.date_range(RUNS[-1], RUNS[0] + timedelta(hours=2), freq="h").strftime("%d/%m/%y %H:%M")
    rows = pd.DataFrame(index=pd.MultiIndex.from_product([ids, times], names=["Mast", "Logged"]))
    rows["Probe 1"] = (random.normal(TRUTH["temperature"], 0.3, len(rows)) * 1.8 + 32).round(1)
    rows["Sight"] = np.where(random.random(len(rows)) < 0.1, -88, random.normal(TRUTH["visibility"], 200, len(rows)))
    (folder / "acme.csv").write_text("Acme export,v2,of,some,five,masts\n" + rows.to_csv())
    (folder / "region.toml").write_text(REGION)


def archive():
    fields = {"TMP": MODEL["temperature"] + 273.15, "VIS": MODEL["visibility"], "HGT": 300}
    for lead in LEADS:
        data = b"".join(message(name, value, lead) for name, value in fields.items())
        for run in RUNS:
            key, own = f"/{run:%Y%m%d%H}/{lead:02d}.grib2", restamped(data, run)
            yield from ((key, own), (f"{key}.idx", index_of(own).replace(b"OTHER", b"VIS")))


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A folder with a forecast, and the variables under which the program is the changed one."""
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "shared/fieldcast", folder / "shared/fieldcast")
    assert len(RECIPES) == 4
    for recipe in RECIPES:
        apply(recipe.text, folder)
    write_inputs(folder)
    with StandIn(dict(archive())) as host, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder / "shared"), prepend=os.pathsep)
        patch.setenv("FIELDCAST_REGIONAL_MIRRORS", host.url)
        patch.setenv("FIELDCAST_STORE", str(folder / "store"))
        fieldcast(folder, "backfill", "region.toml", "--from", RUNS[-1].isoformat(), "--to", RUNS[0].isoformat())
        fieldcast(folder, "forecast", "region.toml", "--run", RUNS[0].isoformat(), "--output", "out")
        yield folder


def fieldcast(folder, *arguments):
    done = subprocess.run([*FIELDCAST, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def near_the_truth(name):
    return pytest.approx(TRUTH[name], abs=(MODEL[name] - TRUTH[name]) / 5)


@pytest.mark.parametrize("name", TRUTH)
def test_the_new_model_is_corrected_by_the_new_format_at_stations_and_on_the_map(extended, name):
    rows = pd.read_csv(extended / "out/stations.csv").query("variable == @name")
    assert rows["raw"].to_numpy() == pytest.approx(MODEL[name], abs=0.01)
    assert rows["value"].to_numpy() == near_the_truth(name)
    with rasterio.open(extended / f"out/{name}.tif") as raster:
        assert np.nanmean(raster.read()) == near_the_truth(name)


def test_the_new_backbone_is_what_was_trained(extended):
    assert list(extended.glob("store/extended/models/**/*weights*.json"))


def test_the_api_serves_the_new_variable(extended):
    port = free_port()
    server = Process([*FIELDCAST, "serve", "--port", str(port)], extended / "serve.log", os.environ)
    server.launch()
    try:
        with httpx.Client(base_url=f"http://{LOOPBACK}:{port}", trust_env=False, timeout=60) as client:
            server.wait_until(lambda: listens(port) and client.get("/readyz").is_success, "API")
            day = dict.fromkeys(("start_hour", "end_hour"), f"{RUNS[0]:%Y-%m-%d}T09:00")
            reply = client.get(
                "/v1/forecast", params={"latitude": 49.1, "longitude": 16.1, "hourly": "visibility"} | day
            )
            assert reply.json()["hourly"]["visibility"] == [near_the_truth("visibility")], reply.text
            reply = client.get("/edr/collections/extended/position", params={"coords": "POINT(16.1 49.1)"})
            assert reply.json()["ranges"]["visibility"]["values"][0] == near_the_truth("visibility")
    finally:
        server.kill()


def test_evaluate_scores_the_new_backbone_on_the_new_variable(extended):
    fieldcast(extended, "evaluate", "region.toml", "--backbone", "linear", "--folds", "1", "--output", "report")
    scores = pd.read_csv(extended / "report/station_scores.csv").query("variable == 'visibility'")
    errors = scores.groupby("method")["mae"].mean()
    assert 0 < errors["linear-kriging"] < errors["raw"] / 5
