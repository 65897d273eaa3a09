"""A report's folder: report.html, and a CSV file for each of its tables."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fieldcast.errors import InputError
from fieldcast.products.export import FORMULA_START
from fieldcast.verify.report.page import render
from fieldcast.verify.study import Study

PAGE = "report.html"
_SIGNATURE = '<meta name="generator" content="Fieldcast'
_CSV_LINK = re.compile(r'<a download="(\w+\.csv)"')


def check_folder(folder: Path) -> list[Path]:
    """Return an earlier report's files in a folder, and refuse one that holds other files and no report."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --output takes a folder, which gets {PAGE} and its CSV files.")
    page = folder / PAGE
    if page.is_file() and _SIGNATURE in (text := page.read_text("utf-8", "replace")):
        return [folder / name for name in _CSV_LINK.findall(text)]
    if page.exists() or any(folder.glob("*.csv")):
        raise InputError(f"{folder} holds files that a report could overwrite; choose a new folder with --output.")
    return []


def write_report(study: Study, folder: Path) -> Path:
    """Write a report in place of any earlier one, and return its page."""
    files = {f"{name}.csv": _csv(table, simulated=study.region.simulated) for name, table in study.tables.items()}
    files = {PAGE: render(study, files).encode()} | files
    earlier = check_folder(folder)
    for path in (folder / name for name in files if name != PAGE):
        if path.exists() and path not in earlier:
            raise InputError(f"{path} is not from an earlier report, and this one would overwrite it; move it.")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
        for name, data in files.items():
            Path(draft, name).write_bytes(data)
        # Old tables go before the page changes and new ones come after, so no interruption leaves a mixture.
        for path in earlier:
            path.unlink(missing_ok=True)
        for name in files:
            Path(draft, name).replace(folder / name)
    return folder / PAGE


def _csv(table: pd.DataFrame, *, simulated: bool) -> bytes:
    # A station's name or group comes from a user, and a spreadsheet must not run it.
    texts = {
        name: table[name].astype(str).str.replace(FORMULA_START, "'", regex=True)
        for name in {"station", "key"} & {*table}
    }
    table = table.assign(**texts, **({"simulated": True} if simulated else {}))
    text: str = table.to_csv(index=False, float_format="%.6g", date_format="%Y-%m-%dT%H:%M:%SZ", lineterminator="\n")
    return text.encode()
