"""`fieldcast service`: one stage as a process of its own."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from fieldcast.errors import InputError
from fieldcast.region import Region
from fieldcast.sections import suggestion
from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from fieldcast_services.runtime.kafka import KafkaService
from fieldcast_services.runtime.logs import start_logging
from fieldcast_services.runtime.regions import load_regions
from fieldcast_services.runtime.settings import RuntimeSettings


def service(name: str, regions: Sequence[str | Path | Region] = (), *, store: str | Path | None = None) -> None:
    """Run a service on Kafka until SIGTERM or SIGINT. `regions` are region files, or folders of them."""
    if name not in (known := {**SERVICES, **SINKS}):
        raise InputError(f"There is no service '{name}'; {suggestion(name, list(known))}")
    chosen, settings = known[name], RuntimeSettings.load()
    # The usual default, a folder here, would give each service a store of its own.
    if not (location := store or os.environ.get("FIELDCAST_STORE")):
        raise InputError("Services share one store: set FIELDCAST_STORE or --store, like s3://bucket/prefix.")
    if chosen.needs_regions and not regions:
        raise InputError(f"{name} needs the regions: name their files or a folder of them, or set FIELDCAST_REGIONS.")
    served = load_regions(regions) if chosen.needs_regions else {}
    start_logging(settings.log_level, name)
    handle = chosen.load()

    async def serve() -> None:
        await KafkaService(name, chosen, served, settings).serve(handle, str(location))

    asyncio.run(serve())
