"""What a process counts about its jobs and its waits."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram

from fieldcast_schemas.base import Message
from fieldcast_services.runtime.logs import log

JOBS = Counter("fieldcast_jobs", "Attempts at a message, a poll or a run", ["outcome"])
DONE, FAILED, RELEASED, DEAD = (JOBS.labels(outcome) for outcome in ("done", "failed", "released", "dead_letter"))
JOB_SECONDS = Histogram(
    "fieldcast_job_seconds", "Time of a job that succeeded", buckets=(0.1, 0.5, 2, 10, 60, 300, 1800)
)
LAST_DONE = Gauge("fieldcast_last_done_timestamp_seconds", "When a region's last job succeeded", ["region"])
OUTAGE_WAITS = Counter("fieldcast_outage_waits", "Pauses because Kafka or the store did not answer", ["dependency"])
LAG = Gauge("fieldcast_consumer_lag", "Messages behind the one last taken from a partition", ["partition"])


@contextmanager
def measured(message: Message) -> Iterator[None]:
    """Count and log the job that runs in this scope, if it succeeds."""
    log.info("started", id=message.id)
    start = time.monotonic()
    yield
    seconds = time.monotonic() - start
    DONE.inc()
    JOB_SECONDS.observe(seconds)
    LAST_DONE.labels(message.region).set_to_current_time()
    log.info("done", id=message.id, seconds=round(seconds, 3))
