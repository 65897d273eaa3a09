"""Fixtures for real Kafka and real S3. Each server is installed and started by the first test that needs it."""

import os
from uuid import uuid4

import pytest
import trustme

from infra.processes import LOOPBACK
from infra.servers import BUCKET, Kafka, SeaweedFs


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """A folder with ca.pem, and server.pem for the loopback address."""
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    server = authority.issue_cert(LOOPBACK, key_type=trustme.KeyType.RSA)
    (folder / "server.pem").write_bytes(as_pkcs8(server.private_key_pem.bytes()) + server.cert_chain_pems[0].bytes())
    return folder


def as_pkcs8(key):
    """Java reads no other form of PEM key."""
    from cryptography.hazmat.primitives import serialization as forms

    key = forms.load_pem_private_key(key, None)
    return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())


def serving(server):
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory, certificates):
    yield from serving(Kafka(tmp_path_factory.mktemp("kafka"), pem=certificates / "server.pem"))


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory, certificates):
    yield from serving(SeaweedFs(tmp_path_factory.mktemp("s3"), pem=certificates / "server.pem"))


def point_at(monkeypatch, prefixes, variables):
    # Whatever deployment or cloud account the developer's shell names must stay out of reach.
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def kafka(kafka_server, monkeypatch):
    """Sets FIELDCAST_KAFKA_* for a broker, with a prefix of this test's own. Topics are not created on demand."""
    variables = kafka_server.environment | {"FIELDCAST_KAFKA_PREFIX": f"{uuid4().hex[:8]}."}
    point_at(monkeypatch, ("FIELDCAST_KAFKA_",), variables)
    return kafka_server


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """Sets FIELDCAST_S3_* for a server, and returns an empty s3://bucket/prefix."""
    point_at(monkeypatch, ("FIELDCAST_S3_", "AWS_"), s3_server.environment)
    return f"s3://{BUCKET}/{uuid4().hex[:8]}"
