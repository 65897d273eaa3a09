"""A region's model versions as a user sees them, and the user's choice among them."""

from dataclasses import dataclass
from datetime import UTC, datetime

from fieldcast.common.times import iso
from fieldcast.errors import InputError
from fieldcast.models.cards import ModelCard, card_key, retraining_time
from fieldcast.models.promotions import Promotion, lineage, promote, standing_promotion
from fieldcast.nwp.stored import newest_stored
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.variables import VARIABLES


@dataclass(frozen=True)
class Listed:
    """A version, and how it stands under the region's present settings."""

    card: ModelCard
    fits: bool
    """Whether it was made for these settings."""
    promotion: Promotion | None
    """Only the version that serves has one."""

    def __str__(self) -> str:
        card, settings = self.card, self.card.settings
        marks = ["SIMULATED"] * card.simulated + ["made for other settings"] * (not self.fits)
        about = ", ".join([settings.backbone, settings.superres, settings.predict, *marks])
        lines = [f"{'*' if self.promotion else ' '} {card.version}  {about}"]
        if self.promotion:
            lines.append(f"    serves from {iso(self.promotion.since)}: {self.promotion.reason}")
        lines += [
            f"    {name}: held-out MAE {scores.held_out_mae:.2f} {VARIABLES[name].unit}, raw {scores.raw_mae:.2f}; "
            f"{scores.rows:,} rows and {len(scores.features)} features from {scores.first_time:%Y-%m-%d} to "
            f"{card.cutoff:%Y-%m-%d}"
            for name, scores in card.scores.items()
        ]
        return "\n".join(lines)


def listed_versions(region: Region, store: Store) -> list[Listed]:
    """Return every version under the region's name, oldest first."""
    keys = store.keys(card_key(region.name, "").rpartition("/")[0])
    cards, standing = (
        (ModelCard.model_validate_json(store.read(key)) for key in keys),
        standing_promotion(region, store),
    )
    return [
        Listed(
            card, card.lineage == lineage(region), standing if standing and standing.version == card.version else None
        )
        for card in cards
    ]


def choose_version(region: Region, store: Store, name: str) -> Promotion:
    """Promote a version over all earlier promotions, and give it a whole period before it is challenged."""
    card, standing = _named(region, store, name), standing_promotion(region, store)
    since = max(card.cutoff, standing.since) if standing else card.cutoff
    newest = max(since, newest_stored(region, store, datetime.now(UTC)) or since)
    next_training = retraining_time(newest, card.scores.values())
    return promote(region, store, card.version, since=since, next_training=next_training, reason="promoted on request")


def _named(region: Region, store: Store, name: str) -> ModelCard:
    wanted = name.strip().lower()
    found = [
        each
        for each in listed_versions(region, store)
        if wanted in (version := each.card.version.lower(), *version.split("-"))
    ]
    if not found:
        raise InputError(f"{store.location} has no version '{name}' of '{region.name}'; see `fieldcast models list`.")
    if len(fitting := [each.card for each in found if each.fits]) > 1:
        raise InputError(f"'{name}' could be {' or '.join(card.version for card in fitting)}; give it in full.")
    if not fitting:
        settings = found[0].card.settings
        raise InputError(
            f"{found[0].card.version} was made for other settings, and cannot serve these. It needs [model] backbone "
            f"{settings.backbone}, superres {settings.superres} and predict {settings.predict}, with the targets, "
            "[forecast] and land cover that it was trained with. Set those, or run `fieldcast train`."
        )
    return fitting[0]
