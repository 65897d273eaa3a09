"""Which runs each file of a forecast table holds. The store remembers that, so only new and changed files are read."""

from collections import defaultdict
from datetime import datetime
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import pandas as pd
from cachetools import LRUCache

from fieldcast.common.arrays import Ints
from fieldcast.common.fingerprints import fingerprint
from fieldcast.common.progress import progress
from fieldcast.errors import InputError
from fieldcast.nwp.table import as_forecasts, forecast_paths, read_forecast_file, read_forecast_table, without_repeats
from fieldcast.region import Region
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.base import Store
from fieldcast_schemas.base import Record, UtcTime

KIND = "tables"
_Digests = dict[str, dict[datetime, str]]


class Contents(Record):
    """Losing it costs only time."""

    files: dict[str, dict[UtcTime, str]]
    """By the state of a file and of the settings that it is read with: a digest of its rows of each run."""


class _Parsed(NamedTuple):
    rows: pd.DataFrame
    runs: dict[datetime, Ints]


class TableFiles:
    """A table's files as they are at one moment. It keeps those that it had to read."""

    def __init__(
        self, region: Region, store: Store | None, listed: pd.Index, states: dict[Path, str], earlier: _Digests
    ) -> None:
        self.states, self._region, self._listed = states, region, listed
        self._parsed: dict[Path, _Parsed] = {}
        known = _remembered(region, store) if store else {}
        unknown = [path for path, state in states.items() if state not in known and state not in earlier]
        found = (
            earlier
            | known
            | {states[path]: self._digests(path) for path in progress(unknown, "Reading forecast tables")}
        )
        runs: dict[datetime, dict[Path, str]] = defaultdict(dict)
        for path, state in states.items():
            for init_time, digest in found[state].items():
                runs[init_time][path] = digest
        self.runs = dict(sorted(runs.items()))
        """The files of each run, with their digests of it."""
        # These raise the errors that say why there is no run, and where two files contradict each other.
        if not runs:
            read_forecast_table(region)
        for init_time in {time for path in unknown for time in found[states[path]] if len(runs[time]) > 1}:
            self.rows(init_time)
        self.digests = {state: found[state] for state in states.values()}
        if store and known.keys() != self.digests.keys():
            _remember(region, store, Contents(files=self.digests))

    def rows(self, init_time: datetime) -> pd.DataFrame:
        """Return a run, as `read_forecast_table` has it."""
        parts = []
        for path in self.runs[init_time]:
            rows, runs = self._parse(path)
            if init_time not in runs:
                raise InputError(f"{path} changed while it was read; try again.")
            parts.append(rows.take(runs[init_time]))
        return as_forecasts(
            parts[0] if len(parts) == 1 else without_repeats(pd.concat(parts, ignore_index=True)), self._listed
        )

    def _digests(self, path: Path) -> dict[datetime, str]:
        # By content, so that appending today's run to a file leaves the stored ones as they are.
        rows, runs = self._parse(path)
        rows = as_forecasts(rows, self._listed)
        hashes = pd.util.hash_pandas_object(rows, index=False).to_numpy()
        return {time: fingerprint(list(rows), sha256(hashes[own]).hexdigest()) for time, own in runs.items()}

    def _parse(self, path: Path) -> _Parsed:
        if path not in self._parsed:
            rows = read_forecast_file(self._region, path, self._listed)
            rows = without_repeats(rows[rows["station"] >= 0])
            runs = {time.to_pydatetime(): own for time, own in rows.groupby("init_time").indices.items()}
            self._parsed[path] = _Parsed(rows, runs)
        return self._parsed[path]


def _remembered(region: Region, store: Store) -> _Digests:
    key = store.last_key(f"{region.name}/{KIND}")
    return contents.files if key and (contents := store.find(key, Contents)) else {}


def _remember(region: Region, store: Store, contents: Contents) -> None:
    written = store.put(f"{region.name}/{KIND}/contents", ".json", contents.model_dump_json().encode()).key
    for key in set(store.keys(f"{region.name}/{KIND}")) - {written}:
        store.delete(key)


_LATEST: LRUCache[tuple[str, str | None], TableFiles] = LRUCache(16)
_LOCK = Lock()


def table_files(region: Region, store: Store | None) -> TableFiles:
    """Return a region's files as they are now."""
    listed, settings = read_station_list(region).index, region.forecast.model_dump_json(exclude={"latency"})
    reading = fingerprint(version("fieldcast"), settings, region.targets, list(listed))
    found = {path: path.stat() for path in forecast_paths(region)}
    # A copy can keep a file's size and date, but not its ctime.
    states = {
        path: fingerprint(reading, path, each.st_size, each.st_mtime_ns, each.st_ctime_ns)
        for path, each in found.items()
    }
    key = region.name, store.location if store else None
    with _LOCK:
        files = _LATEST.get(key)
    if files is None or files.states != states:
        # Another replica may have written what the store remembers, of copies of its own.
        files = TableFiles(region, store, listed, states, files.digests if files else {})
        with _LOCK:
            _LATEST[key] = files
    return files
