"""The `fieldcast` program, which sends itself SIGKILL at the point that the file $TRAPS/<service> names, once."""

import os
import signal
import sys
from pathlib import Path

from fieldcast.store.s3 import S3Store
from fieldcast_services.cli.main import main
from fieldcast_services.runtime.bus import Bus

POINTS = ("after a write", "before announcing", "after announcing")
create, announce = S3Store.create, Bus.announce


def passing(point):
    trap = Path(os.environ["TRAPS"], sys.argv[2])
    try:
        if trap.read_text() != point:
            return
        trap.unlink()
    except FileNotFoundError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def trapped_create(store, key, data):
    if created := create(store, key, data):
        passing("after a write")
    return created


async def trapped_announce(bus, message):
    passing("before announcing")
    await announce(bus, message)
    passing("after announcing")


if __name__ == "__main__":
    S3Store.create, Bus.announce = trapped_create, trapped_announce
    main()
