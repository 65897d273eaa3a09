"""What the simulated stations report: the true weather, rounded, with a few sensors at fault."""

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats

STUCK, SPIKING, SILENT = "SIM03", "SIM06", "SIM08"
"""A network too small to have one of these lacks its fault."""
SPIKE_C = 25
MESONET_HEADINGS = {
    "temperature": "temp_2m [degC]",
    "dew_point": "dewpoint [degC]",
    "wind_speed": "avg_wind_speed_merge [m/s]",
    "precipitation": "precip_incremental [mm]",
}
"""As the New York State Mesonet writes them."""


def readings(truth: dict[str, Floats], times: pd.DatetimeIndex, stations: pd.Index) -> pd.DataFrame:
    """Return one row for each station and hour."""
    index = pd.MultiIndex.from_product([times, stations], names=["time", "station"])
    table = pd.DataFrame({name: values.ravel().round(1) for name, values in truth.items()}, index).reset_index()
    hour = np.repeat(np.arange(len(times)), len(stations))
    elapsed, station = hour / len(times), table["station"]

    stuck = (station == STUCK) & (elapsed >= 0.4) & (elapsed < 0.55)
    table.loc[stuck, "temperature"] = table.loc[stuck, "temperature"].head(1).sum()
    table.loc[(station == SPIKING) & (hour % 61 == 30), "temperature"] += SPIKE_C
    return table.loc[~((station == SILENT) & (elapsed >= 0.85)), ["station", "time", *truth]]
