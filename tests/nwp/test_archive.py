"""Runs from loopback stand-ins for the public archives."""

from datetime import UTC, datetime

import pytest
from pytest import approx

from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.nwp.index import read_index
from fieldcast.nwp.messages import shortest_windows
from fieldcast.nwp.runs import available_runs, ingest, newest_run
from fieldcast.nwp.stored import stored_runs
from tests.nwp.made_grib import RUN, gfs_key, gfs_lead, hours, index_of, publish, rain_in, region_at, sun_in
from tests.standin import StandIn

POINT = (49.1, 16.6)
SECOND = gfs_key(RUN, 2)


@pytest.fixture
def region(tmp_path):
    return region_at(tmp_path, [POINT], leads=3)


def assert_right(run, table, leads=(1, 2, 3)):
    assert (run.leads, run.missing_leads, run.missing_predictors) == (list(leads), [], [])
    assert list(table.temperature) == approx([lead + 4.91 for lead in leads], abs=0.002)
    assert list(table.precipitation) == approx(list(map(rain_in, leads)), abs=0.002)
    assert list(table.radiation) == approx(list(map(sun_in, leads)), abs=0.002)
    assert list(table.orography) == approx([349.1] * len(leads), abs=0.002)


def whole_files(host):
    gets = (request for request in host.requests if request.method == "GET" and "Range" not in request.headers)
    return [request.path for request in gets if not request.path.endswith(".idx")]


def test_only_the_needed_ranges_are_fetched_and_only_once(host, region, read, store):
    publish(host, [1, 2, 3])
    assert_right(*read(region, RUN))
    assert whole_files(host) == []
    ranges = [(request.path, request.headers["Range"]) for request in host.requests if "Range" in request.headers]
    assert len(ranges) == len(set(ranges)) == 3 * 3 + 1
    host.requests.clear()
    ingest(region, store, RUN)
    assert host.requests == []


def test_thinned_leads_have_the_rain_and_sun_of_hourly_ones(host, tmp_path, read):
    publish(host, range(1, 13))
    assert_right(*read(region_at(tmp_path, [POINT], leads=[3, 6, 7, 12]), RUN), leads=[3, 6, 7, 12])


@pytest.mark.parametrize("fault", ["404", "302", "html", "503", "cut", "stall"])
@pytest.mark.parametrize("path", [r"f002$", r"f002\.idx$"])
def test_a_passing_fault_ends_in_the_right_data(host, region, read, monkeypatch, fault, path):
    monkeypatch.setenv("FIELDCAST_HTTP_STALL_S", "0.5" if fault == "stall" else "20")
    publish(host, [1, 2, 3])
    host.fail(fault, path, times=2)
    assert_right(*read(region, RUN))


@pytest.mark.parametrize("fault", ["404", "302", "html", "503", "cut", "stall", "ignore_range", "403"])
def test_a_failing_mirror_gives_way_to_the_next(host, offline, region, read, monkeypatch, fault):
    monkeypatch.setenv("FIELDCAST_HTTP_STALL_S", "0.3" if fault == "stall" else "20")
    publish(host, [1, 2, 3])
    with StandIn(host.files) as failing:
        failing.fail(fault)
        monkeypatch.setenv("FIELDCAST_GFS_MIRRORS", f"{offline}, {failing.url}, {host.url}/")
        assert_right(*read(region, RUN))
    assert whole_files(host) == whole_files(failing) == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("404", "404"),
        ("302", "throttle"),
        ("html", "web page"),
        ("503", "503"),
        ("cut", "broke off"),
        ("stall", "stall"),
    ],
)
def test_a_lasting_fault_is_a_clear_error_and_stores_nothing(host, tmp_path, store, monkeypatch, fault, cause):
    monkeypatch.setenv("FIELDCAST_HTTP_STALL_S", "0.3" if fault == "stall" else "20")
    publish(host, [1])
    host.fail(fault)
    with pytest.raises(SourceUnavailableError, match=f"run of 2024-04-20T06:00:00Z cannot be had .*f001.*{cause}"):
        ingest(region_at(tmp_path, [POINT], leads=1), store, RUN)
    assert store.keys("test") == []


def _shifted(index, by):
    lines = (line.split(b":") for line in index.splitlines())
    return b"\n".join(b":".join([parts[0], b"%d" % (int(parts[1]) + by), *parts[2:]]) for parts in lines)


def _swapped(index):
    return index.replace(b"TMP", b"TPD").replace(b"DPT", b"TMP").replace(b"TPD", b"DPT")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda index: _shifted(index, 7),
        lambda index: _shifted(index, 10**9),
        lambda index: index.replace(b"d=2024", b"d=2023"),
        lambda index: index.replace(b"OTHER", b"DSWRF"),
        lambda index: b"",
        lambda index: None,
    ],
    ids=["mid-message", "past the end", "another run", "another field", "empty", "absent"],
)
def test_a_stale_or_absent_index_leads_to_the_whole_file(host, region, read, spoil):
    publish(host, [1, 2, 3])
    host.files[f"{SECOND}.idx"] = spoil(host.files[f"{SECOND}.idx"])
    assert_right(*read(region, RUN))
    assert whole_files(host) == [SECOND]


def test_fields_are_known_by_their_headers_and_not_by_the_index(host, region, read):
    publish(host, [1, 2, 3])
    host.files[f"{SECOND}.idx"] = _swapped(host.files[f"{SECOND}.idx"])
    assert_right(*read(region, RUN))


def test_a_host_that_ignores_ranges_gives_the_right_data(host, region, read):
    publish(host, [1, 2, 3])
    host.fail("ignore_range")
    assert_right(*read(region, RUN))


@pytest.mark.parametrize(
    "files",
    [
        lambda whole: {SECOND: None, f"{SECOND}.idx": None},
        lambda whole: {SECOND: None},
        lambda whole: {SECOND: whole[: len(whole) // 2]},
        lambda whole: {SECOND: gfs_lead(2, run=RUN - hours(6))},
        lambda whole: {SECOND: gfs_lead(3)},
        lambda whole: {SECOND: (part := gfs_lead(2, without=("TMP",))), f"{SECOND}.idx": index_of(part)},
    ],
    ids=["absent", "index only", "half written", "another run", "another lead", "no target"],
)
def test_a_lead_that_never_comes_is_named_and_later_mended(host, region, read, store, files):
    publish(host, [1, 2, 3])
    host.files |= files(host.files[SECOND])
    run, table = read(region, RUN)
    assert (run.leads, run.missing_leads) == ([1, 3], [2])
    assert list(table.temperature) == approx([5.91, 7.91], abs=0.002)
    keys = store.keys("test")
    assert (read(region, RUN)[0], store.keys("test")) == (run, keys)
    publish(host, [2])
    assert_right(*read(region, RUN))
    assert stored_runs(region, store, RUN, RUN)[0].missing_leads == []


def test_a_lead_of_a_run_that_is_arriving_is_waited_for(host, region, read, monkeypatch):
    now = datetime.now(UTC)
    run = now.replace(hour=now.hour // 6 * 6, minute=0, second=0, microsecond=0) + hours(6)
    monkeypatch.setattr("fieldcast.nwp.archive.POLL_S", 0.01)
    publish(host, [1, 2, 3], run)
    host.fail("404", "f003", times=10)
    assert_right(*read(region, run))


def test_a_predictor_that_one_lead_lacks_is_named(host, region, read):
    publish(host, [1, 3])
    publish(host, [2], without=["DPT"])
    run, table = read(region, RUN)
    assert (run.missing_leads, run.missing_predictors) == ([], ["dew_point"])
    assert list(table.dew_point.isna()) == [False, True, False]


def test_with_no_network_the_error_says_how_to_use_local_files(region, store):
    for attempt in (lambda: ingest(region, store, RUN), lambda: newest_run(region, RUN)):
        with pytest.raises(SourceUnavailableError, match=r'No GFS archive can be reached.*path = "FOLDER"'):
            attempt()


def test_a_station_outside_the_domain_is_named(host, tmp_path, store):
    publish(host, [1])
    with pytest.raises(InputError, match="Station 's0'"):
        ingest(region_at(tmp_path, [(10, 10)], leads=1), store, RUN)


def test_the_newest_run_is_the_newest_whole_one(host, region):
    publish(host, [1, 2, 3], RUN - hours(6))
    publish(host, [1, 2])
    assert newest_run(region, RUN + hours(5)) == RUN - hours(6)
    publish(host, [3])
    assert newest_run(region, RUN + hours(5)) == RUN
    assert newest_run(region, RUN + hours(1)) == RUN - hours(6)
    with pytest.raises(SourceUnavailableError, match=r"No whole GFS run .* FIELDCAST_GFS_KEYS"):
        newest_run(region, RUN + hours(99))


def test_keys_follow_the_date_and_can_be_overridden(host, tmp_path, read, monkeypatch):
    region = region_at(tmp_path, [POINT], leads=1)
    for day, hour, folder in [(21, 18, ""), (22, 6, ""), (22, 12, "atmos/"), (23, 0, "atmos/")]:
        run = datetime(2021, 3, day, hour, tzinfo=UTC)
        publish(host, [1], run, key=f"/gfs.202103{day}/{hour:02d}/{folder}gfs.t{hour:02d}z.pgrb2.0p25.f001")
        assert read(region, run)[0].leads == [1]
    monkeypatch.setenv("FIELDCAST_GFS_KEYS", "new/{run:%Y%m%d%H}/{lead:03d}.grib2")
    publish(host, [1], key="/new/2024042006/001.grib2")
    assert read(region, RUN)[0].leads == [1]
    monkeypatch.setenv("FIELDCAST_GFS_KEYS", "new/{date}")
    with pytest.raises(InputError, match=r"FIELDCAST_GFS_KEYS: .* must name the run and the lead"):
        read(region, RUN)


def test_length_and_latency_follow_model_and_cycle(tmp_path):
    gfs, hrrr = (region_at(tmp_path, [POINT], source=source) for source in ("gfs", "hrrr"))
    assert gfs.forecast.leads_of(RUN) == hrrr.forecast.leads_of(RUN) == list(range(1, 49))
    assert hrrr.forecast.leads_of(RUN + hours(1))[-1] == 18
    assert hrrr.forecast.leads_of(RUN.replace(year=2019))[-1] == 36
    assert gfs.forecast.issue_time(RUN) == RUN + hours(4)
    assert available_runs(hrrr, RUN + hours(2), RUN - hours(1)) == [RUN - hours(1)]
    assert available_runs(hrrr, RUN + hours(2.7), RUN - hours(0.5)) == [RUN, RUN + hours(1)]
    day_ahead = region_at(tmp_path, [POINT], source="hrrr", leads=[24], cycles=[6, 7, 12])
    assert available_runs(day_ahead, RUN + hours(15), RUN) == [RUN, RUN + hours(6)]
    assert region_at(tmp_path, [POINT], leads=126).forecast.leads_of(RUN)[-4:] == [119, 120, 123, 126]


@pytest.mark.parametrize(
    ("forecast", "error"),
    [
        ({"cycles": [3]}, "no cycle 3; choose from 0, 6, 12, 18"),
        ({"leads": [122]}, "no lead 122; the nearest is 123"),
        ({"leads": "48h"}, "like 48, or a list"),
        ({"source": "hrrr", "leads": 72}, "from 1 to 48 h"),
        ({"predictors": ["dewpoint"]}, "did you mean 'dew_point'"),
        ({"source": "table", "path": "a.csv"}, "needs `path`, and `latency`"),
        ({"source": "table", "path": "a.csv", "latency": "3h", "leads": 6}, "`leads` is for GRIB sources"),
    ],
)
def test_settings_that_the_source_cannot_meet_are_refused(tmp_path, forecast, error):
    with pytest.raises(ValueError, match=error):
        region_at(tmp_path, [POINT], **forecast)


def test_a_time_at_which_no_run_starts_is_refused(region, store):
    with pytest.raises(InputError, match="it runs at 00, 06, 12, 18 UTC"):
        ingest(region, store, RUN + hours(1))


@pytest.mark.parametrize(("lead", "total"), [(1, "0-1 hour"), (11, "0-11 hour"), (21, "0-21 hour"), (24, "0-1 day")])
def test_hrrr_rain_is_the_last_hour_at_every_lead(lead, total):
    steps = [total, f"{lead - 1}-{lead} hour"]
    text = "".join(f"{n}:{n * 100}:d=2024042006:APCP:surface:{step} acc fcst:\n" for n, step in enumerate(steps))
    ((label, where),) = shortest_windows(read_index(text, RUN)).values()
    assert (label.start, label.lead, where) == (lead - 1, lead, (0, 100) if lead == 1 else (100, None))


def test_fields_of_one_message_share_its_range():
    lines = ["1.1:0:{}:UGRD:10 m above ground:anl:", "1.2:0:{}:VGRD:10 m above ground:anl:", "2:90:{}:TMP:2 mb:anl:"]
    found = read_index("\n".join(line.format("d=2024042006") for line in lines), RUN)
    assert [(label.name, where) for label, where in found] == [("wind_u", (0, 90)), ("wind_v", (0, 90))]


def test_the_grounds_height_is_fetched_later_if_it_was_missed(host, region, read):
    publish(host, [1, 2, 3], without=["HGT"])
    assert read(region, RUN)[0].missing_predictors == ["orography"]
    publish(host, [1, 2, 3])
    assert_right(*read(region, RUN))
