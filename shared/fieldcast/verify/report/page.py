"""The report's HTML."""

from collections.abc import Mapping
from importlib.metadata import version
from itertools import groupby
from zoneinfo import ZoneInfo

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from fieldcast.features.history import WINDOW
from fieldcast.superres.backdrop import TABLE_NOTE
from fieldcast.verify.breakdowns import NEAR
from fieldcast.verify.maps import STATIONS
from fieldcast.verify.metrics import TRACE_MM
from fieldcast.verify.report import cells
from fieldcast.verify.report.drawing import data_address
from fieldcast.verify.report.exhibits import Exhibits
from fieldcast.verify.study import Study
from fieldcast.verify.trials import method_settings


def render(study: Study, csv_files: Mapping[str, bytes]) -> str:
    """Return the page. It holds its pictures and its CSV files, and runs no script."""
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"number": cells.number, "spans": _spans}
    region, advised = study.region, study.verdict.method
    return templates.get_template("report.html").render(
        study=study,
        region=region,
        advised=advised,
        settings=method_settings(advised),
        ranking=_ranking(study.verdict.ranking.set_index("method")),
        sections=[Exhibits(region, each, advised) for each in study.findings],
        downloads={name: data_address(data, "text/csv;charset=utf-8") for name, data in csv_files.items()},
        zone=ZoneInfo(region.timezone),
        version=version("fieldcast"),
        facts={
            "near": NEAR,
            "trace": TRACE_MM,
            "window_days": WINDOW.days,
            "stations": STATIONS,
            "table_note": TABLE_NOTE,
            "dem_credit": (region.grid and region.grid.credit) or "",
        },
    )


def _ranking(rows: pd.DataFrame) -> pd.DataFrame:
    return cells.table(
        {
            ("Against the raw model", "gain"): cells.gains(rows, "+.1%"),
            ("Against the raw model", "p"): cells.p_values(rows["p_value"]),
            ("Against the best", "p"): cells.p_values(rows["p_behind_best"]),
        }
    )


def _spans(columns: pd.MultiIndex) -> list[tuple[str, int]]:
    return [(heading, len(list(run))) for heading, run in groupby(columns.get_level_values(0))]
