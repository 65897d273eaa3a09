"""What a region's sources hold, and what quality control makes of it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from fieldcast.region import Region
from fieldcast.stations.history import gather
from fieldcast.stations.hourly import hourly
from fieldcast.stations.ids import positions
from fieldcast.stations.long_table import FLAGS, ReadAs, combine, microseconds, understood, usable
from fieldcast.stations.readings import read_source, require_listed_station
from fieldcast.stations.settings import FileSource
from fieldcast.stations.sources.delivery import Request
from fieldcast.variables import VARIABLES

HOUR_US = 3600 * 10**6
WARMEST_SOLAR_HOURS = (11, 18.5)
"""Where there is a clear daily cycle, it peaks within these."""
CLEAR_CYCLE_C = 1.5
CYCLE_HOURS = 7 * 24
_COLUMNS = ["station", "variable", "first", "last", "values", "every_hours", "coverage", "suspect", "rejected"]


@dataclass(frozen=True)
class Survey:
    """The readings, and the findings about them."""

    stations: pd.DataFrame
    parts: list[pd.DataFrame]
    """The readings, as each column or source gave them."""
    hourly: pd.DataFrame
    """As `fieldcast.stations.hourly.hourly` gives it."""
    summary: pd.DataFrame
    """A row for each station and variable, with the figures of the report."""
    columns: list[ReadAs]
    notes: list[str]
    failures: list[str]
    """What the live sources did not deliver."""

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The parts as one long table."""
        return combine(self.parts)

    @property
    def variables(self) -> list[str]:
        """Those that have readings."""
        return _variables(self.parts)


def survey(region: Region, stations: pd.DataFrame, now: datetime) -> Survey:
    """Read the files whole and the servers' last week, and store nothing."""
    readings, read_as, failures = _read(region, stations.index, now)
    table = hourly(readings, stations, [*_variables(readings), *region.targets])
    units: dict[tuple[str, str], set[str]] = {}
    for column, ids in read_as:
        for place in positions(ids, stations.index):
            units.setdefault((stations.index[place] if place >= 0 else "", column.variable), set()).add(column.unit)
    rows, clocks = [], []
    for (variable, station), own in _by_series(table):
        unit = ", ".join(sorted(units.get((station, variable), ["derived"])))
        rows.append({"station": station, "variable": variable, **_summary(own), "unit": unit})
        if variable == "temperature" and _is_warmest_at_an_odd_hour(usable(own), stations.loc[station, "lon"]):
            clocks.append(station)
    summary = pd.DataFrame(rows, columns=[*_COLUMNS, "reasons", "unchecked", "unit"]).sort_values(_COLUMNS[:2])
    ids = pd.Index(sorted({name for _, names in read_as for name in names}), dtype="str")
    findings = {
        "Warmest at an unlikely time of day, so check `timezone`": clocks,
        "In the readings and not in the station list, so left out": list(ids[positions(ids, stations.index) < 0]),
        "Listed, with no readings": list(stations.index.difference(summary["station"])),
        "Targets with no readings": sorted(set(region.targets) - set(summary["variable"])),
        "Elevation taken from the DEM": stations.attrs.get("elevation_from_dem", []),
        "No elevation, so no adjustment for height": list(stations.index[stations["elevation"].isna()]),
    }
    notes = [f"{text}: {_some(names)}." for text, names in findings.items() if names]
    columns = list(dict.fromkeys(column for column, _ in read_as))
    return Survey(stations, readings, table, summary.reset_index(drop=True), columns, notes, failures)


def accepted_by_hour(table: pd.DataFrame) -> pd.DataFrame:
    """Return station, time and a column for each variable, in which rejected values are empty."""
    accepted = table.assign(value=table["value"].where(table["flag"].isin(FLAGS[:2])))
    wide = accepted.pivot(index=["station", "time"], columns="variable", values="value")
    return wide[[name for name in VARIABLES if name in wide]].rename_axis(columns=None).reset_index()


def _read(
    region: Region, listed: pd.Index, now: datetime
) -> tuple[list[pd.DataFrame], list[tuple[ReadAs, list[str]]], list[str]]:
    tables, read_as, failures = [], [], list[str]()
    for source in region.observations:
        if isinstance(source, FileSource):
            columns = list(read_source(source, listed))
            tables += [column.readings for column in columns]
            read_as += understood(columns)
            continue
        deliveries, errors = gather(region.model_copy(update={"observations": [source]}), Request(listed, {}, now))
        tables += [delivery.readings for delivery in deliveries]
        read_as += [each for delivery in deliveries for each in delivery.understood]
        failures += map(str, errors)
    require_listed_station(tables, listed, "[[observations]]")
    return tables, read_as, failures


def _variables(parts: list[pd.DataFrame]) -> list[str]:
    return sorted({name for part in parts if len(part) for name in part["variable"].cat.categories})


def _by_series(table: pd.DataFrame) -> list[tuple[tuple[str, str], pd.DataFrame]]:
    """The table is sorted, so slices do where `groupby` would copy it."""
    variable, station = table["variable"].array, table["station"].array
    starts = [0, *np.flatnonzero((variable[1:] != variable[:-1]) | (station[1:] != station[:-1])) + 1]
    ends = [*starts[1:], len(table)]
    return [((variable[a], station[a]), table.iloc[a:b]) for a, b in zip(starts, ends, strict=True) if b > a]


def _summary(own: pd.DataFrame) -> dict[str, object]:
    hours, flag = microseconds(own) // HOUR_US, own["flag"].array.codes
    every = int(np.median(np.diff(hours))) if len(own) > 1 else 1
    reason, unchecked = own["reason"].array, own["unchecked"].array
    counts = np.bincount(reason.codes[flag > 1], minlength=len(reason.categories))
    uncompared = np.array(["neighbours" in text for text in unchecked.categories.tolist()])[unchecked.codes]
    return {
        "first": own["time"].array[0],
        "last": own["time"].array[-1],
        "values": len(own),
        "every_hours": every,
        "coverage": min(1, (flag <= 1).sum() / ((hours[-1] - hours[0]) // every + 1)),
        "suspect": int((flag == 1).sum()),
        "rejected": int(counts.sum()),
        "reasons": {name: int(count) for name, count in zip(reason.categories.tolist(), counts, strict=True) if count},
        "unchecked": int(uncompared.sum()),
    }


def _is_warmest_at_an_odd_hour(own: pd.DataFrame, lon: float) -> bool:
    """A wrong time zone leaves every value plausible, and shows only against the sun."""
    hour = microseconds(own) // HOUR_US % 24
    counts = np.bincount(hour, minlength=24)
    if len(own) < CYCLE_HOURS or not counts.all():
        return False
    cycle = np.fft.rfft(np.bincount(hour, own["value"]) / counts)[1] / 12
    warmest = (-np.angle(cycle) * 12 / np.pi + lon / 15) % 24
    return bool(abs(cycle) > CLEAR_CYCLE_C and not WARMEST_SOLAR_HOURS[0] <= warmest <= WARMEST_SOLAR_HOURS[1])


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + f" and {len(names) - 10:,} more" * (len(names) > 10)
