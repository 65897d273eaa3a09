"""The image, built by podman into a store of its own."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from infra.install import cache_folder
from infra.stack import REPOSITORY

IMAGE, OWN_BASE = "localhost/fieldcast:check", "localhost/fieldcast-base:bookworm"
PODMAN = [
    *("podman", "--root", str(cache_folder() / "images"), "--runroot", "/run/fieldcast-images"),
    *("--runtime", "runc", "--cgroup-manager", "cgroupfs", "--events-backend", "none"),
]
# Podman asks for more than some machines allow.
LIMITS = ["--ulimit", "nofile=8192:8192", "--ulimit", "nproc=8192:8192"]
AUTHORITIES = "etc/ssl/certs/ca-certificates.crt"


def build(base: str | None, target: str = "cpu") -> None:
    """Build IMAGE, and keep neither its stages nor the one before it."""
    if base == "debootstrap":
        base = _own_base()
    options = ["--target", target, "--tag", IMAGE, "--network", "host", *LIMITS]
    options += ["--build-arg", f"BASE={base}"] if base else []
    subprocess.run([*PODMAN, "build", "--file", "infra/Dockerfile", *options, "."], cwd=REPOSITORY, check=True)
    subprocess.run([*PODMAN, "image", "prune", "--force"], check=True, capture_output=True)


def _own_base() -> str:
    """Debian with Python 3.11 and pip, like python:3.11-slim. It trusts the authorities that this machine does."""
    if subprocess.run([*PODMAN, "image", "exists", OWN_BASE]).returncode:
        with TemporaryDirectory() as folder:
            root, packages = Path(folder, "root"), "--include=python3-pip,python-is-python3,ca-certificates"
            subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", root], check=True)
            (root / "usr/lib/python3.11/EXTERNALLY-MANAGED").unlink()
            shutil.rmtree(root / "var/cache/apt/archives")
            shutil.copy(f"/{AUTHORITIES}", root / "etc/machine.crt")
            variables = ["PATH=/usr/local/bin:/usr/bin:/usr/sbin", "PIP_CERT=/etc/machine.crt"]
            changes = [f"--change=ENV={each}" for each in (*variables, "SSL_CERT_FILE=/etc/machine.crt")]
            subprocess.run(["tar", "-C", root, "-cf", f"{folder}/root.tar", "."], check=True)
            subprocess.run([*PODMAN, "import", *changes, f"{folder}/root.tar", OWN_BASE], check=True)
    return OWN_BASE
