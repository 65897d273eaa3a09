"""A survey as text, and its tables as files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from fieldcast.products.spreadsheet import DECIMALS, FORMULA_START
from fieldcast.stations.survey import Survey
from fieldcast.variables import VARIABLES

_HEADINGS = ("Station", "Variable", "Read in", "From", "To", "Values", "Coverage", "Alone", "Suspect", "Rejected")


def report_lines(found: Survey) -> Iterator[str]:
    """Yield how the columns were read, a line for each station and variable, and the notes."""
    summary = found.summary
    for column in found.columns[:40]:
        yield f"  {column.variable}: '{column.heading}' in {column.unit} ({column.format})"
    if len(summary):
        rows = [_HEADINGS, *map(_cells, summary.to_dict("records"))]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        yield ""
        yield from ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows)
        yield "\nTimes are UTC. Coverage: usable values, of those due. Alone: with too few neighbours to compare."
    yield (
        f"{sum(map(len, found.parts)):,} readings give {summary['values'].sum():,} hourly values, "
        f"of which {summary['rejected'].sum():,} are rejected."
    )
    yield from found.notes


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    return (
        *(row[name] for name in ("station", "variable", "unit")),
        *(f"{row[name]:%Y-%m-%d %H:%M}" for name in ("first", "last")),
        f"{row['values']:,}" + f" (every {row['every_hours']} h)" * (row["every_hours"] > 1),
        f"{row['coverage']:.0%}",
        *(f"{row[name]:,}" if row[name] else "-" for name in ("unchecked", "suspect")),
        ", ".join(f"{count:,} {reason}" for reason, count in row["reasons"].items()) or "-",
    )


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write Parquet, or CSV that a spreadsheet opens safely, as the name says."""
    if path.suffix.lower() == ".parquet":
        table.to_parquet(path)
        return
    # Each distinct id and time is spelled once; `to_csv` would take ten times as long.
    spelled: dict[str, Callable[[pd.Index], pd.Index]] = {
        "station": lambda ids: ids.str.replace(FORMULA_START, "'", regex=True),
        "time": lambda times: times.strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    cells = {name: pa.array(column) for name, column in table.round(dict.fromkeys(VARIABLES, DECIMALS)).items()}
    for name, spell in spelled.items():
        codes, distinct = pd.factorize(table[name])
        cells[name] = pa.DictionaryArray.from_arrays(codes, pa.array(spell(distinct), pa.string()))
    arrow_csv.write_csv(pa.table(cells), path)
