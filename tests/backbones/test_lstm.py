import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fieldcast.backbones.geography import Classes
from fieldcast.backbones.linear_table import LinearTable
from fieldcast.features.panel import Moments, Panel
from fieldcast.features.surroundings import surroundings
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import from_parquet
from fieldcast.terrain.grid import grid_for
from fieldcast.terrain.ground import Terrain
from fieldcast.terrain.settings import GridSettings
from fieldcast_services import forecast, hindcast, train
from tests.pipeline.tables import START, Network, day, mae, network

LSTM = '[model]\nbackbone = "lstm"\n[model.lstm]\nwindow = 8\n'


@pytest.mark.parametrize(("alpha", "expected"), [(0, 4 / 3), (1, (2 + 12) / 3), (2, (4 + 48) / 3), (0.5, 2.471405)])
def test_the_loss_has_the_papers_values(alpha, expected):
    import torch

    from fieldcast.backbones.networks.lstm import outlier_focused_loss

    assert float(outlier_focused_loss(torch.tensor([0.0, 1.0, -3.0]), alpha)) == pytest.approx(expected)


def test_the_table_holds_a_line_for_each_station_and_lead():
    station, lead = np.array([1, 1, 1, 1, 1, 1]), np.array([0, 0, 0, 1, 1, 1])
    predicted, true = np.array([0.0, 1, 2, 0, 1, 2]), np.array([1.0, 3, 5, 0, 2, 1])
    table, held_out = LinearTable.fit((3, 2), station, lead, predicted, true, 1e-9)
    # Through (0, 0), (1, 2) and (2, 1), least squares gives 0.5 x + 0.5. The other stations have no rows.
    np.testing.assert_allclose(table.slopes, [[1, 1], [2, 0.5], [1, 1]], atol=1e-6)
    np.testing.assert_allclose(table.intercepts, [[0, 0], [1, 0.5], [0, 0]], atol=1e-6)
    assert table.apply(np.array([1, 1, 2]), np.array([0, 1, 1]), np.full(3, 10.0)) == pytest.approx([21, 5.5, 10])
    # Each row is predicted by the line through the other two.
    assert held_out == pytest.approx([1, 3, 5, 3, 0.5, 4], abs=1e-4)


def test_a_line_from_few_rows_stays_near_no_change():
    ones, predicted = np.ones(2, int), np.array([-1.0, 1])
    table, _ = LinearTable.fit((2, 2), ones, ones, predicted, 3 * predicted + 4, prior_rows=6)
    # Two rows against six: a quarter of the way from slope 1 to 3, and from intercept 0 to 4.
    assert (table.slopes[1][1], table.intercepts[1][1]) == pytest.approx((1.5, 1))


def hourly(days=12, stations=4):
    """Hourly runs. The model's error wanders, and reaches each station two hours after the one before it."""
    rng, hours = np.random.default_rng(0), np.arange(24 * days + 4)
    sites = pd.DataFrame({"station": list("abcd")[:stations], "lon": 16 + np.arange(stations) / 10})
    error = np.zeros(len(hours) + 2 * stations)
    for hour in range(1, len(error)):
        error[hour] = 0.8 * error[hour - 1] + rng.normal(0, 0.6)
    weather, times = 10 - 4 * np.cos(hours * np.pi / 12), START + pd.to_timedelta(hours, "h")
    truth = pd.concat(
        pd.DataFrame({"station": name, "time": times, "temperature": weather - error[hours + 2 * (stations - number)]})
        for number, name in enumerate(sites["station"])
    )
    station, run, lead = (each.ravel() for each in np.meshgrid(sites["station"], hours[:-5], [4, 5]))
    columns = {"station": station, "init_time": times[run], "valid_time": times[run + lead]}
    forecasts = pd.DataFrame(columns | {"temperature": weather[run + lead]})
    return Network(sites.assign(lat=49.0, elevation=200), forecasts, truth.copy(), truth)


def test_an_error_is_seen_coming_at_the_neighbours_despite_a_missing_cycle(tmp_path):
    made = hourly(days=24)
    made.forecasts = made.forecasts[made.forecasts["init_time"] != day(21.5)]
    rows = made.scored(hindcast(made.write(tmp_path, LSTM), day(21)))
    first, last = rows[rows["station"] == "a"], rows[rows["station"] == "d"]
    assert mae(last) < 0.5 * mae(last, "raw")
    # Nothing warns the first station: more skill than persistence allows would have come from the future.
    assert mae(first) > 0.5 * mae(first, "raw")


def test_one_station_is_enough(tmp_path):
    made = hourly(stations=1)
    made.forecasts["temperature"] += 3
    rows = made.scored(hindcast(made.write(tmp_path, LSTM), day(10)))
    assert mae(rows) < 0.35 * mae(rows, "raw")


def test_a_trained_model_bears_a_changed_network_and_lost_inputs(tmp_path):
    made, store = network(stations=6), open_store(tmp_path / "store")
    made.forecasts["cloud"] = np.arange(len(made.forecasts)) % 7
    made.observations["relative_humidity"] = 60 - 2 * made.observations["temperature"]
    before = replace(made.as_of(day(12)), stations=made.stations[1:])
    card = train(before.write(tmp_path / "before", LSTM), store=store)
    # A station joins, one falls silent, and a predictor and a sensor are gone.
    made.forecasts = made.forecasts.drop(columns="cloud")
    made.observations = made.observations.drop(columns="relative_humidity").query("station != 's1'")
    live = forecast(made.write(tmp_path / "before", LSTM), store=store)
    assert live.model_version == card.version
    rows = made.scored(from_parquet(store.get(live.stations)))
    assert rows["station"].nunique() == 6
    assert np.isfinite(rows[["value", "q10", "q90"]]).all(axis=None)
    assert mae(rows) < 0.7 * mae(rows, "raw")


def test_z_scores_come_from_the_training_period_alone(tmp_path, hasty):
    made, store = network(days=13, leads=[6, 12]), open_store(tmp_path / "store")
    # Twelve days are verified, and the last three of them are held out.
    made.forecasts["cloud"] = np.arange(len(made.forecasts)) % 2 * 2 + 100 * (made.forecasts["init_time"] >= day(9))
    card = train(made.write(tmp_path, LSTM), store=store)
    channels = json.loads(store.get(card.files["temperature"]["lookup.json"]))["encoding"]["channels"]
    assert channels["nwp.cloud"] == pytest.approx([1, 1])


def test_wind_and_rain_are_never_negative(tmp_path):
    made, rng = network(), np.random.default_rng(0)
    for table, excess in ((made.forecasts, 1), (made.observations, 0)):
        table["wind_speed"], table["precipitation"] = rng.exponential(0.3, (2, len(table))).round(2) + 2 * excess
    made.forecasts.loc[made.forecasts["init_time"] == day(13), ["wind_speed", "precipitation"]] = 0
    region = made.write(tmp_path, LSTM)
    region.write_text(region.read_text().replace('["temperature"]', '["wind_speed", "precipitation"]'))
    rows = hindcast(region, day(12))
    assert rows[["value", "q10", "q50", "q90"]].min(axis=None) == 0
    np.testing.assert_allclose(rows["error"], rows["raw"] - rows["value"], atol=1e-5)


def test_surroundings_are_measured_within_12_and_30_km():
    grid = grid_for(GridSettings(bbox=(15, 48.5, 17, 49.5), resolution=500))
    lat, lon = grid.lat_lon()
    east_km, flat = (lon - 16) * 73.2, np.zeros(grid.shape, np.float32)
    wood = (np.hypot(east_km, (lat - 49) * 111.2) < 6).astype(np.float32)
    terrain = Terrain(grid, 2000 + 50 * east_km, flat, flat + 0.05, flat, flat, {41: wood, 82: 1 - wood})
    found = surroundings(pd.DataFrame({"lat": [49, 60], "lon": [16, 16]}), terrain)
    centre = found.rename(columns=lambda name: name.removeprefix("surroundings.")).iloc[0]
    assert centre[["cover.41", "cover.82"]].tolist() == pytest.approx([0.25, 0.75], abs=0.01)
    # Over a disc, a plane's standard deviation is half of its rise along the radius.
    heights = centre[["height.mean", "height.deviation", "height.lowest", "height.highest"]]
    assert heights.tolist() == pytest.approx([2000, 750, 500, 3500], abs=25)
    assert centre["slope.gentle_west"] == 1
    assert found.iloc[1].isna().all()


def test_like_stations_share_a_class_and_one_without_a_raster_has_none():
    heights = np.array([[*range(0, 700, 100), 1, 601, np.nan]], np.float32)
    panel = Panel(Moments(*np.zeros((3, 1), int)), {"raw": heights, "surroundings.height.mean": heights})
    classes = Classes.fit("height", panel, np.arange(10)).of(panel)
    assert sorted(classes[:7]) == [1, 2, 3, 4, 5, 6, 7]
    assert classes[7:].tolist() == [classes[0], classes[6], 0]
    assert not Classes.fit("cover", panel, np.arange(10)).of(panel).any()
