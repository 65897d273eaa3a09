"""Which of a table's columns hold the station, the time and each variable, be it wide or long."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Ints
from fieldcast.errors import InputError
from fieldcast.stations import formats
from fieldcast.stations.ids import STATION_HEADINGS, positions
from fieldcast.stations.settings import TableSource
from fieldcast.tables.headings import parse_heading, snake, squash
from fieldcast.tables.table import Column, Table
from fieldcast.variables import VARIABLES

ALIASES = {
    "time": (
        "timestamp", "date_time", "valid", "valid_time", "obs_time", "observation_time", "observed_at", "created_at",
        "local_time", "time_local", "utc", "epoch", "tijd", "zeit", "uhrzeit", "zeitstempel", "heure", "hora", "čas",
    ),
    "date": ("datum", "fecha", "data", "dato", "day"),
    "hour": ("hr", "hh", "stunde", "uur"),
    "variable": ("parameter", "element", "quantity", "phenomenon", "measurement", "sensor", "var"),
    "value": ("val", "reading", "result", "wert"),
    "unit": ("units",),
    "flag": ("qc", "quality", "qc_flag", "quality_flag", "quality_code", "qa"),
}  # fmt: skip
OBSERVED = {name: variable for name, variable in VARIABLES.items() if name != "orography"}
KNOWN_HEADINGS = (
    *("station", *STATION_HEADINGS, "year", "month", "minute"),
    *(name for headings in formats.FORMATS.values() for name in headings),
    *(name for role, aliases in ALIASES.items() for name in (role, *aliases)),
    *(name for variable in OBSERVED.values() for name in (variable.name, *variable.aliases)),
)


@dataclass(frozen=True)
class Series:
    """One variable's cells, with the station and time of each. A wide table's series share those columns."""

    variable: str
    table: Table
    station: Column
    time: Column
    value: Column
    flag: Column | None


def find_series(form: formats.Format, source: TableSource, listed: pd.Index, otherwise: str) -> Iterator[Series]:
    """Yield each series of a table: a column per variable, a row per variable, or a column per station.

    `otherwise` is the station of a table that names none, or empty.
    """
    table = form.table
    flag = table.find("flag", ALIASES["flag"])
    value, variable = (table.find(role, ALIASES[role]) for role in ("value", "variable"))
    if value and variable:
        yield from _long(table, source, _station(table, source, listed, otherwise), variable, value, flag)
    elif source.variable and not value and (by_station := _station_columns(table, listed)):
        time = _time(table)
        for column in by_station:
            station = _constant(table, column.heading.without_notes)
            heading = replace(column.heading, notes=tuple(set(column.heading.notes) - set(column.heading.remarks)))
            yield Series(source.variable, table, station, time, replace(column, heading=heading), flag)
    else:
        columns = {source.variable: value} if source.variable and value else _variable_columns(form, listed)
        station, time = _station(table, source, listed, otherwise), _time(table)
        for name, column in columns.items():
            yield Series(name, table, station, time, column, _own_flag(table, column) or flag)


def _variable_columns(form: formats.Format, listed: pd.Index) -> dict[str, Column]:
    table, found = form.table, {}
    for name, variable in OBSERVED.items():
        own = None if name in table.settings.columns else form.column(name)
        if column := own or table.find_quantity(name, variable.aliases):
            found[name] = column
    if not found:
        per_station = bool(_station_columns(table, listed))
        raise table.lacks("temperature", ', or variable = "temperature" for a column per station' * per_station)
    return found


def _own_flag(table: Table, column: Column) -> Column | None:
    names = {column.heading.name, squash(column.heading.text)}
    marks = ("flag", *map(squash, ALIASES["flag"]))
    wanted = {text for name in names for mark in (*marks, "q") for text in (name + mark, mark + name)}
    return next((other for other in table.columns if squash(other.heading.text) in wanted), None)


def _long(
    table: Table, source: TableSource, station: Column, variable: Column, value: Column, flag: Column | None
) -> Iterator[Series]:
    """Read the names in the variable column as if they were the headings of a wide table."""
    time, unit = _time(table), table.find("unit", ALIASES["unit"])
    if unit:
        variable = variable.joined(" [", unit)
    texts = variable.texts.unique()
    as_headings = [replace(value, heading=parse_heading(text)) for text in texts]
    found = False
    for name, known in OBSERVED.items():
        given = source.columns.get(name)
        keys = {squash(given)} if given is not None else {squash(alias) for alias in (name, *known.aliases)}
        for text, column in zip(texts, as_headings, strict=True):
            if {column.heading.key, squash(text)} & keys:
                found, rows = True, (variable.texts == text)[variable.codes]
                heading = replace(column.heading, notes=column.heading.notes + value.heading.notes)
                part = replace(table, columns=[], lines=table.lines[rows])
                cells = replace(column, heading=heading).take(rows)
                yield Series(name, part, station.take(rows), time.take(rows), cells, flag and flag.take(rows))
    if not found and len(table):
        raise InputError(
            f"{table.name} names no known variable in column '{variable.heading.text}', only "
            f'{", ".join(map(repr, texts[:10]))}. Add columns = {{ temperature = "its name" }}.'
        )


def _station_columns(table: Table, listed: pd.Index) -> list[Column]:
    places = positions([column.heading.without_notes for column in table.columns], listed)
    return [column for column, place in zip(table.columns, places, strict=True) if place >= 0]


def _station(table: Table, source: TableSource, listed: pd.Index, otherwise: str) -> Column:
    named = table.find("station", STATION_HEADINGS)
    if source.station is not None:
        if named and snake(named.heading.text) == "station" and named.texts.nunique() > 1:
            raise InputError(f"{table.name} holds several stations, so remove station = {source.station!r}.")
        return _constant(table, source.station)
    if named and ("station" in source.columns or (positions(named.texts[:10_000], listed) >= 0).any()):
        return named
    # Numbers may equal ids by chance; words do not.
    for column in table.columns:
        words = column.texts[:1000][column.texts[:1000].str.contains(r"[^\d\W]")]
        if len(words) and (positions(words, listed) >= 0).mean() > 0.5:
            return column
    own_name = table.name.partition(", sheet ")[2] or PurePath(table.name).name.partition(".")[0]
    if positions([own_name], listed)[0] >= 0:
        return _constant(table, own_name)
    if named is None and otherwise:
        return _constant(table, otherwise)
    if named is None:
        raise table.lacks("station", ', or station = "its id" if the file is of one station')
    return named


def _constant(table: Table, text: str) -> Column:
    return Column(parse_heading("station"), pd.Index([text], dtype="str"), np.zeros(len(table), np.int8))


def _time(table: Table) -> Column:
    """Return one column of dates with clock times, from however many the table spreads them over."""
    time, date = table.find("time", ALIASES["time"]), _date(table)
    if time and not (date and _is_clock(time)):
        return time
    if date is None:
        raise table.lacks("time")
    hour, minute = table.find("hour", ALIASES["hour"]), table.find("minute", ("min", "mi"))
    if hour and minute and not time:
        hour = hour.joined(":", replace(minute, texts=minute.texts.str.zfill(2)))
    if (clock := time or hour) is None or (not time and date.texts.str.contains(r"\d:\d").any()):
        return date
    return date.joined(" ", replace(clock, texts=_with_colons(clock.texts)))


def _date(table: Table) -> Column | None:
    year, month, day = table.find("year", ("yyyy", "yr")), table.find("month", ("mo",)), table.find("day", ("dd",))
    if year and month and day and "date" not in table.settings.columns:
        return year.joined("-", month).joined("-", day)
    return table.find("date", ALIASES["date"])


def _is_clock(column: Column) -> bool:
    return bool(column.texts.str.match(r"\d\d?(:|[.h]\d\d$| ?[AaPp][Mm])|\d{1,4}$").any())


def _with_colons(texts: pd.Index) -> pd.Index:
    """Return clock times for whole hours (`7`), and for hours and minutes run together (`730`)."""
    digits = texts.str.fullmatch(r"\d{1,4}")
    numbers: Ints = texts.where(digits, "0").astype(int).to_numpy()
    if numbers.max(initial=0) <= 24 and texts[digits].str.len().to_numpy().max(initial=0) <= 2:
        numbers = numbers * 100
    return texts.where(~digits, pd.Index([f"{number // 100}:{number % 100:02}" for number in numbers], dtype="str"))
