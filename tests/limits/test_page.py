"""docs/limits.md has a row for each limit, with the code's own figures."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from fieldcast.backbones.tabpfn import MOST_CPU_QUERIES
from fieldcast.common import web
from fieldcast.issuing import announcement
from tests.limits.capped import LIMITS

PAGE = Path(__file__).parents[2] / "docs/limits.md"
SCALES = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "kB": 1e3, "MB": 1e6, "GB": 1e9, "million": 1e6, "billion": 1e9}
TESTED_ELSEWHERE = {
    "Requests to NOMADS and to IEM": list(web.REQUESTS_PER_MINUTE.values()),
    "The slowest reply": [web.SLOWEST_BYTES_PER_S],
    "A message on `forecasts`": [announcement.MAX_MESSAGE_BYTES],
    "Forecasts that TabPFN makes at once on a CPU": [MOST_CPU_QUERIES],
}


def figures(cell):
    return [
        int(digits.replace(",", "")) * SCALES.get(word, 1) for digits, word in re.findall(r"(\d[\d,]*) ?(\w*)", cell)
    ]


def stated():
    tables = PAGE.read_text("utf-8").partition("## What has no limit")[0]
    rows = re.findall(r"^\| (.+?) \| (.+?) \|", tables, re.MULTILINE)
    return {name: figures(cell) for name, cell in rows if cell != "Limit"}


@pytest.mark.parametrize(
    ("stations", "years", "cells"), [(360, 3, 40_000), (36, 30, 40_000), (36, 3, 400_000), (127, 3, 1_300_000)]
)
def test_ten_times_the_usual_size_and_new_york_state_are_within_the_limits(stations, years, cells):
    hours, leads = years * 8766, 48
    rows = 4 * hours * stations
    needs = {
        "A table's file, packed or unpacked": 60 * rows,
        "Rows × columns": 10 * rows,
        "Stations with readings × different hours": stations * hours,
        "Runs × leads × stations": hours / 6 * leads * stations,
        "Cells of a map": cells,
        "Cells × leads of a map": cells * leads,
    }
    assert [name for name, need in needs.items() if need > stated()[name][0]] == []


def test_the_page_and_the_code_have_the_same_limits():
    for module in Path(__file__).parent.glob("test_*.py"):
        import_module(f"tests.limits.{module.stem}")
    assert stated() == LIMITS | TESTED_ELSEWHERE
