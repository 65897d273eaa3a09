"""OGC API - Environmental Data Retrieval: a collection for each region's hours, and one for its nights."""

import re
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from fieldcast.common.times import as_utc, iso
from fieldcast.errors import InputError, NotPublishedError
from fieldcast.nwp.geometry import around
from fieldcast.serving.catalogue import Latest
from fieldcast.serving.reader import Reader
from fieldcast_services.api import coverages
from fieldcast_services.api.open_meteo.query import MOST_POINTS
from fieldcast_services.api.shared import Reading, as_json

router = APIRouter(prefix="/edr", tags=["OGC EDR"])

NIGHTS = ":nights"
"""No region's name has a colon."""
JSON, COVERAGE_JSON = "application/json", "application/vnd.cov+json"
CONFORMS_TO = [
    "http://www.opengis.net/spec/ogcapi-common-1/1.0/conf/core",
    "http://www.opengis.net/spec/ogcapi-common-2/1.0/conf/collections",
    *(
        f"http://www.opengis.net/spec/ogcapi-edr-1/1.1/conf/{part}"
        for part in ("core", "collections", "json", "covjson")
    ),
]
GREGORIAN = "http://www.opengis.net/def/uom/ISO-8601/0/Gregorian"
_WKT = re.compile(r"\s*(MULTI)?POINT\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)


@router.get("/", include_in_schema=False)
@router.get("")
def landing_page(request: Request) -> dict[str, Any]:
    """Give this address to an EDR client."""
    links = [
        _link(request, "edr", "self"),
        _link(request, "edr/conformance", "conformance"),
        _link(request, "edr/collections", "data"),
        # The type by which clients look for the document.
        _link(request, "openapi.json", "service-desc", "application/vnd.oai.openapi+json;version=3.0"),
        _link(request, "docs", "service-doc", "text/html"),
    ]
    return {"title": "Fieldcast", "description": "Station-corrected weather forecasts", "links": links}


@router.get("/conformance")
def conformance() -> dict[str, list[str]]:
    return {"conformsTo": CONFORMS_TO}


@router.get("/collections")
def collections(request: Request, reader: Reading) -> dict[str, Any]:
    names = [
        name + suffix
        for name, latest in reader.catalogue.regions().items()
        for suffix in ("", *[NIGHTS] * bool(latest.forecast.manifest.frost))
    ]
    found = [collection(request, reader, name) for name in names]
    return {"links": [_link(request, "edr/collections", "self")], "collections": found}


@router.get("/collections/{collection}")
def collection(request: Request, reader: Reading, collection: str) -> dict[str, Any]:
    latest, nightly = _named(reader, collection)
    manifest, path = latest.forecast.manifest, f"edr/collections/{quote(collection)}"
    times = [iso(each) for each in reader.timeline(latest.forecast).axis(nightly=nightly).times]
    position = _link(request, f"{path}/position", "data", COVERAGE_JSON)
    query = {"query_type": "position", "output_formats": ["CoverageJSON"], "default_output_format": "CoverageJSON"}
    what = "Each night's minimum and frost probabilities, by the night's end" if nightly else "Forecasts"
    return {
        "id": collection,
        "title": manifest.region + ", nights" * nightly,
        "description": f"{what}, from {manifest.source.upper()}." + " SIMULATED." * manifest.simulated,
        "links": [_link(request, path, "self"), position],
        "extent": {
            "spatial": {"bbox": [_extent(reader, latest)], "crs": coverages.CRS84},
            "temporal": {"interval": [times[:1] + times[-1:]], "values": times, "trs": GREGORIAN},
        },
        "data_queries": {"position": {"link": position | {"variables": query}}},
        "crs": [coverages.CRS84],
        "output_formats": ["CoverageJSON"],
        "parameter_names": coverages.described(coverages.parameters(latest.forecast, nightly=nightly)),
    }


@router.get(
    "/collections/{collection}/position",
    response_class=Response,
    responses={200: {"content": {COVERAGE_JSON: {}}}, 204: {"description": "No forecast covers these times."}},
)
def position(
    reader: Reading,
    collection: str,
    coords: Annotated[str, Query(description="`POINT(lon lat)` or `MULTIPOINT((lon lat), ...)`.")],
    names: Annotated[str, Query(alias="parameter-name", description="With commas. Default: all.")] = "",
    parameter_names: Annotated[str, Query(include_in_schema=False)] = "",  # As OWSLib spells it.
    when: Annotated[str, Query(alias="datetime", description="A time, or `start/end` with `..` for open.")] = "",
    crs: str = coverages.CRS84,
    f: str = "CoverageJSON",
) -> Response:
    """A time series at each point, as CoverageJSON. The default time is from the latest run on."""
    if f.lower() not in ("coveragejson", "covjson", "json") or not crs.upper().endswith("CRS84"):
        raise InputError("Only f=CoverageJSON and crs=CRS84 are offered.")
    latest, nightly = _named(reader, collection)
    chosen = coverages.parameters(latest.forecast, nightly=nightly, names=names or parameter_names)
    several, points = _points(coords)
    places = [reader.locate(lat, lon, latest.forecast.manifest.region) for lon, lat in points]
    line = reader.timeline(latest.forecast, *_interval(when))
    if not line.axis(nightly=nightly).steps:
        return Response(status_code=204)
    found = [coverages.coverage(reader, place, line, chosen, nightly=nightly) for place in places]
    return as_json(coverages.collected(found) if several else found[0], COVERAGE_JSON)


def _named(reader: Reader, collection: str) -> tuple[Latest, bool]:
    latest, nightly = reader.catalogue.latest(collection.removesuffix(NIGHTS)), collection.endswith(NIGHTS)
    if nightly and not latest.forecast.manifest.frost:
        raise NotPublishedError(f"The latest forecast of '{latest.forecast.manifest.region}' covers no night.")
    return latest, nightly


def _extent(reader: Reader, latest: Latest) -> list[float]:
    if ground := latest.forecast.manifest.ground:
        west, south, east, north = ground.bbox
        return [west, south, east - 360 * (east > 180), north]
    sites = reader.stations(latest.forecast)
    lat, lon = sites["lat"].to_numpy(), sites["lon"].to_numpy()
    eastward = around(lon[0], lon)
    return [float(edge) for edge in (lon[eastward.argmin()], lat.min(), lon[eastward.argmax()], lat.max())]


def _points(coords: str) -> tuple[bool, list[tuple[float, float]]]:
    try:
        multi, inside = match.groups() if (match := _WKT.fullmatch(coords)) else ("", "")
        pairs = (point.strip(" ()").split() for point in inside.split(","))
        points = [(float(lon), float(lat)) for lon, lat in pairs]
    except ValueError:
        points = []
    if not (
        0 < len(points) <= (MOST_POINTS if multi else 1) and all(abs(x) <= 180 and abs(y) <= 90 for x, y in points)
    ):
        raise InputError(f"coords must be POINT(lon lat), or a MULTIPOINT of up to {MOST_POINTS} points, in degrees.")
    return bool(multi), points


def _interval(when: str) -> tuple[datetime | None, datetime | None]:
    start, slash, end = when.partition("/")
    try:
        # The plus of an offset arrives as a space where a client did not escape it.
        texts = (re.sub(r"(?<=T)([\d:.]+) (?=\d)", r"\1+", text) for text in (start, end if slash else start))
        first, last = (None if text in ("", "..") else as_utc(text) for text in texts)
    except OverflowError:
        raise InputError("datetime is out of range.") from None
    if first and last and last < first:
        raise InputError("datetime ends before it starts.")
    return first, last


def _link(request: Request, path: str, rel: str, kind: str = JSON) -> dict[str, Any]:
    return {"href": f"{request.base_url}{path}", "rel": rel, "type": kind}
