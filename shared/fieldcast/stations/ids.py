"""Station ids: text, which spreadsheets and people respell."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Ints
from fieldcast.tables.table import Column, Table

STATION_HEADINGS = (
    "station_id", "stid", "station_code", "stn", "stn_id", "site_id", "site", "id", "icao", "station_number", "code",
    "logger", "device", "device_id", "unit_id", "sensor_id", "stanice", "estacion",
    "station_name", "site_name", "location", "name",
)  # fmt: skip


def read_ids(table: Table, column: Column) -> pd.Categorical:
    """Return each row's station."""
    if (blank := column.where("")).any():
        raise table.fault(blank, f"the station is missing from column '{column.heading.text}'. Fill it in.")
    codes, ids = pd.factorize(column.texts.str.normalize("NFC"), sort=True)
    return pd.Categorical.from_codes(codes.astype(column.codes.dtype)[column.codes], ids)


def positions(ids: Iterable[str], listed: pd.Index) -> Ints:
    """Return where each id is in the station list, or -1.

    Letter case and the zeros that a spreadsheet strips from `007` do not matter, where only one station fits.
    """
    ids = list(ids)
    exact: Ints = listed.get_indexer(ids)
    if (exact >= 0).all():
        return exact
    loose = pd.Series(np.arange(len(listed)), [_loosely(name) for name in listed])
    loose = loose[~loose.index.duplicated(keep=False)]
    alike: Ints = loose.reindex([_loosely(name) for name in ids], fill_value=-1).to_numpy(int)
    return np.asarray(np.where(exact >= 0, exact, alike))


def _loosely(name: str) -> str:
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", unicodedata.normalize("NFKC", name).casefold())
