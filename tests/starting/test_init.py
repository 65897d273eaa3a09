"""`fieldcast init`, and the region files in examples/."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fieldcast.errors import InputError
from fieldcast.nwp.models import hrrr_covers
from fieldcast.nwp.places import Places
from fieldcast.region import load_region
from fieldcast.stations.station_list import read_station_list
from fieldcast_services.cli.main import app
from fieldcast_services.commands.init import init

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_init(*arguments):
    return CliRunner().invoke(app, ["init", *arguments], catch_exceptions=False)


def uncommented(path):
    """Return a region with the sections and keys that its file only suggests."""
    Path("whole.toml").write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", path.read_text("utf-8")), "utf-8")
    return load_region("whole.toml")


@pytest.mark.parametrize(
    ("bbox", "source", "zone", "resolution"),
    [
        ("16.05,49.05,16.95,49.95", "gfs", "Europe/Prague", 500),
        ("-117,42.5,-116,43.5", "hrrr", "America/Boise", 500),
        ("243,42.5,244,43.5", "hrrr", "America/Boise", 500),
        ("-115,50,-112,54", "gfs", "America/Edmonton", 500),
        ("-158.3,21.2,-157.6,21.8", "gfs", "Pacific/Honolulu", 500),
        ("177,-19,-178,-16", "gfs", "Pacific/Fiji", 500),
        ("-32,36,-24,40", "gfs", "Atlantic/Azores", 500),
        ("-4.8,42.3,8.2,51.1", "gfs", "Europe/Paris", 1000),
        ("16.60,48.85,16.61,48.86", "gfs", "Europe/Prague", 100),
    ],
)
def test_a_box_gives_its_model_time_zone_and_cells(bbox, source, zone, resolution):
    said = run_init("--bbox", bbox).output
    region = load_region("region.toml")
    assert (region.forecast.source, region.timezone, region.grid.resolution) == (source, zone, resolution)
    assert zone in said and "Next: fieldcast forecast region.toml" in said
    assert uncommented(Path("region.toml")).observations


@pytest.mark.parametrize(
    "typed",
    [
        ["-117", "42.5", "-116", "43.5"],
        ["-117,", "42.5,", "-116,", "43.5"],
        ["[-117, 42.5, -116, 43.5]"],
        ["−117; 42.5; −116; 43.5"],
    ],
)
def test_a_box_is_read_as_people_type_it(typed):
    run_init("--bbox", *typed, "--name", "Snake River")
    region = load_region("region.toml")
    assert (region.grid.bbox, region.name) == ((-117, 42.5, -116, 43.5), "Snake River")


@pytest.mark.parametrize(
    ("rows", "bbox"),
    [
        ("a;48,9;16,4\nb;49,2;16,9", (16.35, 48.85, 16.95, 49.25)),
        ("a;-16,5;179,6\nb;-16,8;-179,9", (179.55, -16.85, -179.85, -16.45)),
        ("a;48,9;16,4", (16.35, 48.85, 16.45, 48.95)),
    ],
)
def test_a_station_file_gives_a_box_around_it_and_is_found_from_the_region_file(tmp_path, rows, bbox):
    Path('my "net".csv').write_text(f"Station;Latitude;Longitude\n{rows}\n")
    run_init("--stations", 'my "net".csv', "--observations", "logs/*.csv", "--output", "regions/vines.toml")
    region = load_region("regions/vines.toml")
    assert (region.name, region.grid.bbox, read_station_list(region).index[0]) == ("vines", bbox, "a")
    assert region.observations[0].path.resolve() == tmp_path / "logs/*.csv"


def test_one_station_beyond_hrrr_means_gfs():
    Path("list.csv").write_text("station,lat,lon\nboise,43.6,-116.2\nanchorage,61.2,-149.9\n")
    assert init(bbox=[-117, 42.5, -116, 43.5], stations="list.csv").forecast.source == "gfs"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, "--bbox WEST,SOUTH,EAST,NORTH"),
        ({"bbox": "16,49,17"}, "four numbers"),
        ({"bbox": "16,05 49,05 16,95 49,95"}, "four numbers.* like --bbox 16.05,"),
        ({"bbox": "16E,49N,17E,50N"}, "valid number"),
        ({"bbox": "42.5,-117,43.5,-116"}, "the order is west, south, east, north"),
        ({"bbox": "16,49,17,nan"}, "no usable box"),
        ({"bbox": "16,49,17,50", "resolution": 0.5}, "give metres"),
        ({"bbox": "16,49,17,50", "name": "a/b"}, "name"),
        ({"bbox": "16,49,17,50", "dem": "none.tif"}, "no raster file"),
        ({"bbox": "16,49,17,50", "observations": "a.csv"}, "add --stations"),
        ({"stations": "none.csv"}, "none.csv"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, options, error):
    with pytest.raises(InputError, match=error):
        init(**options)
    assert not list(tmp_path.iterdir())


def test_a_mistyped_option_is_not_taken_for_an_edge():
    assert "Unexpected '--nmae'" in run_init("--bbox", "16,49,17,50", "--nmae", "x").output


def test_an_existing_file_is_kept():
    Path("region.toml").write_text("mine")
    with pytest.raises(InputError, match=r"region\.toml exists"):
        init(bbox="16,49,17,50")
    assert Path("region.toml").read_text() == "mine"


@pytest.mark.parametrize("name", ["south-moravia", "new-york", "oklahoma"])
def test_examples_load_with_and_without_their_stations(name):
    region = load_region(EXAMPLES / f"{name}.toml")
    places = Places.of(region)
    assert (region.forecast.source == "hrrr") == hrrr_covers(places.lat, places.lon)
    assert region.timezone == init(bbox=region.grid.bbox).timezone
    assert uncommented(EXAMPLES / f"{name}.toml").observations
