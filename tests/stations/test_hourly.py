"""How readings become hourly values."""

import numpy as np
import pandas as pd
import pytest

from fieldcast.stations.hourly import flagged_readings, hourly
from fieldcast.stations.long_table import combine, no_readings, usable
from fieldcast.stations.readings import read_local_readings
from fieldcast.stations.station_list import read_station_list
from tests.stations.made import START, at, network, region_with, series, write

QUARTERS = np.arange(15, 181, 15)


def hours(readings, variable="temperature"):
    """Return the value and the reason by hour."""
    table = hourly(readings, network(), [variable])
    return {
        (row.time - START) / pd.Timedelta("1h"): (pytest.approx(row.value, abs=1e-3, nan_ok=True), row.reason)
        for row in table.itertuples()
    }


def test_temperature_is_the_reading_at_the_top_of_the_hour():
    assert hours(series("s0", [45, 60, 75, 115, 128], [1, 2, 3, 4, 5])) == {1: (2, ""), 2: (4, "")}


def test_a_reading_off_the_hour_keeps_its_time_and_is_not_known_early():
    readings = series("s0", [7, 67, 145], [1, 2, 3])
    table = hourly(readings, network(), ["temperature"])
    assert list(table["time"]) == [at(0), at(1), at(2)]
    assert list(table["flag"]) == ["good", "good", "suspect"]
    assert (table["known_at"] >= readings["time"]).all()
    assert list(flagged_readings(readings, network(), ["temperature"])["time"]) == list(readings["time"])


def test_a_sources_delay_postpones_when_a_value_is_known():
    assert hourly(series("s0", [60], [1], delay="90min"), network(), ["temperature"])["known_at"].item() == at(2.5)


def test_wind_is_the_mean_of_the_hour_before_without_rejected_readings():
    speeds = [1, 2, 3, 6, 2, 500, 4, 6, 5, 500, 500, 500]
    assert hours(series("s0", QUARTERS, speeds, "wind_speed"), "wind_speed") == {
        1: (3, ""),
        2: (4, ""),
        3: (5, "range"),
    }


def test_rain_is_summed_and_needs_three_quarters_of_its_readings():
    rain = [0.2, 0, 1, 0.3, 1, np.nan, 1, 1, 1, np.nan, np.nan, 1]
    found = hours(series("s0", QUARTERS, rain, "precipitation"), "precipitation")
    assert found == {1: (1.5, ""), 2: (3, "gaps"), 3: (2, "incomplete")}


@pytest.mark.parametrize(
    ("totals", "fallen"),
    [
        ([50, 50.5, 51, 51, 52, 52, 52, 52, 52], [2, 0]),
        ([50, 51, 0.5, 1, 1, 1, 0, 0, 0.2], [2, 0.2]),
        ([50, 50, 0, 50, 50.5, 50.5, 50.4, 50.5, 50.5], [0.5, 0]),
    ],
    ids=["rising", "reset", "glitches"],
)
def test_a_counter_gives_what_fell(totals, fallen):
    found = hours(series("s0", np.arange(9) * 15, totals, "precipitation", rain="counter"), "precipitation")
    assert found == {0: (np.nan, "incomplete"), 1: (fallen[0], ""), 2: (fallen[1], "")}


def test_what_a_counter_gained_in_an_outage_is_given_to_no_hour():
    readings = series("s0", [0, 60, 600, 660], [1, 2, 30, 31], "precipitation", rain="counter")
    assert list(usable(hourly(readings, network(), ["precipitation"]))["value"]) == [1, 1]


def test_an_airports_special_reports_do_not_count_rain_twice(tmp_path):
    rows = [("00:53", 0), ("01:10", 0.1), ("01:35", 0.2), ("01:53", 0.3), ("02:05", "T"), ("02:53", 0.1)]
    text = "station,valid,p01i\n" + "".join(f"a,2024-04-20 {time},{rain}\n" for time, rain in rows)
    region = region_with(tmp_path, {"path": write(tmp_path / "asos.csv", text), "timezone": "UTC"})
    table = hourly(read_local_readings(region), read_station_list(region), ["precipitation"])
    assert list(table["value"]) == pytest.approx([0, 7.62, 2.54])


def test_the_hours_minimum_comes_from_sub_hourly_readings_only():
    assert hours(series("s0", QUARTERS[:8], [3, 1, 2, 3, 3, 4, 5, 4]), "temperature_min") == {1: (1, ""), 2: (3, "")}
    assert hours(series("s0", [60, 120], [3, 1]), "temperature_min") == {}


def test_a_stations_own_minimum_wins():
    own = series("s0", QUARTERS[:4], [2.5, 0.5, 1.5, 2.5], "temperature_min")
    assert hours(combine([series("s0", QUARTERS[:4], [3, 1, 2, 3]), own]), "temperature_min") == {1: (0.5, "")}


def test_of_repeated_readings_the_last_counts_and_unlisted_stations_are_left_out():
    readings = combine([series("s0", [120, 60], [2, 9]), series("retired", [60], [5]), series("S0", [60], [1])])
    assert hours(readings) == {1: (1, ""), 2: (2, "")}


def test_no_readings_give_an_empty_table_of_the_same_types():
    empty, full = (hourly(each, network(), ["temperature"]) for each in (no_readings(), series("s0", [0], [1])))
    assert empty.empty
    assert dict(empty.dtypes) == dict(full.dtypes)
