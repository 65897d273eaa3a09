"""HTTP as public data hosts need it: retries, rate limits, and errors that say what went wrong."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from io import BytesIO
from threading import Lock
from typing import IO, Annotated, Any

import httpx
from pydantic import Field, Json, NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic_settings import NoDecode, SettingsConfigDict
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential, wait_random

from fieldcast.common.environment import Environment
from fieldcast.errors import InputError, SourceUnavailableError

MAX_BYTES = 100_000_000
"""Of a reply that is held in memory."""
SLOWEST_BYTES_PER_S = 2000
"""A reply that trickles more slowly has stalled."""
LONGEST_RETRY_AFTER_S = 60
REQUESTS_PER_MINUTE = {"nomads.ncep.noaa.gov": 100.0, "mesonet.agron.iastate.edu": 50.0}
"""Just under each host's published limit."""

# NOMADS throttles with a redirect, or with a web page under status 200.
_THROTTLED = {302, 429}
_PASSING = {408, 500, 502, 503, 504}
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html|head|body)", re.IGNORECASE)


class WebError(SourceUnavailableError):
    """A request failed. The message has no final stop, and holds neither the query nor a password."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NotFoundError(WebError):
    """The host answers, and has no such file."""


class UnreachableError(WebError):
    """No connection could be made."""


class RangeError(WebError):
    """The host has the file, and does not give the bytes that were asked for."""


class _PassingError(WebError):
    """Worth another attempt."""


class WebSettings(Environment):
    """How patient to be."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_HTTP_")

    connect_s: PositiveFloat = 4
    stall_s: PositiveFloat = 20
    attempts: PositiveInt = 4
    backoff_s: NonNegativeFloat = 0.5
    requests_per_minute: Annotated[Json[dict[str, PositiveFloat]], NoDecode] = Field("{}", validate_default=True)
    """By host, or host:port. Adds to the built-in limits."""


def fetch(url: str, *, max_bytes: int = MAX_BYTES, **options: Any) -> bytes:
    """Return a reply's body. Takes the options of `download`."""
    with BytesIO() as body:
        download(url, body, max_bytes=max_bytes, **options)
        return body.getvalue()


def download(
    url: str,
    file: IO[bytes],
    *,
    params: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    span: tuple[int, int | None] | None = None,
    max_bytes: int,
) -> None:
    """Replace a file's content with a reply's body. Safe in any number of threads.

    Throttling, server errors, cut connections and stalls are retried. Redirects are not followed.
    A failure is a `WebError`.

    Args:
        url: What to GET.
        file: Open for writing. After a failure its content is not to be used.
        params: The query.
        headers: Further request headers.
        span: The first byte, and the one after the last (None: to the end).
        max_bytes: A longer body is refused.
    """
    settings, headers = WebSettings.load(), dict(headers or {})
    if span:
        headers |= {"Range": f"bytes={span[0]}-{'' if span[1] is None else span[1] - 1}", "Accept-Encoding": "identity"}
    for attempt in _attempts(settings):
        with attempt, _reply("GET", url, settings, params, headers) as reply:
            if span and not reply.headers.get("Content-Range", "").startswith(f"bytes {span[0]}-"):
                _refuse_web_page(reply, next(reply.iter_bytes(), b""))
                raise RangeError(f"{shown(reply.url)} ignores byte ranges")
            _copy(reply, file, settings, max_bytes)


def size(url: str) -> int:
    """Return a file's length without fetching it; 0 if the host does not say."""
    settings, length = WebSettings.load(), 0
    for attempt in _attempts(settings):
        with attempt, _reply("HEAD", url, settings, None, {"Accept-Encoding": "identity"}) as reply:
            _refuse_web_page(reply, b"<html" * ("html" in reply.headers.get("Content-Type", "")))
            length = int(reply.headers.get("Content-Length", 0))
    return length


def _attempts(settings: WebSettings) -> Retrying:
    return Retrying(
        retry=retry_if_exception_type(_PassingError),
        stop=stop_after_attempt(settings.attempts),
        wait=wait_exponential(settings.backoff_s) + wait_random(0, settings.backoff_s),
        reraise=True,
    )


@lru_cache
def _client() -> httpx.Client:
    # Every source shares this client, so it keeps no cookies.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    limits = httpx.Limits(max_keepalive_connections=64)
    return httpx.Client(headers={"User-Agent": "fieldcast"}, cookies=no_cookies, limits=limits)


@contextmanager
def _reply(
    method: str, url: str, settings: WebSettings, params: Mapping[str, Any] | None, headers: Mapping[str, str]
) -> Iterator[httpx.Response]:
    try:
        address = httpx.URL(url).copy_merge_params(params) if params else httpx.URL(url)
        limits = REQUESTS_PER_MINUTE | settings.requests_per_minute
        _turns.wait(address, limits.get(address.netloc.decode(), limits.get(address.host)))
        timeout = httpx.Timeout(settings.stall_s, connect=settings.connect_s)
        with _client().stream(method, address, headers=headers, timeout=timeout) as reply:
            _require_success(reply)
            yield reply
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise InputError(f"A source's address is not usable ({error}); write it like https://host/path.") from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise UnreachableError(f"cannot connect to {address.netloc.decode()} ({error or 'timed out'})") from None
    except httpx.TimeoutException:
        raise _PassingError(f"{shown(address)} stalled for {settings.stall_s:g} s") from None
    except httpx.RequestError as error:
        raise _PassingError(f"{shown(address)} broke off ({error})") from None


def _require_success(reply: httpx.Response) -> None:
    status = reply.status_code
    if reply.is_success:
        return
    answer = f"{shown(reply.url)} answers {status} {reply.reason_phrase}"
    if status in _THROTTLED | _PASSING:
        if (pause := reply.headers.get("Retry-After", "")).isdecimal():
            _turns.pause(reply.url, min(int(pause), LONGEST_RETRY_AFTER_S))
        raise _PassingError(answer + ", which is how hosts throttle" * (status in _THROTTLED), status)
    if reply.has_redirect_location:
        answer += f", pointing to {shown(reply.url.join(reply.headers['Location']))}"
    raise {404: NotFoundError, 410: NotFoundError, 416: RangeError}.get(status, WebError)(answer, status)


def _copy(reply: httpx.Response, file: IO[bytes], settings: WebSettings, max_bytes: int) -> None:
    too_long = WebError(f"{shown(reply.url)} sends more than the limit of {max_bytes:,} bytes")
    if int(reply.headers.get("Content-Length", 0)) > max_bytes:
        raise too_long
    if "," in reply.headers.get("Content-Encoding", ""):
        raise WebError(f"{shown(reply.url)} sends a reply that is packed twice, and could unpack to any size")
    file.seek(0)
    file.truncate()
    start = time.monotonic()
    for chunk in reply.iter_bytes():
        if not file.tell():
            _refuse_web_page(reply, chunk)
        file.write(chunk)
        if file.tell() > max_bytes:
            raise too_long
        if time.monotonic() - start > settings.stall_s + file.tell() / SLOWEST_BYTES_PER_S:
            raise _PassingError(f"{shown(reply.url)} stalled after {file.tell():,} bytes")
    file.flush()


def _refuse_web_page(reply: httpx.Response, start: bytes) -> None:
    if _WEB_PAGE.match(start):
        raise _PassingError(f"{shown(reply.url)} answers with a web page in place of data, which is how hosts throttle")


def is_private_channel(url: str) -> bool:
    """Return whether an address is well formed, and what is sent to it is encrypted or stays on this machine."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    local = address.scheme == "http" and address.host in ("localhost", "127.0.0.1", "::1")
    return local or (address.scheme == "https" and bool(address.host))


def shown(url: str | httpx.URL) -> str:
    """Return an address without its query and password, for a message."""
    url = httpx.URL(url)
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"


class _Turns:
    """Spaces this process's requests to each host."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._free_at: dict[bytes, float] = {}

    def wait(self, url: httpx.URL, per_minute: float | None) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._free_at.get(url.netloc, now))
            self._free_at[url.netloc] = turn + (60 / per_minute if per_minute else 0)
        time.sleep(turn - now)

    def pause(self, url: httpx.URL, seconds: float) -> None:
        with self._lock:
            self._free_at[url.netloc] = max(self._free_at.get(url.netloc, 0), time.monotonic() + seconds)


_turns = _Turns()
