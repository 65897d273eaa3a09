"""The features of one live forecast, stored and pinned."""

from importlib.metadata import version

import numpy as np

from fieldcast.common.blas import single_threaded
from fieldcast.features.builder import station_features
from fieldcast.features.history import WINDOW
from fieldcast.features.loading import history_from_store
from fieldcast.features.panel import Moments
from fieldcast.features.shortfalls import newest_observation, shortfalls
from fieldcast.frost.features import with_night_so_far
from fieldcast.frost.fields import stored_fields
from fieldcast.issuing.manifests import issue_stem
from fieldcast.issuing.pins import Pins
from fieldcast.models.cards import read_card
from fieldcast.models.promotions import standing_promotion
from fieldcast.nwp.stored import StoredRun, stored_runs
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.parquet import to_parquet
from fieldcast.terrain.ground import stored_terrain
from fieldcast.variables import VARIABLES
from fieldcast.verify.live import score_table, skill, track_record, verified_forecasts
from fieldcast_schemas.base import ForecastKey

KIND = "features"


@single_threaded()
def assemble(region: Region, store: Store, forecast: ForecastKey, run: StoredRun) -> Pins:
    """Build a run's features from what the store holds up to the issue time."""
    moments = Moments.of_run(forecast.init_time, forecast.issue_time, run.valid_times)
    window = stored_runs(region, store, run.init_time - WINDOW, run.init_time) if region.observations else []
    runs = [*(each for each in window if each.init_time < run.init_time), run]
    history = history_from_store(region, store, runs, forecast.issue_time, issuing=True)
    lead = history.leads.searchsorted(moments.valid_time - moments.init_time)
    last = np.full_like(lead, len(history.init_time) - 1)
    panels = {name: station_features(VARIABLES[name], region.model, history, last, lead) for name in region.targets}
    verified = verified_forecasts(store, forecast, history)
    for name, panel in panels.items():
        panels[name] = track_record(verified, history, name).with_lessons(panel, region.model)
    if "temperature" in panels:
        panels["temperature"] = with_night_so_far(region, history, panels["temperature"])

    promotion = standing_promotion(region, store, forecast.issue_time)
    card = read_card(store, region.name, promotion.version) if promotion and promotion.version else None
    stem, windows = issue_stem(forecast, KIND), next(iter(panels.values())).windows
    terrain, scores = stored_terrain(region, store), None if verified is None else score_table(verified)
    return Pins(
        code_version=version("fieldcast"),
        region=region,
        run=run,
        terrain=terrain,
        fields=stored_fields(region, store, terrain),
        scores=None if scores is None else store.put(f"{stem}-scores", ".parquet", to_parquet(scores)),
        skill=[] if scores is None else skill(scores),
        model=card,
        sites=store.put(f"{stem}-sites", ".parquet", to_parquet(history.sites)),
        features={
            name: store.put(f"{stem}-{name}", ".parquet", to_parquet(panel.to_table()))
            for name, panel in panels.items()
        },
        windows=store.put(f"{stem}-windows", ".npz", windows.to_bytes()) if windows else None,
        observations=store.put(f"{stem}-observations", ".parquet", to_parquet(history.recent)),
        observed_until=newest_observation(panels),
        degraded=shortfalls(run, card, history, panels),
    )
