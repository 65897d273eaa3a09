"""Fill the store with an archive's past runs: newest first, and from wherever an earlier attempt stopped."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from fieldcast.common import web
from fieldcast.common.fingerprints import fingerprint
from fieldcast.common.progress import progress
from fieldcast.common.times import iso
from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.nwp.archive import Archive, NoRunError
from fieldcast.nwp.download import Want
from fieldcast.nwp.messages import BadGribError
from fieldcast.nwp.request import OROGRAPHY
from fieldcast.nwp.stored import KIND, StoredRun, save, stem, stored_runs
from fieldcast.nwp.windows import needs_earlier
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast_schemas.base import Record, UtcTime

DEFAULT_EVERY_HOURS = 3
SETTLED = timedelta(days=1)
"""A run that is absent this long after its start will not come."""
RUNS_SAMPLED_FOR_SIZE = 5
MOST_FAILURES_IN_A_ROW = 20


class Hole(Record):
    """A run that the archive lacks."""

    init_time: UtcTime
    cause: str


@dataclass
class Outcome:
    """What became of each run, newest first."""

    stored: list[StoredRun] = field(default_factory=list)
    holes: list[Hole] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Runs that could not be had for now. The next backfill tries them again."""


def thinned(region: Region, every: int | None) -> Region:
    """Return a region that wants only the leads that are multiples of `every` hours. A list of leads stays whole."""
    settings = region.forecast
    if every is None and isinstance(settings.leads, list):
        return region
    leads = [lead for lead in settings.model.leads if settings.wants(lead)]
    kept = [lead for lead in leads if lead % (every or DEFAULT_EVERY_HOURS) == 0]
    if not kept and every:
        raise InputError(f"None of the region's leads is a multiple of {every} hours; lower --every.")
    return region.model_copy(update={"forecast": settings.model_copy(update={"leads": kept or leads})})


class Backfill:
    """The runs of a period that one shard has yet to store."""

    def __init__(
        self, region: Region, store: Store, start: datetime, end: datetime, *, shard: tuple[int, int], now: datetime
    ) -> None:
        self._region, self._store, self._now = region, store, now
        self._archive = archive = Archive(region, bulk=True)
        start = start if archive.hosts.mirrors else max(start, region.forecast.model.first_run)
        due = [time for time in archive.init_times(start, min(end, now)) if region.forecast.issue_time(time) <= now]
        self.runs = due[shard[0] - 1 :: shard[1]][::-1]
        self._stored = {run.init_time: run for run in stored_runs(region, store, start, end)}
        self._keys = set(store.keys_between(region.name, KIND, start, end))

    def holes(self) -> list[datetime]:
        """Return the runs that an earlier backfill found absent."""
        return [time for time in self.runs if self._hole_key(time) in self._keys and time not in self._stored]

    def pending(self, *, retry: bool) -> list[datetime]:
        """Return the runs to fetch, newest first. Recorded holes are among them only with `retry`."""
        holes = set() if retry else set(self.holes())
        return [time for time in self.runs if time not in holes and not self._has(time)]

    def size(self, runs: list[datetime]) -> int | None:
        """Estimate the bytes to download from one index; None if there is none."""
        settings = self._region.forecast
        for init_time in runs[:: max(1, len(runs) // RUNS_SAMPLED_FOR_SIZE)][:RUNS_SAMPLED_FOR_SIZE]:
            if sizes := self._message_bytes(init_time):
                ground = sizes.pop(OROGRAPHY, 0) * len(runs)
                return ground + sum(sizes.values()) * sum(len(settings.leads_of(time)) for time in runs)
        return None

    def fetch(self, runs: list[datetime], report: Callable[[str], None]) -> Outcome:
        """Store runs in the order given, going on past those that cannot be had."""
        outcome, in_a_row = Outcome(), 0
        most_leads = max((len(self._region.forecast.leads_of(time)) for time in runs), default=1)
        pool = ThreadPoolExecutor(max(2, self._archive.hosts.connections // most_leads))
        try:
            for result in progress(pool.map(self._one, runs), "Fetching runs", total=len(runs)):
                in_a_row = in_a_row + 1 if isinstance(result, NoRunError) else 0
                if isinstance(result, StoredRun):
                    outcome.stored.append(result)
                elif isinstance(result, Hole):
                    outcome.holes.append(result)
                    report(f"Hole at {iso(result.init_time)}: {result.cause}.")
                elif in_a_row < MOST_FAILURES_IN_A_ROW:
                    outcome.failures.append(str(result))
                else:
                    raise SourceUnavailableError(f"{in_a_row} runs in a row failed, so the backfill stops. {result}")
        finally:
            pool.shutdown(cancel_futures=True)
        return outcome

    def _one(self, init_time: datetime) -> StoredRun | Hole | NoRunError:
        try:
            run = self._archive_for(init_time).read(self._store, init_time)
        except NoRunError as error:
            if not error.cause.absent or self._now - init_time < SETTLED:
                return error
            return self._store.record(self._hole_key(init_time), Hole(init_time=init_time, cause=str(error.cause)))
        save(self._region, self._store, run)
        return run

    def _archive_for(self, init_time: datetime) -> Archive:
        """A run that is fetched again, for a new predictor or station, must not lose leads by it."""
        if (old := self._stored.get(init_time)) is None or not old.gridded:
            return self._archive
        leads = sorted({*old.leads, *self._region.forecast.leads_of(init_time)})
        settings = self._region.forecast.model_copy(update={"leads": leads})
        return Archive(self._region.model_copy(update={"forecast": settings}), bulk=True)

    def _has(self, init_time: datetime) -> bool:
        run, wanted = self._stored.get(init_time), self._archive.request
        return (
            run is not None
            and run.source == self._region.forecast.source
            and run.extent is not None
            and run.extent.covers(wanted.extent)
            and set(wanted.variables) <= set(run.variables)
            and set(self._region.forecast.leads_of(init_time)) <= {*run.leads, *run.missing_leads}
            and not self._archive.can_mend(run)
        )

    def _hole_key(self, init_time: datetime) -> str:
        # A hole says nothing about other mirrors, keys, targets or leads.
        hosts, settings = self._archive.hosts, self._region.forecast
        asked = fingerprint(settings.source, hosts.mirrors, hosts.keys, self._region.targets, settings.leads)
        return f"{stem(self._region, init_time)}-{asked}.hole"

    def _message_bytes(self, init_time: datetime) -> dict[str, int]:
        """Return what each field of a run's last lead takes, with the hour before it where that is fetched too."""
        leads, model_leads = self._region.forecast.leads_of(init_time), self._region.forecast.model.leads
        earlier = model_leads[model_leads.index(leads[-1]) - 1]
        want = Want(leads[-1], frozenset({*self._archive.request.fields, OROGRAPHY}))
        with self._archive.download(init_time) as download:
            for url in download.mirrors.urls(want.lead):
                try:
                    sizes = {
                        label: (end or web.size(url)) - at for label, (at, end) in download.ranges(url, want).items()
                    }
                except web.WebError as error:
                    download.mirrors.report(url, want.lead, error)
                except BadGribError:
                    continue
                else:
                    twice = {label for label in sizes if earlier not in leads and needs_earlier(label, earlier)}
                    return {label.name: size * (1 + (label in twice)) for label, size in sizes.items()}
        return {}
