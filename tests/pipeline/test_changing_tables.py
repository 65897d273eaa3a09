"""Forecast tables whose leads, columns and stations change as time goes on."""

import numpy as np
import pandas as pd
import pytest

from fieldcast.errors import InputError
from fieldcast.features.loading import history_from_store
from fieldcast.hindcast import replay
from fieldcast.nwp.runs import sync_local
from fieldcast.nwp.stored import stored_runs
from fieldcast.region import load_region
from fieldcast.store.parquet import from_parquet
from fieldcast_services import forecast, hindcast
from fieldcast_services.commands.inputs import store_inputs
from tests.pipeline.tables import day, network
from tests.pipeline.test_forecast import read_map
from tests.pipeline.test_hindcast import assert_same
from tests.terrain.made_rasters import write_dem

BOX = [16.0, 49.0, 16.6, 49.4]


def test_leads_that_only_later_runs_have_move_no_forecast(tmp_path, store):
    made = network(days=9, stations=3, leads=range(1, 37))
    rows = made.forecasts
    hours = (rows["valid_time"] - rows["init_time"]) / pd.Timedelta("1h")
    made.forecasts = rows[(rows["init_time"] > day(7)) | hours.isin(range(3, 25, 3))]
    region = made.write(tmp_path)
    replayed = hindcast(region, day(7))
    for run in (7, 8):
        assert_same(from_parquet(store.get(forecast(region, run=day(run), store=store).stations)), replayed)


@pytest.mark.parametrize("superres", ["kriging", "direct"])
def test_a_file_without_another_models_column_gives_the_map_of_one_where_it_is_blank(tmp_path, superres):
    made = network(days=8, stations=12)
    rows, truth = made.forecasts, made.truth.rename(columns={"time": "valid_time"})
    rows["temperature_other"] = rows[["station", "valid_time"]].merge(truth)["temperature"]
    rows = rows.assign(temperature_other=rows["temperature_other"].where(rows["init_time"] < day(7)))
    maps = []
    for name in ("blank", "absent"):
        folder = tmp_path / name
        region = made.write(folder, f'[grid]\nbbox = {BOX}\nresolution = 4000\ndem = "dem.tif"\n')
        write_dem(folder / "dem.tif", BOX)
        region.write_text(region.read_text().replace("forecasts.parquet", "runs-*.parquet"))
        last = rows[rows["init_time"] == day(7)]
        rows[rows["init_time"] < day(7)].to_parquet(folder / "runs-0.parquet")
        (last if name == "blank" else last.dropna(axis="columns")).to_parquet(folder / "runs-1.parquet")
        forecast(region, store=folder / "store", output=folder / "out", superres=superres)
        maps.append(read_map(folder / "out/temperature.tif"))
    assert np.isfinite(maps[0]).all()
    np.testing.assert_allclose(*maps, atol=1e-3)


def test_a_replay_passes_over_stored_runs_of_retired_stations(tmp_path, store):
    made = network(days=4, stations=3)
    rows = made.forecasts
    made.forecasts = rows[rows["init_time"].isin([day(1), day(3)]) == (rows["station"] == "s2")]
    sync_local(load_region(made.write(tmp_path)), store)
    made.stations = made.stations[:2]
    store_inputs(region := load_region(made.write(tmp_path)), store, day(9))
    history = history_from_store(region, store, stored_runs(region, store, None, day(9)), day(9))
    assert set(replay(region, history, day(0))["init_time"]) == {day(0), day(2)}
    with pytest.raises(InputError, match="no run at its stations from 2024-03-04"):
        replay(region, history, day(3))


@pytest.mark.parametrize("later", ["0h", "17h"])
def test_nor_do_they_move_a_nights_minimum(tmp_path, later):
    made = network(days=12, stations=3, leads=range(1, 37))
    rows, nights = made.forecasts, []
    hours = (rows["valid_time"] - rows["init_time"]) / pd.Timedelta("1h")
    for dense_from in (day(11), day(99)):
        made.forecasts = rows[(rows["init_time"] >= dense_from) | hours.isin(range(2, 37, 3))]
        replayed = hindcast(made.write(tmp_path / f"{dense_from:%j}"), day(9), nights=True, later=later)
        nights.append(replayed[replayed["init_time"] < day(11)])
    assert nights[0]["so_far"].notna().any()
    pd.testing.assert_frame_equal(*nights, atol=1e-4)
