"""A forecast table in many files, which grow in number as live operation goes on."""

import os
from unittest.mock import patch

import pandas as pd
import pytest

from fieldcast.errors import InputError
from fieldcast.nwp import table_files
from fieldcast.nwp.runs import sync_local
from fieldcast.nwp.stored import stored_runs
from fieldcast.stations.station_list import read_station_list
from tests.nwp.made_grib import RUN, hours, region_at
from tests.nwp.sampled import station_rows


@pytest.fixture
def region(tmp_path):
    (tmp_path / "tables").mkdir()
    return region_at(tmp_path, [(49.1, 16.6), (49.2, 16.7)], source="table", path=tmp_path / "tables", latency="3h")


def write(region, name, *rows):
    lines = [f"{at},{RUN + hours(run):%FT%RZ},{RUN + hours(run + 3):%FT%RZ},{value}\n" for at, run, value in rows]
    (region.forecast.path / name).write_text("station,init_time,valid_time,temperature\n" + "".join(lines))


def stored(region, store):
    sync_local(region, store)
    runs = stored_runs(region, store, None, RUN + hours(999))
    return station_rows(region, store, runs, read_station_list(region))[["station", "temperature"]].values.tolist()


def test_a_new_process_reads_only_the_new_file_and_no_stored_run(region, store):
    for day in range(5):
        write(region, f"{day}.csv", ("s0", 24 * day, day))
    sync_local(region, store)
    write(region, "5.csv", ("s0", 120, 5))
    table_files._LATEST.clear()
    with (
        patch.object(table_files, "read_forecast_file", wraps=table_files.read_forecast_file) as parse,
        patch.object(store, "read", wraps=store.read) as read,
    ):
        sync_local(region, store)
    assert [call.args[1].name for call in parse.call_args_list] == ["5.csv"]
    assert [call.args[0].split("/")[1] for call in read.call_args_list] == ["tables"]
    assert stored(region, store) == [["s0", day] for day in range(6)]
    assert len(store.keys(f"{region.name}/tables")) == 1


def test_a_run_may_lie_in_several_files_and_follows_each(region, store):
    write(region, "a.csv", ("s0", 0, 1))
    assert stored(region, store) == [["s0", 1]]
    write(region, "b.csv", ("s1", 0, 2), ("s0", 0, 1))
    assert stored(region, store) == [["s0", 1], ["s1", 2]]
    write(region, "b.csv", ("s1", 0, 2.5))
    assert stored(region, store) == [["s0", 1], ["s1", 2.5]]
    (region.forecast.path / "a.csv").unlink()
    assert stored(region, store) == [["s1", 2.5]]


def test_a_new_file_that_contradicts_an_old_one_is_refused_until_it_is_mended(region, store):
    write(region, "a.csv", ("s0", 0, 1), ("s0", 6, 3))
    sync_local(region, store)
    write(region, "b.csv", ("s0", 0, 2))
    for _ in range(2):
        with pytest.raises(InputError, match=r"b\.csv, line 2: .* other values on line 2 of .*a\.csv"):
            sync_local(region, store)
    write(region, "b.csv", ("s1", 0, 2.5))
    assert stored(region, store) == [["s0", 1], ["s0", 3], ["s1", 2.5]]


def test_a_station_that_joins_the_list_gets_its_rows_from_the_old_files(tmp_path, region, store):
    write(region, "a.csv", ("s0", 0, 1), ("s2", 0, 3))
    assert stored(region, store) == [["s0", 1]]
    points = [(49.1, 16.6), (49.2, 16.7), (49.3, 16.8)]
    wider = region_at(tmp_path, points, source="table", path=region.forecast.path, latency="3h")
    assert stored(wider, store) == [["s0", 1], ["s2", 3]]


def test_a_mended_file_counts_though_its_copy_kept_the_size_and_the_date(region, store):
    write(region, "a.csv", ("s0", 0, 1))
    before = (path := region.forecast.path / "a.csv").stat()
    assert stored(region, store) == [["s0", 1]]
    write(region, "a.csv", ("s0", 0, 2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert stored(region, store) == [["s0", 2]]


def test_files_without_rows_are_passed_over(region, store):
    write(region, "a.csv", ("s0", 0, 1))
    write(region, "b.csv")
    rows = pd.read_csv(region.forecast.path / "a.csv", parse_dates=["init_time", "valid_time"])
    rows[:0].to_parquet(region.forecast.path / "c.parquet")
    assert stored(region, store) == [["s0", 1]]


def test_a_file_that_loses_a_run_after_it_was_listed_is_named(region, store):
    write(region, "a.csv", ("s0", 0, 1))
    table_files.table_files(region, store)
    table_files._LATEST.clear()
    files = table_files.table_files(region, store)
    write(region, "a.csv", ("s0", 6, 1))
    with pytest.raises(InputError, match=r"a\.csv changed while it was read"):
        files.rows(RUN)
