"""Any weather model's forecasts at the stations, as a table."""

import pandas as pd

from fieldcast.arrays import UTC_TIME
from fieldcast.region import Region

KEY = ["station", "init_time", "valid_time"]


def read_forecast_table(region: Region) -> pd.DataFrame:
    """Return station, init_time, valid_time and a float32 column for each target and predictor, sorted."""
    table = pd.read_csv(region.forecast.path, dtype={"station": str})
    times = {name: pd.to_datetime(table[name], utc=True).astype(UTC_TIME) for name in KEY[1:]}
    table = table.assign(**times).astype({name: "float32" for name in table if name not in KEY})
    return table.sort_values(KEY, ignore_index=True)
