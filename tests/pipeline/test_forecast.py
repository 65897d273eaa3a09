import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio

from fieldcast.errors import InputError
from fieldcast.issuing.manifests import latest_manifest
from fieldcast.models.promotions import standing_promotion
from fieldcast.region import load_region
from fieldcast.terrain.ground import build_terrain
from fieldcast_schemas.messages import RunDue
from fieldcast_services import forecast, train
from fieldcast_services.context import Context
from fieldcast_services.runtime.local import run_pipeline
from tests.pipeline.tables import day, network

PROGRAM = Path(sys.executable).with_name("fieldcast")


def read_map(path):
    with rasterio.open(path) as raster:
        return raster.read()


def codes(published):
    return {each.code: each.detail for each in published.degraded}


def test_real_gfs_without_stations_follows_the_relief_and_says_so(real_data, tmp_path):
    region = real_data / "cases/brno/region.toml"
    done = subprocess.run(
        [PROGRAM, "forecast", region, "--output", "out"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "No stations corrected" in done.stdout
    value, raw = (read_map(tmp_path / f"out/temperature{end}.tif") for end in ("", "_raw"))
    assert np.isfinite(value).all()
    # Between neighbouring cells the model's field barely changes, so the lapse rate is all that is left.
    rise = np.diff(build_terrain(load_region(region).grid).elevation).ravel()
    assert np.polyfit(rise, np.diff(value[0] - raw[0]).ravel(), 1)[0] == pytest.approx(-0.0065, rel=0.03)
    assert (tmp_path / "out/map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("case", "variable"), [("pnw", "temperature"), ("seoul", "temperature_min")])
def test_real_tables_give_maps_that_their_stations_correct(real_data, tmp_path, store, case, variable):
    region = load_region(real_data / "cases" / case / "region.toml")
    published = forecast(region, output=tmp_path / "out", store=store)
    assert published.model_version
    assert "interpolated with height" in published.notes[0]
    (source,) = region.observations
    readings = pd.read_csv(source.path, dtype={"station": str})
    readings[region.targets] += 2
    readings.to_csv(path := tmp_path / "warmer.csv", index=False)
    warmer = region.model_copy(update={"observations": [source.model_copy(update={"path": path})]})
    forecast(warmer, output=tmp_path / "warmer", store=tmp_path / "other")
    moved = np.subtract(*(read_map(tmp_path / name / f"{variable}.tif") for name in ("warmer", "out")))
    assert np.nanquantile(moved, [0.05, 0.95]) == pytest.approx([2, 2], abs=0.5)


@pytest.mark.parametrize("superres", ["kriging", "knn", "direct"])
def test_maps_have_ordered_quantiles(valley, tmp_path, store, superres):
    published = forecast(valley, output=tmp_path / "out", store=store, superres=superres)
    low, value, high = (read_map(tmp_path / f"out/temperature{end}.tif") for end in ("_q10", "", "_q90"))
    assert value.shape[0] == len(published.valid_times) == 12
    assert (low <= value).all()
    assert (value <= high).all()
    assert (low < high).all()
    assert published.simulated


def test_a_repeat_is_the_same_forecast_and_a_change_is_a_new_revision(tmp_path, store):
    made = network(days=8)
    made.observations = made.as_of(day(7)).observations
    region = made.write(tmp_path / "in")
    first = forecast(region, store=store)
    assert forecast(region, store=store) == first

    other = forecast(region, store=store, backbone="lightgbm")
    assert (other.revision, other.model_version != first.model_version) == (1, True)

    made.observations = made.observations.assign(temperature=made.observations["temperature"] - 2)
    mended = forecast(made.write(tmp_path / "in"), store=store)
    assert (mended.revision, mended.model_version != first.model_version) == (2, True)
    shift = np.subtract(mended.station_values[0].value, first.station_values[0].value)
    assert shift.mean() == pytest.approx(-2, abs=0.6)
    assert len({first.id, other.id, mended.id}) == 3
    assert latest_manifest(store, "made-up").revision == 2


def test_a_redelivered_run_is_announced_unchanged_whatever_has_arrived_since(tmp_path, store):
    made = network(days=3)
    late = made.observations
    made.observations = late[late["time"] < day(1)]
    region = load_region(made.write(tmp_path / "in"))
    first = forecast(region, store=store)
    made.observations = late
    assert forecast(made.write(tmp_path / "in"), store=store).revision == 1
    due = RunDue(region=region.name, init_time=first.init_time, issue_time=first.issue_time)
    assert run_pipeline(due, Context(store, {region.name: region})) == first


def test_an_old_run_does_not_displace_the_latest(tmp_path, store):
    region = network(days=3).write(tmp_path / "in")
    forecast(region, store=store)
    forecast(region, run=day(1), store=store)
    assert latest_manifest(store, "made-up").init_time == day(2)


def test_what_is_lacking_is_named(tmp_path, store):
    made = network(days=3)
    seen = made.observations
    made.observations = seen[(seen["station"] != "s5") & (seen["time"] <= day(1.5))]
    published = forecast(made.write(tmp_path / "in"), store=store)
    lacks = codes(published)
    assert lacks.keys() == {"no_model", "silent_stations", "stale_observations"}
    assert lacks["silent_stations"].endswith(": s5.")
    assert "15 h" in lacks["stale_observations"]
    assert published.observed_until == day(1.5)


def test_a_predictor_that_the_model_knows_and_the_run_lacks_is_named(tmp_path, store):
    made = network(days=8)
    made.forecasts["cloud_cover"] = np.where(made.forecasts["init_time"] < day(7), made.forecasts.index % 100, np.nan)
    published = forecast(made.write(tmp_path / "in"), store=store)
    assert "cloud_cover" in codes(published)["missing_predictors"]
    assert np.isfinite(published.station_values[0].value).all()


def test_a_run_never_uses_a_model_from_its_future(tmp_path, store):
    region = network(days=12).write(tmp_path / "in")
    card = train(region, store=store)
    assert card.scores["temperature"].held_out_mae < 0.5 * card.scores["temperature"].raw_mae
    assert forecast(region, run=day(6), store=store).model_version.startswith("20240307")
    assert forecast(region, store=store).model_version == card.version


def test_a_model_that_does_worse_than_the_current_one_is_not_promoted(tmp_path, store):
    made = network(days=19)
    # For six days the whole network reads 5 °C too high, and then it is right again.
    spell = made.observations["time"].between(day(9), day(15))
    made.observations.loc[spell, "temperature"] += 5
    region = made.write(tmp_path / "in")
    card = train(region, until=day(9), store=store, backbone="lightgbm", predict="absolute")
    published = forecast(region, store=store, backbone="lightgbm", predict="absolute")
    assert published.model_version == card.version
    assert (
        "times the error"
        in standing_promotion(load_region(region, backbone="lightgbm", predict="absolute"), store).reason
    )


def test_training_without_history_says_what_is_needed(tmp_path, store):
    with pytest.raises(InputError, match=r"too little history.*backfill"):
        train(network(days=2).write(tmp_path / "in"), store=store)


def _truncate(folder):
    file = sorted((folder / "grib").iterdir())[-1]
    file.write_bytes(file.read_bytes()[:-500])


def _replace(name, old, new):
    def change(folder):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new, 1))

    return change


def _far_station(folder):
    with (folder / "stations.csv").open("a") as file:
        file.write("far-away,10.0,20.0,100\n")


def _dem_elsewhere(folder):
    with rasterio.open(folder / "dem.tif", "r+") as raster:
        raster.transform = rasterio.Affine.translation(5, 5) * raster.transform


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (_truncate, "grib2"),
        (_replace("region.toml", '["temperature"]', '["temperature", "cape"]'), "cape"),
        (_far_station, "far-away"),
        (_dem_elsewhere, "has no heights in bbox"),
        (_replace("region.toml", "timezone", "timezon"), "did you mean 'timezone'"),
        (_replace("region.toml", "resolution = ", "resolution = 1 # "), "resolution"),
    ],
    ids=["truncated GRIB", "missing field", "station outside", "DEM elsewhere", "mistyped key", "absurd grid"],
)
def test_bad_input_gets_one_paragraph_and_leaves_no_product(valley, tmp_path, spoil, cause):
    spoil(shutil.copytree(valley.parent, tmp_path / "in"))
    call = [PROGRAM, "forecast", "in/region.toml", "--output", "out", "--store", "store"]
    done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert cause in done.stderr
    assert done.stderr.startswith("Error: ")
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()
    assert not [*tmp_path.glob("store/*/manifests"), *tmp_path.glob("store/*/maps")]


def test_help_imports_nothing_heavy():
    code = "import sys; from fieldcast_services.cli.main import app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "pydantic", "rich"} & set(loaded)
