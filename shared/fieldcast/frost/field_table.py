"""Each field's nights, summed up from the maps."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.common.seconds import HOUR_S, to_times
from fieldcast.frost.fields import Fields, cells_of
from fieldcast.frost.outlook import COLDEST, Outlook
from fieldcast.terrain.grid import Grid


def field_table(fields: Fields, grid: Grid, outlook: Outlook, maps: Mapping[str, Floats]) -> pd.DataFrame:
    """Return a row per field and night: its coldest cell, its mean, and the highest probabilities in it."""
    nights = outlook.nights
    (lat, lon), night, rows = grid.axes(), np.arange(len(nights)), []
    for feature in fields.features:
        row, column = cells_of(feature, grid)
        within = {name: np.ma.masked_invalid(values[:, row, column]) for name, values in maps.items()}
        coldest = within["value"].argmin(axis=1)
        columns = {name: within[name][night, coldest] for name in ("raw", "value", "q10", "q90", COLDEST)}
        columns |= {name: values.max(axis=1) for name, values in within.items() if name.startswith("below")}
        columns |= {"mean": within["value"].mean(axis=1), "lat": lat[row[coldest]], "lon": lon[column[coldest]]}
        rows.append({name: np.ma.filled(values, np.nan) for name, values in columns.items()})
    table = pd.DataFrame({name: np.concatenate([each[name] for each in rows]) for name in rows[0]})
    start, end = (np.tile(each, len(rows)) for each in (nights.start, nights.end))
    keys = {
        "field": np.repeat([str(feature.id) for feature in fields.features], len(nights)),
        "night_start": to_times(start),
        "valid_time": to_times(end),
        "whole": np.tile(outlook.whole(), len(rows)),
        "coldest_time": to_times(start + np.rint(table.pop(COLDEST).fillna(0).to_numpy() * HOUR_S)),
    }
    return pd.DataFrame(keys).join(table)
