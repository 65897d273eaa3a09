"""Runs from the public archives of GFS and HRRR."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain

from fieldcast.common import web
from fieldcast.common.progress import progress
from fieldcast.common.times import iso
from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.nwp.assembly import assemble
from fieldcast.nwp.decoding import Piece
from fieldcast.nwp.download import Download, LeadError, Want
from fieldcast.nwp.mirrors import Mirrors, OfflineError, archive_settings
from fieldcast.nwp.request import OROGRAPHY
from fieldcast.nwp.source import GriddedSource
from fieldcast.nwp.stored import StoredRun
from fieldcast.nwp.windows import needs_earlier
from fieldcast.region import Region
from fieldcast.store.base import Store

HOUR = timedelta(hours=1)
LOOK_BACK = timedelta(days=2)
"""How far back the newest run is looked for."""
MOST_RUNS_PROBED = 12
STILL_ARRIVING = HOUR
"""For this long after its usual time, a lead that is not there may yet come."""
POLL_S = 30

Results = dict[int, list[Piece] | LeadError]


class NoRunError(SourceUnavailableError):
    """Not one lead of a run could be had."""

    def __init__(self, message: str, cause: LeadError) -> None:
        super().__init__(message)
        self.cause = cause


class Archive(GriddedSource):
    """Only the needed messages are fetched, and only the region's part of them is kept."""

    def __init__(self, region: Region, *, bulk: bool = False) -> None:
        """`bulk` waits for no late lead, and spares the small hosts that keep only recent runs."""
        super().__init__(region)
        self.hosts, self._bulk = archive_settings(self.settings.source), bulk
        self._name = self.settings.source.upper()

    def init_times(self, since: datetime | None, until: datetime) -> list[datetime]:
        since = since or until - LOOK_BACK
        first = since.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
        hours = (first + HOUR * count for count in range((until - first) // HOUR + 1))
        cycles = self.settings.cycles or self.settings.model.cycles
        return [hour for hour in hours if hour >= since and hour.hour in cycles and self.settings.leads_of(hour)]

    def newest(self, now: datetime) -> datetime:
        due = self.init_times(now - LOOK_BACK - (self.settings.latency or timedelta(0)), now)
        due = [time for time in reversed(due) if self.settings.issue_time(time) <= now][:MOST_RUNS_PROBED]
        if not due:
            raise InputError(f"No {self._name} run of cycles {self.settings.cycles} has any of the leads; mend either.")
        failures = []
        for init_time in due:
            if not (found := self._probe(init_time)):
                return init_time
            failures += found
            if not any(isinstance(failure, web.NotFoundError) for failure in found):
                break
        raise SourceUnavailableError(
            f"No whole {self._name} run was found from {iso(due[0])} back to {iso(init_time)}: {failures[0]}. Try "
            f"later, or name a run with --run. If the archive's layout changed, set FIELDCAST_{self._name}_KEYS."
        )

    def is_current(self, run: StoredRun) -> bool:
        leads = self.settings.leads_of(run.init_time)
        return run.fingerprint == self._fingerprint(leads) and not self.can_mend(run)

    def can_mend(self, run: StoredRun) -> bool:
        """Return whether the archive now gives a lead, or the ground's height, that a stored run lacks."""
        wants = [self.want(lead) for lead in run.missing_leads]
        if OROGRAPHY in run.missing_predictors:
            wants.append(Want(run.leads[0], frozenset([OROGRAPHY])))
        if not wants:
            return False
        try:
            with self.download(run.init_time) as download:
                return bool(_pieces(self._fetch(download, wants)))
        except OfflineError:
            return False

    def read(self, store: Store, init_time: datetime) -> StoredRun:
        wanted = self._leads(init_time)
        crop = assemble(self.request, init_time, *self._gather(init_time, wanted))
        return self._store_crop(store, crop, expected=wanted, state=self._fingerprint(wanted))

    def want(self, lead: int) -> Want:
        """Return the fields that the region needs at a lead."""
        return Want(lead, frozenset(self.request.fields), frozenset(self.request.required_at(lead)))

    def mirrors(self, init_time: datetime) -> Mirrors:
        """Return where a run's files may be."""
        return Mirrors(self.settings.source, init_time, self.hosts, lasting_only=self._bulk)

    @contextmanager
    def download(self, init_time: datetime) -> Iterator[Download]:
        """Yield the means to fetch from a run."""
        cutter = self.request.cutter(len(self.request.fields) * len(self.settings.leads_of(init_time)))
        with ThreadPoolExecutor(1) as decoder:
            yield Download(init_time, self.mirrors(init_time), cutter, decoder)

    def _leads(self, init_time: datetime) -> list[int]:
        cycles = self.settings.model.cycles
        if init_time.hour not in cycles or init_time.timestamp() % HOUR.seconds:
            hours = "every hour" if len(cycles) == 24 else f"at {', '.join(f'{hour:02d}' for hour in cycles)} UTC"
            raise InputError(f"{self._name} has no run of {iso(init_time)}; it runs {hours}, on the hour.")
        if not (leads := self.settings.leads_of(init_time)):
            last = self.settings.model.last_lead(init_time)
            raise InputError(
                f"The {self._name} run of {iso(init_time)} ends at {last} h, before [forecast] leads start."
            )
        return leads

    def _gather(self, init_time: datetime, wanted: list[int]) -> tuple[list[int], list[Piece]]:
        """Return the leads that came, and the region's part of each message that they need."""
        with self.download(init_time) as download:
            results = self._fetch_patiently(download, [self.want(lead) for lead in wanted])
            if not (pieces := _pieces(results)):
                raise self._no_run(init_time, results)
            leads = [lead for lead in wanted if isinstance(results[lead], list)]
            return leads, pieces + _pieces(self._fetch_twice(download, self._extras(wanted, leads[0], pieces)))

    def _probe(self, init_time: datetime) -> list[web.WebError]:
        """Return why no mirror has a run's last lead; nothing if one has it."""
        mirrors, lead, failures = self.mirrors(init_time), self.settings.leads_of(init_time)[-1], []
        for url in mirrors.urls(lead):
            try:
                web.size(url)
            except web.WebError as error:
                mirrors.report(url, lead, error)
                failures.append(error)
            else:
                return []
        return failures

    def _extras(self, wanted: list[int], first: int, pieces: list[Piece]) -> list[Want]:
        """Return the ground's height, and the windows that make rain and radiation hourly where leads are thinned."""
        leads = self.settings.model.leads
        names = {first: {OROGRAPHY}}
        for label in (piece.label for piece in pieces if piece.label.lead):
            earlier = leads[leads.index(label.lead) - 1]
            if earlier not in wanted and needs_earlier(label, earlier):
                names.setdefault(earlier, set()).add(label.name)
        return [Want(lead, frozenset(fields)) for lead, fields in names.items()]

    def _fetch_patiently(self, download: Download, wants: list[Want]) -> Results:
        usual = download.init_time + self.settings.model.latency(wants[-1].lead)
        arriving = not self._bulk and datetime.now(UTC) < usual + STILL_ARRIVING
        deadline = time.monotonic() + self.hosts.late_lead_wait_s * arriving
        results = self._fetch_twice(download, wants)
        # With no lead at all, the run has not begun or the request is wrong; the caller decides when to ask again.
        while _pieces(results) and (late := _failed(wants, results)) and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(POLL_S, left / 2 + 0.1))
            results |= self._fetch(download, late)
        return results

    def _fetch_twice(self, download: Download, wants: list[Want]) -> Results:
        results = self._fetch(download, wants)
        return results | self._fetch(download, _failed(wants, results))

    def _fetch(self, download: Download, wants: list[Want]) -> Results:
        def one(want: Want) -> tuple[int, list[Piece] | LeadError]:
            try:
                return want.lead, download.fetch(want)
            except LeadError as error:
                return want.lead, error

        with ThreadPoolExecutor(self.hosts.connections) as pool:
            results = pool.map(one, wants)
            return dict(results if self._bulk or not wants else progress(results, "Fetching leads", total=len(wants)))

    def _no_run(self, init_time: datetime, results: Results) -> NoRunError:
        errors = [result for result in results.values() if isinstance(result, LeadError)]
        cause = min(errors, key=lambda error: error.absent, default=LeadError("no field is wanted", absent=True))
        first = self.settings.model.first_run
        remedy = (
            f"The archive starts on {first:%Y-%m-%d}; for older runs, use" if init_time < first else "Try later, or use"
        )
        return NoRunError(
            f"The {self._name} run of {iso(init_time)} cannot be had from any mirror: {cause}. {remedy} local files "
            "through [forecast] path.",
            cause,
        )


def _pieces(results: Results) -> list[Piece]:
    return list(chain.from_iterable(result for result in results.values() if isinstance(result, list)))


def _failed(wants: list[Want], results: Results) -> list[Want]:
    return [want for want in wants if isinstance(results[want.lead], LeadError)]
