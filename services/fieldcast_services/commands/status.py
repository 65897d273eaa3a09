"""`fieldcast status`: how far each region has come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from fieldcast.common.times import iso
from fieldcast.issuing import manifests, pins
from fieldcast.issuing.schedule import next_issue
from fieldcast.models.promotions import standing_promotion
from fieldcast.nwp import stored
from fieldcast.products import grids
from fieldcast.region import Region
from fieldcast.stations.history import last_poll
from fieldcast.store.base import Store
from fieldcast.store.opening import store_at
from fieldcast.verify import live
from fieldcast_schemas.manifest import Manifest
from fieldcast_services.runtime.regions import load_regions

RECORDS = {
    "gfs-ingest": stored.KIND,
    "feature-assembler": pins.KIND,
    "backbone-inference": live.KIND,
    "knn-superres": grids.KIND,
    "publisher": manifests.KIND,
}
"""Where each stage leaves its record."""


@dataclass(frozen=True)
class Status:
    """Of one region."""

    region: Region
    runs: dict[str, datetime | None]
    """The newest run that each stage has finished."""
    polled: datetime | None
    model: str | None
    """The version that new forecasts get."""
    latest: Manifest | None
    next_issue: datetime | None
    """Of the first run after the latest forecast's."""

    def lines(self) -> Iterator[str]:
        """Yield it for a terminal."""
        yield self.region.name + " (SIMULATED)" * self.region.simulated
        newest = max(filter(None, self.runs.values()), default=None)
        rows = {
            stage: (f"run {iso(run)}" if run else "no run") + "  BEHIND" * (run != newest)
            for stage, run in self.runs.items()
        }
        if self.region.observations:
            rows["station-feeder"] = f"polled {iso(self.polled)}" if self.polled else "no poll"
            rows["trainer"] = f"model {self.model}" if self.model else "no model"
        if self.latest and self.next_issue:
            rows["latest forecast"] = f"issue {iso(self.latest.issue_time)}, published {iso(self.latest.published_at)}"
            rows["next run"] = f"due {iso(self.next_issue)}" + "  LATE" * (self.next_issue < datetime.now(UTC))
            rows |= {"degraded": " ".join(each.detail for each in self.latest.degraded)} if self.latest.degraded else {}
        yield from (f"  {name:20}{text}" for name, text in rows.items())


def status(regions: Sequence[str | Path | Region], *, store: str | Path | Store | None = None) -> list[Status]:
    """Return each region's newest run at each stage, and write nothing. `regions` are files, or folders of them."""
    served, source = load_regions(regions), store_at(store)
    return [_status(region, source) for region in served.values()]


def _status(region: Region, store: Store) -> Status:
    latest, promotion = manifests.latest_manifest(store, region.name), standing_promotion(region, store)
    return Status(
        region=region,
        runs={stage: _newest_run(store, f"{region.name}/{kind}") for stage, kind in RECORDS.items()},
        polled=last_poll(region, store),
        model=promotion.version if promotion else None,
        latest=latest,
        next_issue=next_issue(region, store, latest.init_time) if latest else None,
    )


def _newest_run(store: Store, folder: str) -> datetime | None:
    key = store.last_key(folder, suffix=".json")
    return manifests.run_of(key) if key else None
