"""Forecasts at stations as a table."""

import numpy as np
import pandas as pd

from fieldcast.features.panel import Panel
from fieldcast.models.intervals import Estimate
from fieldcast.superres.spreading import Corrector


def station_table(variable: str, stations: pd.Index, panel: Panel, observed: Estimate, correct: Corrector) -> pd.DataFrame:
    """Return a row for each forecast that the weather model gave. Stations without observations go through `correct`."""
    own = np.isfinite(observed.value)
    columns = {name: values.copy() for name, values in vars(observed).items()}
    if (silent := (~own & np.isfinite(panel["base"])).any(axis=0)).any():
        for name, values in vars(correct(panel.at_places(silent))).items():
            columns[name][:, silent] = np.where(own[:, silent], columns[name][:, silent], values)
    basis = np.where(own, "station", np.where(own.any(axis=1, keepdims=True), "neighbours", "model"))
    columns = {"raw": panel["raw"], **columns, "error": panel["raw"] - columns["value"], "basis": basis}
    table = panel.keys(stations).assign(variable=variable, **{name: values.ravel() for name, values in columns.items()})
    return table[panel["given"].ravel() > 0]


def in_order(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return several tables as one, sorted as a reader expects."""
    return pd.concat(tables).sort_values(["init_time", "station", "variable", "valid_time"], ignore_index=True)
