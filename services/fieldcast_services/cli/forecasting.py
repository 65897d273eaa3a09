"""Commands that train and forecast."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

from fieldcast_services.cli.options import Backbone, Predict, RegionFile, StoreLocation, Superres

commands = Typer()


@commands.command()
def train(
    region: RegionFile,
    until: Annotated[str | None, Option(help="Use nothing later than this.  [default: the newest run]")] = None,
    store: StoreLocation = None,
    backbone: Backbone = None,
    superres: Superres = None,
    predict: Predict = None,
    tune: Annotated[bool, Option("--tune", help="Search a grid for the transformer's architecture first.")] = False,
) -> None:
    """Write a model version, and use it from now on."""
    from fieldcast.variables import VARIABLES
    from fieldcast_services.commands.train import train

    card = train(region, until=until, store=store, backbone=backbone, superres=superres, predict=predict, tune=tune)
    echo(f"Model {card.version}{', from SIMULATED data' * card.simulated}. Mean absolute error on held-out days:")
    for name, scores in card.scores.items():
        echo(f"  {name}: {scores.held_out_mae:.2f} {VARIABLES[name].unit}, the weather model {scores.raw_mae:.2f}")
    if tune:
        echo("Retraining keeps the architecture that won. For hindcasts to use it too, add this to the region file:")
        echo("\n".join(["[model.transformer]", *(f"{key} = {value}" for key, value in card.settings.transformer)]))


@commands.command()
def forecast(
    region: RegionFile,
    run: Annotated[str | None, Option(help="The run's start, like 2024-04-20T06:00Z.  [default: the newest]")] = None,
    issue: Annotated[str | None, Option(help="Use the observations up to this later time.")] = None,
    output: Annotated[Path, Option(help="The folder for stations.csv, map.png and the GeoTIFFs.")] = Path("forecast"),
    store: StoreLocation = None,
    backbone: Backbone = None,
    superres: Superres = None,
    predict: Predict = None,
) -> None:
    """Forecast a run, training first if that is due."""
    from fieldcast.common.times import iso
    from fieldcast_services.commands.forecast import forecast

    done = forecast(
        region, run=run, issue=issue, output=output, store=store, backbone=backbone, superres=superres, predict=predict
    )
    echo(f"{'SIMULATED forecast' if done.simulated else 'Forecast'} of {done.region}, run {iso(done.init_time)}.")
    for line in (*(each.detail for each in done.degraded), *done.notes):
        echo(line)
    echo(f"Open {output / ('map.png' if done.picture else 'stations.csv')}")


@commands.command()
def hindcast(
    region: RegionFile,
    start: Annotated[str, Option("--from", help="The first run, like 2024-04-20.", show_default=False)],
    output: Annotated[Path, Option(help="A .parquet or .csv file.")] = Path("hindcast.parquet"),
    later: Annotated[str, Option(help="Issue each run this long after its usual time, like 14h.")] = "0h",
    nights: Annotated[bool, Option("--nights", help="Write each night's minimum and frost probabilities.")] = False,
    store: StoreLocation = None,
    backbone: Backbone = None,
    superres: Superres = None,
    predict: Predict = None,
) -> None:
    """Replay past runs at the stations, as live operation would have forecast them."""
    from fieldcast_services.commands.hindcast import hindcast

    table = hindcast(
        region,
        start,
        output=output,
        later=later,
        nights=nights,
        store=store,
        backbone=backbone,
        superres=superres,
        predict=predict,
    )
    echo(f"Wrote {len(table):,} forecasts of {table['init_time'].nunique():,} runs to {output}")
