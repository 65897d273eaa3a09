"""The map page. Its libraries come from the Python packages that ship them."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from fieldcast_services.api.gate import COOKIE
from fieldcast_services.api.settings import ApiSettings

router = APIRouter(include_in_schema=False)

PAGE = Path(__file__).with_name("page")
LIBRARIES = {
    "leaflet.js": ("xstatic-leaflet", "xstatic/pkg/leaflet/data/leaflet.js"),
    "leaflet.css": ("xstatic-leaflet", "xstatic/pkg/leaflet/data/leaflet.css"),
    "plotly.js": ("plotly", "plotly/package_data/plotly.min.js"),
}
SESSION_S = 30 * 24 * 3600


class PageFiles(StaticFiles):
    """A browser must ask whether its copy still holds, or after an upgrade it would mix old scripts with new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


@router.get("/")
def page(request: Request) -> FileResponse:
    settings: ApiSettings = request.app.state.settings
    basemap = "://".join(urlsplit(settings.basemap)[:2]) if settings.basemap else ""
    # Plotly styles its charts inline.
    policy = f"default-src 'self'; img-src 'self' data: {basemap}; style-src 'self' 'unsafe-inline'; base-uri 'none'"
    return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": policy, "Cache-Control": "no-cache"})


@router.get("/libraries/{name}")
def library(request: Request, name: str) -> Response:
    if name not in LIBRARIES:
        raise HTTPException(404)
    headers = {"Cache-Control": "max-age=86400", "Vary": "Accept-Encoding"}
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(_packed(name), media_type=kind, headers=headers | {"Content-Encoding": "gzip"})
    return FileResponse(_path(name), media_type=kind, headers=headers)


@router.get("/v1/session")
def session(request: Request, response: Response) -> dict[str, str | None]:
    """The page's settings. A browser cannot add a header to a tile's request, so a valid token becomes a cookie."""
    settings: ApiSettings = request.app.state.settings
    if settings.token:
        token, secure = settings.token.get_secret_value(), request.url.scheme == "https"
        response.set_cookie(COOKIE, token, SESSION_S, secure=secure, httponly=True, samesite="strict")
    response.headers["Cache-Control"] = "no-store"
    return {"basemap": settings.basemap, "basemap_credit": settings.basemap_credit}


def _path(name: str) -> Path:
    package, file = LIBRARIES[name]
    return Path(str(distribution(package).locate_file(file)))


@cache
def _packed(name: str) -> bytes:
    return gzip.compress(_path(name).read_bytes(), 5)
