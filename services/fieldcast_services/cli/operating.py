"""Commands that run continuously, and those that look after them."""

import signal
import sys
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from fieldcast_services.cli.options import StoreLocation

commands = Typer()
letters = Typer(help="List, replay or discard the messages that a service gave up on.", no_args_is_help=True)
commands.add_typer(letters, name="dead-letters")

SERVICE_NAMES = "gfs-ingest, station-feeder, feature-assembler, backbone-inference, knn-superres, publisher, trainer"
SINK_NAMES = "senslog-sink, webhook-sink"
REGIONS = Argument(metavar="REGION...", envvar="FIELDCAST_REGIONS", help="Region files, or folders of them.")
LetterIds = Annotated[list[str] | None, Argument(metavar="[ID...]", help="Default: all.")]
Host = Annotated[
    str | None, Option(help="Any but loopback needs FIELDCAST_API_TOKEN or --public.  [default: 127.0.0.1]")
]
Port = Annotated[int | None, Option(min=0, max=65535, help="0 takes a free one.  [default: 8000]")]
Public = Annotated[bool, Option("--public", help="Let anyone read, also where the stations and fields are.")]


def stop_on_signal() -> Event:
    stop = Event()

    def finish_then_stop(number: int, _: object) -> None:
        print("Stopping after the work in hand; send the signal again to stop at once.", file=sys.stderr)
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish_then_stop)
    return stop


@commands.command()
def serve(store: StoreLocation = None, host: Host = None, port: Port = None, public: Public = False) -> None:
    """Serve the map page and the API."""
    stop = stop_on_signal()

    from fieldcast_services.commands.serve import serve
    from fieldcast_services.runtime.logs import start_logging
    from fieldcast_services.runtime.settings import RuntimeSettings

    def report(address: str) -> None:
        print(f"The map is at {address} and the API's docs at {address}docs. Ctrl-C stops it.", flush=True)

    start_logging(RuntimeSettings.load().log_level, None if sys.stderr.isatty() else "api")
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
    stop = stop_on_signal()

    from fieldcast_services.commands.run import run
    from fieldcast_services.runtime.logs import start_logging
    from fieldcast_services.runtime.settings import RuntimeSettings

    start_logging(RuntimeSettings.load().log_level)
    run(regions, store=store, stop=stop, serve=serve, host=host, port=port, public=public or None)


@commands.command()
def service(
    name: Annotated[str, Argument(help=f"One of {SERVICE_NAMES}, {SINK_NAMES}.")],
    regions: Annotated[list[Path] | None, REGIONS] = None,
    store: Annotated[str | None, Option(help="s3://bucket/prefix.  [default: $FIELDCAST_STORE]")] = None,
) -> None:
    """Run one service on Kafka."""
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


@letters.command("list")
def list_letters(
    ids: LetterIds = None, json: Annotated[bool, Option("--json", help="Whole letters, one a line.")] = False
) -> None:
    """Show each letter's id, time, service, region and cause."""
    from fieldcast.times import iso
    from fieldcast_services.commands.dead_letters import list_letters

    found = list_letters(ids or [])
    for letter in found:
        line = f"{letter.id}  {iso(letter.failed_at)}  {letter.service}  {letter.region or '-'}  {letter.cause}"
        # A cause can quote a message, which must not steer the terminal.
        print(letter.model_dump_json() if json else "".join(c if c.isprintable() else " " for c in line))
    if not found:
        print("There are no dead letters.", file=sys.stderr)


@letters.command()
def replay(
    ids: LetterIds = None,
    message: Annotated[Path | None, Option(help="A file with the mended message, for one letter.")] = None,
) -> None:
    """Send letters' messages to their topics again."""
    from fieldcast_services.commands.dead_letters import replay

    results = replay(ids or [], body=message.read_bytes() if message else None)
    for letter, fault in results:
        print(letter.id, f"kept: {fault}; mend it with --message, or discard it" if fault else "replayed")
    raise Exit(any(fault for _, fault in results))


@letters.command()
def discard(ids: Annotated[list[str], Argument(metavar="ID...")]) -> None:
    """Remove letters without sending them."""
    from fieldcast_services.commands.dead_letters import discard

    discard(ids)
