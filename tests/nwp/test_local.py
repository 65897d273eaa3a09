"""Folders of GRIB2 and tables, from the files to values at stations."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import eccodes
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from pytest import approx

from fieldcast.common.arrays import UTC_TIME
from fieldcast.errors import InputError
from fieldcast.nwp.runs import available_runs, ingest, newest_run, sync_local
from fieldcast.nwp.sampling import open_crop, sample
from fieldcast.nwp.stored import stored_runs
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.opening import open_store
from fieldcast_schemas.messages import RunDue
from fieldcast_services import gfs_ingest
from fieldcast_services.context import Context
from tests.nwp.made_grib import MORAVIA, RUN, WORLD, gfs_lead, hours, message, rain_in, region_at, sun_in
from tests.nwp.sampled import station_rows

POINT = (49.1, 16.6)
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "grib").mkdir()
    return tmp_path / "grib"


@pytest.fixture
def region(tmp_path, folder):
    return region_at(tmp_path, [POINT], path=folder)


def fill(folder, leads, run=RUN):
    for lead in leads:
        (folder / f"{run:%d%H}-{lead}").write_bytes(gfs_lead(lead, run=run))


def test_rain_and_sun_are_made_hourly_across_buckets(folder, region, read):
    fill(folder, range(1, 15))
    run, table = read(region, RUN)
    assert (run.missing_leads, run.missing_predictors) == ([], [])
    assert list(table.precipitation) == approx([rain_in(lead) for lead in range(1, 15)], abs=0.002)
    assert list(table.radiation) == approx([sun_in(lead) for lead in range(1, 15)], abs=0.002)
    assert set(table.cloud_cover.round(3)) == {40}
    assert dict(table.dtypes.astype(str))["valid_time"] == dict(table.dtypes.astype(str))["init_time"] == UTC_TIME


def test_a_gap_is_named_and_the_next_lead_has_the_mean_rate(folder, region, read):
    fill(folder, [1, 2, 4])
    run, table = read(region, RUN)
    assert run.missing_leads == [3]
    assert table.precipitation[2] == approx((rain_in(3) + rain_in(4)) / 2, abs=0.002)


def test_chosen_leads_still_get_their_own_hour(tmp_path, folder, read):
    fill(folder, range(1, 5))
    run, table = read(region_at(tmp_path, [POINT], path=folder, leads=[4, 9]), RUN)
    assert (run.leads, run.missing_leads, table.precipitation[0]) == ([4], [9], approx(rain_in(4), abs=0.002))


@pytest.mark.parametrize(("later", "expected"), [(53.55, 0), (49.1, np.nan)])
def test_a_falling_total_is_zero_if_rounding_and_otherwise_blank(tmp_path, folder, read, later, expected):
    (folder / "rain").write_bytes(message("APCP", 53.6, 144, start=0) + message("APCP", later, 147, start=0))
    run, table = read(region_at(tmp_path, [POINT], path=folder, targets=["precipitation"]), RUN)
    assert table.precipitation[1] == approx(expected, nan_ok=True)
    assert bool(run.blanked_cells) == np.isnan(expected)


def test_names_and_layout_do_not_matter_and_no_side_file_is_left(folder, region, store):
    later = RUN + hours(6)
    (folder / "a/b").mkdir(parents=True)
    (folder / "a/b/two runs.dat").write_bytes(gfs_lead(1) + gfs_lead(1, run=later))
    (folder / "bulletin").write_bytes(b"YTPB98 KWBC 200600\r\r\n" + gfs_lead(2) + b"\r\r\n\3")
    (folder / "bulletin (copy)").write_bytes(gfs_lead(2))
    (folder / "README").write_text("GRIB files from NOMADS")
    (folder / "x.f001.idx").write_text("1:0:d=2024042006:TMP:2 m above ground:anl:")
    (folder / "._x.grib2").write_bytes(b"\0\5\x16\7")
    before = sorted(folder.rglob("*"))
    sync_local(region, store)
    assert [run.leads for run in stored_runs(region, store, None, later)] == [[1, 2], [1]]
    assert [run.init_time for run in stored_runs(region, store, RUN + hours(1), later + hours(99))] == [later]
    assert sorted(folder.rglob("*")) == before
    assert available_runs(region, later + hours(3.9)) == [RUN]
    assert newest_run(region, later + hours(4)) == later


def test_fields_that_share_a_message_are_all_read(folder, region, read):
    first, second = message("TMP", 280, 1), message("DPT", 277, 1)
    at = 16
    while second[at + 4] != 4:
        at += int.from_bytes(second[at : at + 4])
    body = first[16:-4] + second[at:]
    (folder / "both").write_bytes(first[:8] + (16 + len(body)).to_bytes(8) + body)
    row = read(region, RUN)[1].iloc[0]
    assert (row.temperature, row.dew_point) == approx((6.85, 3.85), abs=0.002)


def test_masked_cells_are_blank_and_their_neighbours_are_not(tmp_path, folder, read):
    masked = message("TMP", lambda lat, lon: np.where(lon > 16.5, 9999, 280 + 0 * lat), 1, bitmapPresent=1)
    (folder / "masked").write_bytes(masked)
    table = read(region_at(tmp_path, [(49, 16.5), (49, 17)], path=folder), RUN)[1]
    assert list(table.temperature) == approx([6.85, np.nan], abs=0.002, nan_ok=True)


def test_ingest_is_idempotent_and_the_last_change_wins(tmp_path, folder, region, store):
    fill(folder, [1, 2])
    first = ingest(region, store, RUN)
    keys = store.keys("test")
    sync_local(region, store)
    assert (ingest(region, store, RUN), store.keys("test")) == (first, keys)
    ingest(region_at(tmp_path, [POINT], path=folder, leads=1), store, RUN)
    assert stored_runs(region, store, RUN, RUN)[0].leads == [1]
    ingest(region, store, RUN)
    assert stored_runs(region, store, RUN, RUN)[0].leads == [1, 2]
    fill(folder, [3])
    sync_local(region, store)
    assert stored_runs(region, store, RUN, RUN)[0].leads == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (lambda: gfs_lead(2)[:-30], r"bad\.grib2 is not whole GRIB2: it is truncated: the message at byte"),
        (lambda: gfs_lead(2)[:-4] + b"0000", r"bad\.grib2 .* is damaged"),
        (lambda: b"", r"bad\.grib2 .* no GRIB message starts at byte 0"),
        (lambda: b"<html>Over Rate Limit</html>", r"bad\.grib2 .* no GRIB message starts"),
        (lambda: gzip.compress(gfs_lead(2)), "unpack it"),
        (lambda: b"GRIB\0\0\x20\1" + bytes(24), "edition 1"),
        (lambda: gfs_lead(2, without=("TMP",)), r"bad\.grib2 has no temperature \(TMP:2 m above ground\) at lead 2"),
        (lambda: message("TMP", 290, 1), r"and .*bad\.grib2 hold two different fields of temperature"),
        (lambda: message("TMP", 15, 2), r"bad\.grib2 .* gives temperature as -258"),
        (lambda: message("TMP", 290, 2, grid=MORAVIA | {"step": 0.5}), "mixes grids"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_stored(folder, region, store, content, error):
    fill(folder, [1])
    (folder / "bad.grib2").write_bytes(content())
    with pytest.raises(InputError, match=error):
        ingest(region, store, RUN)
    assert store.keys("test") == []


@pytest.fixture(scope="module")
def packed_like_gfs():
    handle = eccodes.codes_new_from_message(message("TMP", lambda lat, lon: 280 + lat / 10 + np.sin(lon), 1))
    eccodes.codes_set(handle, "packingType", "grid_complex_spatial_differencing")
    return eccodes.codes_get_message(handle)


def _read_with_one_byte_changed(whole, at, value, folder, store):
    path = folder / f"{at}-{value}.grib2"
    path.write_bytes(whole[:at] + bytes([value]) + whole[at + 1 :])
    sync_local(region_at(folder, [POINT], path=path), store)


@pytest.mark.parametrize("at", [162, 174, 175, 178, 179, 189])
def test_packing_that_would_crash_eccodes_is_a_clear_error(packed_like_gfs, tmp_path, store, at):
    with pytest.raises(InputError, match="cannot be decoded"):
        _read_with_one_byte_changed(packed_like_gfs, at, 255, tmp_path, store)


@pytest.mark.parametrize(("at", "value"), [(127, 5), (127, 128), (128, 1)])
def test_a_lead_of_years_is_a_damaged_message(packed_like_gfs, tmp_path, store, at, value):
    with pytest.raises(InputError, match="a lead of over 366 days"):
        _read_with_one_byte_changed(packed_like_gfs, at, value, tmp_path, store)


@reusing_fixtures
@given(at=st.integers(0, 400), value=st.integers(0, 255))
def test_any_damaged_byte_gives_a_whole_run_or_a_clear_error(packed_like_gfs, tmp_path_factory, at, value):
    folder = tmp_path_factory.mktemp("damaged")
    store = open_store(folder / "store")
    try:
        _read_with_one_byte_changed(packed_like_gfs, at, value, folder, store)
    except InputError:
        assert store.keys("test") == []
    else:
        assert sorted(key.rpartition(".")[2] for key in store.keys("test")) == ["json", "nc"]


def test_a_station_outside_the_domain_is_named(tmp_path, folder, store):
    fill(folder, [1])
    with pytest.raises(InputError, match=r"Station 's1' at 16\.60°N 49\.10°E is outside .* 51\.00°N 14\.00°E to"):
        ingest(region_at(tmp_path, [POINT, POINT[::-1]], path=folder), store, RUN)
    assert store.keys("test") == []


def test_a_station_added_beyond_an_old_crop_is_blank_there(tmp_path, folder, region, store, read):
    fill(folder, [1])
    run, _ = read(region, RUN)
    stations = read_station_list(region_at(tmp_path, [POINT, (49.3, 16.8), (49.6, 16.6)], path=folder))
    table = station_rows(region, store, [run], stations)
    assert list(table.temperature) == approx([5.91, 5.93, np.nan], abs=0.002, nan_ok=True)
    with pytest.raises(InputError, match="Station 's0'"):
        station_rows(region, store, [run], read_station_list(region_at(tmp_path, [(10, 10)], path=folder)))


def test_history_is_served_without_its_crops(folder, region, store, read):
    fill(folder, [1])
    run, table = read(region, RUN)
    store.delete(run.data.key)
    moved = type(store)(store.root.rename(store.root.with_name("moved")))
    pd.testing.assert_frame_equal(station_rows(region, moved, [run], read_station_list(region)), table)


def _smooth(lat, lon):
    return 273.15 + 20 * np.sin(np.radians(lon)) + lat / 4


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    path = tmp_path_factory.mktemp("world") / "world"
    path.write_bytes(message("TMP", _smooth, 1, grid=WORLD))
    return path


@reusing_fixtures
@given(
    lat=st.floats(-87, 87),
    lon=st.sampled_from([0, 180, -9.1]) | st.floats(-180, 180),
    offsets=st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 3)), min_size=1, max_size=4),
)
def test_any_place_on_earth_gets_its_own_value_from_a_small_crop(tmp_path, world, store, read, lat, lon, offsets):
    points = np.round([(lat + north, (lon + east + 180) % 360 - 180) for north, east in offsets], 4)
    assume(points.any(axis=1).all())  # A station list refuses 0°N 0°E.
    run, table = read(region_at(tmp_path, points, path=world), RUN)
    assert list(table.temperature + 273.15) == approx(_smooth(*points.T), abs=0.01)
    crop = open_crop(store, run)
    assert crop.sizes["x"] <= 7
    nearest = sample(crop, *points.T, ["temperature"], "nearest")["temperature"][0]
    sure = (np.abs(points % 2 - 1) > 1e-3).all(axis=1)
    assert (nearest + 273.15)[sure] == approx(_smooth(*(2 * np.round(points / 2)).T)[sure], abs=0.002)


def test_handlers_can_share_a_process(folder, region, store):
    times = [RUN + hours(6 * count) for count in range(8)]
    for time in times:
        fill(folder, [1, 2], time)
    due = [RunDue(region="test", init_time=time, issue_time=time + hours(4), revise=True) for time in times]
    with ThreadPoolExecutor(8) as pool:
        ready = [*pool.map(lambda one: gfs_ingest.handle(one, Context(store, {"test": region}))[0], due)]
        runs, stations = stored_runs(region, store, None, times[-1]), read_station_list(region)
        tables = [*pool.map(lambda run: station_rows(region, store, [run], stations), runs)]
    assert [(one.init_time, one.issue_time, one.revise) for one in ready] == [(t, t + hours(4), True) for t in times]
    assert [list(table.temperature) for table in tables] == [approx([5.91, 6.91], abs=0.002)] * 8


def test_a_table_is_stored_by_run_and_appending_leaves_old_runs_alone(tmp_path, store):
    path = tmp_path / "forecasts.csv"
    rows = "station,init_time,valid_time,temperature,other\n"
    rows += "s1,2024-04-20T06:00Z,2024-04-20T09:00Z,1,7\ns0,2024-04-20T06:00Z,2024-04-20T09:00Z,2,8\n"
    path.write_text(rows)
    region = region_at(tmp_path, [POINT, POINT], source="table", path=path, latency="3h")
    first = ingest(region, store, RUN)
    path.write_text(rows + "s0,2024-04-20T12:00Z,2024-04-20T15:00Z,3,9\n")
    sync_local(region, store)
    assert ingest(region, store, RUN) == first
    runs, stations = stored_runs(region, store, None, RUN + hours(6)), read_station_list(region)
    table = station_rows(region, store, runs, stations)
    assert table[["station", "temperature", "other"]].values.tolist() == [["s0", 2, 8], ["s0", 3, 9], ["s1", 1, 7]]
    assert list(station_rows(region, store, runs, stations[1:]).station) == ["s1"]
    assert list(station_rows(region, store, [], stations)) == ["station", "init_time", "valid_time", "temperature"]
    with pytest.raises(InputError, match="the nearest is 2024-04-20T12:00:00Z"):
        ingest(region, store, RUN + hours(12))


def test_a_point_just_past_the_models_rim_takes_the_outermost_cell(tmp_path, folder, read):
    fill(folder, [1])
    assert read(region_at(tmp_path, [(51.2, 16)], path=folder), RUN)[1].temperature[0] == approx(6.1, abs=0.002)
    with pytest.raises(InputError, match="outside"):
        read(region_at(tmp_path, [(51.3, 16)], path=folder), RUN)


def test_a_crop_too_large_to_hold_is_refused(folder, region, store, monkeypatch):
    fill(folder, [1])
    monkeypatch.setattr("fieldcast.nwp.decoding.MAX_CROP_VALUES", 100)
    with pytest.raises(InputError, match=r"over the limit of 100 values a run\. Check for a misplaced station"):
        ingest(region, store, RUN)
