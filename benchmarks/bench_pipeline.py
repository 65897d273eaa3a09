"""A simulated 200 × 200 cell, 36-station, 48-lead run, from stored inputs to published files."""

import subprocess
import sys
import tempfile
from datetime import timedelta
from itertools import count
from pathlib import Path

from benchmarks.harness import Row, median_seconds
from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast.store.opening import open_store
from fieldcast_schemas.messages import RunDue
from fieldcast_services import forecast
from fieldcast_services.context import Context
from fieldcast_services.runtime.local import run_pipeline


def measure():
    with tempfile.TemporaryDirectory() as folder:
        region = load_region(write_simulated_region(folder, days=30, leads=48, cells=200, stations=36))
        context = Context(open_store(Path(folder, "store")), {region.name: region})
        first, minutes = forecast(region, store=context.store), count(1)

        def issue():
            # A new issue time each, so that no stage finds its own record.
            later = first.issue_time + timedelta(minutes=next(minutes))
            run_pipeline(RunDue(region=region.name, init_time=first.init_time, issue_time=later), context)

        yield Row("a 200 × 200 cell, 48-lead run", median_seconds(issue), "s", at_most=2, detail="30 days of history")
    call = [Path(sys.executable).with_name("fieldcast"), "--help"]
    yield Row("fieldcast --help", median_seconds(lambda: subprocess.run(call, capture_output=True)), "s", at_most=0.3)
