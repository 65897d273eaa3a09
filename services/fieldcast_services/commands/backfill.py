"""`fieldcast backfill`: store past runs and observations to train on."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rich.filesize import decimal

from fieldcast.common.times import as_utc, iso
from fieldcast.errors import InputError
from fieldcast.nwp.backfill import Backfill, Outcome, thinned
from fieldcast.nwp.runs import sync_local
from fieldcast.region import Region, load_region
from fieldcast.stations import history
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)


def backfill(
    region: str | Path | Region,
    start: str | datetime,
    end: str | datetime | None = None,
    *,
    store: str | Path | Store | None = None,
    every: int | None = None,
    shard: str = "1/1",
    retry: bool = False,
    dry_run: bool = False,
    report: Callable[[str], None] = lambda _: None,
) -> Outcome:
    """Store a period's runs, newest first, and its observations. What the store has is not fetched again.

    Args:
        region: A region, or its file.
        start: The first run.
        end: The last run, by default the newest. A date alone includes its whole day.
        store: A folder or `s3://bucket/prefix`.
        every: Keep the leads that are multiples of this many hours. By default 3, unless the region lists its leads.
        shard: "2/8" is the second of eight parallel jobs with the same `start`. The first also takes the observations.
        retry: Ask again for the runs that were recorded as holes.
        dry_run: Only report the size.
        report: Is given each line for the user, the download's size first.
    """
    region = region if isinstance(region, Region) else load_region(region)
    now = datetime.now(UTC)
    (start, end), part = _period(start, end, now), _shard(shard)
    if every is not None and every < 1:
        raise InputError(f"--every {every} keeps no lead; give a number of hours, such as 1 or 3.")
    store, outcome = open_store(store), Outcome()
    job = None if region.forecast.path else Backfill(thinned(region, every), store, start, end, shard=part, now=now)
    pending = job.pending(retry=retry) if job else []
    report(_plan(job, pending) if job else f"The runs are in {region.forecast.path}, so none is downloaded.")
    if dry_run:
        return outcome
    # Observations go first: they take minutes where runs take hours, and runs teach nothing without them.
    failures = _local_runs_and_observations(region, store, start, end, now, report) if part[0] == 1 else []
    if job:
        outcome = job.fetch(pending, report)
        gaps = sum(bool(run.missing_leads) for run in outcome.stored)
        report(f"Runs stored: {len(outcome.stored):,} ({gaps:,} with missing leads). Holes: {len(outcome.holes):,}.")
    outcome.failures += failures
    return outcome


def _period(start: str | datetime, end: str | datetime | None, now: datetime) -> tuple[datetime, datetime]:
    first, last = as_utc(start), min(as_utc(end or now), now)
    if isinstance(end, str) and len(end.strip()) <= len("2024-04-20"):
        last = min(last + timedelta(days=1, seconds=-1), now)
    if not EARLIEST <= first <= last:
        raise InputError(f"--from {iso(first)} must lie between {EARLIEST:%Y} and the period's end, {iso(last)}.")
    return first, last


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"--shard {text} names no shard; write 2/8 for the second of eight, counting from 1.")
    return int(parts[1]), int(parts[2])


def _plan(job: Backfill, pending: list[datetime]) -> str:
    holes = len(set(job.holes()) - set(pending))
    done = (
        f"Of {len(job.runs):,} runs, {len(job.runs) - len(pending) - holes:,} are stored and {holes:,} are known holes."
    )
    if not pending:
        return f"{done} Nothing is left to download."
    size = job.size(pending)
    amount = f"about {decimal(size)}" if size else "of unknown size, since no index was found"
    return f"{done} To download: {len(pending):,}, {amount}, from {iso(pending[0])} back to {iso(pending[-1])}."


def _local_runs_and_observations(
    region: Region, store: Store, start: datetime, end: datetime, now: datetime, report: Callable[[str], None]
) -> list[str]:
    sync_local(region, store)
    if not region.observations:
        return []
    # The last run is verified by readings up to its last lead.
    reach = 0 if region.forecast.source == "table" else max(filter(region.forecast.wants, region.forecast.model.leads))
    poll = history.backfill(region, store, start, min(end + timedelta(hours=reach), now), now)
    report(f"New readings stored: {poll.new_readings:,}.")
    return list(poll.failures)
