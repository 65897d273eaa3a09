"""The formats of networks and loggers, on real files where there are some."""

import pandas as pd
import pytest

from fieldcast.errors import InputError
from fieldcast.stations.hourly import flagged_readings, hourly
from fieldcast.stations.long_table import combine
from fieldcast.stations.readings import read_local_readings, read_source
from fieldcast.stations.settings import FileSource, StationListSettings
from fieldcast.stations.station_list import read_station_list, read_stations
from tests.stations.made import facts, read, region_with, write


def readings_in(path, listed=(), **keys):
    columns = read_source(FileSource(path=path, **keys), pd.Index(listed, dtype="str"))
    return combine([column.readings for column in columns])


def of(station, found):
    return [(time, value) for name, time, value in found if name == station]


def test_iem_asos(samples):
    readings = readings_in(samples / "asos.txt")
    found = facts(readings)
    assert (len(found), readings["station"].nunique(), len(of("EHAM", found))) == (1390, 28, 48)
    assert of("EHAM", found)[0] == ("2020-05-23 00:25", 14)
    assert facts(readings, "sea_level_pressure") == []
    assert ("2020-05-23 00:12", 8.75) in of("EHVL", facts(readings, "wind_speed"))
    assert ("2020-05-23 14:25", 18.01) in of("EHAM", facts(readings, "wind_gust"))


def test_iem_times_need_a_zone_unless_the_metars_show_it(tmp_path):
    text = "station,valid,tmpf,metar\na,2024-04-20 01:53,50,KAAA 200653Z 10/05\n"
    with pytest.raises(InputError, match="timezone"):
        read(tmp_path, text)
    assert read(tmp_path, text, timezone="America/Chicago") == [("a", "2024-04-20 06:53", 10)]


def test_new_york_state_mesonet(samples):
    with pytest.raises(InputError, match=r"line 2: .*timezone"):
        readings_in(samples / "nysm_latest.csv")
    readings = readings_in(samples / "nysm_latest.csv", timezone="UTC")
    found = facts(readings)
    assert (len(found), readings["station"].nunique(), readings["time"].nunique()) == (19_558 - 53, 127, 154)
    assert found[0] == ("ADDI", "2025-04-24 23:55", 19.8)
    assert [of("ADDI", found)[at][0] for at in (1, -1)] == ["2025-04-25 00:00", "2025-04-25 15:15"]


def test_new_york_state_mesonet_by_request_prefers_merged_wind_and_rain_per_interval(tmp_path):
    text = (
        "station,time,temp_2m [degC],precip_incremental [mm],precip_local [mm],avg_wind_speed_prop [m/s],"
        "avg_wind_speed_merge [m/s]\na,2023-08-01 00:00:00 UTC,20.5,0.2,7.4,1.1,1.3\n"
    )
    assert [read(tmp_path, text, name)[0][2] for name in ("wind_speed", "precipitation")] == [1.3, 0.2]


def test_oklahoma_mdf_and_its_station_list(samples):
    readings = readings_in(samples / "oklahoma/201903222300.mdf")
    found = facts(readings)
    assert (len(found), readings["station"].nunique()) == (119, 120)
    assert of("ACME", found) + of("NRMN", found) == [("2019-03-22 23:00", 21.3), ("2019-03-22 23:00", 20.9)]
    assert readings["value"].min() >= 0
    stations = read_stations(StationListSettings(path=samples / "oklahoma/Oklahoma_stations.csv"))
    assert len(stations) == 143
    assert set(readings["station"]) <= set(stations.index)
    assert list(stations.loc["NRMN", ["lat", "lon", "elevation"]]) == [35.23611, -97.46488, 357]


def test_oklahoma_mts_gives_the_midnight_total_to_the_day_before_and_honours_flags(tmp_path):
    for day, rain in ((1, lambda minute: max(0, minute - 1380) / 10), (2, lambda minute: minute / 100 or 6)):
        rows = [f" a 1 {m} {20 + m / 100:.2f} {3 * (m == 60)} {rain(m):.2f} -996\n" for m in range(0, 1440, 5)]
        head = f"  101 ! (c) made up\n  4 2024 05 0{day} 00 00 00\n STID STNM TIME TAIR QTAIR RAIN RELH\n"
        write(tmp_path / "mts" / f"2024050{day}a.mts", head + "".join(rows))
    region = region_with(tmp_path, {"path": tmp_path / "mts"})
    names = ["temperature", "precipitation", "relative_humidity"]
    table = hourly(read_local_readings(region), read_station_list(region), names)
    rain = dict(of("a", facts(table, "precipitation")))
    assert [rain[time] for time in ("2024-05-01 23:00", "2024-05-02 00:00", "2024-05-02 01:00")] == [0, 6, 0.6]
    flagged = facts(table[table["reason"] == "network_failure"])
    assert flagged == [("a", "2024-05-01 01:00", 20.6), ("a", "2024-05-02 01:00", 20.6)]
    assert facts(table, "relative_humidity") == []


def test_hobo(samples):
    readings = readings_in(samples / "HOBO_RH_logger.csv", station="a")
    assert len(facts(readings)) == len(facts(readings, "relative_humidity")) == 958
    assert readings["time"][0] == pd.Timestamp("2016-06-21 16:50:13Z")
    assert readings["value"][0] == pytest.approx(26.256)


def test_campbell_toa5(samples):
    with pytest.raises(InputError, match=r"line 5: .*timezone"):
        readings_in(samples / "SkiSF_MetData.dat", station="a")
    readings = readings_in(samples / "SkiSF_MetData.dat", station="a", timezone="UTC-07:00")
    air = readings[readings["variable"] == "temperature"]
    fahrenheit = air["value"] * 1.8 + 32
    assert list(air["time"]) == list(pd.date_range("2024-04-06 20:30Z", "2024-06-19 23:00Z", 7115))
    assert [fahrenheit.iloc[0], fahrenheit.min(), fahrenheit.max()] == pytest.approx([10.78, 4.111, 67.01], abs=1e-3)
    firsts = [facts(readings, name)[0][2] for name in ("wind_speed", "wind_gust", "temperature_min", "dew_point")]
    assert firsts == [3.52, 5.4, -11.81, -13.36]


def test_a_networks_own_flags_are_honoured(tmp_path):
    rows = "".join(
        f"a,2024-04-20T0{hour}:00Z,{hour},{code}\n" for hour, code in enumerate(["ok", "estimated", "X", "bad"])
    )
    source = {
        "path": write(tmp_path / "flagged.csv", "station,time,temp,temp_flag\n" + rows),
        "flags": {"x": "warning"},
    }
    region = region_with(tmp_path, source)
    table = hourly(read_local_readings(region), read_station_list(region), ["temperature"])
    assert list(table["flag"]) == ["good", "suspect", "warning", "failure"]


def test_vlinder_loses_its_stuck_sensors_and_little_else(samples):
    stations = read_stations(StationListSettings(path=samples / "vlinder/demo_metadatafile.csv"))
    readings = readings_in(samples / "vlinder/testdata_okt_small.csv", stations.index)
    found = facts(readings)
    assert (len(stations), *stations.loc["vlinder01", ["lat", "lon"]]) == (28, 50.980438, 3.815763)
    assert (len(found), len(of("vlinder01", found))) == (64_354, 2171)
    assert found[0] == ("vlinder01", "2022-10-04 00:00", 9.3)

    table = flagged_readings(readings, stations, ["temperature"])
    rejected = table["flag"].isin(["warning", "failure"])
    began = table["station"].map({"vlinder13": "2022-10-04 00:00Z", "vlinder05": "2022-10-05 18:55Z"})
    stuck_for = table["time"] - pd.to_datetime(began, utc=True)
    assert len(table) == 64_354 - 1
    assert (stuck_for >= pd.Timedelta(0)).sum() == 2304 + 1789
    # No check that looks only backwards can know of the first hours.
    assert set(table["reason"][stuck_for >= pd.Timedelta("3.5h")]) == {"stuck"}
    assert rejected[~(stuck_for >= pd.Timedelta(0))].mean() < 0.01
