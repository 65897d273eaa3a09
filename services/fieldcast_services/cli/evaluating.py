"""Commands that compare methods and choose among model versions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from fieldcast_services.cli.options import Backbone, Predict, RegionFile, StoreLocation, Superres

commands = Typer()
versions = Typer(help="List model versions, or choose the one that serves.", no_args_is_help=True)
commands.add_typer(versions, name="models")


@commands.command()
def evaluate(
    region: RegionFile,
    start: Annotated[
        str | None, Option("--from", help="Train before this and score after it.  [default: score the last third]")
    ] = None,
    output: Annotated[Path, Option(help="The folder for report.html and its CSV files.")] = Path("report"),
    store: StoreLocation = None,
    backbone: Annotated[list[str] | None, Option(help="Only these, like blend,lightgbm.  [default: all]")] = None,
    predict: Predict = None,
    folds: Annotated[
        int | None, Option(help="Hold out 1 to 5 fifths of the stations in turn; 1 is quickest.  [default: as needed]")
    ] = None,
) -> None:
    """Compare every method on the region's history, and write an HTML report."""
    from fieldcast.verify.report.files import PAGE
    from fieldcast_services.commands.evaluate import evaluate

    names = backbone or ()
    study = evaluate(
        region, start=start, output=output, store=store, backbones=names, predict=predict, folds=folds, say=echo
    )
    echo("\n".join(["", study.verdict.headline, *study.verdict.reasons]))
    for name, reason in study.left_out.items():
        echo(f"Left out, {name}: {reason}")
    echo(f"Open {output / PAGE}")


@versions.command("list")
def list_models(
    region: RegionFile,
    store: StoreLocation = None,
    backbone: Backbone = None,
    superres: Superres = None,
    predict: Predict = None,
) -> None:
    """Show each version's card. The one that serves has a star."""
    from fieldcast_services.commands.models import models

    listed = models(region, store=store, backbone=backbone, superres=superres, predict=predict)
    echo("\n".join(map(str, listed)) or "This store has no model version of the region; `fieldcast train` writes one.")


@versions.command()
def promote(
    region: RegionFile,
    version: Annotated[str, Argument(metavar="VERSION", help="As listed, or either half of it.", show_default=False)],
    store: StoreLocation = None,
    backbone: Backbone = None,
    superres: Superres = None,
    predict: Predict = None,
) -> None:
    """Use a version for new forecasts. An older one is a rollback."""
    from fieldcast.common.times import iso
    from fieldcast_services.commands.promote import promote

    done = promote(region, version, store=store, backbone=backbone, superres=superres, predict=predict)
    echo(f"{done.version} serves new forecasts. From {iso(done.next_training)}, a version that beats it may take over.")
