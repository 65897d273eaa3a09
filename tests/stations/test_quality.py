"""Faults are rejected, weather is not, and no verdict looks ahead."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldcast.region import load_region
from fieldcast.stations.hourly import LOOKBACK, flagged_readings, hourly
from fieldcast.stations.long_table import combine
from fieldcast.stations.readings import read_local_readings
from fieldcast.stations.station_list import read_station_list
from tests.stations.made import START, at, network, readings_of, series, weather

WEEK = 7 * 24


def rejections(table):
    """Return the reason by station and hour."""
    rows = table[table["flag"].isin(["warning", "failure"])]
    return {(row.station, (row.time - START) / pd.Timedelta("1h")): row.reason for row in rows.itertuples()}


def rejected(values, minutes=60, stations=None):
    return rejections(
        hourly(readings_of(values, minutes), network() if stations is None else stations, ["temperature"])
    )


@pytest.mark.parametrize("minutes", [10, 60, 180])
def test_ordinary_weather_is_good(minutes):
    assert set(hourly(readings_of(weather(WEEK, minutes=minutes), minutes), network(), ["temperature"])["flag"]) == {
        "good"
    }


def test_an_impossible_value_is_kept_with_its_reason_and_harms_no_other():
    values = weather(48)
    values[20, 4], values[20, 3] = 85, np.nan
    table = hourly(readings_of(values), network(), ["temperature"])
    assert rejections(table) == {("s4", 20): "range"}
    assert table[table["flag"] == "failure"]["value"].item() == 85


def test_humidity_just_over_100_is_saturation():
    table = hourly(series("s0", [0, 60], [102, 120], "relative_humidity"), network(), ["relative_humidity"])
    assert list(zip(table["value"], table["flag"], strict=True)) == [(100, "good"), (120, "failure")]


def test_a_spike_is_rejected_and_a_step_is_not():
    readings = series("s0", np.arange(8) * 10, [5, 5.1, 12, 5.2, 5.1, 0, 0.1, 0.2])
    assert list(flagged_readings(readings, network(), ["temperature"])["reason"]) == ["", "", "spike", *[""] * 5]


def test_a_lone_stations_jump_is_rejected_and_its_return_is_not():
    assert rejected(np.array([[5, 6, 30, 7, 8]]).T) == {("s0", 2): "jump"}


def test_a_stuck_sensor_is_rejected_until_it_moves():
    values = weather(72)
    values[20:50, 0] = 11.3
    assert rejected(values[:, :1]) == {("s0", hour): "stuck" for hour in range(32, 50)}


@pytest.mark.parametrize(
    ("variable", "value", "length"),
    [("temperature", 0.1, 30), ("temperature", 7, 30), ("relative_humidity", 100, 200), ("wind_speed", 0, 200)],
    ids=["melting snow", "whole degrees", "fog", "calm"],
)
def test_still_weather_is_no_stuck_sensor(variable, value, length):
    assert (
        rejections(hourly(series("s0", np.arange(length) * 60, [value] * length, variable), network(), [variable]))
        == {}
    )


def test_a_dew_point_above_the_temperature_is_rejected():
    readings = combine([series("s0", [0, 60], [5, 5.2]), series("s0", [0, 60, 120], [5.5, 8, 8.5], "dew_point")])
    table = hourly(readings, network(), ["dew_point"])
    assert rejections(table) == {("s0", 1): "inconsistent"}
    assert ["consistency" in text for text in table["unchecked"]] == [False, False, True]


@pytest.mark.parametrize("shift", [-5, 5])
def test_a_value_that_only_the_neighbours_show_to_be_wrong(shift):
    values = weather(48)
    values[30, 4] += shift
    table = hourly(readings_of(values), network(), ["temperature"])
    assert rejections(table) == {("s4", 30): "neighbours"}
    assert table[table["reason"] == "neighbours"]["known_at"].item() == at(31)


def test_a_station_with_no_neighbours_is_neither_passed_nor_rejected():
    values = weather(48)
    values[30, 4] += 5
    near, far = (hourly(readings_of(values), network(spacing_km=km), ["temperature"]) for km in (10, 300))
    assert rejections(far) == {}
    assert far["unchecked"].str.contains("neighbours").all()
    assert not near["unchecked"].str.contains("neighbours").any()


@pytest.mark.parametrize(("shift", "patience"), [(7, 4), (-7, 18), (-13.5, 0)])
def test_a_sensor_that_stays_off_is_rejected_once_weather_would_have_passed(shift, patience):
    values = weather(WEEK)
    values[60:100, 4] += shift
    assert rejected(values) == {("s4", hour): "offset" for hour in range(60 + patience, 100)}


def test_a_station_that_is_always_far_off_is_rejected_unless_its_height_explains_it():
    values, stations = weather(48), network()
    values[:, 4] -= 18
    assert set(rejected(values)) == {("s4", hour) for hour in range(48)}
    stations.loc["s4", "elevation"] += 2700
    assert rejected(values, stations=stations) == {}


def test_a_daily_value_is_judged_by_the_stations_usual_departure():
    values = weather(24 * 20, minutes=1440)
    values[:, 2] -= 9
    values[15, 4] += 14
    assert rejected(values, 1440) == {("s4", 15 * 24): "neighbours"}


@pytest.mark.parametrize("minutes", [10, 60, 180])
@pytest.mark.parametrize("hours_to_form", [0.1, 2, 6])
@pytest.mark.parametrize("nights", [range(10), [8]], ids=["every night", "the first clear night"])
def test_a_frost_hollow_survives(minutes, hours_to_form, nights):
    values, hour = weather(240, minutes=minutes), np.arange(0, 240, minutes / 60)
    for night in nights:
        since_dusk = hour - (night * 24 + 18)
        # The pool is 9 °C deep, and the morning's wind mixes it out at once.
        values[:, 4] -= 9 * np.clip(since_dusk / hours_to_form, 0, 1) * (since_dusk < 14)
    assert rejected(values, minutes) == {}


@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("change", [-11, 8])
@pytest.mark.parametrize("km_an_hour", [15, 60])
def test_a_front_survives(minutes, change, km_an_hour):
    stations, hour = network(12, spacing_km=30), np.arange(0, 96, minutes / 60)[:, None]
    arrival = 60 + (stations["lon"] + (stations["lat"] - 1) / 2).to_numpy() * 111 / km_an_hour
    assert rejected(weather(96, 12, minutes=minutes) + change * (hour > arrival), minutes, stations) == {}


def test_shifted_temperatures_in_a_real_network(real_data):
    region = load_region(real_data / "cases/nordic/region.toml")
    readings, random = read_local_readings(region).query("variable == 'temperature'"), np.random.default_rng(7)
    bad = random.random(len(readings)) < 0.02
    shift = bad * random.uniform(4, 10, len(bad)) * random.choice([-1, 1], len(bad))
    table = hourly(readings.assign(value=readings["value"] + shift), read_station_list(region), ["temperature"])
    caught = table["flag"].isin(["warning", "failure"]).to_numpy()
    assert caught[bad].mean() >= 0.85
    assert caught[~bad].mean() <= 0.005


VARIABLES = ["temperature", "temperature_min", "temperature_max", "dew_point", "wind_speed", "precipitation"]


def troubled(seed, days):
    """Return a network with every kind of fault, and with its own clock, pace and delay at each station."""
    random, tables = np.random.default_rng(seed), []
    for station in network(7).index:
        pace = random.choice([10, 15, 30, 60, 60, 180])
        minutes = np.arange(random.choice([0, 0, 0, 7, 25]), days * 1440, pace)
        count, delay = len(minutes), f"{random.choice([0, 0, 0, 10, 200])}min"

        def faulty(values, count=count, pace=pace):
            values = values + random.normal(0, 8, count) * (random.random(count) < 0.03)
            for start in random.integers(0, count, days // 2):
                spell = values[start : start + random.integers(1, 90) * 60 // pace]
                spell[:] = [spell + random.normal(0, 9), spell[:1], np.nan][random.choice(3, p=[0.6, 0.3, 0.1])]
            return np.where(random.random(count) < 0.05, np.nan, values.round(1))

        air = 10 + 5 * np.sin(minutes * np.pi / 720) + random.normal(0, 0.3, count)
        tables += [
            series(station, minutes, faulty(air), delay=delay),
            series(station, minutes, faulty(air - 2), "dew_point", delay=delay),
            series(station, minutes, faulty(air), "wind_speed", delay=delay),
            series(station, minutes, faulty(air.cumsum() / 50 % 40), "precipitation", delay=delay, rain="counter"),
        ]
    return combine(tables)


@given(seed=st.integers(0, 1000), minutes=st.lists(st.integers(0, 4 * 288), min_size=3, max_size=3))
def test_what_is_known_at_a_time_depends_on_no_reading_that_arrives_later(seed, minutes):
    readings = troubled(seed, 4)
    whole = hourly(readings, network(7), VARIABLES)
    arrival = readings["time"] + pd.to_timedelta(readings["delay_minutes"], "min")
    for now in (at(minute / 12) for minute in minutes):
        live = hourly(readings[arrival <= now], network(7), VARIABLES)
        pd.testing.assert_frame_equal(*(t[t["known_at"] <= now].reset_index(drop=True) for t in (live, whole)))


@pytest.mark.parametrize("seed", range(5))
def test_no_value_depends_on_readings_before_the_lookback(seed):
    readings, start = troubled(seed, 30), at(24 * 22)
    whole = hourly(readings, network(7), VARIABLES)
    part = hourly(readings[readings["time"] >= start - LOOKBACK], network(7), VARIABLES)
    assert {"neighbours", "offset", "stuck", "spike", "jump", "inconsistent"} <= set(whole["reason"])
    pd.testing.assert_frame_equal(*(t[t["time"] >= start].reset_index(drop=True) for t in (part, whole)))
