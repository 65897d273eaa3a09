"""Reaching S3: TLS, keys and workload identity."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from minio import Minio

from fieldcast.errors import InputError, StoreUnavailableError
from fieldcast.store.opening import open_store
from fieldcast.store.s3 import S3Store
from infra.processes import LOOPBACK, free_port
from infra.servers import USER

TOKEN = "identity-token-of-this-test"


@pytest.fixture
def keyless(bucket, monkeypatch):
    monkeypatch.delenv("FIELDCAST_S3_ACCESS_KEY")
    monkeypatch.delenv("FIELDCAST_S3_SECRET_KEY")
    return bucket


@pytest.fixture
def web_identity(keyless, monkeypatch, tmp_path):
    """Starts with a token service that refuses connections, so that no test reaches the real one."""
    (tmp_path / "token").write_text(TOKEN)
    monkeypatch.setenv("FIELDCAST_S3_STS_ENDPOINT", f"http://{LOOPBACK}:{free_port()}")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::0:role/test")
    return keyless


def test_tls_verifies_the_server(bucket, s3_server, certificates, monkeypatch):
    monkeypatch.setenv("FIELDCAST_S3_ENDPOINT", f"https://{LOOPBACK}:{s3_server.tls_port}")
    with pytest.raises(StoreUnavailableError, match="SSLError"):
        open_store(bucket)
    monkeypatch.setenv("FIELDCAST_S3_CA_FILE", str(certificates / "ca.pem"))
    assert open_store(bucket).create("a", b"x")


def test_a_wrong_key_is_named_and_not_shown(bucket, monkeypatch):
    monkeypatch.setenv("FIELDCAST_S3_SECRET_KEY", "not-the-secret")
    with pytest.raises(StoreUnavailableError, match="check FIELDCAST_S3_SECRET_KEY") as raised:
        open_store(bucket)
    assert "not-the-secret" not in str(raised.value)


def test_there_are_no_default_credentials(keyless):
    with pytest.raises(InputError, match="needs credentials"):
        open_store(keyless)


def test_the_usual_aws_keys_work(keyless, s3_server, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", USER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3_server.secret)
    assert open_store(keyless).create("a", b"x")


def test_a_web_identity_is_exchanged_for_keys(web_identity, s3_server, monkeypatch):
    answer = f"""<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
        <AccessKeyId>{USER}</AccessKeyId><SecretAccessKey>{s3_server.secret}</SecretAccessKey><SessionToken/>
        <Expiration>{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}</Expiration>
        </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""
    with token_service(answer) as (url, asked):
        monkeypatch.setenv("FIELDCAST_S3_STS_ENDPOINT", url)
        assert open_store(web_identity).create("a", b"x")
    assert len(asked) == 1
    assert f"WebIdentityToken={TOKEN}" in asked[0]


def test_a_token_service_that_is_down_is_an_outage_and_shows_no_token(web_identity, caplog):
    with pytest.raises(StoreUnavailableError) as raised:
        open_store(web_identity)
    assert TOKEN not in str(raised.value) + caplog.text
    assert raised.value.__suppress_context__


def test_an_absent_bucket_is_named(bucket):
    with pytest.raises(StoreUnavailableError, match="create the bucket"):
        open_store("s3://absent-bucket")


@pytest.mark.parametrize("location", ["s3://", "s3:/fieldcast", "s3://Big", "s3://key:secret@fieldcast", "gs://x/y"])
def test_a_malformed_location_is_refused_without_echoing_secrets(bucket, location):
    with pytest.raises(InputError, match="s3://bucket/prefix") as raised:
        open_store(location)
    assert "secret" not in str(raised.value)


def test_credentials_in_the_endpoint_are_refused(bucket, monkeypatch):
    monkeypatch.setenv("FIELDCAST_S3_ENDPOINT", f"http://key:hunter2@{LOOPBACK}:{free_port()}")
    with pytest.raises(InputError, match="FIELDCAST_S3_ENDPOINT") as raised:
        open_store(bucket)
    assert "hunter2" not in str(raised.value)


def test_a_service_without_conditional_writes_is_refused_every_time(bucket, monkeypatch):
    put = Minio._put_object
    monkeypatch.setattr(Minio, "_put_object", lambda client, bucket, name, data, _: put(client, bucket, name, data))
    for _ in range(2):
        with pytest.raises(InputError, match="conditional writes"):
            open_store(bucket)


def test_a_changed_file_has_a_new_version(bucket):
    store = S3Store(bucket)
    store.create("in/a.csv", b"1")
    before = store.versions("in")
    store.delete("in/a.csv")
    store.create("in/a.csv", b"2")
    assert list(store.versions("")) == list(before) == ["in/a.csv"]
    assert store.versions("in") != before


@contextmanager
def token_service(answer):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer.encode())

    with HTTPServer((LOOPBACK, 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}", asked
        finally:
            server.shutdown()
