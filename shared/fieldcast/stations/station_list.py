"""The station list: where each station is."""

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.errors import InputError
from fieldcast.region import Region
from fieldcast.stations.ids import STATION_HEADINGS, read_ids
from fieldcast.stations.settings import StationListSettings
from fieldcast.tables.files import matching, read_file
from fieldcast.tables.headings import snake
from fieldcast.tables.numbers import read_in_unit, read_numbers
from fieldcast.tables.reading import read_tables
from fieldcast.tables.table import Column, Table

MAX_STATIONS = 100_000
ALIASES = {
    "station": STATION_HEADINGS,
    "lat": ("latitude", "nlat", "breite", "breitengrad", "latitud", "geogr2"),
    "lon": ("longitude", "long", "lng", "elon", "länge", "längengrad", "longitud", "geogr1"),
    "elevation": ("elev", "altitude", "alt", "height", "höhe", "hoogte", "altitud", "z"),
    "group": (),
    "sensor_height": (),
}
_QUANTITIES = {
    "lat": ("°N", -90, 90),
    "lon": ("°E", -180, 360),
    "elevation": ("m", -450, 8900),
    "sensor_height": ("m", 0, 500),
}
_DTYPES = {"station": "str", "lat": float, "lon": float, "elevation": float, "group": "str", "sensor_height": float}


def read_station_list(region: Region) -> pd.DataFrame:
    """Return lat, lon, elevation, group and sensor_height by station, sorted; empty if the region lists none."""
    if region.stations is None:
        return pd.DataFrame(columns=list(_DTYPES)).astype(_DTYPES).set_index("station")
    return read_stations(region.stations)


def read_stations(settings: StationListSettings) -> pd.DataFrame:
    """Return the stations in a file or glob, as `read_station_list` does."""
    names = [name for role, aliases in ALIASES.items() for name in (role, *aliases)]
    tables = (table for path in matching(settings.path) for table in read_tables(read_file(path), settings, names))
    rows = pd.concat(map(_rows, tables)).drop_duplicates(list(_DTYPES))
    if (again := rows[rows["station"].duplicated(keep=False)].sort_values("station", kind="stable")).size:
        first, second = again.iloc[0], again.iloc[1]
        raise InputError(
            f"{second['file']}, line {second['line']}: station '{second['station']}' differs from its entry on line "
            f"{first['line']} of {first['file']}. Keep one, or give a station that moved a new id."
        )
    _require_count(str(settings.path), len(rows), least=1)
    stations = rows[list(_DTYPES)].astype(_DTYPES).set_index("station").sort_index()
    return stations.assign(group=_spelled_alike(stations["group"]))


def _require_count(name: str, count: int, least: int = 0) -> None:
    if not least <= count <= MAX_STATIONS:
        raise InputError(f"{name} lists {count:,} stations; it takes 1 to {MAX_STATIONS:,}.")


def _spelled_alike(groups: pd.Series) -> pd.Series:
    """Return each group as it is first spelled: "Ridge" and "ridge." are one."""
    first: dict[str, str] = {}
    spellings = {name: first.setdefault(snake(name) or name, name) for name in groups.dropna().unique()}
    return groups.map(spellings).astype("str")


def _rows(table: Table) -> pd.DataFrame:
    if ids := table.find("station", ALIASES["station"]):
        _require_count(table.name, len(ids.texts))
        # A file of readings that has the positions in every row is also a list, and a long one.
        found = filter(None, (table.find(role, aliases) for role, aliases in ALIASES.items()))
        table = table.take(~pd.DataFrame(dict(enumerate(each.codes for each in found))).duplicated().to_numpy())
    rows = pd.DataFrame({role: _quantity(table, role) for role in _QUANTITIES})
    if (nowhere := ((rows["lat"] == 0) & (rows["lon"] == 0)).to_numpy()).any():
        raise table.fault(nowhere, "0°N 0°E is a placeholder. Give the station's position, or remove the row.")
    group = table.find("group")
    return rows.assign(
        station=np.asarray(read_ids(table, _id_column(table))),
        lon=rows["lon"].where(rows["lon"] <= 180, rows["lon"] - 360),
        group=group.texts.where(group.texts != "")[group.codes] if group else None,
        file=table.name,
        line=table.lines,
    )


def _id_column(table: Table) -> Column:
    if column := table.find("station", ALIASES["station"]):
        return column
    # A list that starts with distinct words starts with its ids, whatever it calls them.
    first = table.columns[0]
    if len(set(first.texts)) == len(table) and read_numbers(table, first) is None:
        return first
    raise table.lacks("station")


def _quantity(table: Table, role: str) -> Floats:
    unit, low, high = _QUANTITIES[role]
    required = role in ("lat", "lon")
    if not (column := table.find(role, ALIASES[role])):
        if required:
            raise table.lacks(role)
        return np.full(len(table), np.nan)
    values = read_in_unit(table, column, role, unit)
    if (wrong := (values < low) | (values > high) | (np.isnan(values) & required)).any():
        remedy = "Give decimal degrees, and see that lat and lon are not swapped." if required else "Mend or empty it."
        raise table.bad_cell(column, wrong, f"is no {role} from {low} to {high} {unit}. {remedy}")
    return values
