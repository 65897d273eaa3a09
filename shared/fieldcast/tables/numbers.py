"""Cells as numbers: decimal commas, marks for missing values, and units."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Mask
from fieldcast.errors import InputError
from fieldcast.tables.table import Column, Table
from fieldcast.tables.units import Unit, find_unit, is_unit, units_of
from fieldcast.variables import VARIABLES

MISSING_TEXT = r"|-+|/+|\*+|\?|\.|[–—]|m|n/?a|n\.a\.|[+-]?nan|null|none|nil|missing|no ?data|[+-]?inf(inity)?|#[a-z].*"
MISSING_NUMBERS = (-999, -999.9, -999.99, -9999, -9999.9, -99999, -32768)
# These are marks only where the variable cannot reach them: 999 hPa is weather.
MISSING_IF_IMPOSSIBLE = (-99, -99.9, -99.99, 99.9, 999, 999.9, 9999, 9999.9, 99999, 6999, -6999, 7999, -7999)
IMPLAUSIBLE_SHARE = 0.2
"""More values than this outside the usual range are not one faulty sensor."""

_PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
# NOAA's "+0020,1" is a value and a quality code, not a decimal comma.
_TYPED = re.compile(r"(?![+-]0\d{3},)([+-]?[.,]?[0-9](?:[0-9.,]|[ '’](?=[0-9]{3}))*(?:[eE][+-]?[0-9]+)?) ?(.*)")
_COMPASS = pd.Index("N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split())  # noqa: SIM905
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


@dataclass(frozen=True)
class Measured:
    """A column's values in Fieldcast's unit, and the unit that they were read in."""

    values: Floats
    unit: str


def read_numbers(table: Table, column: Column) -> Floats | None:
    """Return a column of unknown unit as float32; None if it is a column of text."""
    values, suffixes, unread = _parse(table, column)
    unread |= np.array([bool(suffix) and not is_unit(suffix) for suffix in suffixes], bool)
    if unread[column.codes].sum() >= np.isfinite(values[column.codes]).sum() and unread.any():
        return None
    _refuse_unread(table, column, unread)
    return values.astype(np.float32)[column.codes]


def read_in_unit(table: Table, column: Column, role: str, target: str) -> Floats:
    """Return a column as float64 in a target unit."""
    return _convert(table, column, target, _unit(table, column, role, target))[1][column.codes]


def read_variable(table: Table, column: Column, name: str) -> Measured:
    """Return a variable's column as float32, unless its values are implausible for their unit."""
    variable = VARIABLES[name]
    unit = _unit(table, column, name, variable.unit)
    given, values = _convert(table, column, variable.unit, unit)
    values[np.isin(given, MISSING_IF_IMPOSSIBLE) & _outside(values, variable.valid_range)] = np.nan
    if variable.usual_range and name not in table.settings.units:
        _refuse_implausible(table, column, name, unit, given, values)
    return Measured(values.astype(np.float32)[column.codes], unit.name)


def _unit(table: Table, column: Column, role: str, target: str) -> Unit:
    given, heading = table.settings.units.get(role), column.heading
    for text in [given] if given else heading.notes:
        if unit := find_unit(text, target):
            return unit
    if unknown := [given] if given else heading.remarks + list(filter(is_unit, heading.notes)):
        raise InputError(
            f"{table.name}: '{unknown[0]}' is no unit of {role} that Fieldcast knows (column '{heading.text}'). "
            f'Set units = {{ {role} = "…" }} to one of {", ".join(unit.name for unit in units_of(target))}.'
        )
    return units_of(target)[0]


def _convert(table: Table, column: Column, target: str, unit: Unit) -> tuple[Floats, Floats]:
    """Return each distinct text's number as given, and in the target unit."""
    given, suffixes, unread = _parse(table, column)
    if target == "mm":
        trace = np.asarray(column.texts.str.fullmatch("t|tr|trace", case=False), bool)
        given[trace], unread[trace] = 0, False
    if target == "degree":
        point = _COMPASS.get_indexer(column.texts.str.upper())
        given[point >= 0] = point[point >= 0] * 360 / len(_COMPASS)
        unread &= (point < 0) & ~np.asarray(column.texts.str.fullmatch("vrb|var|variable|calm", case=False), bool)
    values = given * unit.scale + unit.offset
    for suffix in set(suffixes) - {"", "°"}:
        typed = np.array(suffixes) == suffix
        if own := find_unit(suffix, target):
            values[typed] = given[typed] * own.scale + own.offset
        else:
            unread |= typed
    _refuse_unread(table, column, unread)
    return given, values


def _parse(table: Table, column: Column) -> tuple[Floats, list[str], Mask]:
    """Return each distinct text's number, what follows that, and whether the text makes no sense."""
    texts, marks = column.texts, table.settings.missing
    blank = np.asarray(texts.str.fullmatch(MISSING_TEXT, case=False) | texts.isin(list(map(str, marks))), bool)
    plain = np.asarray(texts.str.fullmatch(_PLAIN), bool)
    suffixes, numbers = [""] * len(texts), texts.where(plain & ~blank, "")
    if (typed := np.flatnonzero(~plain & ~blank)).size:
        cells = numbers.tolist()
        for at, text in zip(typed, texts[typed].tolist(), strict=True):
            if match := _TYPED.fullmatch(unicodedata.normalize("NFKC", re.sub("[−–]", "-", text.replace("º", "°")))):
                cells[at], suffixes[at] = re.sub("[ '’]", "", match[1]), match[2]
        numbers = pd.Index(cells, dtype="str")
    numbers = _with_decimal_points(table, column, numbers)
    read = np.asarray(numbers.str.fullmatch(_PLAIN), bool)
    values = np.array(numbers.where(read, "nan").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan))
    absent = np.isin(values, [*MISSING_NUMBERS, *(mark for mark in marks if not isinstance(mark, str))])
    values[absent | (np.abs(values) > np.finfo(np.float32).max / 1e4)] = np.nan
    return values, suffixes, ~read & ~blank


def _with_decimal_points(table: Table, column: Column, numbers: pd.Index) -> pd.Index:
    either = np.asarray(numbers.str.fullmatch(_EITHER_WAY), bool)
    has_comma = np.asarray(numbers.str.contains(",", regex=False), bool)
    if not (either.any() or has_comma.any()):
        return numbers
    # The column's own numbers show its decimal mark best, then those of the other columns.
    marks = _decimal_marks(numbers) or set().union(*(_decimal_marks(other.texts[:500]) for other in table.columns))
    if not marks and (table.separator == ";" or not has_comma.any()):
        marks = {"," if has_comma.any() else "."}
    if len(marks) != 1 and (either & has_comma).any():
        raise table.bad_cell(
            column, (either & has_comma)[column.codes], "may have a decimal or a thousands comma. Write it without."
        )
    grouped = r"[+-]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?"
    if marks == {","}:
        numbers = numbers.where(~numbers.str.fullmatch(grouped % (r"\.", ",")), numbers.str.replace(".", ""))
    else:
        numbers = numbers.where(~numbers.str.fullmatch(grouped % (",", r"\.")), numbers.str.replace(",", ""))
    return numbers.str.replace(",", ".")


def _decimal_marks(texts: pd.Index) -> set[str]:
    certain = texts[~texts.str.fullmatch(_EITHER_WAY)]
    return {mark for mark, group in (".,", ",.") if certain.str.fullmatch(rf"[+-]?[\d{group}]*[{mark}]\d+").any()}


def _refuse_unread(table: Table, column: Column, unread: Mask) -> None:
    if (rows := unread[column.codes]).any():
        raise table.bad_cell(
            column, rows, 'is not a number. Mend it, or if it marks a missing value, list it in missing = ["…"].'
        )


def _refuse_implausible(table: Table, column: Column, name: str, unit: Unit, given: Floats, values: Floats) -> None:
    variable = VARIABLES[name]
    usual = variable.usual_range or variable.valid_range
    counts = np.bincount(column.codes, minlength=len(values)) * np.isfinite(values)
    odd = _outside(values, usual)
    # A broken sensor repeats one or two odd values; a wrong unit gives many, or nothing else.
    if counts[odd].sum() <= IMPLAUSIBLE_SHARE * counts.sum() or (odd.sum() < 3 and counts[~odd].any()):
        return
    for other in units_of(variable.unit):
        if counts[_outside(given * other.scale + other.offset, usual)].sum() < counts[odd].sum() / 4:
            raise table.bad_cell(
                column,
                odd[column.codes],
                f"is implausible in {unit.name}, like {counts[odd].sum() / counts.sum():.0%} of its values. "
                f'State the unit, for example units = {{ {name} = "{other.name}" }}.',
            )


def _outside(values: Floats, bounds: tuple[float, float]) -> Mask:
    return (values < bounds[0]) | (values > bounds[1])
