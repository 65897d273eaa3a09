"""Any weather model's forecasts at the stations, as a table."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from structlog import get_logger

from fieldcast.common.arrays import UTC_TIME, Floats, Times
from fieldcast.errors import InputError
from fieldcast.nwp.forecasts import KEYS
from fieldcast.region import Region
from fieldcast.stations.ids import STATION_HEADINGS, positions, read_ids
from fieldcast.stations.station_list import read_station_list
from fieldcast.tables.files import matching, read_file
from fieldcast.tables.headings import snake
from fieldcast.tables.numbers import read_numbers, read_variable
from fieldcast.tables.reading import read_tables
from fieldcast.tables.table import Column, Table
from fieldcast.tables.timestamps import read_times
from fieldcast.variables import VARIABLES

MAX_LEAD = timedelta(days=400)
MAX_PREDICTORS = 500
ALIASES = {
    "station": STATION_HEADINGS,
    "init_time": ("init", "initial_time", "run", "run_time", "reference_time", "forecast_reference_time", "base_time"),
    "valid_time": ("valid", "valid_date", "target_time", "time", "datetime", "timestamp"),
}


def read_forecast_table(region: Region) -> pd.DataFrame:
    """Return station, init_time, valid_time and a float32 column for each target and predictor, sorted."""
    listed = read_station_list(region).index
    rows = pd.concat([read_forecast_file(region, path, listed) for path in forecast_paths(region)], ignore_index=True)
    if rows.empty:
        raise InputError(f"{region.forecast.path} has a header and no forecasts; export it again.")
    if (rows := rows[rows["station"] >= 0]).empty:
        raise InputError(
            f"{region.forecast.path} has no forecast for a listed station, such as {listed[0]!r}; make the ids agree."
        )
    return as_forecasts(without_repeats(rows), listed)


def forecast_paths(region: Region) -> list[Path]:
    """Return the table's files."""
    if region.forecast.path is None:
        raise InputError("[forecast] has no `path`; give that of the table.")
    return matching(region.forecast.path)


def read_forecast_file(region: Region, path: Path, listed: pd.Index) -> pd.DataFrame:
    """Return one file's rows with their `_file` and `_line`. A station is its place in the list, or -1."""
    names = [*KEYS, *(alias for aliases in ALIASES.values() for alias in aliases), *VARIABLES]
    tables = read_tables(read_file(path), region.forecast, names)
    return pd.concat([_rows(table, region.targets, listed) for table in tables], ignore_index=True)


def as_forecasts(rows: pd.DataFrame, listed: pd.Index) -> pd.DataFrame:
    """Return files' rows with their stations by name, and without where they stood."""
    return rows.assign(station=listed[rows["station"]]).drop(columns=["_file", "_line"]).reset_index(drop=True)


def _rows(table: Table, targets: list[str], listed: pd.Index) -> pd.DataFrame:
    station, init, valid = keys = [_required(table, role, table.find(role, ALIASES[role])) for role in KEYS]
    ids = read_ids(table, station)
    places = positions(ids.categories, listed)[ids.codes]
    if (places < 0).any():
        # That is how a station is retired, and also how a mistyped id looks.
        unlisted = list(ids[places < 0].unique()[:10])
        get_logger().warning("Forecasts of unlisted stations are left out", file=table.name, stations=unlisted)
    init_times, valid_times = read_times(table, init, [station]), read_times(table, valid, [station, init])
    if (wrong := (valid_times < init_times) | (valid_times - init_times > np.timedelta64(MAX_LEAD))).any():
        raise table.bad_cell(
            valid, wrong, f"is not within {MAX_LEAD.days} days after its init_time. Are the two columns swapped?"
        )
    columns = {"station": places, "init_time": _in_utc(init_times), "valid_time": _in_utc(valid_times)}
    file = pd.Categorical.from_codes(np.zeros(len(table), np.int8), [table.name])
    return pd.DataFrame(columns | _values(table, targets, keys) | {"_file": file, "_line": table.lines})


def _required(table: Table, role: str, column: Column | None) -> Column:
    if column is None:
        raise table.lacks(role)
    return column


def _in_utc(times: Times) -> pd.Series:
    return pd.Series(times).dt.tz_localize("UTC").astype(UTC_TIME)


def _values(table: Table, targets: list[str], keys: list[Column]) -> dict[str, Floats]:
    """Return the targets, then the predictors by name, so that the order of a file's columns changes nothing."""
    known = {name: _required(table, name, table.find_quantity(name, VARIABLES[name].aliases)) for name in targets}
    known |= {name: column for name in VARIABLES if name not in known and (column := table.find_quantity(name, ()))}
    values = {name: read_variable(table, column, name).values for name, column in known.items()}
    for name in targets:
        low, high = VARIABLES[name].valid_range
        # A model's rounding may leave rain or humidity just past its bound.
        if (wrong := (values[name] < low - 5) | (values[name] > high + 20)).any():
            raise table.bad_cell(known[name], wrong, f'is no possible {name}. Mend it, or list it in missing = ["…"].')
    for column in table.columns:
        name = snake(column.heading.text)
        if column in (*keys, *known.values()) or name in ("", "unnamed_0", "index", *KEYS, *known):
            continue
        if name in values:
            raise InputError(f"{table.name} has two columns named '{column.heading.text}'; rename one.")
        if (numbers := read_numbers(table, column)) is not None:
            values[name] = numbers
        if len(values) - len(targets) > MAX_PREDICTORS:
            raise InputError(f"{table.name} has over {MAX_PREDICTORS:,} predictors; keep the columns that matter most.")
    return {name: values[name] for name in (*targets, *sorted(set(values) - set(targets)))}


def without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Return files' rows sorted, each once."""
    rows = rows.sort_values(KEYS, kind="stable")
    repeated = rows[rows.duplicated(KEYS, keep=False)]
    differing = repeated.drop_duplicates([name for name in rows if not name.startswith("_")])
    if len(clashes := differing[differing.duplicated(KEYS, keep=False)]):
        first, second = clashes.iloc[0], clashes.iloc[1]
        raise InputError(
            f"{second['_file']}, line {second['_line']}: this station, init_time and valid_time have other values on "
            f"line {first['_line']} of {first['_file']}. Keep one; give each ensemble member a column of its own."
        )
    return rows.drop(repeated.index[repeated.duplicated(KEYS)])
