import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldcast.errors import InputError
from fieldcast.store.parquet import from_parquet
from fieldcast_services import forecast, hindcast
from tests.pipeline.tables import day, mae, network

NUMBERS = ["raw", "value", "q10", "q50", "q90"]
KEY = ["station", "init_time", "issue_time", "valid_time", "variable"]


def assert_same(live, replayed):
    both = live.merge(replayed, on=KEY, validate="1:1")
    assert len(both) == len(live) > 0
    for name in NUMBERS:
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], atol=1e-3, err_msg=name)


def test_forecast_and_hindcast_agree_on_grib_files(valley, store):
    published = forecast(valley, store=store)
    assert published.model_version
    assert_same(from_parquet(store.get(published.stations)), hindcast(valley, published.init_time, store=store))


def test_forecast_and_hindcast_agree_through_retraining_with_a_silent_station(tmp_path, store):
    made = network(days=11)
    made.observations = made.observations[made.observations["station"] != "s3"]
    region = made.write(tmp_path)
    replayed, versions = hindcast(region, day(2)), []
    for run in range(2, 11):
        published = forecast(region, run=day(run), store=store)
        versions.append(published.model_version)
        assert_same(from_parquet(store.get(published.stations)), replayed)
    assert versions[0] is None
    assert len(set(versions)) > 2


@settings(max_examples=5)
@given(seed=st.integers(0, 99), cut=st.integers(5, 9), share=st.floats(0, 0.5))
def test_later_data_moves_no_forecast(tmp_path_factory, seed, cut, share):
    made = network(days=11, seed=seed)
    made.observations = made.observations.sample(frac=1 - share, random_state=seed)
    # One station starts to report only after the cut.
    made.observations = made.observations[(made.observations.station != "s0") | (made.observations.time > day(10))]
    whole = hindcast(made.write(tmp_path_factory.mktemp("whole")), day(5))
    assert_same(hindcast(made.as_of(day(cut)).write(tmp_path_factory.mktemp("cut")), day(5)), whole)


def test_there_is_one_finite_row_for_each_input_row_and_no_store(tmp_path, monkeypatch):
    made = network()
    made.forecasts = made.forecasts.sample(frac=0.9, random_state=0)
    made.observations = made.observations[made.observations["station"] != "s1"]
    region = made.write(tmp_path / "in")
    monkeypatch.chdir(tmp_path)
    hindcast(region, day(10), output="out.parquet")
    table = pd.read_parquet("out.parquet")
    both = made.forecasts[made.forecasts["init_time"] >= day(10)].merge(table, how="outer", validate="1:1")
    assert np.isfinite(both[NUMBERS]).all(axis=None)
    np.testing.assert_allclose(both["raw"], both["temperature"], atol=1e-5)
    np.testing.assert_allclose(both["error"], both["raw"] - both["value"], atol=1e-5)
    assert ((table["q10"] <= table["q50"]) & (table["q50"] <= table["q90"])).all()
    assert set(table.loc[table["station"] == "s1", "basis"]) == {"neighbours"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.parquet"]


@pytest.mark.parametrize("backbone", ["blend", "lightgbm"])
@pytest.mark.parametrize("superres", ["kriging", "knn", "direct"])
@pytest.mark.parametrize("predict", ["error", "absolute"])
def test_every_setting_learns_the_bias_at_seen_and_hidden_stations(tmp_path, backbone, superres, predict):
    made = network(days=31)
    made.observations = made.observations[made.observations["station"] != "s2"]
    table = hindcast(made.write(tmp_path), day(28), backbone=backbone, superres=superres, predict=predict)
    for _, rows in made.scored(table).groupby("basis"):
        assert mae(rows) < 0.8 * mae(rows, "raw")


def test_a_model_trained_on_every_third_hour_forecasts_the_others_without_a_sawtooth(tmp_path):
    made = network(days=21, leads=range(1, 37))
    lead = (made.forecasts["valid_time"] - made.forecasts["init_time"]) // pd.Timedelta("1h")
    made.forecasts = made.forecasts[(lead % 3 == 0) | (made.forecasts["init_time"] == day(20))]
    rows = made.scored(hindcast(made.write(tmp_path), day(20)))
    correction = -rows.pivot(index="valid_time", columns="station", values="error").mean(axis=1)
    # The true correction is a daily wave of 1 °C, which bends by at most 0.07 °C from hour to hour.
    assert correction.diff().diff().abs().max() < 0.25
    assert mae(rows[rows["valid_time"].dt.hour % 3 != 0]) < 0.5 * mae(rows, "raw")


def test_a_start_after_the_last_run_names_that_run(tmp_path):
    with pytest.raises(InputError, match="the last is 2024-03-03T00:00:00Z"):
        hindcast(network(days=3).write(tmp_path), day(9))


def test_a_large_network_shows_on_its_first_day_how_errors_follow_height(tmp_path):
    made = network(days=3, stations=150)
    heights = made.forecasts["station"].map(made.stations.set_index("station")["elevation"])
    made.forecasts["temperature"] += (heights - 300) / 20
    made.observations = made.observations[~made.observations["station"].str.endswith("0")]
    rows = made.scored(hindcast(made.write(tmp_path), day(2))).query("basis == 'neighbours'")
    assert mae(rows) < 0.35 * mae(rows, "raw")
