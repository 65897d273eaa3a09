"""Hourly values and their flags, derived from readings."""

from collections.abc import Iterable
from datetime import timedelta

import numpy as np
import pandas as pd

from fieldcast.variables import VARIABLES

LOOKBACK = timedelta(days=14)


def hourly(readings: pd.DataFrame, stations: pd.DataFrame, variables: Iterable[str]) -> pd.DataFrame:
    """Return station, time, variable, value, flag, reason and known_at."""
    rows = readings[readings["station"].isin(stations.index) & readings["variable"].isin(list(variables))]
    rows = rows[rows["time"] == rows["time"].dt.floor("h")].sort_values(["variable", "station", "time"])
    low, high = (rows["variable"].map({k: v.valid_range[i] for k, v in VARIABLES.items()}) for i in (0, 1))
    valid = (rows["value"] >= low.astype(float)) & (rows["value"] <= high.astype(float))
    flags = {"flag": np.where(valid, "good", "failure"), "reason": np.where(valid, "", "range")}
    rows = rows.assign(**flags, known_at=rows["time"] + rows["delay"])
    return rows.drop(columns="delay").reset_index(drop=True)


def usable(table: pd.DataFrame) -> pd.DataFrame:
    """Return the good and suspect rows."""
    return table[table["flag"].isin(["good", "suspect"])]
