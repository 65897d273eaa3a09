"""A published forecast as plain files in a folder."""

from pathlib import Path

from pydantic import ValidationError

from fieldcast.products.output_folder import replace_files
from fieldcast.products.spreadsheet import to_csv
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Manifest, MapFile

MANIFEST, STATIONS, PICTURE = "manifest.json", "stations.csv", "map.png"


def export(store: Store, manifest: Manifest, folder: str | Path) -> list[Path]:
    """Write a forecast's files and return them. They replace all of an earlier export's, and nothing else."""
    folder, objects = Path(folder), named_objects(manifest)

    def content(name: str) -> bytes:
        if name == MANIFEST:
            return manifest.model_dump_json(indent=2, include=set(Manifest.model_fields)).encode()
        data = store.get(objects[name])
        return to_csv(from_parquet(data), simulated=manifest.simulated) if name.endswith(".csv") else data

    return replace_files(folder, _names(manifest), content, earlier=_earlier_export(folder), kind="forecast")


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
