"""The application, put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import PlainTextResponse
from fastapi_offline import FastAPIOffline

from fieldcast.serving.reader import Reader
from fieldcast.store.base import Store
from fieldcast_services.api import downloads, edr, pages, places, regions
from fieldcast_services.api.errors import Refusal, answer_failures, outage
from fieldcast_services.api.gate import Gate
from fieldcast_services.api.open_meteo import route as open_meteo
from fieldcast_services.api.settings import ApiSettings

THREADS = 8
"""Each may be decoding a part of a map, so their number bounds the memory beyond the cache."""
ABOUT = "Published forecasts, read-only. Times are UTC unless a request says otherwise. The map page is at [/](./)."


def create_app(store: Store, settings: ApiSettings) -> FastAPI:
    reader = Reader(
        store,
        memory_bytes=settings.memory_mb * 10**6,
        disk_bytes=settings.disk_mb * 10**6,
        outage_grace=settings.outage_grace,
    )
    app = FastAPIOffline(
        title="Fieldcast",
        version=version("fieldcast"),
        description=ABOUT,
        redoc_url=None,
        # Swagger UI would otherwise show a badge from its makers' host.
        swagger_ui_parameters={"validatorUrl": None},
        responses={"4XX": {"model": Refusal}, 503: {"model": Refusal, "description": "The store cannot be read."}},
        lifespan=_watching,
    )
    app.state.reader, app.state.settings = reader, settings
    for module in (open_meteo, regions, places, downloads, edr, pages):
        app.include_router(module.router)
    app.mount("/page", pages.PageFiles(directory=pages.PAGE))
    answer_failures(app)

    @app.get("/healthz", include_in_schema=False)
    async def alive() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz", include_in_schema=False)
    async def ready() -> Response:
        return outage() if reader.catalogue.failure else PlainTextResponse("ok\n")

    app.add_middleware(Gate, settings=settings)
    if not settings.local_only:
        app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_headers=["Authorization", "Range"])
    if settings.token:
        _document_token(app.openapi())
    return app


@asynccontextmanager
async def _watching(app: FastAPI) -> AsyncIterator[None]:
    reader, settings = app.state.reader, app.state.settings

    async def watch() -> None:
        while True:
            await asyncio.sleep(settings.refresh.total_seconds())
            await asyncio.to_thread(reader.catalogue.refresh)

    current_default_thread_limiter().total_tokens = THREADS
    await asyncio.to_thread(reader.catalogue.refresh)
    watcher = asyncio.create_task(watch())
    yield
    watcher.cancel()
    reader.rasters.disk.clear()


def _document_token(openapi: dict[str, Any]) -> None:
    openapi["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    openapi["security"] = [{"token": []}]
