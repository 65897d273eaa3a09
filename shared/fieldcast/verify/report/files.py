"""A report's folder: report.html, and a CSV file for each of its tables."""

import re
from pathlib import Path

from fieldcast.errors import InputError
from fieldcast.products.output_folder import replace_files
from fieldcast.products.spreadsheet import to_csv
from fieldcast.verify.report.page import render
from fieldcast.verify.study import Study

PAGE = "report.html"
_SIGNATURE = '<meta name="generator" content="Fieldcast'
_CSV_LINK = re.compile(r'<a download="(\w+\.csv)"')


def check_folder(folder: Path) -> list[str]:
    """Return an earlier report's files in a folder, and refuse one that holds other files and no report."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --output takes a folder, which gets {PAGE} and its CSV files.")
    page = folder / PAGE
    if page.is_file() and _SIGNATURE in (text := page.read_text("utf-8", "replace")):
        return [PAGE, *_CSV_LINK.findall(text)]
    if page.exists() or any(folder.glob("*.csv")):
        raise InputError(f"{folder} holds files that a report could overwrite; choose a new folder with --output.")
    return []


def write_report(study: Study, folder: Path) -> Path:
    """Write a report in place of any earlier one, and return its page."""
    files = {
        f"{name}.csv": to_csv(table, simulated=study.region.simulated, float_format="%.6g")
        for name, table in study.tables.items()
    }
    files = {PAGE: render(study, files).encode()} | files
    return replace_files(folder, list(files), files.__getitem__, earlier=check_folder(folder), kind="report")[0]
