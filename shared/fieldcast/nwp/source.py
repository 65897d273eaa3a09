"""What every source of runs offers."""

from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from functools import cached_property

from fieldcast.common.fingerprints import fingerprint
from fieldcast.common.times import iso
from fieldcast.errors import InputError
from fieldcast.nwp.assembly import Crop
from fieldcast.nwp.request import Request
from fieldcast.nwp.stored import StoredRun, stem
from fieldcast.region import Region
from fieldcast.store.base import Store


class Source(ABC):
    """A region's runs, as they are at one moment."""

    def __init__(self, region: Region) -> None:
        self.region, self.settings = region, region.forecast

    @abstractmethod
    def init_times(self, since: datetime | None, until: datetime) -> list[datetime]:
        """Return the runs that there should be, ascending. `since` bounds only a source that has no list of its own."""

    @abstractmethod
    def newest(self, now: datetime) -> datetime:
        """Return the newest whole run whose issue time has come."""

    @abstractmethod
    def is_current(self, run: StoredRun) -> bool:
        """Return whether reading a stored run again would give the same."""

    @abstractmethod
    def read(self, store: Store, init_time: datetime) -> StoredRun:
        """Put a run's data in the store, and return a record of it, which is not yet saved."""


class GriddedSource(Source):
    """A source of GRIB2."""

    @cached_property
    def request(self) -> Request:
        """What the region wants from each run."""
        return Request.of(self.region)

    def _fingerprint(self, *inputs: object) -> str:
        wanted = self.request
        return fingerprint(self.settings.source, self.region.targets, wanted.variables, wanted.extent, inputs)

    def _store_crop(self, store: Store, crop: Crop, *, expected: list[int], state: str) -> StoredRun:
        from fieldcast.nwp.netcdf import to_netcdf

        init_time, leads = crop.init_time, crop.leads
        return StoredRun(
            init_time=init_time,
            gridded=True,
            data=store.put(stem(self.region, init_time), ".nc", to_netcdf(crop, self.settings.source)),
            valid_times=[init_time + timedelta(hours=lead) for lead in leads],
            missing_leads=sorted(set(expected) - set(leads)),
            missing_predictors=crop.missing_predictors,
            blanked_cells=crop.blanked_cells,
            source=self.settings.source,
            variables=self.request.variables,
            extent=self.request.extent,
            fingerprint=state,
        )


class LocalSource(Source):
    """Files that hold a known list of runs."""

    @abstractmethod
    def held(self) -> list[datetime]:
        """Return every run of the files, ascending."""

    @abstractmethod
    def state(self, init_time: datetime) -> str | None:
        """Return the fingerprint that a run would be stored with now; None if the files do not hold it."""

    def is_current(self, run: StoredRun) -> bool:
        return run.fingerprint == self.state(run.init_time)

    def init_times(self, since: datetime | None, until: datetime) -> list[datetime]:
        return [time for time in self.held() if time <= until]

    def newest(self, now: datetime) -> datetime:
        if due := [time for time in self.held() if self.settings.issue_time(time) <= now]:
            return due[-1]
        first = self.held()[0]
        raise InputError(
            f"The first run in {self.settings.path}, {iso(first)}, is not issued until "
            f"{iso(self.settings.issue_time(first))}; wait, or lower [forecast] latency."
        )

    def _no_such_run(self, init_time: datetime) -> InputError:
        nearest = min(self.held(), key=lambda time: abs(time - init_time))
        return InputError(f"{self.settings.path} has no run of {iso(init_time)}; the nearest is {iso(nearest)}.")
