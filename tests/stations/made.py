"""Regions and readings for the tests of stations and tables."""

import numpy as np
import pandas as pd

from fieldcast.region import Region
from fieldcast.stations.long_table import as_readings, combine
from fieldcast.stations.readings import read_local_readings
from fieldcast.stations.settings import Source

START = pd.Timestamp("2024-04-20", tz="UTC")


def at(hours):
    return START + pd.Timedelta(hours=hours)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def region_with(folder, *sources, ids=("a", "b", "007"), **keys):
    rows = "".join(f"{name},{49 + number / 20},16.5,300\n" for number, name in enumerate(ids))
    listed = {"path": write(folder / "stations.csv", "station,lat,lon,elevation\n" + rows)}
    given = {"name": "made", "forecast": {"source": "gfs"}, "stations": listed, "observations": list(sources)}
    return Region.model_validate(given | keys)


def facts(readings, variable="temperature"):
    """Return (station, time in UTC, value) for each of a variable's readings."""
    rows = readings[readings["variable"] == variable]
    times = rows["time"].dt.strftime("%Y-%m-%d %H:%M")
    return sorted(zip(rows["station"], times, (round(float(value), 2) for value in rows["value"]), strict=True))


def read(folder, content, variable="temperature", name="readings.csv", **keys):
    return facts(read_local_readings(region_with(folder, {"path": write(folder / name, content), **keys})), variable)


def series(station, minutes, values, variable="temperature", quality=0, **source):
    """Return readings at some minutes after START."""
    times = START.tz_convert(None).to_datetime64() + np.asarray(minutes).astype("m8[m]")
    ids = pd.Categorical(pd.array([station] * len(times), "str"))
    return as_readings(Source(**source), variable, ids, times, np.asarray(values, float), quality=quality)


def network(count=9, spacing_km=10):
    """Return stations s0, s1, … in rows of three, from west to east."""
    number, step = np.arange(count), spacing_km / 111
    places = {"lat": number % 3 * step + 1, "lon": number // 3 * step, "elevation": 300.0}
    return pd.DataFrame(places, pd.Index([f"s{each}" for each in number], dtype="str", name="station"))


def weather(hours, count=9, seed=0, minutes=60):
    """Return temperatures as (time, station): a daily cycle that all share, and a little noise."""
    time = np.arange(0, hours, minutes / 60)[:, None]
    return 10 + 5 * np.sin((time - 9) * np.pi / 12) + np.random.default_rng(seed).normal(0, 0.25, (len(time), count))


def readings_of(values, minutes=60):
    times = np.arange(len(values)) * minutes
    return combine([series(f"s{number}", times, own) for number, own in enumerate(values.T)])
