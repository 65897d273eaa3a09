"""Fetches the tools and builds the image, and then runs the checks on a loopback network of their own."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from infra.checks.image import build
from infra.install import deployment_tools, installed

NEEDED = ("podman", "runc", "promtool", "ip", "unshare")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", help="a base image, or `debootstrap` to make one where no registry is in reach")
    parser.add_argument("--only", default="", help="as for pytest -k")
    given = parser.parse_args()
    if os.geteuid() or not all(map(shutil.which, NEEDED)):
        sys.exit(f"make check-deploy needs root, and {', '.join(NEEDED)}; see docs/deploying.md.")
    installed()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("FIELDCAST_", "AWS_"))}
    environment["PATH"] = f"{deployment_tools()}:{environment['PATH']}"
    build(given.base)
    # There the manifests' fixed ports are free, and a region that names a real archive reaches nothing.
    isolated = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    pytest = [sys.executable, "-m", "pytest", Path(__file__).parent, "-v", "--tb=short", "-k", given.only]
    sys.exit(subprocess.run([*isolated, *pytest], env=environment).returncode)
