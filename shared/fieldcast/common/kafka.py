"""How to reach Kafka."""

import ssl
from typing import Any, Literal, Self

from pydantic import Field, FilePath, SecretStr, model_validator
from pydantic_settings import SettingsConfigDict

from fieldcast.common.environment import Environment
from fieldcast.errors import FieldcastError


class BusUnavailableError(FieldcastError):
    """Kafka cannot be reached, refuses the credentials or lacks a topic; that may change."""


class KafkaSettings(Environment):
    """The `FIELDCAST_KAFKA_*` variables."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_KAFKA_")

    servers: str
    """`host:port`, with commas between several."""
    tls: bool = True
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    """One PEM file with the client's certificate and key, for brokers that ask for one."""
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None
    prefix: str = Field(default="", pattern=r"^[A-Za-z0-9._-]*$")
    """Goes before Fieldcast's topics and groups, so that deployments can share a cluster."""

    @model_validator(mode="after")
    def _login_is_whole(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("set both USERNAME and PASSWORD, or neither")
        return self

    def ssl_context(self) -> ssl.SSLContext | None:
        """Return a context that verifies the broker, or None without TLS."""
        if not self.tls:
            return None
        context = ssl.create_default_context(cafile=self.ca_file)
        if self.cert_file:
            context.load_cert_chain(self.cert_file)
        return context

    def client_options(self) -> dict[str, Any]:
        """Return the keywords with which any aiokafka client connects."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        return {
            "bootstrap_servers": [server.strip() for server in self.servers.split(",")],
            "security_protocol": f"SASL_{transport}" if self.password else transport,
            "ssl_context": self.ssl_context(),
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password and self.password.get_secret_value(),
        }
