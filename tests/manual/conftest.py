import os
import sys
from contextlib import closing

import pytest

from infra.processes import LOOPBACK, free_port
from tests.manual.pages import ROOT
from tests.manual.terminal import Terminal
from tests.services.conftest import deploy, store  # noqa: F401

# The environment that uv would make is the one that runs these tests, so only its options are dropped.
UV = '#!/bin/sh\nuntil [ "$1" = fieldcast ] || [ "$1" = python ]; do shift; done\nexec "$@"\n'
NO_DOCKER = "#!/bin/sh\nexit 1\n"


@pytest.fixture
def terminal(tmp_path):
    """In a folder that is like a checkout after its first `make`, on a machine with no Docker engine."""
    for name in ("Makefile", "examples", "infra"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    for name, script in {".tools/bin/uv": UV, "bin/docker": NO_DOCKER}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    with closing(Terminal(tmp_path)) as terminal:
        yield terminal


@pytest.fixture
def address(monkeypatch):
    """Where `serve` and `run` listen, in place of port 8000."""
    monkeypatch.setenv("FIELDCAST_API_PORT", str(free_port()))
    monkeypatch.setenv("no_proxy", "*")
    return f"http://{LOOPBACK}:{os.environ['FIELDCAST_API_PORT']}"
