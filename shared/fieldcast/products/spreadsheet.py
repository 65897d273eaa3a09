"""Tables as CSV that a spreadsheet opens safely."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from fieldcast.common.times import iso

DECIMALS = 3
# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_START = r"^(?=[=+\-@\t\r])(?![+-]?[\d.]+$)"
COORDINATES = ("lat", "lon")


def to_csv(table: pd.DataFrame, *, simulated: bool, float_format: str = f"%.{DECIMALS}f") -> bytes:
    """Return a table with ISO times, coordinates to the metre, and no text that would run as a formula."""
    spellings: dict[str, Callable[[Any], str]]
    spellings = dict.fromkeys(table.select_dtypes(["str", "object", "category"]), _as_text)
    spellings |= dict.fromkeys(table.select_dtypes("datetimetz"), iso)
    spellings |= dict.fromkeys(table.columns.intersection(COORDINATES), "{:.5f}".format)
    # A long table has few distinct names and times, so each is spelt once.
    columns = {
        name: table[name].map({value: spell(value) for value in table[name].dropna().unique()})
        for name, spell in spellings.items()
    }
    table = table.assign(**columns, **({"simulated": True} if simulated else {}))
    text: str = table.to_csv(index=False, float_format=float_format, lineterminator="\n")
    return text.encode()


def _as_text(value: Any) -> str:
    return re.sub(FORMULA_START, "'", str(value))
