"""Run the benchmarks named on the command line, or all of them. Exits 1 when a bound is missed."""

import importlib
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table

if __name__ == "__main__":
    every = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    table, missed = Table("", "Figure", "Measured", "Bound", "Detail", box=None), False
    for name in sys.argv[1:] or every:
        print(f"Measuring {name}", file=sys.stderr, flush=True)
        for row in importlib.import_module(f"benchmarks.bench_{name}").measure():
            bounds = [f"{sign} {at:g}" for sign, at in (("≥", row.at_least), ("≤", row.at_most)) if at is not None]
            verdict = "ok" if row.holds else "MISS"
            cells = verdict, row.name, f"{row.value:.4g} {row.unit}", ", ".join(bounds), row.detail
            print("", *cells, sep="  ", file=sys.stderr, flush=True)
            table.add_row(*cells)
            missed |= not row.holds
    Console(width=180, markup=False).print(table)
    sys.exit(missed)
