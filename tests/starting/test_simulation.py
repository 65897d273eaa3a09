"""The simulated region, and the folder that the demo writes it to."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fieldcast.errors import InputError
from fieldcast.region import load_region
from fieldcast.simulation import sensors
from fieldcast.simulation.region import LAST_RUN, LATENCY, write_simulated_region
from fieldcast.terrain.ground import build_terrain, station_sites
from fieldcast_services import demo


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
    for name, small in {"DAYS": 3, "STATIONS": 9, "LEADS": 6, "CELLS": 20}.items():
        monkeypatch.setattr(f"fieldcast_services.commands.demo.{name}", small)
    assert demo(tmp_path).maps == demo(tmp_path).maps != []
