"""Airport reports from the Iowa Environmental Mesonet's ASOS service."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import pandas as pd
from pydantic_settings import SettingsConfigDict

from fieldcast.common.environment import Environment
from fieldcast.common.times import iso
from fieldcast.common.web import WebError, fetch
from fieldcast.errors import SourceUnavailableError
from fieldcast.stations.long_table import ColumnRead
from fieldcast.stations.observations import read_observations
from fieldcast.stations.settings import IemSource, TableSource
from fieldcast.stations.sources.delivery import Deliveries, Delivery, Request, fingerprint, pieces
from fieldcast.tables.files import File

FIELDS = ["tmpf", "dwpf", "relh", "sknt", "gust", "drct", "p01i", "mslp"]
ROUTINE_AND_SPECIAL_REPORTS = [3, 4]
STATIONS_A_REQUEST = 100
TIME_A_REQUEST = timedelta(days=90)


class IemSettings(Environment):
    """The `FIELDCAST_IEM_*` variables."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_IEM_")

    url: str = "https://mesonet.agron.iastate.edu"


def from_iem(source: IemSource, request: Request) -> Deliveries:
    """Yield the reports since each station's cursor. Stations that are equally far share their requests."""
    url, settings = IemSettings.load().url.rstrip("/"), fingerprint(source, "stations")
    by_span: dict[tuple[datetime, datetime], list[str]] = {}
    for station in source.stations or request.listed:
        by_span.setdefault(request.span(request.cursors.get(f"iem/{station}"), settings), []).append(station)
    for (first, last), stations in by_span.items():
        for start in range(0, len(stations), STATIONS_A_REQUEST):
            ids = stations[start : start + STATIONS_A_REQUEST]
            columns = [
                each for piece in pieces(first, last, TIME_A_REQUEST) for each in _fetch(url, source, ids, *piece)
            ]
            keys = [f"iem/{station}" for station in ids]
            cursors = {key: request.advanced(request.cursors.get(key), settings, first, last) for key in keys}
            yield Delivery.of("iem", columns, cursors)


def _fetch(url: str, source: IemSource, ids: list[str], first: datetime, last: datetime) -> Iterator[ColumnRead]:
    # IEM knows the contiguous United States' airports without their K.
    asked = {station.upper().removeprefix("K" * (len(station) == 4)): station for station in ids}
    query = {
        "station": list(asked),
        "data": FIELDS,
        "sts": iso(first),
        "ets": iso(last + timedelta(seconds=1)),
        "tz": "UTC",
        "format": "onlycomma",
        "trace": "T",
        "report_type": ROUTINE_AND_SPECIAL_REPORTS,
    }
    try:
        reply = fetch(f"{url}/cgi-bin/request/asos.py", params=query)
    except WebError as error:
        raise SourceUnavailableError(f"IEM did not deliver: {error}. The next poll asks again.") from None
    if not reply.strip():
        return
    if not reply.startswith(b"station,valid"):
        raise SourceUnavailableError(f"IEM answers {reply[:80]!r} in place of reports. The next poll asks again.")
    settings = TableSource(timezone="UTC", delay=source.delay, rain=source.rain)
    for readings, read_as in read_observations(
        File.of("IEM's reply", reply), settings, pd.Index(list(asked), dtype="str")
    ):
        stations = readings["station"].cat.rename_categories(lambda name: asked.get(name, name))
        yield ColumnRead(readings.assign(station=stations), read_as)
