from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldcast.errors import InputError
from fieldcast.frost.nights import night_around
from fieldcast.issuing.schedule import due
from fieldcast.models.intervals import Estimate
from fieldcast.models.probability import probability_below
from fieldcast.region import Region, load_region
from fieldcast.store.parquet import from_parquet
from fieldcast_services import forecast, hindcast
from tests.pipeline.tables import day, network

HOURLY = range(1, 37)
HOUR = pd.Timedelta("1h")


def nights_of(store, published):
    return from_parquet(store.get(published.frost.stations))


@pytest.mark.parametrize(
    ("moment", "start", "end"),
    [
        ("2024-01-10T02:00Z", "2024-01-09T17:00Z", "2024-01-10T08:00Z"),
        ("2024-03-31T02:00Z", "2024-03-30T17:00Z", "2024-03-31T07:00Z"),
        ("2024-10-26T20:00Z", "2024-10-26T16:00Z", "2024-10-27T08:00Z"),
    ],
    ids=["winter", "clocks go forward", "clocks go back"],
)
def test_a_night_follows_the_local_clock(moment, start, end):
    region = Region(name="r", timezone="Europe/Prague", forecast={"source": "gfs"}, grid={"bbox": [16, 49, 17, 50]})
    found = night_around(region, np.array([int(pd.Timestamp(moment).timestamp())]))
    assert [pd.Timestamp(each[0], unit="s", tz="UTC") for each in found] == [pd.Timestamp(start), pd.Timestamp(end)]


@given(middle=st.floats(-20, 20), down=st.floats(0.1, 5), up=st.floats(0.1, 5))
def test_probabilities_agree_with_the_quantiles(middle, down, up):
    estimate = Estimate(*np.array([[middle], [middle - down], [middle], [middle + up]]))
    found = [probability_below(estimate, at)[0] for at in (middle - down, middle, middle + up)]
    assert found == pytest.approx([0.1, 0.5, 0.9], abs=1e-4)


def test_the_minimum_is_learned_from_the_lowest_reading_and_is_calibrated(tmp_path):
    made = network(days=60, leads=range(3, 37, 3))
    # Readings between the leads dip, so that the lowest of the forecast hours is not the night's minimum.
    dips = made.observations["time"].dt.hour == 4
    made.observations.loc[dips, "temperature"] -= np.random.default_rng(0).uniform(1, 2, dips.sum()).round(1)
    region = made.write(tmp_path)
    rows = hindcast(region, day(30), nights=True).query("whole and night_start > issue_time").dropna(subset="observed")
    first = rows.iloc[0]
    own = made.observations.query("station == @first.station and @first.night_start <= time <= @first.valid_time")
    assert first["observed"] == pytest.approx(own["temperature"].min(), abs=1e-4)
    assert abs((rows["value"] - rows["observed"]).mean()) < 0.3
    assert 0.65 < rows["observed"].between(rows["q10"], rows["q90"]).mean() < 0.92
    frost = rows["observed"] < -4
    assert 0.1 < frost.mean() < 0.9
    brier = ((probability_below(rows, -4) - frost) ** 2).mean()
    assert brier < 0.3 * ((rows["raw"] < -4) != frost).mean()
    assert (rows["below_minus_2"] <= rows["below_0"]).all()
    assert rows["coldest_time"].dt.hour.median() == 3


def test_a_night_under_way_counts_what_was_observed(tmp_path, store):
    made = network(days=3, leads=HOURLY)
    made.forecasts["temperature"] += 15
    made.observations["temperature"] += 15
    night = made.observations["time"].between(day(2) + 18 * HOUR, day(2) + 23 * HOUR)
    # Every station cools to −1 °C at 20:00 and warms again, by steps that quality control believes.
    hours = made.observations.loc[night, "time"].dt.hour
    made.observations.loc[night, "temperature"] = -1 + 4.0 * (hours - 20).abs()
    before = made.observations["time"].between(day(2) + 14 * HOUR, day(2) + 17 * HOUR)
    made.observations.loc[before, "temperature"] = 7 + 4.0 * (18 - made.observations.loc[before, "time"].dt.hour)
    published = forecast(made.write(tmp_path), issue=day(2) + 23 * HOUR, store=store)
    rows = nights_of(store, published)
    assert rows[["so_far", "value", "q90", "below_0"]].drop_duplicates().to_numpy().tolist() == [[-1, -1, -1, 1]]
    assert (rows["coldest_time"] == day(2) + 20 * HOUR).all()
    assert rows["whole"].all()


def test_a_night_that_the_run_does_not_reach_the_end_of_is_not_whole(tmp_path, store):
    published = forecast(network(days=3, leads=range(1, 25)).write(tmp_path), store=store)
    assert [(each.start, each.whole) for each in published.frost.nights] == [
        (day(1) + 18 * HOUR, True),
        (day(2) + 18 * HOUR, False),
    ]


def test_leads_too_far_apart_give_no_night(tmp_path, store):
    region = network(days=3, leads=range(6, 37, 6)).write(tmp_path)
    assert forecast(region, store=store).frost is None
    with pytest.raises(InputError, match="three hours apart"):
        hindcast(region, day(1), nights=True)


def test_an_update_is_the_hindcast_of_its_time_and_gains_from_the_evening(tmp_path, store):
    made = network(days=40, leads=HOURLY)
    # The model misses each day's air mass by an amount that the evening's readings give away.
    made.forecasts["temperature"] += np.random.default_rng(1).normal(0, 1.5, 42)[
        (made.forecasts["valid_time"] - day(0.5)).dt.days + 1
    ]
    region = made.write(tmp_path)
    usual, evening = (hindcast(region, day(25), nights=True, later=later) for later in ("0h", "16h"))
    errors = [
        (rows["value"] - rows["observed"])[rows["night_start"] > rows["init_time"]].abs().mean()
        for rows in (usual, evening)
    ]
    assert errors[1] < 0.85 * errors[0]

    live = nights_of(store, forecast(region, run=day(25), issue=day(25) + 19 * HOUR, store=store))
    both = live.merge(evening, on=["station", "issue_time", "night_start"], validate="1:1")
    assert len(both) == len(live) == 8
    for name in ("value", "q10", "q90", "below_0"):
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], atol=1e-3)


def test_intervals_widen_when_observations_are_stale(tmp_path):
    made = network(days=60, leads=range(3, 13, 3))
    spells = np.interp(np.arange(62 * 24), np.arange(0, 62 * 24, 48), np.random.default_rng(2).normal(0, 2, 31))
    made.forecasts["temperature"] += spells[(made.forecasts["valid_time"] - day(0)) // HOUR]
    fresh = hindcast(made.write(tmp_path / "fresh"), day(59))
    made.observations = made.observations[made.observations["time"] < day(57)]
    stale = hindcast(made.write(tmp_path / "stale"), day(59))
    assert (stale["q90"] - stale["q10"]).mean() > 1.5 * (fresh["q90"] - fresh["q10"]).mean()


@pytest.mark.parametrize(("hour", "updates"), [(14.5, []), (15.2, [15]), (23.9, [23])])
def test_the_newest_run_is_due_again_each_hour_of_the_evening(tmp_path, store, hour, updates):
    region = load_region(network(days=3).write(tmp_path))
    forecast(region, store=store)
    now = (day(2) + hour * HOUR).to_pydatetime()
    issues = due(region, store, now, catch_up=timedelta(0))
    assert [(each.init_time, each.issue_time.hour) for each in issues] == [(day(2), each) for each in updates]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("night = [18, 9]", '"18:00"'), ('night = ["09:00", "18:00"]', "evening"), ("thresholds = [32]", "30")],
)
def test_a_mistaken_setting_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        load_region(network(days=1).write(tmp_path, f"[frost]\n{line}\n"))
