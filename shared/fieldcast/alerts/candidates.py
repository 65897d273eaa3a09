"""What a forecast says about each thing that an alert can be about, whether or not it warrants one."""

from collections.abc import Iterator
from datetime import datetime

import pandas as pd

from fieldcast.region import Region
from fieldcast.variables import VARIABLES
from fieldcast_schemas.alerts import AlertState, Probability

DECIMALS = 2


def frost_states(region: Region, nights: pd.DataFrame, place_kind: str) -> Iterator[AlertState]:
    """Yield the state of each row of a table of stations' or fields' nights that has lat and lon."""
    names = region.frost.probability_names()
    for row in nights.dropna(subset="value").to_dict("records"):
        yield AlertState(
            kind="frost",
            simulated=region.simulated,
            place_kind=place_kind,
            place=row[place_kind],
            variable="night_minimum",
            start=row["night_start"],
            end=row["valid_time"],
            time=row["coldest_time"],
            whole=row["whole"],
            probabilities=[Probability(below=at, probability=round(row[name], 3)) for name, at in names.items()],
            unit=VARIABLES["temperature"].unit,
            **_numbers(row),
        )


def model_error_states(region: Region, stations: pd.DataFrame, after: datetime) -> Iterator[AlertState]:
    """Yield the largest expected error to come, for each station and variable of a table that has lat and lon."""
    watched = stations["variable"].isin(region.alerts.model_error) & (stations["valid_time"] > after)
    rows = stations[watched].dropna(subset="error")
    groups = rows.assign(size=rows["error"].abs()).groupby(["station", "variable"])
    worst = rows.loc[groups["size"].idxmax()].assign(end=groups["valid_time"].max().array)
    for row in worst.to_dict("records"):
        yield AlertState(
            kind="model_error",
            simulated=region.simulated,
            place_kind="station",
            place=row["station"],
            variable=row["variable"],
            start=after,
            end=row["end"],
            time=row["valid_time"],
            unit=VARIABLES[row["variable"]].unit,
            **_numbers(row),
        )


def _numbers(row: dict[str, float]) -> dict[str, float]:
    values = {name: round(row[name], DECIMALS) for name in ("raw", "value", "q10", "q90")}
    return values | {name: round(row[name], 5) for name in ("lat", "lon")}
