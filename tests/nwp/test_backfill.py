"""`backfill` against a loopback stand-in."""

import re

import pytest
from pytest import approx
from typer.testing import CliRunner

from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.nwp.runs import ingest
from fieldcast.nwp.stored import stored_runs
from fieldcast.region import load_region
from fieldcast.stations.history import stored_readings
from fieldcast.stations.station_list import read_station_list
from fieldcast_services.cli.main import app
from fieldcast_services.commands.backfill import backfill
from tests.nwp.made_grib import RUN, hours, publish, rain_in, region_at
from tests.nwp.sampled import station_rows

POINT = (49.1, 16.6)
RUNS = [RUN + hours(6 * count) for count in range(4)]
PERIOD = RUNS[0], RUNS[-1]


@pytest.fixture
def region(tmp_path, host):
    for run in RUNS:
        publish(host, range(1, 7), run)
    return region_at(tmp_path, [POINT], leads=6)


def ranges(host):
    return [request for request in host.requests if "Range" in request.headers]


def test_size_comes_first_then_thinned_runs_newest_first_and_only_once(host, region, store):
    said = []
    outcome = backfill(region, *PERIOD, store=store, report=lambda line: said.append((line, len(ranges(host)))))
    assert said[0][1] == 0
    stated = float(re.search(r"To download: 4, about ([\d.]+) kB", said[0][0])[1]) * 1000
    assert stated == approx(sum(request.sent for request in ranges(host)), rel=0.02)
    assert [run.init_time for run in outcome.stored] == RUNS[::-1]
    table = station_rows(region, store, stored_runs(region, store, *PERIOD), read_station_list(region))
    assert list(table.precipitation) == approx([rain_in(3), rain_in(6)] * 4, abs=0.002)
    host.requests.clear()
    assert (backfill(region, *PERIOD, store=store).stored, host.requests) == ([], [])


def test_holes_are_recorded_and_passed_while_failures_are_tried_again(host, region, store):
    host.fail("404", "20240420/12")
    host.fail("503", "20240420/18")
    host.fail("404", "20240421/00.*f006")
    outcome = backfill(region, *PERIOD, store=store)
    assert [(run.init_time, run.missing_leads) for run in outcome.stored] == [(RUNS[3], [6]), (RUNS[0], [])]
    assert ([hole.init_time for hole in outcome.holes], len(outcome.failures)) == ([RUNS[1]], 1)
    host.faults.clear()
    assert [run.init_time for run in backfill(region, *PERIOD, store=store).stored] == [RUNS[3], RUNS[2]]
    assert [run.init_time for run in backfill(region, *PERIOD, store=store, retry=True).stored] == [RUNS[1]]
    assert [run.leads for run in stored_runs(region, store, *PERIOD)] == [[3, 6]] * 4


def test_shards_share_the_runs_out(region, store):
    stored = [backfill(region, *PERIOD, store=store, shard=f"{n}/3").stored for n in (1, 2, 3)]
    assert sorted(map(len, stored)) == [1, 1, 2]
    assert sorted(run.init_time for shard in stored for run in shard) == RUNS


def test_a_live_run_never_loses_its_hourly_leads(tmp_path, region, store):
    ingest(region, store, RUN)
    assert backfill(region, RUN, RUN, store=store).stored == []
    (wider,) = backfill(region_at(tmp_path, [POINT, (47.5, 18)], leads=6), RUN, RUN, store=store).stored
    assert wider.leads == [1, 2, 3, 4, 5, 6]


def test_no_network_is_no_hole(region, store, offline, monkeypatch):
    monkeypatch.setenv("FIELDCAST_GFS_MIRRORS", offline)
    with pytest.raises(SourceUnavailableError, match="No GFS archive can be reached"):
        backfill(region, *PERIOD, store=store)
    assert store.keys("test") == []


def test_the_command_stores_runs_and_readings_and_publishes_nothing(tmp_path, region, store):
    (tmp_path / "readings.csv").write_text("station,time,temperature\ns0,2024-04-20T09:00Z,7.5\n")
    (path := tmp_path / "region.toml").write_text(
        'name = "test"\n[forecast]\nsource = "gfs"\nleads = 6\n[stations]\npath = "stations.csv"\n'
        '[[observations]]\nsource = "table"\npath = "readings.csv"\n'
    )
    command = ["backfill", str(path), "--from", "2024-04-20T06:00Z", "--to", "2024-04-20", "--store", store.location]
    assert "To download: 3, about" in CliRunner().invoke(app, [*command, "--dry-run"]).output
    assert store.keys("test") == []
    assert "Runs stored: 3" in CliRunner().invoke(app, [*command, "--every", "2"], catch_exceptions=False).output
    assert [run.leads for run in stored_runs(region, store, *PERIOD)] == [[2, 4, 6]] * 3
    assert len(stored_readings(load_region(path), store, None, RUNS[-1])) == 1
    assert store.keys("test/manifests") == []


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"shard": "0/4"}, "counting from 1"),
        ({"every": 0}, "keeps no lead"),
        ({"every": 7}, "multiple of 7"),
        ({"end": "2020-01-01"}, "must lie between"),
    ],
)
def test_wrong_options_are_refused(region, store, options, error):
    with pytest.raises(InputError, match=error):
        backfill(region, RUN, store=store, **options)
