"""The weather model's fields at map cells, which a correction is then added to."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.common.geometry import distance_blocks, on_globe_km
from fieldcast.features.panel import Panel
from fieldcast.features.places import site_panel
from fieldcast.nwp.at_stations import at_stations
from fieldcast.nwp.forecasts import Forecasts
from fieldcast.nwp.stored import StoredRun
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.superres.kriging import Kernel
from fieldcast.superres.sources import Field

REACH_KM = 50
TABLE_NOTE = (
    "The forecast table has no field, so this map starts from its station values, interpolated with height. "
    f"It is blank more than {REACH_KM} km from any station."
)
# A model's field is smooth, and knows nothing of the true ground; height comes in later, through the lapse rate.
_SMOOTH = Kernel(range_km=300, range_m=1e12, nugget=0.02, drift_per_km=0, drift_per_100m_position=0)

Backdrop = Callable[[pd.DataFrame], dict[str, Floats]]
"""From some cells to each field as (moment, cell)."""


def backdrop(region: Region, store: Store, run: StoredRun, sites: pd.DataFrame, target: str) -> Backdrop:
    """Return the fields for one target's map."""
    if not run.gridded:
        return _from_table(at_stations(region, store, [run], sites), sites, target)
    from fieldcast.nwp.sampling import open_crop, sample

    crop = open_crop(store, run)
    names = sorted({*map(str, crop.data_vars), target})
    return lambda cells: sample(crop, cells["lat"].to_numpy(), cells["lon"].to_numpy(), names, region.forecast.sampling)


def _from_table(run: Forecasts, sites: pd.DataFrame, target: str) -> Backdrop:
    fields = {name: values[0] for name, values in run.fields.items()}
    stations = site_panel(sites)
    # Without the model's ground height, a value counts as being at its station's.
    ground = fields.get("orography", np.full_like(fields[target], np.nan))
    fields["orography"] = np.where(np.isnan(ground), stations.site("elevation"), ground)
    layers = np.array(list(fields.values()))
    present = np.isfinite(layers)
    usual = np.nansum(layers, axis=2, keepdims=True) / present.sum(axis=2, keepdims=True).clip(1)
    given = np.isfinite(fields[target])
    field = Field(_SMOOTH, stations, np.where(given, np.where(present, layers, usual), np.nan))

    def at(cells: pd.DataFrame) -> dict[str, Floats]:
        places = site_panel(cells)
        values = field.at(places)[0]
        values[~present.any(axis=2)] = np.nan
        values[..., _nearest_km(places, stations.at_places(given.any(axis=0))) > REACH_KM] = np.nan
        return dict(zip(fields, values, strict=True))

    return at


def _nearest_km(places: Panel, stations: Panel) -> Floats:
    targets, sources = (on_globe_km(each.site("lat"), each.site("lon")) for each in (places, stations))
    if not len(sources):
        return np.full(len(targets), np.inf)
    return np.concatenate([apart.min(axis=0) for _, apart in distance_blocks(targets, sources)])
