"""Files as people save them give the same readings, or a message with the place and the remedy."""

import bz2
import gzip
import lzma
from datetime import date, datetime, time
from io import BytesIO
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldcast.errors import InputError
from fieldcast.stations.readings import read_local_readings
from tests.stations.made import facts, read, region_with, write

CLEAN = "station,time,temperature\n007,2024-04-20T06:00Z,-1.5\na,2024-04-20T18:30Z,12\n"
FACTS = [("007", "2024-04-20 06:00", -1.5), ("a", "2024-04-20 18:30", 12)]


def zipped(**members):
    with ZipFile(file := BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := BytesIO())
    return file.getvalue()


def with_times(*times, heading="time"):
    return f"station,{heading},temperature\n" + "".join(f"a,{time},{at}.5\n" for at, time in enumerate(times))


def times_of(found):
    return [time for _, time, _ in sorted(found, key=lambda fact: fact[2])]


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1.5", "1,5"),
    "quoted decimal commas": CLEAN.replace("-1.5", '"-1,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", "),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.replace("temperature", "Température (°C)").encode("cp1252"),
    "capitals": CLEAN.replace("station,time,temperature", " STATION ID,Date/Time, Air Temp "),
    "title": "sep=,\nExport of station data\nStation:,all\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "comments": "# logger 5\n" + CLEAN + "# end, really, at last, yes\n",
    "total": CLEAN + "Total,,10.5\n",
    "no last line end": CLEAN.strip(),
    "trailing comma": CLEAN.replace("\n", ",\n"),
    "header again": CLEAN.replace("\na,", "\nstation,time,temperature\na,"),
    "row of units": CLEAN.replace("temperature\n", "temperature\n,,K\n").replace("-1.5", "271.65")[:-3] + "285.15",
    "fahrenheit": CLEAN.replace("temperature", "temp_F").replace("-1.5", "29.3").replace(",12", ",53.6"),
    "units in cells": CLEAN.replace("-1.5", "−1.5 °C").replace(",12", ",53.6°F"),
    "date and time": "station,Date,Time (UTC),t\n007,20.04.2024,6:00,-1.5\na,20.04.2024,6:30 PM,12\n",
    "parts": "station,year,month,day,hour (UTC),minute,t\n007,2024,4,20,6,0,-1.5\na,2024,4,20,18,30,12\n",
    "long": "station,time,variable,value,unit\n007,2024-04-20T06:00Z,temp,29.3,F\n007,2024-04-20T06:00Z,rh,80,%\n"
    "a,2024-04-20T18:30Z,temp,12,C\na,2024-04-20T18:30Z,battery,3.1,V\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(one=CLEAN.split("\na,")[0], two=CLEAN.replace("007,2024-04-20T06:00Z,-1.5\n", "")),
    "excel": workbook(
        notes=[["About the station data"]],
        data=[
            ["Our farm"],
            ["Station", "Time UTC", "Temp"],
            ["007", datetime.fromisoformat("2024-04-20 06:00"), -1.5],
            ["a", datetime.fromisoformat("2024-04-20 18:30"), 12],
        ],
    ),
    "excel with date and time": workbook(
        data=[
            ["Station", "Date", "Time (UTC)", "Temp"],
            ["007", date(2024, 4, 20), time(6), -1.5],
            ["a", date(2024, 4, 20), time(18, 30), 12],
        ]
    ),
    "parquet": pd.DataFrame(
        {
            "station": pd.Categorical(["007", "a", "a"]),
            "time": pd.DatetimeIndex(["2024-04-20 08:00", "2024-04-20 20:30", "2024-04-21"], tz="Europe/Prague"),
            "temperature": [-1.5, 12, None],
        }
    )
    .set_index("time")
    .to_parquet(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_readings_however_it_was_saved(tmp_path, way):
    assert read(tmp_path, SAVED[way]) == FACTS


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped(only=gzip.compress(data))])
@given(batch=st.integers(100, 400), line_end=st.sampled_from(["\n", "\r\n", "\r"]), odd=st.integers(0, 99))
def test_a_long_file_is_read_alike_wherever_its_batches_end(tmp_path_factory, pack, batch, line_end, odd):
    times = pd.date_range("2024-04-20", periods=50, freq="h", tz="UTC")
    notes = ['"two\nlines"' if at == odd else "é" for at in range(len(times))]
    rows = [f"a,{time},{at % 9},{notes[at]}" for at, time in enumerate(times)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fieldcast.tables.delimited._BATCH_BYTES", batch)
        patch.setattr("fieldcast.tables.files._UNPACKED_ONCE_BYTES", batch)
        data = line_end.join(["Title", "station,time,temperature,note", *rows]).encode()
        found = read(tmp_path_factory.mktemp("long"), pack(data))
    assert found == [("a", f"{time:%Y-%m-%d %H:%M}", at % 9) for at, time in enumerate(times)]


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_is_read_in_any_encoding_of_its_text(tmp_path, encoding):
    table = pd.read_csv(BytesIO(CLEAN.encode()), dtype={"station": "str"})
    data = table.to_parquet(use_dictionary=False, column_encoding={"station": encoding}, row_group_size=1)
    assert read(tmp_path, data) == FACTS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_lone_accent_or_degree_sign_keeps_its_meaning(tmp_path, encoding):
    text = "station,time,Temp (°F)\na,2024-04-20T06:00Z,50\nSüd,2024-04-20T06:00Z,41\n"
    assert read(tmp_path, text.encode(encoding)) == [("Süd", "2024-04-20 06:00", 5), ("a", "2024-04-20 06:00", 10)]


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "NaN", "M", "-", "---", "null", "-999", "-9999.0", "999.9", "#N/A"])
def test_marks_for_missing_values_give_no_reading(tmp_path, mark):
    assert read(tmp_path, CLEAN + f"b,2024-04-20T06:00Z,{mark}\n") == FACTS


def test_999_hpa_is_weather(tmp_path):
    text = 'station,time,pressure\na,2024-04-20T06:00Z,999\na,2024-04-20T07:00Z,"1,001.5"\n'
    assert [value for *_, value in read(tmp_path, text, "pressure")] == [999, 1001.5]


def test_wind_directions_may_be_points_of_the_compass(tmp_path):
    text = with_times("2024-04-20T06:00Z", "2024-04-20T07:00Z").replace("temperature", "Wind Dir")
    text = text.replace("0.5", "NNE").replace("1.5", "VRB")
    assert read(tmp_path, text, "wind_direction") == [("a", "2024-04-20 06:00", 22.5)]


def test_the_region_file_settles_what_the_file_does_not_say(tmp_path):
    text = "When,Probe 1,RH\n03/04/2024 08:00,50,broken\n03/04/2024 09:00,err,\n"
    keys = {"station": "007", "timezone": "Europe/Prague", "date_order": "dmy", "missing": ["err"]}
    columns = {"time": "when", "temperature": "Probe 1", "relative_humidity": ""}
    found = read(tmp_path, text, columns=columns, units={"temperature": "degF"}, **keys)
    assert found == [("007", "2024-04-03 06:00", 10)]


def test_a_column_for_each_station(tmp_path):
    text = "time,007,a\n2024-04-20T06:00Z,-1.5,\n2024-04-20T18:30Z,,12\n"
    region = region_with(tmp_path, {"path": write(tmp_path / "wide.csv", text), "variable": "temperature"})
    assert facts(read_local_readings(region)) == FACTS


def test_a_glob_of_files_named_after_their_stations(tmp_path):
    folder = tmp_path / "data [2024]"
    write(folder / "007.csv", "time,temp\n2024-04-20T06:00Z,-1.5\n")
    write(folder / "a.csv", "time;temp\n2024-04-20T18:30Z;12\n")
    write(folder / "b.csv", "time,temp\n")
    write(folder / "~$a.csv", b"\0\0")
    assert facts(read_local_readings(region_with(tmp_path, {"path": folder / "*.csv"}))) == FACTS


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-04-20 18:30:00",
        "2024-04-20T20:30+02:00",
        "2024-04-20 14:30:00 -0400",
        "2024-04-20 18:30:00.000 UTC",
        "2024/4/20 18:30",
        "20.04.2024 18.30",
        "20. 4. 2024 18:30",
        "20/04/2024 18:30",
        "4/20/2024 6:30 pm",
        "20-Apr-2024 18:30",
        '"April 20, 2024 6:30 PM"',
        "202404201830",
        "20240420T183000Z",
        "1713637800",
        "1713637800000",
        "45402.770833333",
    ],
)
def test_spellings_of_a_time(tmp_path, spelling):
    assert times_of(read(tmp_path, with_times(spelling), timezone="UTC")) == ["2024-04-20 18:30"]


def test_midnight_may_be_24_00_or_12_am(tmp_path):
    found = read(tmp_path, with_times("2024-04-20 12:00 AM", "2024-04-20 24:00"), timezone="UTC")
    assert times_of(found) == ["2024-04-20 00:00", "2024-04-21 00:00"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("step", ["1h", "15min"])
def test_the_order_of_rows_resolves_the_hour_that_comes_twice(tmp_path, order, step):
    true = pd.date_range("2024-10-26 22:00Z", "2024-10-27 04:00Z", freq=step)[::order]
    text = with_times(*true.tz_convert("Europe/Prague").strftime("%Y-%m-%d %H:%M"))
    assert times_of(read(tmp_path, text, timezone="Europe/Prague")) == list(true.strftime("%Y-%m-%d %H:%M"))


PRAGUE, UTC = {"timezone": "Europe/Prague"}, {"timezone": "UTC"}
HOURS = [f"2024-04-20T{hour:02}:00Z" for hour in range(24)]
REFUSED = {
    "day or month": (with_times("03/04/2024 08:00"), UTC, r'line 2: .*03/04/2024.*date_order = "dmy" or "mdy"'),
    "short years": (with_times("03/04/24 08:00", "04/04/24 08:00"), UTC, "line 2: .*date_order"),
    "no zone": (with_times("2024-04-20 08:00"), {}, "line 2: .*timezone = "),
    "abbreviated zone": (with_times("2024-04-20 08:00 CST"), {}, "line 2: .*timezone = "),
    "hour that came twice": (with_times("2024-10-27 01:00", "2024-10-27 02:00"), PRAGUE, "line 3: .*came twice"),
    "hour that never came": (with_times("2024-03-31 01:00", "2024-03-31 02:00"), PRAGUE, "line 3: .*timezone = "),
    "no time": (with_times(HOURS[0], "yesterday"), {}, "line 3: 'yesterday'"),
    "no such day": (with_times("2024-02-30T00:00Z"), {}, "line 2: .* is no date"),
    "fahrenheit": (CLEAN.replace("-1.5", "68").replace(",12", ",75"), {}, 'line 2: .*{ temperature = "degF" }'),
    "kelvin": (CLEAN.replace("-1.5", "280").replace(",12", ",290"), {}, 'line 2: .*{ temperature = "K" }'),
    "unknown unit": (CLEAN, {"units": {"temperature": "Réaumur"}}, "no unit of temperature.*degC, degF"),
    "text": ("Title\n\n" + CLEAN.replace(",12", ",warm"), {}, "line 5: 'warm'.*missing = "),
    "value and code": (CLEAN.replace("-1.5", '"+0020,1"'), {}, "line 2: .* is not a number"),
    "thousands or decimals": ('station,time,pressure\na,2024-04-20T06:00Z,"1,013"\n', {}, "line 2: .*thousands"),
    "unquoted decimal comma": (CLEAN.replace("-1.5", "-1,5"), {}, "line 2: 4 cells stand under 3"),
    "two temperatures": ("station,time,temp,air_temp\na,2024-04-20T06:00Z,1,2\n", {}, "both 'temp' and 'air_temp'"),
    "soil is not air": ("station,time,temp (soil)\na,2024-04-20T06:00Z,1\n", {}, "no column for temperature"),
    "no station": ("time,temp\n2024-04-20T06:00Z,1\n", {}, 'station = "its id"'),
    "other stations": (CLEAN.replace("007", "x").replace("\na,", "\ny,"), {}, "no reading is of a listed station"),
    "two sensors as one": (with_times(*HOURS, *HOURS), {}, "line 26: .*another temperature on line 2"),
    "rain without its hour": ("station,date,rain\na,2024-04-20,3\n", UTC, "line 2: .*no time of day"),
    "running total": ("station,time,rain\n" + "".join(f"a,{t},5.2\n" for t in HOURS), {}, 'rain = "counter"'),
    "unknown flag": ("station,time,temp,temp_qc\na,2024-04-20T06:00Z,1,3\n", {}, 'line 2: .*flags = { "3"'),
    "cut row": (CLEAN + "a,2024-04-2", {}, "line 4: .*middle of a row"),
    "stray quote": (CLEAN.replace("-1.5", '"-1.5'), {}, "line 2: .*quotation mark"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], {}, "Cannot unpack"),
    "cut parquet": (SAVED["parquet"][:-20], {}, "Cannot read the Parquet file"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "is not text"),
    "empty": ("", {}, "is empty"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_could_be_misread_is_refused_with_its_place_and_remedy(tmp_path, fault):
    content, keys, message = REFUSED[fault]
    with pytest.raises(InputError, match=f"readings.csv.*{message}|{message}.*readings.csv"):
        read(tmp_path, content, **keys)


@given(
    tenths=st.lists(st.integers(-400, 450), min_size=1, max_size=20),
    separator=st.sampled_from(";\t|"),
    decimal=st.sampled_from(".,"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    columns=st.permutations(["Station", "Time", "Temp (°C)"]),
)
def test_what_a_spreadsheet_writes_is_read_back(
    tmp_path_factory, tenths, separator, decimal, line_end, encoding, columns
):
    table = pd.DataFrame({"Station": "007", "Time": HOURS[: len(tenths)], "Temp (°C)": [n / 10 for n in tenths]})
    text = table[columns].to_csv(sep=separator, decimal=decimal, lineterminator=line_end, index=False)
    found = read(tmp_path_factory.mktemp("saved"), text.encode(encoding))
    assert [value for *_, value in found] == [n / 10 for n in tenths]


@pytest.mark.parametrize("way", ["title", "long", "parts", "spaces", "date and time"])
@given(start=st.integers(0, 150), length=st.integers(0, 30), typed=st.text('",;\n\r 0.-:/(é', max_size=3))
def test_a_damaged_file_never_crashes_the_reader(tmp_path_factory, way, start, length, typed):
    try:
        found = read(tmp_path_factory.mktemp("damaged"), SAVED[way][:start] + typed + SAVED[way][start + length :])
    except InputError as error:
        assert "readings.csv" in str(error)
    else:
        assert len(found) <= SAVED[way].count("\n")
