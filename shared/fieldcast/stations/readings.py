"""Readings straight from a region's own files, with no store."""

from collections.abc import Iterator

import pandas as pd

from fieldcast.errors import InputError
from fieldcast.region import Region
from fieldcast.stations.ids import positions
from fieldcast.stations.long_table import ColumnRead, combine
from fieldcast.stations.observations import read_observations
from fieldcast.stations.settings import FileSource
from fieldcast.stations.station_list import read_station_list
from fieldcast.tables.files import matching, read_file


def read_local_readings(region: Region) -> pd.DataFrame:
    """Return the readings in the region's files. Of two for one station, variable and time, the later row counts."""
    listed = read_station_list(region).index
    sources = [source for source in region.observations if isinstance(source, FileSource)]
    readings = combine([column.readings for source in sources for column in read_source(source, listed)])
    require_listed_station([readings], listed, ", ".join(str(source.path) for source in sources))
    return readings


def read_source(source: FileSource, listed: pd.Index) -> Iterator[ColumnRead]:
    """Yield each variable of each file."""
    for path in matching(source.path):
        yield from read_observations(read_file(path), source, listed)


def require_listed_station(readings: list[pd.DataFrame], listed: pd.Index, name: str) -> None:
    """Refuse readings that are all of unlisted stations. Some may be: that is how a station is retired."""
    ids = sorted({name for table in readings if len(table) for name in table["station"].cat.categories})
    if ids and (positions(ids, listed) < 0).all():
        raise InputError(
            f"{name}: no reading is of a listed station. The readings have ids like {ids[0]!r}, and the station list "
            f'like {listed[0]!r}; make them agree, or name the column of ids with columns = {{ station = "…" }}.'
        )
