"""Commands that tell how a deployment is doing."""

import os
from pathlib import Path
from typing import Annotated

from typer import Exit, Typer, echo

from fieldcast_services.cli.lasting import start_lasting
from fieldcast_services.cli.options import REGIONS, StoreLocation

commands = Typer()


@commands.command()
def doctor(regions: Annotated[list[Path] | None, REGIONS] = None, store: StoreLocation = None) -> None:
    """Check the settings, store, Kafka, device, sources and models, and say what to fix."""
    from fieldcast_services.commands.doctor import doctor

    failed = False
    for finding in doctor(regions or [], store=store):
        echo(finding)
        failed |= finding.level == "FAIL"
    raise Exit(int(failed))


@commands.command()
def status(regions: Annotated[list[Path], REGIONS], store: StoreLocation = None) -> None:
    """Show each region's newest run at each stage, and what waits in Kafka."""
    from fieldcast_services.commands.status import status

    for region in status(regions, store=store):
        echo("\n".join(region.lines()))
    if os.environ.get("FIELDCAST_KAFKA_SERVERS"):
        from fieldcast_services.runtime.backlog import backlogs

        rows = (f"  {name:20}{each.waiting:7,}{each.dead_letters:14,}" for name, each in backlogs().items())
        echo("\n".join([f"{'Kafka':22}waiting  dead letters", *rows]))


@commands.command()
def monitor(regions: Annotated[list[Path], REGIONS], store: StoreLocation = None) -> None:
    """Serve the metrics that the alert rules read."""
    stop = start_lasting("monitor")

    from fieldcast_services.commands.monitor import monitor

    monitor(regions, store=store, stop=stop)
