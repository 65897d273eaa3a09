"""Commands that fetch past data."""

from typing import Annotated

from typer import Option, Typer, echo

from fieldcast.errors import SourceUnavailableError
from fieldcast_services.cli.options import RegionFile, StoreLocation

commands = Typer()


@commands.command()
def backfill(
    region: RegionFile,
    start: Annotated[str, Option("--from", help="The first run, like 2024-04-20.", show_default=False)],
    end: Annotated[str | None, Option("--to", help="The last run or day.  [default: the newest run]")] = None,
    every: Annotated[int | None, Option(help="Hours between the leads that are kept.  [default: 3]")] = None,
    shard: Annotated[str, Option(help="Which of several parallel jobs this is, like 2/8.")] = "1/1",
    retry: Annotated[bool, Option("--retry", help="Ask again for runs that were recorded as holes.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="State the download's size, and stop.")] = False,
    store: StoreLocation = None,
) -> None:
    """Store past runs and observations to train on. Stop it at any time; it resumes."""
    from fieldcast_services.commands.backfill import backfill

    outcome = backfill(
        region, start, end, store=store, every=every, shard=shard, retry=retry, dry_run=dry_run, report=echo
    )
    if outcome.failures:
        raise SourceUnavailableError(
            f"Downloads that failed: {len(outcome.failures):,}; the same command fetches only what is left. "
            f"The first: {outcome.failures[0]}"
        )
