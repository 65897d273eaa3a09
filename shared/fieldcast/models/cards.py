"""What is recorded about a model version, and when it has aged enough to be trained again."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from fieldcast.models.settings import ModelSettings
from fieldcast.store.base import Store
from fieldcast_schemas.base import ObjectRef, Record, UtcTime

TRAINING_SPAN = timedelta(days=3 * 366)
GROWTH_THAT_IS_DUE = 0.2
SOONEST_RETRAINING, LATEST_RETRAINING = timedelta(days=1), timedelta(days=30)


class Scores(Record):
    """What one target's model was trained on, and how it did on stretches of time that were held out."""

    first_time: UtcTime
    rows: int
    features: list[str]
    raw_mae: float
    held_out_mae: float


class ModelCard(Record):
    """One immutable model version."""

    version: str
    cutoff: UtcTime
    """Nothing later than this went into it."""
    settings: ModelSettings
    simulated: bool
    lineage: str
    """Versions of one lineage were made for the same settings, and can stand in for each other."""
    scores: dict[str, Scores]
    """By target. A target with too little history has none, and is forecast by its running bias."""
    files: dict[str, dict[str, ObjectRef]]
    """By target and file name."""


def card_key(region: str, version: str) -> str:
    """Return where a version's card is stored."""
    return f"{region}/models/cards/{version}.json"


def read_card(store: Store, region: str, version: str) -> ModelCard:
    """Return a stored version's card."""
    return ModelCard.model_validate_json(store.read(card_key(region, version)))


def retraining_time(last: datetime, scores: Iterable[Scores]) -> datetime:
    """Return the data time at which training is next due: soon while history is short, and monthly later."""
    span = min((last - each.first_time for each in scores), default=timedelta(0))
    return last + min(max(GROWTH_THAT_IS_DUE * span, SOONEST_RETRAINING), LATEST_RETRAINING)
