"""Installs SeaweedFS, Java and Apache Kafka into the user's cache, once. `python -m infra.install` does it ahead."""

import asyncio
import fcntl
import os
import subprocess
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

PROGRAMS = {
    "servers": ["seaweedfs 4.18.*", "openjdk 21.*", "maven 3.*"],
    "rclone": ["rclone 1.*"],
    "tools": ["kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd 3.*", "prometheus", "docker-compose"],
}
KAFKA_POM = Path(__file__).with_name("kafka-pom.xml")
# Java brings its own list of authorities. The system's list also has those of a company's proxy.
SYSTEM_TRUST_STORES = [Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts")]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fieldcast"


@cache
def installed() -> Path:
    """Return a folder with `bin/weed`, `lib/jvm/bin/java` and `kafka/*.jar`."""
    return _once("servers", KAFKA_POM.read_text(), "Kafka and SeaweedFS (a 400 MB download)")


@cache
def deployment_tools() -> Path:
    """Return the folder of the programs that `make check-deploy` takes from conda-forge."""
    return _once("tools", "", "Kubernetes, etcd, Prometheus and Compose (a 170 MB download)") / "bin"


@cache
def rclone() -> Path:
    """Return the program with which the tests rehearse the runbook's backup."""
    return _once("rclone", "", "rclone") / "bin/rclone"


def _once(kind: str, recipe: str, what: str) -> Path:
    folder = cache_folder() / f"{kind}-{sha256(f'{PROGRAMS[kind]}{recipe}'.encode()).hexdigest()[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            print(f"Installing {what} in {folder}, once", file=sys.stderr)
            # In a process of its own, since rattler's threads would stay in the caller's.
            subprocess.run([sys.executable, __file__, kind, folder], check=True)
            (folder / "complete").touch()
    return folder


async def _install_programs(programs: list[str], folder: Path) -> None:
    from rattler import VirtualPackage, install, solve

    packages = await solve(["conda-forge"], programs, virtual_packages=VirtualPackage.detect())
    await install(packages, folder, show_progress=False)


def _install_kafka(folder: Path) -> None:
    trust = [f"-Djavax.net.ssl.trustStore={path}" for path in SYSTEM_TRUST_STORES if path.exists()]
    environment = {"MAVEN_OPTS": " ".join(trust[:1]), **os.environ, "JAVA_HOME": str(folder / "lib/jvm")}
    copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={folder / 'kafka'}"]
    subprocess.run([folder / "bin/mvn", "--quiet", "--batch-mode", "-f", KAFKA_POM, *copy], env=environment, check=True)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(installed())
    else:
        asyncio.run(_install_programs(PROGRAMS[sys.argv[1]], Path(sys.argv[2])))
        if sys.argv[1] == "servers":
            _install_kafka(Path(sys.argv[2]))
