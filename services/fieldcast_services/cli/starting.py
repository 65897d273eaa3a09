"""Commands that set up a region."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer, echo

commands = Typer()


@commands.command()
def demo(
    output: Annotated[Path, Option(help="The folder to write to.")] = Path("fieldcast-demo"),
    source: Annotated[str, Option(help="gfs, or hrrr with a mesonet and the lstm backbone.")] = "gfs",
) -> None:
    """Train and forecast on a simulated region. Needs no network."""
    from fieldcast_services.commands.demo import demo

    demo(output, source=source, report=echo)


# Edges with spaces between them arrive as extra arguments, and negative ones look like options.
@commands.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def init(
    context: Context,
    bbox: Annotated[str | None, Option(metavar="W,S,E,N", help="In degrees.  [default: around the stations]")] = None,
    stations: Annotated[Path | None, Option(help="A table of station, lat and lon.")] = None,
    observations: Annotated[Path | None, Option(help="The stations' readings: a table, or a quoted glob.")] = None,
    dem: Annotated[Path | None, Option(help="An elevation raster.  [default: fetch the Copernicus DEM]")] = None,
    name: Annotated[str | None, Option(help="[default: the file's name, or the middle of the box]")] = None,
    resolution: Annotated[float | None, Option(help="In metres.  [default: 500, if it suits the box]")] = None,
    output: Annotated[Path, Option(help="The file to write.")] = Path("region.toml"),
) -> None:
    """Write a region file from a box or a station file."""
    if stray := [word for word in context.args if bbox is None or any(map(str.isalpha, word))]:
        context.fail(f"Unexpected '{stray[0]}'.")
    from fieldcast_services.commands.init import init

    edges = bbox and " ".join([bbox, *context.args])
    output = output / "region.toml" if output.is_dir() else output
    region = init(
        output, bbox=edges, stations=stations, observations=observations, dem=dem, name=name, resolution=resolution
    )
    cells = f", {region.grid.resolution:g} m cells" if region.grid else ""
    echo(f"Wrote {output}: {region.forecast.source.upper()}, time zone {region.timezone}{cells}.")
    file = shlex.quote(str(output))
    if observations:
        echo(
            "Next, so that the forecast learns from your readings:\n"
            f"  fieldcast check {file}  # shows what is read, and from which day\n"
            f"  fieldcast backfill {file} --from DAY  # fetches the weather model's runs since then\n"
            f"  fieldcast forecast {file}"
        )
    else:
        echo(f"Next: fieldcast forecast {file}")
