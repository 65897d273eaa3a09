"""What every request passes: its limits, who may read, and the headers that keep a browser safe."""

import time
from hmac import compare_digest
from urllib.parse import urlsplit

from prometheus_client import Histogram
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fieldcast_services.api.errors import refusal
from fieldcast_services.api.settings import ApiSettings, is_loopback

MAX_ADDRESS_BYTES = 8192
GUARDED = ("/v1/", "/edr")
"""The page, its libraries, the docs and the health checks hold no data."""
COOKIE = "fieldcast_token"
HEADERS = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"strict-origin")]
REQUEST_SECONDS = Histogram(
    "fieldcast_api_request_seconds", "Until the reply starts", ["status"], buckets=(0.002, 0.01, 0.1, 1, 10)
)


class Gate:
    """Plain ASGI, which costs a point query next to nothing."""

    def __init__(self, app: ASGIApp, settings: ApiSettings) -> None:
        self.app, self.local_only = app, settings.local_only
        self.token = settings.token.get_secret_value().encode() if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start = time.perf_counter()

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
                REQUEST_SECONDS.labels(message["status"]).observe(time.perf_counter() - start)
            await send(message)

        return await (self._refusal(HTTPConnection(scope)) or self.app)(scope, receive, with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        scope = request.scope
        if len(scope["path"]) + len(scope["query_string"]) > MAX_ADDRESS_BYTES:
            return refusal(414, f"The address is over the limit of {MAX_ADDRESS_BYTES:,} bytes.")
        # A web page elsewhere can point its own name at this machine, and would then count as the same origin.
        if self.local_only and not _names_this_machine(request.headers.get("host", "")):
            return refusal(403, "This server answers only as localhost. Give it FIELDCAST_API_TOKEN, or --public.")
        if self.token and scope["path"].startswith(GUARDED) and not compare_digest(_token_of(request), self.token):
            reason = "A valid token is needed: send `Authorization: Bearer TOKEN`, or add `apikey=TOKEN`."
            return refusal(401, reason, {"WWW-Authenticate": "Bearer"})
        return None


def _names_this_machine(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _token_of(request: HTTPConnection) -> bytes:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    given = bearer if scheme.lower() == "bearer" else request.query_params.get("apikey") or request.cookies.get(COOKIE)
    return (given or "").strip().encode()
