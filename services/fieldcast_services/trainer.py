"""trainer: turns stored history into model versions, and promotes those that earn it."""

from datetime import datetime

from fieldcast.features.history import History
from fieldcast.features.loading import history_from_store
from fieldcast.models.cards import TRAINING_SPAN, ModelCard, read_card, retraining_time
from fieldcast.models.promotions import promote, standing_promotion, training_is_due
from fieldcast.models.succession import challenge
from fieldcast.models.versions import load_models, save_models
from fieldcast.nwp.at_stations import forget_runs
from fieldcast.nwp.stored import stored_runs
from fieldcast.region import Region
from fieldcast.stations.ledger import forget_readings
from fieldcast.store.base import Store


def train_if_due(region: Region, store: Store, time: datetime) -> ModelCard | None:
    """Train for the run that starts at a time, if that is due. Return the new version, promoted or not."""
    if not training_is_due(region, store, time):
        return None
    standing = standing_promotion(region, store, time)
    current = read_card(store, region.name, standing.version) if standing and standing.version else None
    history = training_history(region, store, time)
    new = challenge(region, history, load_models(store, current) if current else None, time)
    card = save_models(region, store, new.models) if new.models.targets else None
    if card is None:
        reason = "history is too short to train on"
    elif new.loss_ratio is None:
        reason = "trained, with nothing to compare it with"
    else:
        reason = f"{card.version} had {new.loss_ratio:.3f} times the error of the one before it"
    serving = card if new.won else current
    next_training = retraining_time(time, serving.scores.values() if serving else ())
    version = serving.version if serving else None
    promote(region, store, version, since=time, next_training=next_training, reason=reason)
    return card


def training_history(region: Region, store: Store, cutoff: datetime) -> History:
    """Return the stored runs and readings that a model with this cutoff may learn from."""
    history = history_from_store(region, store, stored_runs(region, store, cutoff - TRAINING_SPAN, cutoff), cutoff)
    # Years have passed through caches that are there for the last weeks, and the next training is days away.
    forget_runs()
    forget_readings()
    return history
