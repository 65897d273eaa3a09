"""Quality control beside titanlib's spatial consistency test, and `check` and polls on years of simulated readings."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from benchmarks.harness import Row, in_fresh_process, median_seconds, real_data
from fieldcast.region import load_region
from fieldcast.stations.history import poll
from fieldcast.stations.hourly import hourly
from fieldcast.stations.readings import read_local_readings
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.opening import open_store

SHIFTED_SHARE, SHIFT_C = 0.02, (4, 10)
SCT_THRESHOLD = 9
"""At this, titanlib flags about as many sound readings as the bound allows."""
REGION = 'name = "years"\nsimulated = true\n[forecast]\nsource = "gfs"\n[stations]\npath = "stations.csv"\n'


def measure():
    return [*_shifted_temperatures(), *_years(), *_polls()]


def _shifted_temperatures():
    region, random = load_region(real_data() / "cases/nordic/region.toml"), np.random.default_rng(2019)
    stations, readings = read_station_list(region), read_local_readings(region).query("variable == 'temperature'")
    bad = random.random(len(readings)) < SHIFTED_SHARE
    shift = bad * random.uniform(*SHIFT_C, len(bad)) * random.choice([-1, 1], len(bad))
    readings = readings.assign(value=(readings["value"] + shift).astype(np.float32))

    def ours():
        return hourly(readings, stations, ["temperature"])

    table = ours()
    np.testing.assert_array_equal(table["value"], readings["value"])
    rejected, start = table["flag"].isin(["warning", "failure"]).to_numpy(), time.perf_counter()
    flagged = _sct(readings, stations)
    peer_seconds, seconds = time.perf_counter() - start, median_seconds(ours)
    found = f"of {bad.sum():,}; titanlib's sct: {flagged[bad].mean():.1%}"
    false = f"of {(~bad).sum():,}; sct: {flagged[~bad].mean():.2%}"
    speed = f"{seconds:.3f} s with every check; sct {peer_seconds:.2f} s"
    return [
        Row("nordic: shifted temperatures rejected", 100 * rejected[bad].mean(), "%", at_least=85, detail=found),
        Row("nordic: other temperatures rejected", 100 * rejected[~bad].mean(), "%", at_most=0.5, detail=false),
        Row("nordic: quality control, against sct", peer_seconds / seconds, "×", at_least=5, detail=speed),
    ]


def _sct(readings, stations):
    import titanlib

    places = stations.loc[readings["station"].astype(str), ["lat", "lon", "elevation"]].to_numpy()
    values, flagged = readings["value"].to_numpy(), np.zeros(len(readings), bool)
    for rows in readings.groupby("time").indices.values():
        limit, noise = np.full(len(rows), SCT_THRESHOLD), np.full(len(rows), 0.5)
        points = titanlib.Points(*places[rows].T)
        flags = titanlib.sct(points, values[rows], 5, 50, 50_000, 150_000, 2, 20, 200, 10_000, 200, limit, limit, noise)
        flagged[rows] = np.asarray(flags[0]) == 1
    return flagged


def _years():
    (count, seconds), megabytes = _checked(networks=1)
    (_, more_seconds), more_megabytes = _checked(networks=10)
    detail = f"{count:,} simulated readings of 4 variables in CSV, with imports and the plot"
    return [
        Row("check: 5 years, 36 stations, every 15 min", seconds, "s", at_most=20, detail=detail),
        Row("  its peak memory", megabytes, "MB", at_most=1500),
        Row("  360 stations: time", more_seconds / seconds, "×", at_most=11, detail=f"{more_seconds:.1f} s"),
        Row("  360 stations: memory", more_megabytes / megabytes, "×", at_most=8, detail=f"{more_megabytes:.0f} MB"),
    ]


def _checked(networks):
    with tempfile.TemporaryDirectory() as scratch:
        return in_fresh_process(_check, _write_region(Path(scratch), 36 * networks))


def _check(region):
    start = time.perf_counter()
    from fieldcast_services import check

    return sum(map(len, check(region, plot=region.with_name("check.png")).parts)), time.perf_counter() - start


def _polls():
    with tempfile.TemporaryDirectory() as scratch:
        region = _write_region(Path(scratch), 36)
        (_, first_seconds), first_megabytes = in_fresh_process(_poll, region)
        with region.with_name("readings.csv").open("a") as file:
            file.writelines(f"S{number:03},2025-01-01T00:00Z,1.5,70,3,0\n" for number in range(36))
        (count, seconds), megabytes = in_fresh_process(_poll, region)
    assert count == 36 * 4
    return [
        Row("poll: storing those 5 years of 36 stations", first_seconds, "s", at_most=25),
        Row("  its peak memory", first_megabytes, "MB", at_most=1300),
        Row("  once the file has a new row for each station", seconds, "s", at_most=1, detail=f"{megabytes:.0f} MB"),
    ]


def _poll(region):
    start = time.perf_counter()
    done = poll(load_region(region), open_store(region.with_name("store")), pd.Timestamp("2025-01-02", tz="UTC"))
    return done.new_readings, time.perf_counter() - start


def _write_region(folder, count):
    """One file, in the order of time as a network logs it."""
    random, ids = np.random.default_rng(0), pa.array([f"S{number:03}" for number in range(count)])
    places = pd.DataFrame(random.uniform((48.6, 16, 200), (49.3, 17.3, 600), (count, 3)), ids.to_pylist())
    places.to_csv(folder / "stations.csv", index_label="station", header=["lat", "lon", "elevation"])
    with (folder / "readings.csv").open("wb") as file:
        for month in pd.period_range("2020-01", "2024-12", freq="M"):
            times = pd.date_range(month.start_time, month.end_time, freq="15min")
            shape, days = (len(times), count), ((times - pd.Timestamp("2020-01-01")).total_seconds() / 86400).to_numpy()
            cycle = 5 * np.sin(2 * np.pi * (days - 0.35)) - 10 * np.cos(2 * np.pi * days / 365.25)
            noise = random.standard_normal(shape, np.float32)
            columns = {
                "station": ids.take(np.tile(np.arange(count), len(times))),
                "time": pa.array(times.strftime("%Y-%m-%dT%H:%MZ")).take(np.arange(len(times)).repeat(count)),
                "temperature": (10 + cycle[:, None] + 0.3 * noise).round(1).ravel(),
                "relative_humidity": (70 - cycle[:, None] + 2 * noise).round().ravel(),
                "wind_speed": np.abs(3 + noise).round(1).ravel(),
                "precipitation": np.maximum(noise - 2, 0).round(1).ravel(),
            }
            options = arrow_csv.WriteOptions(include_header=not file.tell(), quoting_style="none")
            arrow_csv.write_csv(pa.table(columns), file, options)
    (folder / "region.toml").write_text(REGION + '[[observations]]\npath = "readings.csv"\n')
    return folder / "region.toml"
