"""What the routes share."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Depends, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from fieldcast.serving.cache import ColdError, if_warm
from fieldcast.serving.catalogue import Latest
from fieldcast.serving.forecast import Forecast
from fieldcast.serving.reader import Reader

T = TypeVar("T")


async def _reader(request: Request) -> Reader:
    reader: Reader = request.app.state.reader
    return reader


Reading = Annotated[Reader, Depends(_reader)]


async def _latest(reader: Reading, region: str) -> Latest:
    return reader.catalogue.latest(region)


def _run(
    reader: Reading, region: str, run: Annotated[str, Path(description="A forecast's id, or `latest`.")]
) -> Forecast:
    return reader.catalogue.run(region, run)


OfRegion = Annotated[Latest, Depends(_latest)]
OfRun = Annotated[Forecast, Depends(_run)]
Latitude = Annotated[float, Query(ge=-90, le=90)]
Longitude = Annotated[float, Query(ge=-180, le=180)]


async def quickly(work: Callable[..., T], *arguments: Any) -> T:
    """Answer on the event loop if the caches suffice, which takes less time than the way to a thread and back."""
    try:
        return if_warm(work, *arguments)
    except ColdError:
        return await run_in_threadpool(work, *arguments)


def as_json(content: Any, media_type: str = "application/json") -> Response:
    """Arrays become lists, and NaN becomes null."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z), media_type=media_type)
