"""`fieldcast run`: the whole system in one process, with no Kafka."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Event

from fieldcast.alerts.issuing import alert_log
from fieldcast.issuing.schedule import awaits_poll
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.opening import FORMAT_KEY, open_store
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import PollDue, RunDue
from fieldcast_services import station_feeder
from fieldcast_services.api.server import serving
from fieldcast_services.api.settings import ApiSettings
from fieldcast_services.context import Context
from fieldcast_services.runtime.agenda import Handler, Polls, Runs
from fieldcast_services.runtime.couriers import Post, couriers
from fieldcast_services.runtime.forecast_metrics import expose
from fieldcast_services.runtime.health import monitoring
from fieldcast_services.runtime.local import run_pipeline
from fieldcast_services.runtime.logs import log
from fieldcast_services.runtime.regions import load_regions
from fieldcast_services.runtime.settings import RuntimeSettings
from fieldcast_services.trainer import train_if_due


def run(
    regions: Sequence[str | Path | Region],
    *,
    store: str | Path | Store | None = None,
    stop: Event | None = None,
    serve: bool = True,
    host: str | None = None,
    port: int | None = None,
    public: bool | None = None,
) -> None:
    """Poll the stations, retrain, issue each run as it falls due, serve it and prune old maps, until `stop` is set.

    `regions` are region files, or folders of them. A failure is logged and tried again; it ends nothing.
    `host`, `port` and `public` are those of `serve`.
    """
    settings, stop = RuntimeSettings.load(), stop or Event()
    api = ApiSettings.given(host=host, port=port, public=public) if serve else None
    served = load_regions(regions)
    context = Context(open_store(store), served)
    polls, runs = Polls(context, settings), Runs(context, settings)
    checks = {"/healthz": lambda: None, "/readyz": lambda: context.store.read(FORMAT_KEY)}
    with ExitStack() as running:
        post = running.enter_context(couriers(context))
        if settings.monitor_port:
            running.enter_context(monitoring(settings.monitor_host, settings.monitor_port, checks))
        address = running.enter_context(serving(context.store, api)) if api else None
        log.info("ready", store=context.store.location, regions=list(served), address=address)
        work: list[tuple[Polls | Runs, Handler]] = [(polls, station_feeder.handle), (runs, partial(_issue, post))]
        while not stop.is_set():
            for region in runs.regions():
                for agenda, handle in work:
                    for task in agenda.due(region):
                        if stop.is_set():
                            return
                        agenda.perform(task, handle)
            stop.wait(runs.seconds_to_next_check())


def _issue(post: Post, due: RunDue, context: Context) -> list[Message]:
    region = context.region(due.region)
    if awaits_poll(region, context.store, due.issue_time):
        station_feeder.handle(PollDue(region=region.name, time=context.now()), context)
    train_if_due(region, context.store, due.init_time)
    forecast = run_pipeline(due, context)
    expose(forecast)
    log.info("published", model=forecast.model_version, degraded=[lack.code for lack in forecast.degraded])
    post([forecast, *alert_log(context.store, forecast).sent])
    return [forecast]
