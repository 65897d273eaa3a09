"""Forecasts at stations as a table."""

from dataclasses import fields

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fieldcast.features.panel import Panel
from fieldcast.models.intervals import Estimate
from fieldcast.models.leaning import leaned
from fieldcast.models.target import TargetModel


def at_all_stations(model: TargetModel, panel: Panel, observed: Estimate) -> Estimate:
    """Return the forecast with the stations that have no observations filled in, as map cells are."""
    own = np.isfinite(observed.value)
    columns = {name: values.copy() for name, values in vars(observed).items()}
    if len(silent := np.flatnonzero((~own & np.isfinite(panel["base"])).any(axis=0))):
        for name, values in vars(model.corrector(panel, observed)(panel.at_places(silent))).items():
            columns[name][:, silent] = np.where(own[:, silent], columns[name][:, silent], values)
    return Estimate(**columns)


def station_table(
    variable: str, stations: pd.Index, panel: Panel, observed: Estimate, everywhere: Estimate, **extra: ArrayLike
) -> pd.DataFrame:
    """Return a row for each forecast that the weather model gave. `extra` columns have a value per row of the panel."""
    own = np.isfinite(observed.value)
    basis = np.where(own, "station", np.where(own.any(axis=1, keepdims=True), "neighbours", "model"))
    columns = {"raw": panel["raw"], **vars(everywhere), "error": panel["raw"] - everywhere.value, "basis": basis}
    table = panel.keys(stations).assign(variable=variable, **{name: each.ravel() for name, each in columns.items()})
    return table.assign(**extra)[panel["given"].ravel() > 0]


def estimates_table(stations: pd.Index, panel: Panel, model: TargetModel) -> pd.DataFrame:
    """Forecast every (moment, station) pair, with NaN where there are no observations.

    `correction` is what the model added to `base` before any leaning back; later runs judge it by that.
    """
    full = model.observed_stations(panel)
    columns = vars(leaned(model.variable, panel, full)) | {name: panel[name] for name in ("raw", "base")}
    columns["correction"] = full.value - panel["base"]
    flat = {name: values.ravel() for name, values in columns.items()}
    return panel.keys(stations).assign(variable=model.variable.name, **flat)


def estimate_from(table: pd.DataFrame, target: str, panel: Panel) -> Estimate:
    """Undo `estimates_table` for one target."""
    rows = table[table["variable"] == target]
    return Estimate(*(rows[each.name].to_numpy().reshape(panel.shape) for each in fields(Estimate)))


def in_order(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return several tables as one, sorted as a reader expects."""
    return pd.concat(tables).sort_values(["init_time", "station", "variable", "valid_time"], ignore_index=True)
