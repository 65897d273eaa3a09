"""Tables that are too large, however small their files."""

import gzip
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fieldcast.nwp import forecasts
from fieldcast.nwp.table import MAX_LEAD, MAX_PREDICTORS
from fieldcast.stations.quality.neighbours import MAX_STATION_HOURS
from fieldcast.stations.station_list import MAX_STATIONS
from fieldcast.tables import limits
from fieldcast.tables.limits import MAX_ROWS_ABOVE_HEADER
from tests.limits.capped import finished, limit, refusal
from tests.limits.made import HEADER, START, TABLE, write_forecasts, write_hollow, write_region

ROW = "s0,2024-04-20T06:00Z,3.5\n"
MEGABYTE_OF_ROWS = ROW.encode() * (2**20 // len(ROW) + 1)


@pytest.fixture
def readings(tmp_path):
    write_region(tmp_path)
    return tmp_path / "readings"


def claiming(size, *names):
    """Return a zip archive whose last member claims a size. Nothing is unpacked beyond what an archive claims."""
    with ZipFile(data := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, HEADER + ROW)
        archive.infolist()[-1].file_size = size
    return data.getvalue()


@limit("A table's file, packed or unpacked", limits.MAX_FILE_BYTES)
@pytest.mark.parametrize("kind", ["plain", "zip", "zstd"])
def test_a_long_file(tmp_path, readings, kind):
    size = limits.MAX_FILE_BYTES + 1
    if kind == "plain":
        write_hollow(readings, size)
    elif kind == "zip":
        readings.write_bytes(claiming(size, "readings.csv"))
    else:
        readings.write_bytes(pa.compress(MEGABYTE_OF_ROWS, "zstd", asbytes=True) * (size // 2**20 + 1))
    assert f"readings holds over {limits.MAX_FILE_BYTES:,} bytes; split it" in refusal(tmp_path)


def test_a_large_file_that_is_no_text(tmp_path, readings):
    write_hollow(readings, limits.MAX_FILE_BYTES)
    assert "readings is not text" in refusal(tmp_path)


@limit("A line of text", limits.MAX_LINE_BYTES)
def test_a_long_line(tmp_path, readings):
    readings.write_bytes(gzip.compress(HEADER.encode()) + gzip.compress(b"1," * 2**20) * 1000)
    assert f"has a line of over {limits.MAX_LINE_BYTES:,} bytes" in refusal(tmp_path)


@limit("Columns", limits.MAX_COLUMNS)
@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet], ids=["text", "parquet"])
def test_many_columns(tmp_path, readings, write):
    write(pd.DataFrame(np.ones((1, limits.MAX_COLUMNS + 1))).add_prefix("c"), readings)
    assert f"has over {limits.MAX_COLUMNS:,} columns" in refusal(tmp_path)


@limit("Rows × columns", limits.MAX_CELLS)
@pytest.mark.parametrize("kind", ["text", "parquet"])
def test_many_cells(tmp_path, readings, kind):
    names = ["station", "time", *(f"c{number}" for number in range(998))]
    rows = limits.MAX_CELLS // len(names) + 10
    if kind == "text":
        readings.write_text(",".join(names) + "\n" * (rows + 1))
    else:
        pq.write_table(pa.table(dict.fromkeys(names, pa.nulls(rows))), readings)
    assert f"rows × 1,000 columns, over {limits.MAX_CELLS:,} cells" in refusal(tmp_path)


def test_a_text_that_parquet_stores_once_is_held_once(tmp_path, readings):
    rows = 100_000
    note = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["long " * 20_000])
    times = pd.date_range(START, periods=rows, freq="min")
    table = pa.table({"station": ["s0"] * rows, "time": times, "temperature": np.arange(rows) % 7, "note": note})
    pq.write_table(table, readings, store_schema=False, write_statistics=False)
    status, printed = finished(tmp_path, "check", "region.toml", "--no-plot")
    assert (status, "100,000 readings" in printed) == (0, True), printed


@limit("Rows above the header", MAX_ROWS_ABOVE_HEADER)
def test_a_late_header(tmp_path, readings):
    readings.write_text("A remark\n" * (MAX_ROWS_ABOVE_HEADER + 1) + HEADER + ROW)
    assert f"has no known heading in its first {MAX_ROWS_ABOVE_HEADER + 1} rows" in refusal(tmp_path)


@limit("A workbook, unpacked", limits.MAX_WORKBOOK_BYTES)
def test_a_large_workbook(tmp_path, readings):
    readings.write_bytes(claiming(limits.MAX_WORKBOOK_BYTES, "[Content_Types].xml", "xl/sharedStrings.xml"))
    assert f"unpacks to over {limits.MAX_WORKBOOK_BYTES:,} bytes" in refusal(tmp_path)


def write_workbook(path, change):
    book = openpyxl.Workbook()
    for line in (HEADER, ROW):
        book.active.append(line.strip().split(","))
    change(book.active["XFD1048576"])
    book.save(path)


@limit("A sheet, from A1 to its farthest value", limits.MAX_SHEET_CELLS)
def test_a_stray_cell_in_a_sheet(tmp_path, readings):
    write_workbook(readings, lambda cell: setattr(cell, "value", 1))
    assert f"row 1,048,576 and column 16,384, over {limits.MAX_SHEET_CELLS:,} cells" in refusal(tmp_path)


def test_a_far_cell_with_only_a_style_does_not_count(tmp_path, readings):
    write_workbook(readings, lambda cell: setattr(cell, "number_format", "0.0"))
    assert finished(tmp_path, "check", "region.toml", "--no-plot")[0] == 0


def test_a_stray_cell_in_an_open_document(tmp_path, readings):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-cell table:number-columns-repeated="1000"/>'
    empty = f'<table:table-row table:number-rows-repeated="60000">{gap}</table:table-row>'
    sheet = f"<table:table-row>{cell}</table:table-row>{empty}<table:table-row>{gap}{cell}</table:table-row>"
    with ZipFile(readings, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="One">{sheet}</table:table>')
    assert f"over {limits.MAX_SHEET_CELLS:,} cells" in refusal(tmp_path)


@limit("Stations in the list", MAX_STATIONS)
def test_many_stations(tmp_path):
    write_region(tmp_path, stations=MAX_STATIONS + 1)
    assert f"it takes 1 to {MAX_STATIONS:,}" in refusal(
        tmp_path, "init", "--stations", "stations.csv", "--output", "r.toml"
    )


@limit("Stations with readings × different hours", MAX_STATION_HOURS)
def test_many_station_hours(tmp_path):
    count = int(MAX_STATION_HOURS**0.5) + 1
    write_region(tmp_path, stations=count)
    times = pd.date_range(end=START, periods=count, freq="h")
    rows = pd.DataFrame({"station": [f"s{number}" for number in range(count)], "time": times, "temperature": 3})
    rows.to_csv(tmp_path / "readings", index=False)
    assert f"over the limit of {MAX_STATION_HOURS:,} station-hours" in refusal(tmp_path)


@limit("Predictors in a table of forecasts", MAX_PREDICTORS)
def test_many_predictors(tmp_path):
    write_region(tmp_path, "", forecast=TABLE)
    write_forecasts(tmp_path, **{f"member_{number}": 1 for number in range(MAX_PREDICTORS + 1)})
    assert f"has over {MAX_PREDICTORS} predictors" in refusal(tmp_path)


@limit("A lead in a table", MAX_LEAD.days)
def test_a_long_lead(tmp_path):
    write_region(tmp_path, "", forecast=TABLE)
    write_forecasts(tmp_path, [24 * MAX_LEAD.days + 1])
    assert f"is not within {MAX_LEAD.days} days" in refusal(tmp_path)


@limit("Runs × leads × stations", forecasts.MAX_VALUES)
def test_a_large_history(tmp_path):
    runs, leads = 12, 6000
    stations = forecasts.MAX_VALUES // (runs * leads) + 1
    write_region(tmp_path, forecast=TABLE, stations=stations)
    (tmp_path / "readings").write_text(HEADER + ROW)
    write_forecasts(tmp_path, 1 + np.arange(leads), np.arange(leads) % runs, np.arange(leads) % stations)
    assert f"is over the limit of {forecasts.MAX_VALUES:,} values" in refusal(tmp_path, "train", "region.toml")


@limit("Runs × leads × stations × fields", forecasts.MAX_VALUES_OF_ALL_FIELDS)
def test_few_rows_with_many_columns(tmp_path):
    row = np.arange(200)
    write_region(tmp_path, forecast=TABLE, stations=len(row))
    (tmp_path / "readings").write_text(HEADER + ROW)
    write_forecasts(tmp_path, 1 + row, row, row, **{f"member_{number}": 1 for number in range(250)})
    printed = refusal(tmp_path, "hindcast", "region.toml", "--from", "2024-04-20", "--output", "out.csv")
    assert f"251 fields is over the limit of {forecasts.MAX_VALUES_OF_ALL_FIELDS:,} values" in printed


@limit("Different leads in a history", forecasts.MAX_LEADS)
def test_many_leads(tmp_path):
    write_region(tmp_path, "", forecast=TABLE)
    write_forecasts(tmp_path, np.arange(forecasts.MAX_LEADS + 1))
    assert f"different leads, and the limit is {forecasts.MAX_LEADS:,}" in refusal(tmp_path, "forecast", "region.toml")
