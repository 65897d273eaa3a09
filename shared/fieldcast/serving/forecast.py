"""One published forecast, and the layers that it has."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import sha256

from fieldcast.errors import NotPublishedError
from fieldcast.issuing.manifests import forecast_id, manifest_key
from fieldcast.products.colours import label_of
from fieldcast.sections import suggestion
from fieldcast.variables import VARIABLES, Variable
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Manifest

MEANINGS = {"value": "", "q10": ", 10th percentile", "q90": ", 90th percentile", "raw": ", weather model as given"}
MINIMUM, COLDEST = "night_minimum", "coldest_hour"


@dataclass(frozen=True)
class Layer:
    """A quantity that has a value everywhere, for each hour or for each night."""

    name: str
    label: str
    variable: Variable
    nightly: bool = False
    statistics: tuple[str, ...] = tuple(MEANINGS)
    threshold: float | None = None
    """In °C, where the layer is the probability of a minimum below it."""


@dataclass(frozen=True)
class Quantity:
    """One statistic of a layer."""

    layer: Layer
    statistic: str

    @property
    def suffix(self) -> str:
        return "" if self.statistic == "value" else f"_{self.statistic}"

    @property
    def name(self) -> str:
        return self.layer.name + self.suffix

    @property
    def label(self) -> str:
        return self.layer.label + MEANINGS[self.statistic]


@dataclass(frozen=True, eq=False)
class Forecast:
    """A manifest, with what readers look up in it."""

    manifest: Manifest

    @cached_property
    def key(self) -> str:
        return manifest_key(self.manifest)

    @cached_property
    def id(self) -> str:
        """Names it within its region."""
        return forecast_id(self.manifest)

    @cached_property
    def digest(self) -> str:
        """Tells it from one of the same id that was made from other inputs, after the store was emptied."""
        return sha256(self.manifest.model_dump_json().encode()).hexdigest()[:32]

    @cached_property
    def maps(self) -> dict[tuple[str, str], ObjectRef]:
        """By layer and statistic."""
        return {(each.variable, each.statistic): each.file for each in self.manifest.all_maps()}

    @cached_property
    def layers(self) -> dict[str, Layer]:
        found = [Layer(name, label_of(name), VARIABLES[name]) for name in self.manifest.units if name in VARIABLES]
        if frost := self.manifest.frost:
            found.append(Layer(MINIMUM, "Night minimum", VARIABLES["temperature"], nightly=True))
            for name, at in frost.thresholds.items():
                label = f"Chance of a minimum below {at:g} °C".replace("-", "−")
                found.append(Layer(name, label, Variable(name, "1", (0, 1), ""), True, ("value",), at))
            hour = Variable(COLDEST, "h", (0, 24), "")
            found.append(Layer(COLDEST, "Coldest hour since the night's start", hour, True, ("value",)))
        return {layer.name: layer for layer in found}

    def layer(self, name: str) -> Layer:
        if name not in self.layers:
            raise NotPublishedError(f"'{self.manifest.region}' has no '{name}'; {suggestion(name, list(self.layers))}")
        return self.layers[name]

    def quantities(self) -> list[Quantity]:
        return [Quantity(layer, statistic) for layer in self.layers.values() for statistic in layer.statistics]

    def times(self, *, nightly: bool) -> list[datetime]:
        """Return the time of each band. A night goes by its end."""
        if not nightly:
            return self.manifest.valid_times
        return [night.end for night in self.manifest.frost.nights] if self.manifest.frost else []
