"""The station list, the forecast table and the region file, as people save them."""

import numpy as np
import pandas as pd
import pytest

from fieldcast.errors import InputError
from fieldcast.nwp.table import read_forecast_table
from fieldcast.region import load_region
from fieldcast.stations.settings import StationListSettings
from fieldcast.stations.station_list import read_stations
from tests.stations.made import at, region_with, write

LIST = "station,lat,lon,elevation,group\n007,49.123,-16.5,1250,ridge\na,-33.9,151.25,,ridge\n"
RUN = "2024-04-20T00:00Z"
TABLE = f"station,init_time,valid_time,temperature,My Index\n007,{RUN},2024-04-20T06:00Z,1.5,1200.5\n"
REGION = """# Café
name = "made"
[forecast]
source = "gfs"
[stations]
path = "stations.csv"
[[observations]]
source = "table"
path = "readings.csv"
date_order = "dmy"
columns = { temperature = "Temp °F" }
"""


def stations(folder, text):
    return read_stations(StationListSettings(path=write(folder / "list.csv", text)))


def forecasts(folder, text):
    forecast = {"source": "table", "path": write(folder / "runs.csv", text), "latency": "3h"}
    return read_forecast_table(region_with(folder, forecast=forecast))


@pytest.mark.parametrize(
    "text",
    [
        LIST,
        LIST.replace(",", ";").replace(".", ","),
        "Our stations\n\n" + LIST.replace("station,lat,lon,elevation", "ID,Latitude,Longitude,Altitude (m)"),
        LIST.replace("-16.5", "343.5"),
        LIST.replace("-16.5", "16.5°W").replace("-33.9", "33.9 S"),
        LIST.replace("elevation", "elev_ft").replace("1250", "4101.05"),
        LIST.replace(",,ridge", ",n/a,RIDGE."),
        LIST + LIST.splitlines()[1],
    ],
)
def test_a_station_list_however_it_was_saved(tmp_path, text):
    found = stations(tmp_path, text)
    assert list(found.index) == ["007", "a"]
    assert list(found["group"]) == ["ridge", "ridge"]
    expected = [[49.123, -16.5, 1250], [-33.9, 151.25, np.nan]]
    np.testing.assert_allclose(found[["lat", "lon", "elevation"]], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LIST.replace("lat,lon", "lon,lat"), "line 3: .*swapped"),
        (LIST.replace("-33.9,151.25", "0,0"), "line 3: .*placeholder"),
        (LIST.replace("-33.9", ""), "line 3: .*decimal degrees"),
        (LIST + "a,10,10,5,\n", "line 4: station 'a' differs from its entry on line 3"),
        (LIST.replace("lat,", "north,"), "no column for lat"),
        (LIST.splitlines()[0], "lists 0 stations"),
    ],
)
def test_a_faulty_station_list_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        stations(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace("1.5", "1,5").replace("1200.5", "1.200,5"),
        TABLE.replace("station,init_time,valid_time,temperature", "Site,Run,Valid,T2m [K]").replace("1.5", "274.65"),
        TABLE.replace("007", "7"),
        TABLE + TABLE.splitlines()[1].replace("007", "retired"),
        TABLE.replace("Index\n", "Index,model\n").replace("1200.5", "1200.5,ICON"),
        TABLE + TABLE.splitlines()[1],
    ],
)
def test_a_forecast_table_however_it_was_saved(tmp_path, text):
    row = {"station": "007", "init_time": at(0), "valid_time": at(6), "temperature": 1.5, "my_index": 1200.5}
    assert forecasts(tmp_path, text).to_dict("records") == [row]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("init_time,valid_time", "valid_time,init_time"), "line 2: .*swapped"),
        (TABLE.replace("007", "x"), "no forecast for a listed station"),
        (TABLE.replace("1.5", "274.65"), 'line 2: .*temperature = "K"'),
        (TABLE + TABLE.splitlines()[1].replace("1.5", "2.5"), "line 3: .*other values on line 2"),
        (TABLE.replace("temperature", "member"), "no column for temperature"),
        (TABLE.splitlines()[0], "a header and no forecasts"),
    ],
)
def test_a_faulty_forecast_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        forecasts(tmp_path, text)


def test_a_forecast_table_in_parquet_equals_its_csv(tmp_path):
    from_csv = forecasts(tmp_path, TABLE)
    pd.testing.assert_frame_equal(forecasts(tmp_path, from_csv.to_parquet()), from_csv)


@pytest.mark.parametrize(
    "saved",
    [
        REGION.replace("\n", "\r\n").encode("utf-8-sig"),
        REGION.encode("utf-16"),
        REGION.encode("cp1252"),
        REGION.replace("\n", "\r"),
        REGION.replace('"gfs"', '"GFS"').replace('"table"', '"Table"').replace("dmy", "DMY"),
    ],
)
def test_a_region_file_however_it_was_saved(tmp_path, saved):
    assert load_region(write(tmp_path / "saved.toml", saved)) == load_region(write(tmp_path / "clean.toml", REGION))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"made"', "“made”", "line 2.*“made”"),
        ("stations.csv", r"C:\Users\me\stations.csv", "line 6.*forward slashes"),
        ("stations.csv", r"data\new.csv", "stations.path: .*forward slashes"),
        ("date_order", "dateorder", "did you mean 'date_order'"),
        ("temperature =", "temprature =", "did you mean 'temperature'"),
    ],
)
def test_a_mistyped_region_file_names_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_region(write(tmp_path / "region.toml", REGION.replace(old, new)))
