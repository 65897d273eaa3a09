"""Commands about station data."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

from fieldcast.errors import SourceUnavailableError
from fieldcast_services.cli.options import RegionFile

commands = Typer()


@commands.command()
def check(
    region: RegionFile,
    output: Annotated[Path | None, Option(help="Write the hourly table here, as .csv or .parquet.")] = None,
    flags: Annotated[Path | None, Option(help="Write every reading here, with its flag and the reason.")] = None,
    plot: Annotated[Path | None, Option(help="The plot.  [default: NAME-check.png, beside --output or here]")] = None,
    no_plot: Annotated[bool, Option("--no-plot", help="Draw no plot.")] = False,
) -> None:
    """Read every input, and report what was found and what quality control rejects."""
    from fieldcast.region import load_region
    from fieldcast_services.commands.check import check

    loaded = load_region(region)
    plot = None if no_plot else plot or (output.parent if output else Path()) / f"{loaded.name}-check.png"
    if failures := check(loaded, output=output, flags=flags, plot=plot, report=echo).failures:
        raise SourceUnavailableError(" ".join(failures[:5]))
