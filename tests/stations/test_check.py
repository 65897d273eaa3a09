"""`fieldcast check`."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from typer.testing import CliRunner

from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.stations.picture import COLOURS
from fieldcast_services import check
from fieldcast_services.cli.main import app
from tests.stations.made import network, readings_of, weather, write
from tests.stations.servers import Iem

REGION = """name = "made"
[forecast]
source = "table"
path = "runs.csv"
latency = "3h"
[stations]
path = "stations.csv"
[[observations]]
path = "readings*.csv"
"""


@pytest.fixture
def region(tmp_path, monkeypatch):
    """s1 is stuck for a while, s2 has a gap, s8 is silent, and "=s7" would be a formula. All report in °F."""
    values = weather(200, 8)
    values[30:60, 1], values[100:150, 2] = 11.3, np.nan
    rows = readings_of(values).astype({"station": "str"}).replace({"station": {"s7": "=s7", "s6": "stranger"}})
    folder = tmp_path / "inputs"
    write(folder / "stations.csv", network().rename(index={"s7": "=s7"}).to_csv())
    write(
        folder / "readings.csv", rows[["station", "time"]].assign(temp_F=rows["value"] * 1.8 + 32).to_csv(index=False)
    )
    write(folder / "runs.csv", "station,init_time,valid_time,temperature\ns0,2024-04-20T00:00Z,2024-04-20T06:00Z,1\n")
    monkeypatch.chdir(tmp_path)
    return write(folder / "region.toml", REGION)


def test_the_report_the_table_the_flags_and_the_plot(region, tmp_path):
    result = CliRunner().invoke(app, ["check", str(region), "--output", "out/hourly.csv", "--flags", "out/flags.csv"])
    assert result.exit_code == 0, result.exception
    for line in (
        "9 stations. Forecast runs: 1",
        r"s1 +temperature +degF +2024-04-20 00:00 +2024-04-28 07:00 +200 +91% .* 18 stuck",
        r"s2 +temperature .* 150 +75% ",
        "left out: stranger",
        "Listed, with no readings: s6, s8",
    ):
        assert re.search(line, result.output), line
    assert "timezone" not in result.output

    table = pd.read_csv("out/hourly.csv")
    assert list(table) == ["station", "time", "temperature"]
    assert (table["station"][0], table["time"][0]) == ("'=s7", "2024-04-20T00:00:00Z")
    assert list(table["station"][table["temperature"].isna()]) == ["s1"] * 18
    np.testing.assert_allclose(table["temperature"][table["station"] == "s0"], weather(200, 8)[:, 0], atol=1e-3)
    flags = pd.read_csv("out/flags.csv")
    assert len(flags) == 7 * 200 - 50
    assert list(flags["value"][flags["reason"] == "stuck"]) == [11.3] * 18
    red = np.isclose(imread("out/made-check.png")[..., :3], to_rgb(COLOURS["rejected"]), atol=0.01).all(axis=2)
    assert red[: len(red) * 9 // 10].sum() > 500
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inputs", "out"]
    assert len(list(region.parent.iterdir())) == 4


def test_a_wrong_time_zone_is_noticed(region):
    readings = region.with_name("readings.csv")
    readings.write_text(re.sub(r"(s3,.*)\+00:00", r"\1-07:00", readings.read_text()))
    assert "Warmest at an unlikely time of day, so check `timezone`: s3." in check(region).notes


@pytest.mark.parametrize("name", ["inputs/readings.csv", "inputs/readings-clean.csv", "inputs/stations.csv", "a.xlsx"])
def test_no_output_replaces_or_joins_an_input(region, name):
    before = {path: path.read_bytes() for path in region.parent.iterdir()}
    with pytest.raises(InputError, match=name):
        check(region, output=name)
    assert {path: path.read_bytes() for path in region.parent.iterdir()} == before


def test_a_faulty_forecast_table_is_found_too(region):
    write(region.with_name("runs.csv"), "station,init_time,valid_time,temperature\ns0,today,tomorrow,1\n")
    with pytest.raises(InputError, match=r"runs\.csv, line 2"):
        check(region)


def test_simulated_data_is_labelled(region):
    lines = []
    check(write(region, "simulated = true\n" + REGION), output="hourly.parquet", report=lines.append)
    assert "SIMULATED" in lines[0]
    assert pd.read_parquet("hourly.parquet")["simulated"].all()


def test_a_server_is_asked_and_its_failure_ends_the_report(region, monkeypatch):
    write(region, REGION + '[[observations]]\nsource = "iem"\nstations = ["s8"]\n')
    result = CliRunner().invoke(app, ["check", str(region), "--no-plot"])
    assert "18 stuck" in result.output
    assert isinstance(result.exception, SourceUnavailableError)
    with Iem({("S8", pd.Timestamp.now("UTC").floor("D")): 50}) as server:
        monkeypatch.setenv("FIELDCAST_IEM_URL", server.url)
        summary = check(region).summary.query("station == 's8'")
    assert dict(zip(summary["variable"], summary["unit"], strict=True))["wind_speed"] == "knots"


def test_a_region_without_stations(real_data, tmp_path):
    lines = []
    check(real_data / "cases/brno/region.toml", output=tmp_path / "a.csv", plot=tmp_path / "a.png", report=lines.append)
    assert "Targets with no readings: temperature." in "".join(lines)
    assert pd.read_csv(tmp_path / "a.csv").empty
