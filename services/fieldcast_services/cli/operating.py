"""Commands that run continuously, and the one that makes their topics."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from fieldcast_services.cli.lasting import start_lasting
from fieldcast_services.cli.options import REGIONS, StoreLocation
from fieldcast_services.runtime.memory import share_one_heap

commands = Typer()

SERVICE_NAMES = "gfs-ingest, station-feeder, feature-assembler, backbone-inference, knn-superres, publisher, trainer"
SINK_NAMES = "senslog-sink, webhook-sink"
Host = Annotated[
    str | None, Option(help="Any but loopback needs FIELDCAST_API_TOKEN or --public.  [default: 127.0.0.1]")
]
Port = Annotated[int | None, Option(min=0, max=65535, help="0 takes a free one.  [default: 8000]")]
Public = Annotated[bool, Option("--public", help="Let anyone read, also where the stations and fields are.")]


@commands.command()
def serve(store: StoreLocation = None, host: Host = None, port: Port = None, public: Public = False) -> None:
    """Serve the map page and the API."""
    stop = start_lasting(None if sys.stderr.isatty() else "api")

    from fieldcast_services.commands.serve import serve

    def report(address: str) -> None:
        print(f"The map is at {address} and the API's docs at {address}docs. Ctrl-C stops it.", flush=True)

    serve(store, host=host, port=port, public=public or None, stop=stop, report=report)


@commands.command()
def run(
    regions: Annotated[list[Path], REGIONS],
    store: StoreLocation = None,
    host: Host = None,
    port: Port = None,
    public: Public = False,
    serve: Annotated[bool, Option(help="The map page and the API.")] = True,
) -> None:
    """Poll, retrain, forecast and serve continuously, in one process."""
    stop = start_lasting(None)

    from fieldcast_services.commands.run import run

    run(regions, store=store, stop=stop, serve=serve, host=host, port=port, public=public or None)


@commands.command()
def service(
    name: Annotated[str, Argument(help=f"One of {SERVICE_NAMES}, {SINK_NAMES}.")],
    regions: Annotated[list[Path] | None, REGIONS] = None,
    store: Annotated[str | None, Option(help="s3://bucket/prefix.  [default: $FIELDCAST_STORE]")] = None,
) -> None:
    """Run one service on Kafka."""
    share_one_heap()
    from fieldcast_services.commands.service import service

    service(name, regions or [], store=store)


@commands.command()
def topics(
    partitions: Annotated[int, Option(min=1, max=1000, help="The most replicas that a stage can use.")] = 12,
    replication: Annotated[int | None, Option(min=1, max=9, help="[default: one per broker, up to 3]")] = None,
) -> None:
    """Create the Kafka topics that are absent."""
    from fieldcast_services.commands.topics import create_topics

    for name, created in create_topics(partitions=partitions, replication=replication).items():
        print(name, "created" if created else "exists")
