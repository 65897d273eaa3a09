"""The LSTM's inputs, on histories whose every value says where it came from."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldcast.features.builder import run_features
from fieldcast.features.history import NEVER, History
from fieldcast.features.sequences import nearest_stations, windows_of
from fieldcast.features.windows import Windows, carry_forward
from fieldcast.models.settings import ModelSettings
from fieldcast.nwp.forecasts import Forecasts
from fieldcast.region import Region
from fieldcast.variables import VARIABLES

START, NAN = pd.Timestamp("2024-03-01", tz="UTC"), np.nan
REGION = Region.model_validate(
    {"name": "r", "forecast": {"source": "table", "path": "f", "latency": "1h"}, "stations": {"path": "s"}}
)


def at(hours):
    return START + pd.to_timedelta(hours, "h")


def history(runs, leads, observed=range(200), late=(), stations=2):
    """The run of hour r forecasts 100 r + lead. Station s observes its hour + 1000 s; `late` hours arrive 2 h late."""
    sites = pd.DataFrame({"lat": 49 + np.arange(stations) / 10, "lon": 16.0, "elevation": 200.0})
    sites = sites.assign(slope_north=0, slope_east=0, position_near=0, position_far=0)
    station, run, lead = (each.ravel() for each in np.meshgrid(sites.index, list(runs), list(leads)))
    forecasts = pd.DataFrame(
        {"station": station, "init_time": at(run), "valid_time": at(run + lead), "temperature": 100.0 * run + lead}
    )
    station, hour = (each.ravel() for each in np.meshgrid(sites.index, np.array(observed, int)))
    readings = pd.DataFrame({"station": station, "time": at(hour), "known_at": at(hour + 2 * np.isin(hour, late))})
    temperature = readings.assign(variable="temperature", value=hour + 1000.0 * station)
    wind = readings.assign(variable="wind_direction", value=90.0)
    return History.of(
        REGION, sites, Forecasts.of_table(pa.table(forecasts), sites.index), pd.concat([temperature, wind])
    )


def window(made, run, lead, length, station=0):
    where = made.init_time.searchsorted([at(run).timestamp()]), made.leads.searchsorted([3600 * lead])
    windows = Windows.from_bytes(windows_of(made, *where, length).to_bytes())
    values = windows.series("temperature", np.array([0]), np.array([station]))[:, 0]
    return dict(zip(windows.channels, values.T, strict=True))


def forecasts(*arguments):
    return window(*arguments)["nwp.temperature"].tolist()


def test_hourly_runs_give_successive_runs_at_one_lead():
    assert forecasts(history(range(30), range(1, 19)), 20, 3, 5) == [1603, 1703, 1803, 1903, 2003]


def test_the_next_run_stands_in_for_a_missing_hourly_cycle():
    made = history(set(range(30)) - {18}, range(1, 19))
    assert forecasts(made, 20, 3, 5) == [1603, 1703, 1902, 1903, 2003]
    # Nothing newer forecast hour 19 before it came, so the run before the gap does.
    assert forecasts(made, 20, 1, 4) == [1701, 1702, 1901, 2001]


def test_daily_runs_give_the_runs_own_earlier_leads_and_then_the_day_befores():
    made = history([0, 24, 48, 72], range(1, 31))
    assert forecasts(made, 48, 3, 5) == [2423, 2424, 4801, 4802, 4803]
    assert forecasts(made, 48, 30, 3) == [4828, 4829, 4830]


def test_a_missing_daily_cycle_is_stepped_over():
    assert forecasts(history([0, 48, 72], range(1, 31)), 48, 3, 5) == [29, 30, 4801, 4802, 4803]


def test_one_lead_a_day_gives_successive_days_and_blanks_before_the_first():
    np.testing.assert_array_equal(forecasts(history([0, 24, 48, 72], [48]), 48, 48, 4), [NAN, 48, 2448, 4848])


def test_the_last_observation_is_carried_into_the_future():
    # The run of hour 20 is issued at 21, and its window is of hours 19 to 23.
    found = window(history(range(30), range(1, 19)), 20, 3, 5)
    assert found["observed.temperature"].tolist() == [19, 20, 21, 21, 21]
    assert found["observed.error"].tolist() == [1603 - 19, 1703 - 20, 1803 - 21, 1803 - 21, 1803 - 21]
    assert found["observed.freshness"] == pytest.approx([1, 1, 1, 0.920044, 0.846482])
    assert found["observed.wind_direction.sin"] == pytest.approx([1] * 5)


def test_gaps_and_readings_that_have_not_arrived_are_carried_over_too():
    made = history(range(30), range(1, 19), observed=[16, 17, 20, 21, 22], late=[21])
    assert window(made, 20, 3, 6, station=1)["observed.temperature"].tolist() == [1017, 1017, 1020, 1020, 1020, 1020]


def test_a_window_that_lies_wholly_ahead_starts_from_the_newest_observation():
    assert window(history([0, 24, 48], range(1, 49)), 24, 48, 3)["observed.temperature"].tolist() == [25, 25, 25]


def test_a_station_whose_target_is_hidden_gives_nothing_away():
    made = history(range(30), range(1, 19))
    hidden = replace(made, known_at={"temperature": np.where([True, False], NEVER, made.known_at["temperature"])})
    found = window(hidden, 20, 3, 5)
    assert np.isnan([found["observed.temperature"], found["observed.wind_direction.sin"]]).all()
    assert found["observed.freshness"].tolist() == [0] * 5


@given(st.lists(st.floats(-9, 9) | st.just(NAN), min_size=1, max_size=12))
def test_carrying_forward_agrees_with_pandas(values):
    np.testing.assert_array_equal(carry_forward(np.array(values)[:, None])[:, 0], pd.Series(values).ffill())


@given(
    runs=st.sets(st.integers(0, 40), min_size=2),
    leads=st.sets(st.integers(0, 30), min_size=1, max_size=6),
    late=st.lists(st.integers(0, 45)),
    data=st.data(),
)
def test_nothing_later_than_the_issue_time_reaches_a_window(runs, leads, late, data):
    run, lead = data.draw(st.sampled_from(sorted(runs))), data.draw(st.sampled_from(sorted(leads)))
    arrived = [hour for hour in range(run + 2) if hour + 2 * (hour in late) <= run + 1]
    then = window(history([each for each in runs if each <= run], leads, arrived, late), run, lead, 8)
    # Among the windows of every run, as in training and hindcasts, whose tables do hold the future.
    made = history(runs, leads, late=late)
    windows = windows_of(made, *np.nonzero(made.given.any(axis=2)), 8)
    moment = sorted(runs).index(run) * len(leads) + sorted(leads).index(lead)
    now = windows.series("temperature", np.array([moment]), np.array([0]))[:, 0]
    for name, values in zip(windows.channels, now.T, strict=True):
        np.testing.assert_array_equal(values, then.get(name, NAN), err_msg=name)


def test_neighbours_are_nearest_along_the_globe():
    # At 60° N, a degree of longitude is 55.6 km and one of latitude 111.2 km. From the first station, across the date
    # line, the others are 89, 56, 111, 83 and 2,224 km away; by plain degrees, the order would differ.
    sites = pd.DataFrame({"lat": [60, 60.8, 60, 59, 60, 40], "lon": [179.5, 179.5, -179.5, 179.5, 178, 179.5]})
    assert nearest_stations(sites)[0].tolist() == [2, 4, 1]


def test_a_station_is_never_its_own_neighbour_and_small_networks_have_fewer():
    assert nearest_stations(pd.DataFrame({"lat": [49.0] * 2, "lon": 16.0})).tolist() == [[1, -1, -1], [0, -1, -1]]
    nearest = nearest_stations(pd.DataFrame({"lat": [49.0] * 6, "lon": 16.0}))
    assert all(len(set(others) - {own, -1}) == 3 for own, others in enumerate(nearest))


def test_only_the_lstm_gets_windows():
    made = history(range(9), [1, 2])
    panels = [
        run_features(VARIABLES["temperature"], ModelSettings(backbone=name), made, 0) for name in ("lstm", "blend")
    ]
    assert [panel.windows is not None for panel in panels] == [True, False]


@pytest.mark.parametrize("runs_a_stretch", [1, 35])
def test_a_long_history_gives_the_same_features_a_stretch_at_a_time(monkeypatch, runs_a_stretch):
    made = history(range(0, 2400, 24), [6, 30], observed=range(0, 2400, 6), late=range(0, 2400, 48))
    made.observed["temperature"][made.slot] = made.fields["temperature"] + np.random.default_rng(0).normal(
        size=(100, 2, 2)
    )
    whole = run_features(VARIABLES["temperature"], ModelSettings(), made, 0)
    monkeypatch.setattr("fieldcast.features.builder.STRETCH", timedelta(days=runs_a_stretch))
    parts = run_features(VARIABLES["temperature"], ModelSettings(), made, 0)
    for name in whole.columns:
        np.testing.assert_allclose(parts[name], whole[name], rtol=1e-5, atol=1e-5, err_msg=name)
