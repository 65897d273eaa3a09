"""`fieldcast service`: one stage as a process of its own."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from fieldcast.errors import InputError
from fieldcast.region import Region
from fieldcast.sections import suggestion
from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from fieldcast_services.runtime.kafka import KafkaService
from fieldcast_services.runtime.logs import start_logging
from fieldcast_services.runtime.regions import load_regions
from fieldcast_services.runtime.settings import RuntimeSettings, shared_location


def service(name: str, regions: Sequence[str | Path | Region] = (), *, store: str | Path | None = None) -> None:
    """Run a service on Kafka until SIGTERM or SIGINT. `regions` are region files, or folders of them."""
    if name not in (known := {**SERVICES, **SINKS}):
        raise InputError(f"There is no service '{name}'; {suggestion(name, list(known))}")
    chosen, settings = known[name], RuntimeSettings.load()
    location = shared_location(store)
    if chosen.needs_regions and not regions:
        raise InputError(f"{name} needs the regions: name their files or a folder of them, or set FIELDCAST_REGIONS.")
    served = load_regions(regions) if chosen.needs_regions else {}
    start_logging(settings.log_level, name)
    handle = chosen.load()

    async def serve() -> None:
        await KafkaService(name, chosen, served, settings).serve(handle, location)

    asyncio.run(serve())
