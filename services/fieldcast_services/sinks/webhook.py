"""webhook-sink: posts each alert to an address, signed as Standard Webhooks has it."""

import binascii
from base64 import b64decode
from functools import lru_cache
from typing import Annotated

import httpx
from pydantic import AfterValidator, SecretStr
from pydantic_settings import SettingsConfigDict
from standardwebhooks.webhooks import Webhook

from fieldcast.common.environment import Environment
from fieldcast.common.web import is_private_channel
from fieldcast.errors import InputError, SinkUnavailableError
from fieldcast_schemas.alerts import Alert
from fieldcast_schemas.base import Message
from fieldcast_services.context import Context
from fieldcast_services.runtime.logs import log

SHORTEST_KEY_BYTES = 24
TIMEOUT_S = 15
TRY_LATER = (408, 425, 429)


def _address(url: SecretStr) -> SecretStr:
    if not is_private_channel(url.get_secret_value()):
        raise ValueError("alerts say where the fields are, so it must start with https://")
    return url


def _key(secret: SecretStr) -> SecretStr:
    try:
        key = b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)
    except (binascii.Error, ValueError):
        key = b""
    if len(key) < SHORTEST_KEY_BYTES:
        raise ValueError(f"use {SHORTEST_KEY_BYTES} or more bytes in Base64, as from `openssl rand -base64 32`")
    return secret


class Settings(Environment):
    """The `FIELDCAST_WEBHOOK_*` variables."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_WEBHOOK_")

    url: Annotated[SecretStr, AfterValidator(_address)]
    """Some receivers keep their secret in the path."""
    secret: Annotated[SecretStr, AfterValidator(_key)]


def handle(alert: Alert, context: Context) -> list[Message]:
    """Post an alert, unless its time is over. A repeat has the same `webhook-id`."""
    if alert.end <= context.now():
        log.info("skipped", id=alert.id, cause="The alert has lapsed.")
        return []
    settings, body, now = Settings.load(), alert.model_dump_json().encode(), context.now()
    url = httpx.URL(settings.url.get_secret_value())
    headers = {
        "content-type": "application/json",
        "webhook-id": alert.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(settings.secret.get_secret_value()).sign(alert.id, now, body),
    }
    try:
        # As a stream, so that a reply of any length is never read.
        with _client().stream("POST", url, content=body, headers=headers) as reply:
            answer = f"The webhook at {url.host} answers {reply.status_code}"
    except httpx.RequestError as error:
        raise SinkUnavailableError(f"The webhook at {url.host} does not answer: {type(error).__name__}.") from None
    if reply.is_server_error or reply.status_code in TRY_LATER:
        raise SinkUnavailableError(f"{answer}.")
    if not reply.is_success:
        raise InputError(f"{answer}; check FIELDCAST_WEBHOOK_URL, and that the receiver has the same secret.")
    return []


@lru_cache
def _client() -> httpx.Client:
    return httpx.Client(headers={"User-Agent": "fieldcast"}, timeout=TIMEOUT_S)
