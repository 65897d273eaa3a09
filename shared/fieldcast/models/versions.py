"""Model versions in the store. A version never changes."""

from threading import Lock

from cachetools import LRUCache, cached

from fieldcast.common.fingerprints import fingerprint
from fieldcast.common.times import stamp
from fieldcast.issuing.pins import Pins
from fieldcast.models.cards import ModelCard, card_key
from fieldcast.models.promotions import lineage
from fieldcast.models.target import Models, TargetModel, variable_of
from fieldcast.region import Region
from fieldcast.store.base import Store

CACHED_VERSIONS = 16


def save_models(region: Region, store: Store, models: Models) -> ModelCard:
    """Write a version. It serves no forecast until it is promoted."""
    files = {target: model.to_files() for target, model in models.targets.items()}
    refs = {
        target: {
            name: store.put(f"{region.name}/models/files/{target}-{name}", f".{name.rpartition('.')[2]}", data)
            for name, data in own.items()
        }
        for target, own in files.items()
    }
    version = f"{stamp(models.cutoff)}-{fingerprint(lineage(region), refs)[:8]}"
    card = ModelCard(
        version=version,
        cutoff=models.cutoff,
        settings=models.settings,
        simulated=region.simulated,
        lineage=lineage(region),
        scores=models.scores,
        files=refs,
    )
    return store.record(card_key(region.name, version), card)


def load_models(store: Store, card: ModelCard) -> Models:
    """Return a version, ready to forecast."""
    targets = {
        target: TargetModel.from_files(variable_of(target), {name: store.get(ref) for name, ref in refs.items()})
        for target, refs in card.files.items()
    }
    return Models(card.settings, card.cutoff, targets, card.scores)


serving_models = cached(LRUCache(CACHED_VERSIONS), key=lambda store, card: card.version, lock=Lock())(load_models)


def pinned_model(store: Store, pins: Pins, target: str) -> TargetModel:
    """Return the model of one of a forecast's targets."""
    if pins.model is None:
        return TargetModel.untrained(variable_of(target), pins.region.model)
    return serving_models(store, pins.model).of(target)
