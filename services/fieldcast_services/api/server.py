"""The application on a port."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fieldcast.errors import InputError
from fieldcast.store.base import Store
from fieldcast_services.api.app import create_app
from fieldcast_services.api.settings import ApiSettings

MOST_CONNECTIONS = 1000
MAX_HEAD_BYTES = 2**20
FINISHING_S = 10


class _BoundedProtocol(HttpToolsProtocol):
    """httptools would gather a request's line and headers for as long as a client sends them."""

    _head_bytes: int | None = None

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"The request's headers are over the limit of {MAX_HEAD_BYTES:,} bytes.")


@contextmanager
def serving(store: Store, settings: ApiSettings) -> Iterator[str]:
    """Serve from a thread for as long as the scope lasts, and yield the address."""
    config = uvicorn.Config(
        create_app(store, settings),
        log_config=None,
        # An address can hold a token, and says where somebody's field is.
        access_log=False,
        server_header=False,
        http=_BoundedProtocol,
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=FINISHING_S,
    )
    with _listening(settings.host, settings.port) as listener:
        server, (host, port, *_) = uvicorn.Server(config), listener.getsockname()
        thread = Thread(target=server.run, args=([listener],), name="api", daemon=True)
        thread.start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        finally:
            server.should_exit = True
            thread.join()


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {cause}; choose another --host or --port.") from None
