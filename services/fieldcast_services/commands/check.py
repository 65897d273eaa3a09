"""`fieldcast check`: read every input of a region, and report what quality control makes of the readings."""

from collections.abc import Callable
from datetime import UTC, datetime
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fieldcast.common.times import iso
from fieldcast.errors import InputError
from fieldcast.frost.fields import read_fields
from fieldcast.nwp.runs import source_of
from fieldcast.nwp.source import LocalSource
from fieldcast.region import Region, load_region
from fieldcast.stations.hourly import flagged_readings
from fieldcast.stations.report import report_lines, write_table
from fieldcast.stations.station_list import read_station_list
from fieldcast.stations.survey import Survey, accepted_by_hour, survey
from fieldcast.store.opening import open_store
from fieldcast.terrain.ground import build_terrain, station_sites


def check(
    region: str | Path | Region,
    *,
    output: str | Path | None = None,
    flags: str | Path | None = None,
    plot: str | Path | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Survey:
    """Read a region's inputs, and store nothing. SensLog and IEM are asked for their last week.

    Args:
        region: A region, or its file.
        output: A .csv or .parquet for the hourly table: station, time and each variable, with rejected values empty.
        flags: A .csv or .parquet for every reading, with its flag, the reason, and the checks that were not possible.
        plot: A .png for the plot. With no readings there is none.
        report: Is given each line for the user.
    """
    region = region if isinstance(region, Region) else load_region(region)
    for path, suffixes in ((output, (".csv", ".parquet")), (flags, (".csv", ".parquet")), (plot, (".png",))):
        if path:
            _refuse_unsuitable(region, Path(path), suffixes)
    if output and flags and Path(output).resolve() == Path(flags).resolve():
        raise InputError(f"{output} cannot hold both the hourly table and the flags; choose two names.")
    # Terrain that has to be downloaded is no input of the user's.
    terrain = build_terrain(region.grid) if region.grid and region.grid.dem else None
    fields = read_fields(region.frost.fields, terrain).features if region.frost.fields and terrain else []
    stations = station_sites(region, read_station_list(region), terrain)
    forecasts = _forecasts(region)
    found = survey(region, stations, datetime.now(UTC))
    report(f"Region {region.name}{' (SIMULATED DATA)' * region.simulated}: {len(stations):,} stations. {forecasts}")
    if terrain:
        heights = pd.Series(terrain.elevation.ravel())
        report(f"Terrain: {heights.count():,} cells, from {heights.min():.0f} to {heights.max():.0f} m.")
    if fields:
        report(f"Fields: {len(fields):,}, all on the map.")
    report("\n".join(report_lines(found)))
    if output:
        _write_table(Path(output), accepted_by_hour(found.hourly), region)
    if flags:
        _write_table(Path(flags), flagged_readings(found.parts, stations, found.variables), region)
    if plot := plot if len(found.summary) else None:
        from fieldcast.stations.picture import draw_survey

        _write(Path(plot), lambda draft: draft.write_bytes(draw_survey(region, found)))
    for path in filter(None, (output, flags, plot)):
        report(f"Wrote {path}")
    return found


def _refuse_unsuitable(region: Region, path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}; give a name that ends in {' or '.join(suffixes)}.")
    sections = (region.forecast, region.stations, *region.observations)
    inputs = [given.resolve() for each in sections if isinstance(given := getattr(each, "path", None), Path)]
    whole = path.resolve()
    if any(given in (whole, whole.parent) or fnmatch(str(whole), str(given)) for given in inputs):
        raise InputError(f"{path} would replace an input of the region, or be taken for one; write it elsewhere.")


def _forecasts(region: Region) -> str:
    source = source_of(region)
    if not isinstance(source, LocalSource):
        return f"Forecasts come from the {region.forecast.source.upper()} archive, which was not asked."
    held = source.held()
    with TemporaryDirectory() as scratch:
        newest = source.read(open_store(scratch), held[-1])
    lacking = [*newest.missing_predictors, *(f"lead {lead}" for lead in newest.missing_leads)]
    return (
        f"Forecast runs: {len(held):,}, from {iso(held[0])} to {iso(held[-1])}. "
        f"Valid times in the newest: {len(newest.valid_times)}{'; it lacks ' * bool(lacking)}{', '.join(lacking)}."
    )


def _write_table(path: Path, table: pd.DataFrame, region: Region) -> None:
    _write(path, partial(write_table, table.assign(simulated=True) if region.simulated else table))


def _write(path: Path, write: Callable[[Path], object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        write(draft := Path(folder, path.name))
        draft.replace(path)
