"""Metrics, and the HTTP endpoints by which a process is watched."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest

from fieldcast.errors import InputError
from fieldcast_schemas.base import Message
from fieldcast_services.runtime.logs import cause_of, log

JOBS = Counter("fieldcast_jobs", "Attempts at a message, a poll or a run", ["outcome"])
DONE, FAILED, RELEASED, DEAD = (JOBS.labels(outcome) for outcome in ("done", "failed", "released", "dead_letter"))
JOB_SECONDS = Histogram(
    "fieldcast_job_seconds", "Time of a job that succeeded", buckets=(0.1, 0.5, 2, 10, 60, 300, 1800)
)
LAST_DONE = Gauge("fieldcast_last_done_timestamp_seconds", "When a region's last job succeeded", ["region"])
OUTAGE_WAITS = Counter("fieldcast_outage_waits", "Pauses because Kafka or the store did not answer", ["dependency"])
LAG = Gauge("fieldcast_consumer_lag", "Messages behind the one last taken from a partition", ["partition"])

Check = Callable[[], object]
"""Raises when something is wrong."""


@contextmanager
def measured(message: Message) -> Iterator[None]:
    """Count and log the job that runs in this scope, if it succeeds."""
    log.info("started", id=message.id)
    start = time.monotonic()
    yield
    seconds = time.monotonic() - start
    DONE.inc()
    JOB_SECONDS.observe(seconds)
    LAST_DONE.labels(message.region).set_to_current_time()
    log.info("done", id=message.id, seconds=round(seconds, 3))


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
