"""All that one forecast is made from. The stages after feature-assembler read nothing else."""

from dataclasses import replace
from typing import Self

import pandas as pd
from pydantic import field_serializer

from fieldcast.features.panel import Panel
from fieldcast.features.windows import Windows
from fieldcast.issuing.manifests import issue_stem, stem
from fieldcast.models.cards import ModelCard
from fieldcast.nwp.stored import StoredRun
from fieldcast.region import Region
from fieldcast.store.base import Store, reference
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.base import ForecastKey, ObjectRef, Record, UtcTime
from fieldcast_schemas.manifest import Degradation, Skill

KIND = "inputs"


class Pins(Record):
    """Equal pins give an equal forecast."""

    code_version: str
    region: Region
    """Without its observation sources, whose addresses are nobody else's business."""
    run: StoredRun
    terrain: ObjectRef | None
    fields: ObjectRef | None
    scores: ObjectRef | None
    skill: list[Skill]
    model: ModelCard | None
    sites: ObjectRef
    features: dict[str, ObjectRef]
    """By target."""
    windows: ObjectRef | None = None
    """Of all targets, for a backbone that reads series."""
    observations: ObjectRef | None = None
    """The latest hourly values with their flags, to be shown."""
    observed_until: UtcTime | None
    degraded: list[Degradation]

    @field_serializer("region")
    def _as_given(self, region: Region) -> object:
        return region.model_dump(mode="json", exclude_defaults=True, exclude={"observations"})

    @classmethod
    def load(cls, store: Store, ref: ObjectRef) -> Self:
        return cls.model_validate_json(store.get(ref))

    def station_sites(self, store: Store) -> pd.DataFrame:
        """Return the stations, in the order of the features' columns."""
        return from_parquet(store.get(self.sites))

    def panel(self, store: Store, target: str) -> Panel:
        """Return a target's features at the stations, but for the windows."""
        return Panel.from_table(from_parquet(store.get(self.features[target])))

    def panels_with_windows(self, store: Store) -> dict[str, Panel]:
        """Return all that the backbone reads, by target."""
        windows = Windows.from_bytes(store.get(self.windows)) if self.windows else None
        return {name: replace(self.panel(store, name), windows=windows) for name in self.features}


def revisions(store: Store, forecast: ForecastKey) -> list[str]:
    """Return the keys of the pins of an issue's revisions, in order."""
    start = issue_stem(forecast, KIND)
    return [key for key in store.children(start.rpartition("/")[0]) if key.startswith(start)]


def pins_key(forecast: ForecastKey) -> str:
    """Return where a revision's pins are, or will be."""
    return f"{stem(forecast, KIND)}.json"


def pinned(store: Store, forecast: ForecastKey) -> ObjectRef:
    """Return the pointer to a revision's pins."""
    return reference(pins_key(forecast), store.read(pins_key(forecast)))
