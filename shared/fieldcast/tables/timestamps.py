"""Cells as times in UTC. Whatever could mean two times is refused."""

from collections.abc import Sequence
from datetime import tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.common.arrays import Ints, Mask, Times
from fieldcast.tables.settings import fixed_zone
from fieldcast.tables.table import Column, Table

YEARS = (1900, 2100)
_PARTS = (
    r"^(?P<date>.*?)(?:[T _,]+(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AP]M)?| ?(?P<half_too>[AP]M)) ?(?P<zone>[A-Z+-][A-Z\d:+ -]*)?)?$"
)
# Spellings without colons, rewritten so that one pattern reads all.
_RESPELLINGS = (
    (r"^((?:19|20)\d\d[01]\d[0-3]\d|\d{4}-\d\d-\d\d)[T _]?([0-2]\d)([0-5]\d)([0-5]\d)($|[ Z+-])", r"\1 \2:\3:\4\5"),
    (r"^((?:19|20)\d\d[01]\d[0-3]\d|\d{4}-\d\d-\d\d)[T _]?([0-2]\d)([0-5]\d)($|[ Z+-])", r"\1 \2:\3\4"),
    (r"^((?:19|20)\d\d[01]\d[0-3]\d|\d{4}-\d\d-\d\d)[T _]?([0-2]\d)($|[ Z+-])", r"\1 \2:00\3"),
    (r" (\d\d?)[.H](\d\d)$", r" \1:\2"),
    (r"\. ", "."),
)
_CERTAIN_DATES = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %y", "%a %d %b %Y")
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def read_times(table: Table, column: Column, series: Sequence[Column] = ()) -> Times:
    """Return a column's times in UTC.

    Args:
        table: Where the column is.
        column: Dates, with or without clock times and offsets.
        series: The columns that tell one run of times from another, for the hour that a clock change repeats.
    """
    if not len(table):
        return np.empty(0, "M8[us]")
    parts = _split(column.texts)
    counted, in_utc = _counted(parts["date"])
    local = np.where(np.isnat(counted), _dates(table, column, parts["date"]), counted) + _clock(parts)
    if (unread := ~pd.DatetimeIndex(local).year.to_series().between(*YEARS).to_numpy()).any():
        raise table.bad_cell(column, unread[column.codes], "is no date and time. Write it like 2024-04-20T06:00Z.")
    codes, zones = pd.factorize(parts["zone"])
    stated = [fixed_zone(zone) for zone in zones]
    offsets = np.array([zone.utcoffset(None) if zone else "NaT" for zone in stated], "m8[us]")[codes]
    times: Times = np.where(in_utc, local, local - offsets)
    if not (bare := np.isnat(times)).any():
        return times[column.codes]
    zone = _zone(table, column, bare, abbreviated=bool((parts["zone"][bare] != "").any()))
    earlier, later = (np.where(bare, _localise(local, zone, summer=summer), times) for summer in (True, False))
    if (skipped := np.isnat(earlier)).any():
        raise table.bad_cell(column, skipped[column.codes], f"never came in {zone}: the clocks went forward. {_FIXED}")
    return _by_order(table, column, series, np.minimum(earlier, later), np.maximum(earlier, later))


_FIXED = 'If the logger keeps one offset all year, give that, like timezone = "UTC+01:00".'


def _split(texts: pd.Index) -> pd.DataFrame:
    texts = texts.str.upper().str.replace("[\xa0\u202f]", " ", regex=True)
    for pattern, respelt in _RESPELLINGS:
        # Arrow directly: pandas leaves patterns with groups to Python, which is ten times slower.
        texts = pc.replace_substring_regex(pa.array(texts), pattern, respelt)
    parts = pc.extract_regex(texts, _PARTS)
    return pa.Table.from_struct_array(parts).to_pandas()


def _number(texts: pd.Series) -> np.ndarray:
    return np.asarray(texts.replace("", "0").astype("float64[pyarrow]"), float)


def _clock(parts: pd.DataFrame) -> np.ndarray:
    hour, minute, second = (_number(parts[name]) for name in ("hour", "minute", "second"))
    half = parts["half"] + parts["half_too"]
    hour = np.where((half != "") & (hour <= 12), hour % 12 + 12 * (half == "PM"), hour)
    seconds = np.round(hour * 3600 + minute * 60 + second)
    return np.where(seconds <= 86400, seconds, np.nan).astype("m8[s]")


def _counted(texts: pd.Series) -> tuple[Times, Mask]:
    """Return the times that are a spreadsheet's days or Unix seconds or milliseconds, and which are the latter."""
    days, seconds, milliseconds = (
        texts.str.fullmatch(rf"\d{{{digits}}}([.,]\d+)?").to_numpy(bool) for digits in ("5", "9,10", "12,13")
    )
    counted = days | seconds | milliseconds
    count = _number(texts.where(counted, "").str.replace(",", ".")) * np.select([days, seconds], [86400, 1], 1e-3)
    since = np.where(counted, np.round(count), np.nan).astype("m8[s]")
    return np.where(days, _SPREADSHEET_EPOCH, np.datetime64(0, "us")) + since, seconds | milliseconds


def _dates(table: Table, column: Column, texts: pd.Series) -> Times:
    codes, distinct = pd.factorize(texts)
    words = distinct.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", regex=True)
    words = words.str.replace(r"[\s,./-]+", " ", regex=True).str.strip()
    dates = _parse(words, _CERTAIN_DATES)
    if (rest := np.isnat(dates) & np.asarray(words.str.fullmatch(r"\d\d? \d\d? \d+"))).any():
        dotted = distinct[rest].str.contains(".", regex=False).all()
        orders = [table.settings.date_order] if table.settings.date_order else ["dmy"] if dotted else list(_ORDERS)
        readings = _possible({order: _parse(words[rest], _ORDERS[order]) for order in orders})
        first, *others = readings.values()
        dates[rest] = first
        if any((other != first).any() for other in others) and not np.isnat(first).any():
            choices = " or ".join(f'"{order}"' for order in readings)
            raise table.bad_cell(
                column, rest[codes][column.codes], f"does not show which is the day. Add date_order = {choices}."
            )
    return np.asarray(dates[codes])


def _possible(readings: dict[str, Times]) -> dict[str, Times]:
    """Return the orders of day, month and year that read the most dates."""
    fewest = min(np.isnat(dates).sum() for dates in readings.values())
    best = {order: dates for order, dates in readings.items() if np.isnat(dates).sum() == fewest}
    # Nearly any date with a short year can be read year first, but then neighbouring days lie years apart.
    if not fewest and "ymd" in best and any(np.ptp(dates) < np.ptp(best["ymd"]) for dates in best.values()):
        del best["ymd"]
    return best


def _parse(words: pd.Index, formats: Sequence[str]) -> Times:
    dates = np.full(len(words), "NaT", "M8[us]")
    for pattern in formats:
        if (rest := np.isnat(dates)).any():
            dates[rest] = pd.to_datetime(words[rest], format=pattern, errors="coerce")
    return dates


def _zone(table: Table, column: Column, bare: Mask, *, abbreviated: bool) -> tzinfo:
    in_heading = None if abbreviated else next(filter(None, map(fixed_zone, column.heading.notes)), None)
    if zone := table.settings.zone() or in_heading:
        return zone
    raise table.bad_cell(
        column,
        bare[column.codes],
        'has no offset from UTC. Add the clock\'s zone, like timezone = "UTC", "Europe/Prague" or "UTC+01:00", '
        "to this file's section of the region file.",
    )


def _localise(local: Times, zone: tzinfo, *, summer: bool) -> Times:
    aware = pd.DatetimeIndex(local).tz_localize(zone, ambiguous=np.full(len(local), summer), nonexistent="NaT")
    return np.asarray(aware.tz_convert(None), "M8[us]")


def _by_order(table: Table, column: Column, series: Sequence[Column], earlier: Times, later: Times) -> Times:
    """Return each row's time. In a repeated hour, a series is in its second pass once its clock has stepped back."""
    times: Times = earlier[column.codes]
    rows = np.flatnonzero((earlier != later)[column.codes])
    if not rows.size:
        return times
    keys = [part.codes[rows] for part in series]
    newest_first = _runs_backwards(times, series, rows[0])
    for _, group in pd.Series(rows).groupby([*keys, times[rows].astype("M8[s]").astype(np.int64) // 86400]):
        passes = group.to_numpy()[:: -1 if newest_first else 1]
        (steps_back,) = np.nonzero(np.diff(times[passes]) <= np.timedelta64(0))
        if len(steps_back) != 1:
            raise table.bad_cell(
                column,
                np.arange(len(times)) == passes.min(),
                "came twice, as the clocks went back, and the order of the rows does not say which is meant. "
                f"Write the offset after the times of that hour, like 02:30+02:00. {_FIXED}",
            )
        second: Ints = passes[steps_back[0] + 1 :]
        times[second] = later[column.codes[second]]
    return times


def _runs_backwards(times: Times, series: Sequence[Column], row: int) -> bool:
    same = np.ones(len(times), bool)
    for part in series:
        same &= part.codes == part.codes[row]
    return bool(np.sign(np.diff(times[same]).astype(np.int64)).sum() < 0)
