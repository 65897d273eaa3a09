"""`fieldcast demo`: the real pipeline on a simulated region, with no network."""

import shlex
import shutil
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from fieldcast.backbones.machine import require
from fieldcast.errors import InputError
from fieldcast.sections import suggestion
from fieldcast.simulation.region import LAST_RUN, write_simulated_region
from fieldcast_schemas.manifest import Manifest
from fieldcast_services.commands.forecast import forecast

REGIONS: dict[str, dict[str, Any]] = {
    "gfs": {"days": 45, "stations": 36, "leads": 36, "cells": 196, "fields": 8},
    "hrrr": {
        "days": 7,
        "stations": 36,
        "leads": 18,
        "cells": 196,
        "runs_per_day": 24,
        # Late enough for 18 leads to span the night.
        "last_run": LAST_RUN + timedelta(hours=8),
        "targets": ["temperature", "wind_speed", "precipitation"],
        "backbone": "lstm",
    },
}
MARKER = "README.txt"
ABOUT = """\
Written by `fieldcast demo`. The hills are real; the weather, the model runs and the stations are SIMULATED.

inputs/    what a user would bring: region.toml, GRIB2 runs, a station list, readings and a DEM
store/     what Fieldcast keeps: history, the trained model and published forecasts
forecast/  map.png, stations.csv and GeoTIFFs

Running the demo again replaces its own files in all three.
"""


def demo(
    folder: str | Path = "fieldcast-demo", *, source: str = "gfs", report: Callable[[str], None] = lambda _: None
) -> Manifest:
    """Write a simulated region, train on it and forecast its last run.

    Args:
        folder: Gets inputs/, store/ and forecast/. It must be new, empty, or an earlier demo's.
        source: gfs, or hrrr for hourly runs, a mesonet and the lstm backbone, which needs the torch extra.
        report: Is given each line for the user.
    """
    if (settings := REGIONS.get(source := source.lower())) is None:
        raise InputError(f"The demo has no source '{source}'; {suggestion(source, list(REGIONS))}")
    if "backbone" in settings:
        require("torch", f"The {source} demo")
    folder = Path(folder)
    _claim(folder)
    report(
        f"Simulating {settings['days']} days of model runs and {settings['stations']} stations in {folder / 'inputs'}"
    )
    region = write_simulated_region(folder / "inputs", name="demo", source=source, **settings)
    report("Checking the readings, training, and forecasting the last run")
    if source == "gfs":
        # So that the map page has a forecast to score.
        forecast(region, run=LAST_RUN - timedelta(days=1), store=folder / "store")
    # Its own store, so that made-up history never lands in the one that FIELDCAST_STORE names.
    manifest = forecast(region, output=folder / "forecast", store=folder / "store")
    report(
        f"\nOpen {folder / 'forecast' / 'map.png'}: the raw model beside the corrected map. The weather is SIMULATED.\n"
        "stations.csv and the GeoTIFFs beside it hold every hour, with its 10 % and 90 % bounds.\n"
        "For a place of your own: fieldcast init --bbox WEST,SOUTH,EAST,NORTH\n\n"
        f"To open the map page:\n  {_program()} serve --store {shlex.quote(str(folder / 'store'))}"
    )
    return manifest


def _program() -> str:
    """After `make demo` the program is in an environment that the user's shell has not activated."""
    program = Path(sys.executable).with_name("fieldcast")
    return shlex.quote(str(program.relative_to(Path.cwd()) if program.is_relative_to(Path.cwd()) else program))


def _claim(folder: Path) -> None:
    marker = folder / MARKER
    ours = marker.is_file() and marker.read_bytes().startswith(ABOUT.partition(".")[0].encode())
    if folder.exists() and not ours and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds files that are not the demo's; choose a new folder with --output.")
    if (folder / "store" / "demo").exists():
        shutil.rmtree(folder / "store" / "demo")
    # The other source's runs would be read beside this one's.
    for run in folder.glob("inputs/grib/simulated.*.grib2"):
        run.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_text(ABOUT, encoding="utf-8")
