"""A web server on loopback that stands in for a public host, and fails as it is told to.

with StandIn({"/a/file": b"bytes", "/query": lambda request: b"..."}) as host:
    host.fail("503", "/a/", times=2)
    fetch(f"{host.url}/a/file")
"""

import re
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import inf
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

FAULTS = ("404", "302", "html", "503", "ignore_range", "cut", "stall", "trickle")
"""Any other status can be given too."""
QUICK_RETRIES = {"FIELDCAST_HTTP_BACKOFF_S": "0", "FIELDCAST_HTTP_ATTEMPTS": "3"}
PAGE = b"<!DOCTYPE html><html><body>Over Rate Limit</body></html>"


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]
    time: float
    sent: int = 0
    """Bytes of the reply's body."""
    body: bytes = b""


@dataclass
class _Fault:
    kind: str
    pattern: str
    times: float
    headers: dict[str, str]


class StandIn(ThreadingHTTPServer):
    """`files` maps paths to bytes, a Path, or a function of the Request that gives bytes, a status, or None for 404."""

    request_queue_size = 256

    def __init__(self, files=None, latency_s=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.latency_s = {} if files is None else files, latency_s
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.faults = [], []
        self.closing, self._lock = threading.Event(), threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def fail(self, kind, pattern="", times=inf, headers=None):
        """Answer the next requests whose path matches a regular expression with a fault."""
        self.faults.append(_Fault(str(kind), pattern, times, headers or {}))

    @property
    def bytes_sent(self):
        return sum(request.sent for request in self.requests)

    def fault_for(self, path):
        with self._lock:
            for fault in self.faults:
                if fault.times > 0 and re.search(fault.pattern, path):
                    fault.times -= 1
                    return fault
        return _Fault("", "", 0, {})


@contextmanager
def refusing_url():
    """Yield a loopback address that is ours and refuses connections, as every host does with no network."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.server.closing.is_set():
            raise ConnectionError
        url = urlsplit(self.path)
        request = Request(self.command, url.path, parse_qs(url.query), dict(self.headers), time.monotonic())
        request.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request)
        time.sleep(self.server.latency_s)
        fault = self.server.fault_for(url.path)
        status, headers, body = self._answer(request, fault.kind)
        self.send_response(status)
        for name, value in (headers | fault.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self._send(request, body, fault.kind)

    do_HEAD = do_POST = do_GET

    def _answer(self, request, fault):
        if fault == "html":
            return 200, {"Content-Type": "text/html"}, PAGE
        body = int(fault) if fault.isdecimal() else self.server.files.get(request.path)
        body = body(request) if callable(body) else body
        if body is None or isinstance(body, int):
            return body or 404, {"Location": "/elsewhere"} if body in (301, 302) else {}, b""
        body = memoryview(body.read_bytes() if isinstance(body, Path) else body)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not wanted or fault == "ignore_range":
            return 200, {}, body
        first, last = int(wanted[1]), min(int(wanted[2] or len(body)), len(body) - 1)
        if first > last:
            return 416, {}, b""
        return 206, {"Content-Range": f"bytes {first}-{last}/{len(body)}"}, body[first : last + 1]

    def _send(self, request, body, fault):
        broken = fault in ("cut", "stall", "trickle")
        part = body[: (len(body) // 2 if fault != "trickle" else 1)] if broken else body
        request.sent = len(part)
        self.wfile.write(part)
        while fault == "trickle" and request.sent < len(body) and not self.server.closing.wait(0.05):
            request.sent += self.wfile.write(body[request.sent : request.sent + 1])
        if fault == "stall":
            self.server.closing.wait()
        self.close_connection |= broken
