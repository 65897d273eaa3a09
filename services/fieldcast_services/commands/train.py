"""`fieldcast train`."""

from datetime import UTC, datetime
from pathlib import Path

from fieldcast.common.times import as_utc, iso
from fieldcast.errors import InputError
from fieldcast.models.cards import ModelCard, retraining_time
from fieldcast.models.promotions import promote
from fieldcast.models.training import FEWEST_DAYS, FEWEST_ROWS, fit_models
from fieldcast.models.tuning import tuned
from fieldcast.models.versions import save_models
from fieldcast.nwp.stored import newest_stored
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store
from fieldcast_services.commands.inputs import region_of, store_inputs
from fieldcast_services.trainer import training_history


def train(
    region: str | Path | Region,
    *,
    until: str | datetime | None = None,
    store: str | Path | Store | None = None,
    backbone: str | None = None,
    superres: str | None = None,
    predict: str | None = None,
    tune: bool = False,
) -> ModelCard:
    """Write a model version from what was known at `until`, by default the newest run's start, and promote it.

    With `tune`, a grid search first chooses the transformer's architecture. The card's settings name the winner.
    """
    region, now = region_of(region, backbone=backbone, superres=superres, predict=predict), datetime.now(UTC)
    if not region.observations:
        raise InputError(f"'{region.name}' has nothing to learn from; add [stations] and [[observations]].")
    if tune and region.model.backbone != "transformer":
        raise InputError("--tune searches the transformer's architecture; add --backbone transformer, or leave it out.")
    store = open_store(store)
    store_inputs(region, store, now)
    cutoff = min(as_utc(until), now) if until else newest_stored(region, store, now) or now
    history, cutoff = training_history(region, store, cutoff), cutoff.replace(microsecond=0)
    models = fit_models(tuned(region, history, cutoff) if tune else region, history, cutoff)
    if not models.scores:
        raise InputError(
            f"'{region.name}' has too little history before {iso(cutoff)}: training needs {FEWEST_ROWS} observations "
            f"of forecasts, on {FEWEST_DAYS} days or more. `fieldcast backfill` fetches past runs; `fieldcast "
            "forecast` works meanwhile, with running biases."
        )
    card = save_models(region, store, models)
    next_training = retraining_time(card.cutoff, card.scores.values())
    promote(region, store, card.version, since=card.cutoff, next_training=next_training, reason="trained on request")
    return card
