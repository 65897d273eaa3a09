"""Forecasts at stations as a table."""

from collections.abc import Mapping
from dataclasses import fields

import numpy as np
import pandas as pd

from fieldcast.features.panel import Panel
from fieldcast.models.intervals import Estimate
from fieldcast.models.target import TargetModel


def station_table(model: TargetModel, stations: pd.Index, panel: Panel, observed: Estimate) -> pd.DataFrame:
    """Return a row for each forecast that the weather model gave. A station without observations is like a map cell."""
    own = np.isfinite(observed.value)
    columns = {name: values.copy() for name, values in vars(observed).items()}
    if len(silent := np.flatnonzero((~own & np.isfinite(panel["base"])).any(axis=0))):
        for name, values in vars(model.corrector(panel, observed)(panel.at_places(silent))).items():
            columns[name][:, silent] = np.where(own[:, silent], columns[name][:, silent], values)
    basis = np.where(own, "station", np.where(own.any(axis=1, keepdims=True), "neighbours", "model"))
    columns = {"raw": panel["raw"], **columns, "error": panel["raw"] - columns["value"], "basis": basis}
    table = panel.keys(stations).assign(
        variable=model.variable.name, **{name: values.ravel() for name, values in columns.items()}
    )
    return table[panel["given"].ravel() > 0]


def estimates_table(stations: pd.Index, panels: Mapping[str, Panel], estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """Return each target's forecast of every (moment, station) pair, NaN included."""
    return pd.concat(
        panels[name].keys(stations).assign(variable=name, **{key: each.ravel() for key, each in vars(estimate).items()})
        for name, estimate in estimates.items()
    )


def estimate_from(table: pd.DataFrame, target: str, panel: Panel) -> Estimate:
    """Undo `estimates_table` for one target."""
    rows = table[table["variable"] == target]
    return Estimate(*(rows[each.name].to_numpy().reshape(panel.shape) for each in fields(Estimate)))


def in_order(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return several tables as one, sorted as a reader expects."""
    return pd.concat(tables).sort_values(["init_time", "station", "variable", "valid_time"], ignore_index=True)
