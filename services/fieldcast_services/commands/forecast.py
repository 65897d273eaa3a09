"""`fieldcast forecast`."""

from datetime import datetime
from pathlib import Path

from fieldcast.common.times import as_utc, iso
from fieldcast.errors import InputError
from fieldcast.nwp.runs import ingest, newest_run
from fieldcast.products.export import export
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store
from fieldcast_schemas.messages import ForecastPublished, RunDue
from fieldcast_services.commands.inputs import region_of, store_inputs
from fieldcast_services.context import Context
from fieldcast_services.runtime.local import run_pipeline
from fieldcast_services.trainer import train_if_due


def forecast(
    region: str | Path | Region,
    *,
    run: str | datetime | None = None,
    issue: str | datetime | None = None,
    output: str | Path | None = None,
    store: str | Path | Store | None = None,
    backbone: str | None = None,
    superres: str | None = None,
    predict: str | None = None,
) -> ForecastPublished:
    """Publish the forecast of a run, by default the newest, training first if that is due.

    `issue` is a later issue time than the run's usual one, which brings in the observations up to then.
    The folder `output` gets `stations.csv`, `map.png`, the GeoTIFFs and `manifest.json`. A second call returns the
    same forecast, unless a setting or an input has changed: then it makes a new revision.
    """
    region = region_of(region, backbone=backbone, superres=superres, predict=predict)
    context = Context(open_store(store), {region.name: region})
    init_time = as_utc(run) if run else newest_run(region, context.now(), context.store)
    usual = region.forecast.issue_time(init_time)
    issue_time = as_utc(issue).replace(microsecond=0) if issue else usual
    if issue and not usual <= issue_time <= context.now():
        raise InputError(
            f"The run of {iso(init_time)} can be issued from {iso(usual)} until now, not at {iso(issue_time)}."
        )
    store_inputs(region, context.store, context.now())
    # A run that does not exist should fail before any time is spent on training.
    ingest(region, context.store, init_time)
    train_if_due(region, context.store, init_time)
    due = RunDue(region=region.name, init_time=init_time, issue_time=issue_time, revise=True)
    published = run_pipeline(due, context)
    if output:
        export(context.store, published, output)
    return published
