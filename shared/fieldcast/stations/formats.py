"""What a network's files leave unsaid. To add a format, add one function to FORMATS."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pandas as pd

from fieldcast.errors import InputError
from fieldcast.stations.long_table import FLAGS, Tally
from fieldcast.tables.headings import parse_heading, squash
from fieldcast.tables.numbers import read_numbers
from fieldcast.tables.table import Column, Table


@dataclass(frozen=True)
class Format:
    """A table as a network means it. The region file's keys win over all of this."""

    name: str
    table: Table
    columns: dict[str, str] = field(default_factory=dict)
    """By variable or role, patterns for its heading in lower case without punctuation; the first to match wins."""
    units: dict[str, str] = field(default_factory=dict)
    timezone: str | None = None
    missing: tuple[float, ...] = ()
    flags: dict[str, str] = field(default_factory=dict)
    tally: Tally = Tally.LAST_READING
    date_order: str | None = None

    def column(self, role: str) -> Column | None:
        """Return the column that the format gives a variable, the station or the time."""
        patterns, columns = self.columns.get(role, "").split(), self.table.columns
        found = (each for one in patterns for each in columns if re.fullmatch(one, squash(each.heading.without_notes)))
        return next(found, None)


def recognise(table: Table) -> Format:
    """Return the format that a table is in."""
    names = {squash(column.heading.text) for column in table.columns}
    return next(filter(None, (recogniser(table, names) for recogniser in FORMATS)), Format("table", table))


def _new_york(table: Table, names: set[str]) -> Format | None:
    if not any(re.match("precipincremental|avgwindspeed(merge|prop|sonic)", name) for name in names):
        return None
    columns = {
        "wind_speed": "avgwindspeedmerge avgwindspeedsonic avgwindspeedprop",
        "wind_gust": "maxwindspeedmerge maxwindspeedsonic maxwindspeedprop",
        "wind_direction": "winddirectionmerge winddirectionsonic winddirectionprop",
        "precipitation": "precipincremental",
    }
    return Format("New York State Mesonet", table, columns)


def _iem(table: Table, names: set[str]) -> Format | None:
    if "station" not in names or not names & {"valid", "validutc"} or not names & {"tmpf", "tmpc", "sknt", "p01i"}:
        return None
    columns = {
        "temperature": "tmpf tmpc",
        "dew_point": "dwpf dwpc",
        "relative_humidity": "relh",
        "wind_speed": "sknt sped",
        "wind_gust": "gust gustmph",
        "wind_direction": "drct",
        "precipitation": "p01i p01m",
        "sea_level_pressure": "mslp",
    }
    units = {"tmpf": "degF", "dwpf": "degF", "sknt": "kt", "gust": "kt", "sped": "mph", "gustmph": "mph", "p01i": "in"}
    present = {
        variable: next((h for h in headings.split() if h in names), "") for variable, headings in columns.items()
    }
    return Format(
        "IEM ASOS",
        table,
        columns,
        {variable: units[heading] for variable, heading in present.items() if heading in units},
        timezone="UTC" if _agrees_with_metars(table) else None,
        tally=Tally.HOURLY_REPORT,
    )


def _agrees_with_metars(table: Table) -> bool:
    """IEM writes any zone that it is asked for, and does not name it; a METAR's own time is in UTC."""
    valid, metar = table.find("valid"), table.find("metar")
    if not (valid and metar):
        return False
    rows = range(0, len(table), len(table) // 50 + 1)
    agree = [re.sub(r"\D", "", valid.text(row))[6:12] + "Z" in metar.text(row) for row in rows]
    return sum(agree) >= 0.9 * len(agree)


def _oklahoma(table: Table, names: set[str]) -> Format | None:
    if not {"stid", "stnm", "time"} <= names:
        return None
    columns = {
        "temperature": "tair",
        "dew_point": "tdew",
        "relative_humidity": "relh",
        "wind_speed": "wspd",
        "wind_gust": "wmax",
        "wind_direction": "wdir",
        "precipitation": "rain",
        "pressure": "pres",
        "radiation": "srad",
    }
    return Format(
        "Oklahoma Mesonet",
        _with_dates(table),
        columns,
        timezone="UTC",
        missing=(-994, -995, -996, -997, -998, -999),
        flags={str(code): flag for code, flag in enumerate(FLAGS)},
        tally=Tally.MIDNIGHT_UTC,
    )


def _with_dates(table: Table) -> Table:
    """Return an MDF or MTS table with times in place of the minutes since the base time above the header."""
    time = table.find("time")
    if not time or (minutes := read_numbers(table, time)) is None:
        return table
    stated = " ".join(" ".join(table.preamble[-1] if table.preamble else ()).split()[1:7])
    if pd.isna(base := pd.to_datetime(stated, format="%Y %m %d %H %M %S", errors="coerce")):
        raise InputError(f"{table.name} lacks the line with the base time above its header; download it again.")
    codes, times = pd.factorize(base + pd.to_timedelta(minutes, "min"), use_na_sentinel=False)
    dated = replace(
        time, heading=parse_heading("time"), texts=times.strftime("%Y-%m-%dT%H:%MZ").fillna(""), codes=codes
    )
    return replace(table, columns=[dated if column is time else column for column in table.columns])


def _campbell(table: Table, names: set[str]) -> Format | None:
    if not (table.preamble and table.preamble[0][:1] == ["TOA5"]):
        return None
    air, speed = "(?:air(?:t|temp)[cf]?|temp[cf]?|t107[cf])", "(?:ws|windspeed)(?:ms|mph|kph|knots)?"
    columns = {
        "temperature": f"{air} {air}avg",
        "temperature_min": f"{air}min",
        "temperature_max": f"{air}max",
        "dew_point": "(?:dp|td|dewpt|dewpoint)[cf]?(?:avg)?",
        "relative_humidity": "rh rhavg",
        "wind_speed": f"{speed}avg {speed}swvt {speed}",
        "wind_gust": f"{speed}max",
        "wind_direction": "winddir(?:d1wvt)?",
        "precipitation": "rain(?:mm|in)?tot",
        "radiation": "slrk?w(?:avg)?",
    }
    return Format("Campbell TOA5", table, columns)


def _hobo(table: Table, names: set[str]) -> Format | None:
    # HOBOware writes dates in whichever order its user chose, so that is left to the dates or to `date_order`.
    return Format("HOBO", table) if any("lgrsn" in name for name in names) else None


FORMATS: dict[Callable[[Table, set[str]], Format | None], tuple[str, ...]] = {
    _new_york: (),
    _iem: ("tmpf", "dwpf", "sknt"),
    _oklahoma: ("stnm", "tair", "relh"),
    _campbell: ("record",),
    _hobo: (),
}
"""With each, some headings of its own, by which its header is told from the rows above it."""
