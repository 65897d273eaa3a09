"""The simulated region, and the folder that the demo writes it to."""

import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fieldcast.errors import InputError
from fieldcast.nwp.models import HRRR_GRID
from fieldcast.region import load_region
from fieldcast.simulation import sensors
from fieldcast.simulation.region import LAST_RUN, LATENCY, write_simulated_region
from fieldcast.terrain.ground import build_terrain, station_sites
from fieldcast_services import demo, models
from fieldcast_services.commands.demo import REGIONS
from fieldcast_services.commands.hindcast import whole_history

SMALL = {"days": 3, "stations": 9, "leads": 6, "cells": 20}


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_simulated_region(tmp_path_factory.mktemp("region"), days=12, leads=24, stations=36, cells=100).parent


@pytest.fixture(scope="module")
def temperatures(folder):
    return pd.read_csv(folder / "observations.csv", parse_dates=["time"]).pivot(
        index="time", columns="station", values="temperature"
    )


def test_a_seed_decides_every_byte(tmp_path):
    first, again, other = (
        contents(write_simulated_region(tmp_path / name, seed=seed).parent)
        for name, seed in zip("abc", (0, 0, 1), strict=True)
    )
    assert first == again != other


def test_another_reader_finds_a_run_in_the_grib(folder):
    options = {"indexpath": "", "filter_by_keys": {"shortName": "2t"}}
    with xr.open_dataset(max(folder.glob("grib/*")), engine="cfgrib", backend_kwargs=options) as run:
        assert run.time == np.datetime64(LAST_RUN.replace(tzinfo=None)) and run.sizes["step"] == 24
        assert 268 < run.t2m.min() < run.t2m.max() < 300


def test_hrrr_runs_lie_on_its_lambert_grid_and_hold_the_same_wind_as_gfs_runs(tmp_path):
    files = {name: write_simulated_region(tmp_path / name, source=name, days=1, cells=None) for name in ("gfs", "hrrr")}
    options = {"indexpath": "", "filter_by_keys": {"shortName": "10u"}}
    with xr.open_dataset(max(tmp_path.glob("hrrr/grib/*")), engine="cfgrib", backend_kwargs=options) as run:
        assert (run.u10.GRIB_gridType, run.u10.GRIB_uvRelativeToGrid) == ("lambert", 1)
        for place in HRRR_GRID.locate(run.latitude.values, run.longitude.values):
            np.testing.assert_allclose(place, place.round(), atol=0.01)
    gfs, hrrr = (whole_history(load_region(file), LAST_RUN, file.parent / "store") for file in files.values())
    for name in ("wind_u", "wind_v"):
        np.testing.assert_allclose(hrrr.fields[name], gfs.fields[name], atol=0.02)


def test_readings_end_at_the_last_issue_and_three_sensors_are_at_fault(temperatures):
    assert temperatures.index[-1] == LAST_RUN + LATENCY
    steps = temperatures.diff().abs()
    assert list(temperatures.columns[(steps.rolling(12).max() == 0).any()]) == [sensors.STUCK]
    assert list(temperatures.columns[steps.max() > 20]) == [sensors.SPIKING]
    assert list(temperatures.columns[temperatures.iloc[-1].isna()]) == [sensors.SILENT]


def test_cold_air_pools_in_the_valleys_at_dawn(folder, temperatures):
    region = load_region(folder / "region.toml")
    terrain = build_terrain(region.grid)
    assert region.simulated and terrain.grid.shape == (100, 100) and np.isfinite(terrain.elevation).all()
    sites = station_sites(region, pd.read_csv(folder / "stations.csv", index_col="station"), terrain)
    dawn = temperatures.at_time("10:00").drop(columns=[sensors.STUCK, sensors.SPIKING, sensors.SILENT]).mean()
    assert (dawn + 0.0065 * sites.elevation).corr(sites.position_far) > 0.6


def test_the_demo_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "README.txt").write_text("mine")
    with pytest.raises(InputError, match="not the demo's"):
        demo(tmp_path)
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_the_demo_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.setitem(REGIONS, "gfs", SMALL)
    assert demo(tmp_path).maps == demo(tmp_path).maps != []


def test_the_hrrr_demo_trains_the_lstm_on_a_mesonet_in_place_of_an_earlier_demo(tmp_path, monkeypatch):
    monkeypatch.setitem(REGIONS, "gfs", SMALL)
    monkeypatch.setitem(REGIONS, "hrrr", REGIONS["hrrr"] | SMALL | {"days": 5, "runs_per_day": 8})
    monkeypatch.setattr("fieldcast.backbones.networks.training.MOST_ROUNDS", 2)
    demo(tmp_path)
    published = demo(tmp_path, source="hrrr")
    (listed,) = models(tmp_path / "inputs/region.toml", store=tmp_path / "store")
    assert (listed.card.version, listed.card.settings.backbone) == (published.model_version, "lstm")
    rows = pd.read_csv(tmp_path / "forecast/stations.csv")
    assert set(rows["variable"]) == set(listed.card.scores) == {"temperature", "wind_speed", "precipitation"}
    assert rows["simulated"].all() and len(list(tmp_path.glob("inputs/grib/*"))) == 40
    # The simulated model overstates the wind.
    assert rows.loc[rows["variable"] == "wind_speed", "error"].mean() > 0


@pytest.mark.parametrize(("source", "cause"), [("hrr", "did you mean 'hrrr'"), ("HRRR", "needs the torch extra")])
def test_a_demo_that_cannot_run_says_so_before_it_writes(tmp_path, monkeypatch, source, cause):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=cause):
        demo(tmp_path, source=source)
    assert not contents(tmp_path)
