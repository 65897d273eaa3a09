"""Which forecasts are published. Readers get the last look at the store, and never wait for the next."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import structlog
from pydantic import ValidationError

from fieldcast.errors import CorruptObjectError, NotPublishedError, StoreUnavailableError
from fieldcast.issuing.manifests import forecast_named, latest_key, manifest_key, published
from fieldcast.sections import suggestion
from fieldcast.serving.cache import Cache
from fieldcast.serving.forecast import Forecast
from fieldcast.store.base import Store
from fieldcast.store.opening import is_started
from fieldcast_schemas.manifest import Manifest

REGION_FOLDER = re.compile(r"\w[\w .-]*/")
OBJECT_BYTES_PER_JSON_BYTE = 8
READERS = 8
"""Hourly runs and updates make dozens of manifests a day, and each is a round trip to a bucket."""
LONGEST_CYCLE, SHORTEST_CYCLE = timedelta(days=1), timedelta(minutes=90)
NO_SUCH_RUN = "There is no such forecast; the region's /runs lists them."
NOTHING_YET = "Nothing is published yet. Run `fieldcast forecast` or `fieldcast run` with this store."


@dataclass(frozen=True)
class Latest:
    """A region's latest forecast."""

    forecast: Forecast
    stale_at: datetime
    """When it expires, or sooner when two further runs should have come."""

    @property
    def stale(self) -> bool:
        return datetime.now(UTC) > self.stale_at


class Catalogue:
    """Someone must call `refresh` every few seconds."""

    def __init__(self, store: Store, cache: Cache, outage_grace: timedelta) -> None:
        self.store, self._cache, self._grace_s = store, cache, outage_grace.total_seconds()
        self.failure: Exception | None = None
        self._latest: dict[str, Latest] = {}
        self._trusted_until = 0.0

    def refresh(self) -> None:
        """Look for new regions and forecasts. A failure is kept in `failure`."""
        try:
            folders = self.store.children("") if is_started(self.store) else []
            # A volume's lost+found is no region, and cannot be read.
            found = {name[:-1]: self._look(name[:-1]) for name in folders if REGION_FOLDER.fullmatch(name)}
        except Exception as error:
            # Whatever escaped would end the looking, and the last forecast would be served for good.
            if not self.failure:
                structlog.get_logger("fieldcast").error("store unavailable", cause=str(error))
            self.failure = error
        else:
            before, self._latest = self._latest, {name: latest for name, latest in found.items() if latest}
            if before.keys() - self._latest.keys():
                # The store was emptied, and may get other forecasts under the same keys.
                self._cache.clear()
            self.failure, self._trusted_until = None, time.monotonic() + self._grace_s

    def regions(self) -> dict[str, Latest]:
        """Return each region's latest forecast. A short outage is bridged with what was last seen."""
        if self.failure and time.monotonic() >= self._trusted_until:
            raise StoreUnavailableError(str(self.failure))
        return self._latest

    def latest(self, region: str) -> Latest:
        if region not in (regions := self.regions()):
            known = list(regions)
            raise NotPublishedError(
                f"There is no region '{region}'; {suggestion(region, known)}" if known else NOTHING_YET
            )
        return regions[region]

    def run(self, region: str, run: str) -> Forecast:
        """Return a forecast by its id, or the `latest`."""
        latest = self.latest(region).forecast
        if run == "latest":
            return latest
        try:
            key = manifest_key(forecast_named(region, run))
        except (ValueError, OverflowError):
            raise NotPublishedError(NO_SUCH_RUN) from None
        return self._at_key(key)

    def _at_key(self, key: str) -> Forecast:
        def load() -> tuple[Forecast, int]:
            try:
                manifest = self.store.find(key, Manifest)
            except ValidationError:
                raise CorruptObjectError(f"{key} in {self.store.location} is no manifest; restore it.") from None
            if manifest is None:
                raise NotPublishedError(NO_SUCH_RUN)
            return Forecast(manifest), len(manifest.model_dump_json()) * OBJECT_BYTES_PER_JSON_BYTE

        return self._cache.get(key, load)

    def up_to(self, latest: Forecast, first: datetime, last: datetime) -> list[Forecast]:
        """Return the forecasts of the runs within two times, the latest first."""
        keys = map(manifest_key, reversed(published(self.store, latest.manifest.region, first, last)))
        with ThreadPoolExecutor(READERS) as pool:
            # One that was published a moment ago waits for the next refresh, so that all answers name the same latest.
            return list(pool.map(self._at_key, [key for key in keys if key <= latest.key]))

    def _look(self, region: str) -> Latest | None:
        key, known = latest_key(self.store, region), self._latest.get(region)
        if key is None or (known and known.forecast.key == key):
            return known if key else None
        try:
            forecast = self._at_key(key)
            return Latest(forecast, self._stale_at(forecast.manifest))
        except (CorruptObjectError, NotPublishedError, ValueError) as error:
            # One region's fault must not take the others off the air.
            structlog.get_logger("fieldcast").error("unreadable manifest", key=key, cause=str(error))
            return known

    def _stale_at(self, latest: Manifest) -> datetime:
        recent = published(self.store, latest.region, latest.init_time - LONGEST_CYCLE, latest.init_time)
        first_issue = min(each.issue_time for each in recent if each.init_time == latest.init_time)
        gaps = (latest.init_time - each.init_time for each in recent if each.init_time < latest.init_time)
        return min(latest.expires_at, first_issue + 2 * max(min(gaps, default=LONGEST_CYCLE), SHORTEST_CYCLE))
