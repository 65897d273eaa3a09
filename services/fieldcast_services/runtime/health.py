"""The HTTP endpoints by which a process is watched."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from fieldcast.errors import InputError
from fieldcast_services.runtime.logs import cause_of

Check = Callable[[], object]
"""Raises when something is wrong."""


@contextmanager
def monitoring(host: str, port: int, checks: Mapping[str, Check]) -> Iterator[None]:
    """Serve `/metrics`, and each check at its path."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, kind, body = _answer(self.path.partition("?")[0], checks)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}; set FIELDCAST_MONITOR_PORT.") from None
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _answer(path: str, checks: Mapping[str, Check]) -> tuple[HTTPStatus, str, bytes]:
    text = "text/plain; charset=utf-8"
    if path == "/metrics":
        return HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest()
    if path not in checks:
        return HTTPStatus.NOT_FOUND, text, f"Try {', '.join(checks)} or /metrics\n".encode()
    try:
        checks[path]()
    except Exception as error:
        return HTTPStatus.SERVICE_UNAVAILABLE, text, f"{cause_of(error)}\n".encode()
    return HTTPStatus.OK, text, b"ok\n"
