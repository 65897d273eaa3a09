"""`fieldcast doctor`: try all that a deployment depends on."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store
from fieldcast_services.diagnosis import inputs, platform
from fieldcast_services.diagnosis.findings import Finding, finding
from fieldcast_services.diagnosis.variables import variables
from fieldcast_services.runtime.regions import load_regions


def doctor(
    regions: Sequence[str | Path | Region] = (), *, store: str | Path | Store | None = None
) -> Iterator[Finding]:
    """Yield each check's outcome as it comes. It starts the store if that is new, and leaves nothing else in it."""
    served: dict[str, Region] = {}

    def region_files() -> str:
        served.update(load_regions(regions))
        return ", ".join(served) or "none named, so no source or model is checked"

    yield finding("variables", variables)
    yield (stored := finding("store", lambda: platform.store_access(open_store(store))))
    yield finding("kafka", partial(platform.kafka, store))
    yield finding("device", platform.device)
    yield finding("regions", region_files)
    for name, region in served.items():
        for check in (inputs.runs, inputs.stations, inputs.terrain):
            yield finding(f"{name} {check.__name__}", partial(check, region))
        if stored.level == "ok":
            yield finding(f"{name} model", partial(inputs.model, region, open_store(store)))
