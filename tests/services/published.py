"""Forecasts written straight into a store, for tests that need no stage."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from fieldcast.issuing.manifests import manifest_key, stem
from fieldcast.store.parquet import to_parquet
from fieldcast_schemas.base import ForecastKey
from fieldcast_schemas.manifest import Manifest, MapFile

RUN = datetime(2024, 4, 20, tzinfo=UTC)
LATENCY = timedelta(hours=4)


def publish(store, init_time=RUN, *, region="r", published_at=None, stations=2, leads=3):
    """Store a forecast in which station n has the value n + lead / 100, and station 0 lacks the last lead."""
    key = ForecastKey(region=region, init_time=init_time, issue_time=init_time + LATENCY)
    station, lead = (index.ravel() for index in np.mgrid[:stations, 1 : leads + 1])
    value = station + lead / 100
    table = pd.DataFrame({"station": [f"s{n}" for n in station], "variable": "temperature", "value": value})
    table = table.assign(valid_time=init_time + pd.to_timedelta(lead, "h"), q10=value - 1, q90=value + 1, raw=0.0)
    tiff = store.put(f"{stem(key, 'maps')}-temperature-value", ".tif", b"map")
    manifest = Manifest(
        **dict(key),
        published_at=published_at or key.issue_time,
        expires_at=init_time + timedelta(hours=leads),
        valid_times=[init_time + timedelta(hours=hour + 1) for hour in range(leads)],
        units={"temperature": "°C"},
        source="gfs",
        simulated=True,
        degraded=[],
        notes=[],
        observed_until=None,
        model_version=None,
        code_version="0",
        inputs=store.put(stem(key, "inputs"), ".json", b"{}"),
        stations=store.put(stem(key, "stations"), ".parquet", to_parquet(table.drop(leads - 1))),
        maps=[MapFile(variable="temperature", statistic="value", file=tiff)],
        picture=store.put(stem(key, "maps"), ".png", b"picture"),
    )
    return store.record(manifest_key(key), manifest)
