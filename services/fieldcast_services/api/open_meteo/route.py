"""The point query. It is the busiest route, so it reads its parameters itself, which is quicker than FastAPI's way."""

import time
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from fieldcast.serving.reader import Reader
from fieldcast.serving.timeline import RELIST_S
from fieldcast_services.api.models import origin
from fieldcast_services.api.open_meteo.plan import Plan, plan
from fieldcast_services.api.open_meteo.query import Options, Points, openapi_parameters, parse
from fieldcast_services.api.shared import as_json, quickly

router = APIRouter(tags=["Open-Meteo"])


@router.get("/v1/forecast", openapi_extra={"parameters": openapi_parameters()})
async def forecast(request: Request) -> Response:
    """The forecast at a point, in Open-Meteo's shape and units. `fieldcast` says where it comes from."""
    points, options = parse(request.query_params.multi_items())
    reader = request.app.state.reader
    if len(points.latitude) > 1:
        return await run_in_threadpool(_reply, reader, points, options)
    return await quickly(_reply, reader, points, options)


def _reply(reader: Reader, points: Points, options: Options) -> Response:
    replies = [_at(reader, lat, lon, options) for lat, lon in zip(points.latitude, points.longitude, strict=True)]
    return as_json(replies if replies[1:] else replies[0])


def _at(reader: Reader, lat: float, lon: float, options: Options) -> dict[str, Any]:
    start, place = time.perf_counter(), reader.locate(lat, lon, options.region)
    latest = place.latest.forecast

    def load() -> tuple[Plan, int]:
        made = plan(reader, latest, options, datetime.now(UTC))
        return made, made.bytes

    laid_out = reader.memory.get((latest.key, options, time.time() // RELIST_S), load)
    sections: dict[str, Any] = {}
    for section in laid_out.sections:
        sections |= section.at(reader, laid_out.line, place)
    return {
        "latitude": place.lat,
        "longitude": place.lon,
        "generationtime_ms": round(1000 * (time.perf_counter() - start), 3),
        **laid_out.zone,
        "elevation": round(place.elevation, 1),
        **sections,
        "fieldcast": origin(place, laid_out.line),
    }
