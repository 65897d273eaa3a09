"""A published forecast as plain files in a folder."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from pydantic import ValidationError

from fieldcast.errors import InputError
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast.times import iso
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Manifest, MapFile

MANIFEST, STATIONS, PICTURE = "manifest.json", "stations.csv", "map.png"
DECIMALS = 3
# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_START = r"^(?=[=+\-@\t\r])(?![+-]?[\d.]+$)"


def export(store: Store, manifest: Manifest, folder: str | Path) -> list[Path]:
    """Write a forecast's files and return them. They replace all of an earlier export's, and nothing else."""
    folder = Path(folder)
    earlier = _earlier_export(folder)
    for name in sorted(set(_names(manifest)) - earlier):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} is not from an earlier forecast, and this one would overwrite it; "
                "choose another output folder, or move the file."
            )
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
        for name, data in _contents(store, manifest):
            Path(draft, name).write_bytes(data)
        # Old files go before the manifest changes and new ones come after, so no interruption leaves a mixture.
        for name in earlier - {MANIFEST}:
            (folder / name).unlink(missing_ok=True)
            # QGIS keeps a raster's statistics here, and would colour the new map by them.
            (folder / f"{name}.aux.xml").unlink(missing_ok=True)
        return [Path(draft, name).replace(folder / name) for name in _names(manifest)]


def stations_csv(forecasts: pd.DataFrame, *, simulated: bool) -> bytes:
    """Return a table of stations or fields as CSV that a spreadsheet opens safely, with ISO times."""
    names = forecasts.columns.intersection(["station", "field"])
    table = forecasts.assign(
        **{key: forecasts[key].astype(str).str.replace(FORMULA_START, "'", regex=True) for key in names}
    )
    for name in table.select_dtypes("datetimetz"):
        table[name] = table[name].map({time: iso(time) for time in table[name].dropna().unique()})
    if simulated:
        table["simulated"] = True
    text: str = table.to_csv(index=False, float_format=f"%.{DECIMALS}f", lineterminator="\n")
    return text.encode()


def _contents(store: Store, manifest: Manifest) -> Iterator[tuple[str, bytes]]:
    yield MANIFEST, manifest.model_dump_json(indent=2, include=set(Manifest.model_fields)).encode()
    for name, ref in named_objects(manifest).items():
        data = store.get(ref)
        yield name, stations_csv(from_parquet(data), simulated=manifest.simulated) if name.endswith(".csv") else data


def named_objects(manifest: Manifest) -> dict[str, ObjectRef]:
    """Return a forecast's objects by their names as files. Tables are stored as Parquet, and named as CSV."""
    named = {STATIONS: manifest.stations, PICTURE: manifest.picture, "scores.csv": manifest.scores}
    if frost := manifest.frost:
        named |= {"nights.csv": frost.stations, "fields.csv": frost.fields}
    maps = {_map_name(entry): entry.file for entry in manifest.all_maps()}
    return {name: ref for name, ref in named.items() if ref} | maps


def _names(manifest: Manifest) -> list[str]:
    return [MANIFEST, *named_objects(manifest)]


def _map_name(entry: MapFile) -> str:
    # A manifest in the folder may have been edited, and must not name a file outside it.
    return Path(f"{entry.variable}{'' if entry.statistic == 'value' else f'_{entry.statistic}'}.tif").name


def _earlier_export(folder: Path) -> set[str]:
    try:
        return set(_names(Manifest.model_validate_json((folder / MANIFEST).read_bytes())))
    except (FileNotFoundError, ValidationError):
        return set()
