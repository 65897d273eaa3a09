"""`fieldcast serve`: the API and the map page."""

import ctypes
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from threading import Event

from fieldcast.store.base import Store
from fieldcast.store.opening import is_started, store_at
from fieldcast_services.api.server import serving
from fieldcast_services.api.settings import ApiSettings
from fieldcast_services.runtime.health import monitoring
from fieldcast_services.runtime.logs import log
from fieldcast_services.runtime.settings import RuntimeSettings

M_MMAP_THRESHOLD, LARGE_BYTES = -3, 256 * 1024


def serve(
    store: str | Path | Store | None = None,
    *,
    host: str | None = None,
    port: int | None = None,
    public: bool | None = None,
    stop: Event | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> None:
    """Serve a store's published forecasts until `stop` is set. It writes nothing to the store.

    `host`, `port` and `public` override the `FIELDCAST_API_*` variables. `report` is given the page's address.
    """
    settings, runtime = ApiSettings.given(host=host, port=port, public=public), RuntimeSettings.load()
    # glibc would keep the holes that evicted maps leave, and the process would outgrow its cache's bound.
    if tune := getattr(ctypes.CDLL(None), "mallopt", None):
        tune(M_MMAP_THRESHOLD, LARGE_BYTES)
    source, watched = store_at(store), runtime.monitor_port
    checks = {"/healthz": lambda: None, "/readyz": lambda: is_started(source)}
    with serving(source, settings) as address:
        with monitoring(runtime.monitor_host, watched, checks) if watched else nullcontext():
            log.info("ready", store=source.location, address=address)
            report(address)
            (stop or Event()).wait()
        log.info("stopped")
