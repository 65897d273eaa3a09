"""Readings from a region's own files."""

import pandas as pd

from fieldcast.arrays import UTC_TIME
from fieldcast.region import Region


def is_local(region: Region) -> bool:
    """Return whether every source of readings is a file."""
    return all(source.source == "table" for source in region.observations)


def read_local_readings(region: Region) -> pd.DataFrame:
    """Return the readings in the region's files."""
    tables = [
        pd.read_csv(source.path, dtype={"station": str}).melt(["station", "time"]).assign(delay=source.delay)
        for source in region.observations
    ]
    table = pd.concat(tables) if tables else pd.DataFrame(columns=["station", "time", "variable", "value", "delay"])
    table["time"] = pd.to_datetime(table["time"], utc=True).astype(UTC_TIME)
    return table.astype({"value": "float32", "delay": "timedelta64[us]"}).dropna().reset_index(drop=True)
