"""The station list: where each station is."""

import pandas as pd

from fieldcast.region import Region


def read_station_list(region: Region) -> pd.DataFrame:
    """Return lat, lon, elevation, group and sensor_height by station; empty if the region lists none."""
    table = pd.read_csv(region.stations.path, dtype={"station": str}) if region.stations else pd.DataFrame()
    table = table.reindex(columns=["station", "lat", "lon", "elevation", "group", "sensor_height"])
    types = {"station": "str", "group": "str", "lat": float, "lon": float, "elevation": float}
    return table.astype(types).set_index("station").sort_index()
