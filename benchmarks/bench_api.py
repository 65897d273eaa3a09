"""One `fieldcast serve` process on a simulated run of 1,000 × 1,000 cells and 48 leads, over loopback HTTP.

Then every route, on stores of five sizes.
"""

import json
import re
import selectors
import socket
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from rasterio.warp import transform

from benchmarks import endpoints
from benchmarks.harness import Row, in_fresh_process, median_seconds
from fieldcast.issuing.manifests import manifest_key
from fieldcast.simulation.landscape import BOX
from fieldcast.simulation.region import write_simulated_region
from fieldcast.store.opening import open_store
from fieldcast_services import forecast
from infra.deployment import FIELDCAST
from infra.processes import LOOPBACK, Process, free_port

CONNECTIONS, REQUESTS, TILES, FURTHER_REGIONS = 4, 20_000, 300, 6
ONE, ALL = "temperature_2m", "temperature_2m,temperature_2m_q10,temperature_2m_q90,temperature_2m_raw"


def measure():
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(Path(folder, "store"))
        manifest, _ = in_fresh_process(_publish, folder)
        port, random = free_port(), np.random.default_rng(0)
        server = Process([*FIELDCAST, "serve", "--store", store.location, "--port", str(port)], Path(folder, "log"))
        for number in range(FURTHER_REGIONS):
            _copy(store, manifest, number)
        server.launch()
        try:
            server.wait_until(lambda: "The map is at" in server.log.read_text(), "start")
            yield from _rows(server, port, store.root / manifest.maps[0].file.key, random)
        finally:
            server.stop()
    yield from endpoints.rows()


def _rows(server, port, geotiff, random):
    def points(count, variables, region="simulated"):
        lat, lon = random.uniform(BOX[1], BOX[3], count), random.uniform(BOX[0], BOX[2], count)
        rest = f"&hourly={variables}&region={region}"
        return [f"/v1/forecast?latitude={y:.5f}&longitude={x:.5f}{rest}" for y, x in zip(lat, lon, strict=True)]

    def peak_mb():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.child.pid}/status").read_text())[1]) * 1024 / 1e6

    (first,), _, (body,) = _load(port, points(1, ONE), 1, keep=True)
    assert sum(value is not None for value in json.loads(body)["hourly"][ONE]) == 48
    yield Row("the first point query", 1000 * first, "ms", detail="fetches and checks the file")
    _load(port, points(1000, ONE), CONNECTIONS)
    seconds, rate, _ = _load(port, points(REQUESTS, ONE), CONNECTIONS)
    detail = f"warm, random points, {CONNECTIONS} connections"
    yield Row("point queries", rate, "a second", at_least=2000, detail=detail)
    yield Row("point query, p95", 1000 * np.percentile(seconds, 95), "ms", at_most=10, detail=detail)
    naive = median_seconds(lambda: _open_and_sample(geotiff, random), 21)
    yield Row(
        "against opening the GeoTIFF each time",
        rate * naive,
        "×",
        at_least=40,
        detail=f"{1000 * naive:.1f} ms, no HTTP",
    )

    seconds, _, _ = _load(port, [_tile(random) for _ in range(TILES)], 1)
    yield Row(
        "tile, p95", 1000 * np.percentile(seconds, 95), "ms", at_most=100, detail="512 px, zooms 9 to 15, any hour"
    )

    _load(port, points(1000, ALL), CONNECTIONS)
    _, rate, _ = _load(port, points(REQUESTS // 4, ALL), CONNECTIONS)
    yield Row("point queries with both quantiles and the raw model", rate, "a second")
    yield Row("peak memory, one variable", peak_mb(), "MB", at_most=600, detail="all four statistics warm everywhere")
    for number in range(FURTHER_REGIONS):
        _load(port, points(300, ALL, f"copy-{number}"), CONNECTIONS)
    detail = f"{FURTHER_REGIONS} more such regions; the default cache of 320 MB, plus 400"
    yield Row("peak memory, many regions", peak_mb(), "MB", at_most=720, detail=detail)


def _publish(folder):
    region = write_simulated_region(Path(folder, "inputs"), days=3, leads=48, cells=1000, stations=36)
    return forecast(region, store=Path(folder, "store"))


def _copy(store, manifest, number):
    """A trailing byte makes each map another object, which no cache can share."""
    name = f"copy-{number}"
    files = [store.put(f"{name}/maps/map", ".tif", store.get(each.file) + bytes([number])) for each in manifest.maps]
    maps = [each.model_copy(update={"file": file}) for each, file in zip(manifest.maps, files, strict=True)]
    copy = manifest.model_copy(update={"region": name, "maps": maps})
    store.record(manifest_key(copy), copy)


def _open_and_sample(path, random):
    with rasterio.open(path) as raster:
        (x,), (y,) = transform(
            "EPSG:4326", raster.crs, [random.uniform(BOX[0], BOX[2])], [random.uniform(BOX[1], BOX[3])]
        )
        return next(raster.sample([(x, y)]))


def _tile(random):
    zoom, lat, lon = random.integers(9, 16), random.uniform(BOX[1], BOX[3]), random.uniform(BOX[0], BOX[2])
    x, y = (lon + 180) / 360 * 2**zoom, (1 - np.arcsinh(np.tan(np.radians(lat))) / np.pi) / 2 * 2**zoom
    band = random.integers(1, 49)
    return f"/v1/regions/simulated/runs/latest/tiles/temperature/{band}/{zoom}/{int(x)}/{int(y)}.png?scale=2"


def _load(port, paths, connections, keep=False):
    """Return each request's seconds, the rate, and if wanted the bodies. An HTTP library would be the slower side."""
    waiting, seconds, bodies = [f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for path in paths], [], []
    with selectors.DefaultSelector() as selector:

        def send(link):
            selector.register(link, selectors.EVENT_READ, (time.perf_counter(), bytearray()))
            link.sendall(waiting.pop())

        start = time.perf_counter()
        for _ in range(connections):
            send(socket.create_connection((LOOPBACK, port)))
        while selector.get_map():
            for key, _ in selector.select():
                link, (sent, reply) = key.fileobj, key.data
                reply += (part := link.recv(1 << 20))
                assert part, "the server closed a connection"
                head, ended, body = reply.partition(b"\r\n\r\n")
                if not ended or len(body) < int(re.search(rb"content-length: (\d+)", head)[1]):
                    continue
                assert head.startswith(b"HTTP/1.1 200"), reply
                seconds.append(time.perf_counter() - sent)
                bodies += [body] * keep
                selector.unregister(link)
                send(link) if waiting else link.close()
    return seconds, len(paths) / (time.perf_counter() - start), bodies
