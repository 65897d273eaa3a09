"""Where the API listens, who may read it, and how much it holds."""

from datetime import timedelta
from ipaddress import ip_address
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import SettingsConfigDict

from fieldcast.common.environment import Environment
from fieldcast.errors import InputError
from fieldcast.sections import Duration
from fieldcast_services.runtime.settings import Period

SHORTEST_TOKEN = 16
TOKEN_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/=")


def _token(token: SecretStr) -> SecretStr:
    if len(text := token.get_secret_value()) < SHORTEST_TOKEN or not TOKEN_CHARACTERS.issuperset(text):
        raise ValueError(f"use {SHORTEST_TOKEN} or more letters and digits, as from `openssl rand -hex 16`")
    return token


class ApiSettings(Environment):
    """docs/api.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_API_")

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    public: bool = False

    memory_mb: int = Field(default=320, ge=16)
    disk_mb: int = Field(default=1000, ge=16)
    refresh: Period = timedelta(seconds=5)
    outage_grace: Duration = timedelta(seconds=30)
    basemap: str | None = Field(default=None, pattern=r"^https?://[\w.:-]+/\S*\{z\}\S*$")
    basemap_credit: str = ""

    @classmethod
    def given(cls, **overrides: Any) -> Self:
        """Read the variables; a keyword that is not None wins. Refuses to share private places by accident."""
        settings = cls.load().model_copy(update={name: value for name, value in overrides.items() if value is not None})
        if settings.public and settings.token:
            raise InputError("FIELDCAST_API_TOKEN is set and the API is also to be public; choose one of the two.")
        if settings.local_only and not is_loopback(settings.host):
            raise InputError(
                f"On {settings.host}, other machines could read where the stations and fields are. "
                "Set FIELDCAST_API_TOKEN, or pass --public to share them with everyone."
            )
        return settings

    @property
    def local_only(self) -> bool:
        return not (self.token or self.public)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
