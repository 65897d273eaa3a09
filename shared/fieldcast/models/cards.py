"""What is recorded about a model version, and when it has aged enough to be trained again."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from fieldcast.models.settings import ModelSettings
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
    history_digest: str
    """Of the inputs before the cutoff. When they are mended, it no longer matches and training is due."""
    scores: dict[str, Scores]
    """By target. A target with too little history has none, and is forecast by its running bias."""
    files: dict[str, dict[str, ObjectRef]]
    """By target and file name."""


def retraining_time(cutoff: datetime, scores: Iterable[Scores]) -> datetime:
    """Return the data time from which a newer model is due: soon while history is short, and monthly later."""
    span = min((cutoff - each.first_time for each in scores), default=None)
    return cutoff if span is None else cutoff + min(max(GROWTH_THAT_IS_DUE * span, SOONEST_RETRAINING), LATEST_RETRAINING)
