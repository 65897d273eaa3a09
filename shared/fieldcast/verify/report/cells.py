"""Numbers as the page's tables show them. The template escapes every text."""

import math
from typing import NamedTuple

import pandas as pd

from fieldcast.verify.metrics import RAW
from fieldcast.verify.significance import CHANCE

NONE = "–"


class Cell(NamedTuple):
    """A table's cell: its text, a smaller note after it, and `best`, `loss`, `unsure` or no mark."""

    text: str
    note: str = ""
    mark: str = ""


def number(value: float, form: str = ".2f") -> str:
    """Return a number with a true minus sign, and none before a zero."""
    sign = "+" * form.startswith("+")
    return NONE if math.isnan(value) else format(value, f"{sign}z{form.removeprefix('+')}").replace("-", "−")


def plain(values: pd.Series, form: str = ".2f") -> pd.Series:
    """Return unmarked cells."""
    return values.map(lambda value: Cell(number(value, form)))


def errors(values: pd.Series, form: str = ".2f") -> pd.Series:
    """Return errors by method, with the least marked, and any that shows as above the raw model's."""
    least, raw = number(values.min(), form), number(values[RAW], form)

    def cell(value: float) -> Cell:
        text = number(value, form)
        loses = value > values[RAW] and text != raw
        return Cell(text, mark="loss" if loses else "best" if text == least != NONE else "")

    return values.map(cell)


def gains(rows: pd.DataFrame, form: str = "+.2f") -> pd.Series:
    """Return gains with their intervals. One that may be chance is marked, and so is a true loss."""

    def cell(row: pd.Series) -> Cell:
        interval = f"{number(row['low'], form)} to {number(row['high'], form)}" if row["low"] < row["high"] else ""
        mark = "unsure" if not row["p_value"] < CHANCE else "loss" if row["gain"] < 0 else ""
        return Cell(number(row["gain"], form), interval, mark)

    return pd.Series([cell(row) for _, row in rows.iterrows()], rows.index, dtype=object)


def p_values(values: pd.Series) -> pd.Series:
    """Return p-values to the precision that they have."""
    return values.map(lambda p: Cell("< 0.001" if p < 0.001 else number(p, ".3f"), mark="" if p < CHANCE else "unsure"))


def table(columns: dict[tuple[str, str], pd.Series], corner: str = "Method") -> pd.DataFrame:
    """Return columns of cells under a heading and a subheading."""
    return pd.concat(columns, axis=1, sort=False).rename_axis(corner).map(_or_blank)


def _or_blank(cell: object) -> Cell:
    return cell if isinstance(cell, Cell) else Cell(NONE)
