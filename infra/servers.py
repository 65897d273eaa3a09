"""Apache Kafka and SeaweedFS as plain processes on loopback. Both ask for credentials."""

import base64
import json
import secrets
import signal
import subprocess
import uuid
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from minio import Minio
from minio.error import MinioException
from urllib3 import PoolManager
from urllib3.exceptions import HTTPError

from infra.install import installed
from infra.processes import LOOPBACK, Process, free_port, listens

USER = "fieldcast"
BUCKET = "fieldcast"
# A small heap and the quick compiler alone: this broker shares a machine with everything else.
JAVA_OPTIONS = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]


def write_private(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_text(text)
    return path


class Kafka(Process):
    """One KRaft node. `pem`, a key and its certificates, adds a TLS listener at `tls_port`."""

    def __init__(self, folder: Path, password: str = "", port: int = 0, pem: Path | None = None) -> None:
        self.folder, self.password = folder, password or secrets.token_hex(16)
        self.port, self.tls_port = port or free_port(), free_port()
        self.settings = write_private(folder / "server.properties", self._properties(pem))
        self.java = [installed() / "lib/jvm/bin/java", *JAVA_OPTIONS, "-cp", installed() / "kafka/*"]
        super().__init__([*self.java, "kafka.Kafka", self.settings], folder / "kafka.log")

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which Fieldcast reaches this broker."""
        return {
            "FIELDCAST_KAFKA_SERVERS": f"{LOOPBACK}:{self.port}",
            "FIELDCAST_KAFKA_TLS": "false",
            "FIELDCAST_KAFKA_USERNAME": USER,
            "FIELDCAST_KAFKA_PASSWORD": self.password,
        }

    def start(self) -> None:
        if not (self.folder / "data").exists():
            self._format()
        seen = self.log.stat().st_size if self.log.exists() else 0
        self.launch()
        self.wait_until(lambda: b"Kafka Server started" in self.log.read_bytes()[seen:], "start of Kafka")

    def _format(self) -> None:
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        arguments = write_private(
            self.folder / "format.arguments",
            f'kafka.tools.StorageTool format --cluster-id={cluster} -c "{self.settings}" '
            f"--add-scram SCRAM-SHA-512=[name={USER},password={self.password}]",
        )
        subprocess.run([*self.java, f"@{arguments}"], check=True, capture_output=True)

    def _properties(self, pem: Path | None) -> str:
        controller = f"{LOOPBACK}:{free_port()}"
        clients = {"SASL_PLAINTEXT": self.port} | ({"SASL_SSL": self.tls_port} if pem else {})
        listeners = ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in clients.items())
        modules = "org.apache.kafka.common.security"
        login = f'username="{USER}" password="{self.password}" user_{USER}="{self.password}"'
        properties = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "log.dirs": self.folder / "data",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CONTROLLER:SASL_PLAINTEXT,"
            + ",".join(f"{name}:{name}" for name in clients),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "inter.broker.listener.name": "SASL_PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "sasl.mechanism.controller.protocol": "PLAIN",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
        }
        for name in (*clients, "controller"):
            jaas = f"listener.name.{name.lower()}.{{}}.sasl.jaas.config"
            properties[jaas.format("plain")] = f"{modules}.plain.PlainLoginModule required {login};"
            properties[jaas.format("scram-sha-512")] = f"{modules}.scram.ScramLoginModule required;"
        if pem:
            properties |= {"ssl.keystore.type": "PEM", "ssl.keystore.location": pem}
        return "".join(f"{name}={value}\n" for name, value in properties.items())


class SeaweedFs(Process):
    """An S3 server with one bucket. `pem`, a key and its certificates, adds HTTPS at `tls_port`."""

    def __init__(self, folder: Path, secret: str = "", port: int = 0, pem: Path | None = None) -> None:
        self.secret, self.port, self.tls_port = secret or secrets.token_hex(16), port or free_port(), free_port()
        identity = {
            "name": USER,
            "credentials": [{"accessKey": USER, "secretKey": self.secret}],
            "actions": ["Admin", "Read", "List", "Tagging", "Write"],
        }
        options = {
            "dir": folder,
            "ip": LOOPBACK,
            "ip.bind": LOOPBACK,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "master.electionTimeout": "1s",
            "volume.max": 64,
            "volume.minFreeSpace": "100MiB",
            "volume.preStopSeconds": 0,
            "s3": "true",
            "s3.config": write_private(folder / "s3.json", json.dumps({"identities": [identity]})),
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.port.grpc": free_port(),
        }
        options |= {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        }
        if pem:
            options |= {"s3.port.https": self.tls_port, "s3.key.file": pem, "s3.cert.file": pem}
        self.ports = [port for name, port in options.items() if ".port" in name]
        flags = [f"-{name}={value}" for name, value in options.items()]
        # Growing one volume at a time spares a wait of 15 s after each start.
        growth = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        super().__init__([installed() / "bin/weed", "server", *flags], folder / "seaweedfs.log", growth)

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which Fieldcast reaches this server."""
        return {
            "FIELDCAST_S3_ENDPOINT": f"http://{LOOPBACK}:{self.port}",
            "FIELDCAST_S3_ACCESS_KEY": USER,
            "FIELDCAST_S3_SECRET_KEY": self.secret,
        }

    def client(self) -> Minio:
        pool = PoolManager(timeout=20, retries=False)
        return Minio(f"{LOOPBACK}:{self.port}", USER, self.secret, secure=False, http_client=pool)

    def start(self) -> None:
        self.launch()
        self.wait_until(lambda: listens(self.port) and self._takes_writes(), "start of SeaweedFS")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        status = super().stop(how)
        for port in self.ports:
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink(missing_ok=True)
        return status

    def _takes_writes(self) -> bool:
        client = self.client()
        with suppress(MinioException, HTTPError):
            if not client.bucket_exists(BUCKET):
                client.make_bucket(BUCKET)
            client.put_object(BUCKET, "probe", BytesIO(b"probe"), 5)
            client.remove_object(BUCKET, "probe")
            return True
        return False
