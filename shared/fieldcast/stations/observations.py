"""From a file of observations to readings."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Ints, Mask, Times
from fieldcast.stations.formats import Format, recognise
from fieldcast.stations.ids import read_ids
from fieldcast.stations.long_table import FLAGS, ColumnRead, ReadAs, Tally, as_readings
from fieldcast.stations.settings import TableSource
from fieldcast.stations.shapes import KNOWN_HEADINGS, Series, find_series
from fieldcast.tables.files import File
from fieldcast.tables.numbers import read_variable
from fieldcast.tables.reading import read_tables
from fieldcast.tables.table import Column
from fieldcast.tables.timestamps import read_times
from fieldcast.variables import VARIABLES

FLAG_WORDS = {
    **dict.fromkeys(("", "-", "0", "ok", "g", "pass", "passed", "valid", "checked", "unchecked"), "good"),
    **dict.fromkeys(("questionable", "doubtful", "estimated"), "suspect"),
    **dict.fromkeys(("bad", "fail", "failed", "error", "invalid", "wrong", "rejected"), "failure"),
    **{flag: flag for flag in FLAGS},
}
MOST_CORRECTIONS = 0.25
"""Where more of a file's readings contradict an earlier row, they are not corrections."""


def read_observations(file: File, source: TableSource, listed: pd.Index) -> Iterator[ColumnRead]:
    """Yield each variable that a file has, sorted by station and time; repeated readings stay in the file's order.

    Args:
        file: In any supported format.
        source: Its section of the region file.
        listed: The ids in the station list.
    """
    tables = list(read_tables(file, source, KNOWN_HEADINGS))
    # Among several files or sheets, one that names no station may be of a station that was retired.
    alone = len(listed) == len(tables) == 1 and file.name == str(getattr(source, "path", None))
    del file  # One that is in memory is several times the size of its cells.
    for table in tables:
        form = recognise(table)
        settings = _with_defaults(source, form)
        form = replace(form, table=replace(form.table, settings=settings))
        found = find_series(form, settings, listed, listed[0] if alone else "")
        for _, sharing in groupby(found, lambda series: (series.station, series.time)):
            yield from _read(list(sharing), form, settings)


def _with_defaults(source: TableSource, form: Format) -> TableSource:
    places = {role: column.heading.text for role in ("station", "time", "date") if (column := form.column(role))}
    defaults = {
        "columns": places | source.columns,
        "date_order": source.date_order or form.date_order,
        "units": {name: unit for name, unit in form.units.items() if name not in source.columns} | source.units,
        "timezone": source.timezone or form.timezone,
        "missing": [*source.missing, *form.missing],
        "flags": form.flags | source.flags,
    }
    return source.model_copy(update=defaults)


def _read(sharing: list[Series], form: Format, source: TableSource) -> Iterator[ColumnRead]:
    # Rows without values, such as a logger's events and footnotes, need no station or time.
    first = sharing[0]
    filled = np.logical_or.reduce([(series.value.texts != "")[series.value.codes] for series in sharing])
    rows = replace(first.table, columns=[first.station, first.time]).take(filled)
    station, time = rows.columns
    stations, times, order = _sorted(read_ids(rows, station), read_times(rows, time, [station]))
    order = order if filled.all() else np.flatnonzero(filled)[order]
    repeats = np.flatnonzero((times[1:] == times[:-1]) & (stations.codes[1:] == stations.codes[:-1]))
    for series in sharing:
        _refuse_bare_dates(series, filled)
        measured = read_variable(series.table, series.value, series.variable)
        values = measured.values[order]
        _refuse_contradictions(series, repeats, values, order)
        if series.variable == "precipitation" and not source.rain and form.tally == Tally.LAST_READING:
            _refuse_counter(series, stations, values, order)
        quality = _quality(series, series.flag, source, np.isfinite(measured.values))[order] if series.flag else 0
        readings = as_readings(source, series.variable, stations, times, values, quality=quality, tally=form.tally)
        yield ColumnRead(readings, ReadAs(series.variable, form.name, series.value.heading.text, measured.unit))


def _sorted(stations: pd.Categorical, times: Times) -> tuple[pd.Categorical, Times, Ints]:
    # Most files have each station's rows in order of time, and sorting by station alone is several times as fast.
    order = np.argsort(stations.codes, kind="stable")
    by_station, their_times = stations[order], times[order]
    if ((their_times[1:] < their_times[:-1]) & (by_station.codes[1:] == by_station.codes[:-1])).any():
        order = np.lexsort((times, stations.codes))
        their_times = times[order]
    return by_station, their_times, order


def _quality(series: Series, flag: Column, source: TableSource, present: Mask) -> Ints:
    meanings = FLAG_WORDS | {code.casefold(): meaning for code, meaning in source.flags.items()}
    ranks = np.array([FLAGS.index(m) if (m := meanings.get(text.casefold())) else -1 for text in flag.texts], np.int8)
    if (unknown := (ranks < 0)[flag.codes] & present).any():
        code = flag.text(int(unknown.argmax()))[:20]
        raise series.table.bad_cell(
            flag,
            unknown,
            f'is a quality code whose meaning differs between networks. Add flags = {{ "{code}" = "good" }}, '
            "or suspect, warning or failure.",
        )
    return np.asarray(ranks[flag.codes])


def _refuse_bare_dates(series: Series, filled: Mask) -> None:
    if VARIABLES[series.variable].hourly not in ("sum", "min", "max"):
        return
    texts = series.time.texts[series.time.texts != ""]
    if filled.any() and texts.str.fullmatch(r"\w+[-./ ]+\w+[-./, ]+\d+|\d{5}|\d{8}").all():
        raise series.table.bad_cell(
            series.time,
            filled,
            f"has no time of day, and midnight would date {series.variable} before it happened. "
            "Write the time at which each period ends, like 2024-04-20T07:00.",
        )


def _refuse_contradictions(series: Series, repeats: Ints, values: Floats, rows: Ints) -> None:
    again = repeats[np.abs(values[repeats + 1] - values[repeats]) > 0]
    if len(again) >= 5 and len(again) >= MOST_CORRECTIONS * np.isfinite(values).sum():
        at = again[0]
        raise series.table.fault(
            int(rows[at + 1]),
            f"this station and time have another {series.variable} on line {series.table.lines[rows[at]]}, and so do "
            f"{len(again) - 1} more. Is a column for the station, the sensor or the time of day lost? "
            "Name it in `columns`.",
        )


def _refuse_counter(series: Series, stations: pd.Categorical, values: Floats, rows: Ints) -> None:
    """Rain comes and goes; a running total hardly ever falls, and rests between showers."""
    wet = (values[:-1] > 0) & (stations.codes[1:] == stations.codes[:-1])
    steps = np.diff(values)[wet]
    if (steps == 0).sum() >= 12 and (steps < 0).mean() < 0.1:
        raise series.table.fault(
            int(rows[wet.argmax()]),
            f"from here on, '{series.value.heading.text}' looks like a running total. Add rain = \"counter\" if it is, "
            'or rain = "amount" if each value is what fell since the one before.',
        )
