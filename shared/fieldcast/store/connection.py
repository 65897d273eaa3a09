"""How to reach an S3 service, and who to be there."""

import os
from typing import Annotated, Self

import certifi
from minio import Minio
from minio.credentials.providers import EnvAWSProvider, IamAwsProvider, Provider, StaticProvider
from pydantic import AfterValidator, FilePath, HttpUrl, SecretStr, model_validator
from pydantic_settings import SettingsConfigDict
from urllib3 import PoolManager, Retry, Timeout

from fieldcast.common.environment import Environment
from fieldcast.errors import InputError

# A platform that grants a workload an identity sets one of these.
IDENTITY_VARIABLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)
TIMEOUT = Timeout(connect=5, read=60)
# Enough for a dropped connection or a busy server. The services wait out anything longer.
RETRY = Retry(total=3, backoff_factor=0.2, status_forcelist=[429, 500, 502, 503, 504], raise_on_status=False)


def _origin(url: HttpUrl) -> HttpUrl:
    if url.username or url.password or url.query or url.path != "/":
        raise ValueError("give only the scheme, host and port, like https://s3.example.org")
    return url


Origin = Annotated[HttpUrl, AfterValidator(_origin)]


class S3Settings(Environment):
    """The `FIELDCAST_S3_*` variables."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_S3_")

    endpoint: Origin = HttpUrl("https://s3.amazonaws.com")
    public_endpoint: Origin | None = None
    """The endpoint that subscribers are told, where it differs."""
    region: str | None = None
    access_key: str | None = None
    secret_key: SecretStr | None = None
    ca_file: FilePath | None = None
    sts_endpoint: HttpUrl | None = None
    """Where a web identity token is exchanged for keys, if not at AWS."""

    @model_validator(mode="after")
    def _keys_are_whole(self) -> Self:
        if (self.access_key is None) != (self.secret_key is None):
            raise ValueError("set both ACCESS_KEY and SECRET_KEY, or neither")
        return self

    def client(self) -> Minio:
        """Return a client, which threads may share."""
        return Minio(
            str(self.endpoint).split("/")[2],
            secure=self.endpoint.scheme == "https",
            region=self.region,
            credentials=self._credentials(),
            http_client=self._pool(RETRY),
        )

    def _pool(self, retries: Retry | bool) -> PoolManager:
        authorities = self.ca_file or os.environ.get("SSL_CERT_FILE") or certifi.where()
        return PoolManager(timeout=TIMEOUT, retries=retries, maxsize=16, ca_certs=str(authorities))

    def _credentials(self) -> Provider:
        if self.access_key and self.secret_key:
            return StaticProvider(self.access_key, self.secret_key.get_secret_value())
        if os.environ.get("AWS_ACCESS_KEY_ID"):
            return EnvAWSProvider()
        if any(map(os.environ.get, IDENTITY_VARIABLES)):
            # No retries here: urllib3 logs a retried address, and this one holds the token.
            endpoint = str(self.sts_endpoint) if self.sts_endpoint else None
            return IamAwsProvider(custom_endpoint=endpoint, http_client=self._pool(False))
        raise InputError(
            "An s3:// location needs credentials: set FIELDCAST_S3_ACCESS_KEY and FIELDCAST_S3_SECRET_KEY, "
            "or give the workload an identity."
        )
