"""What a region wants from each run of a gridded model."""

from dataclasses import dataclass
from typing import Self

from fieldcast.errors import InputError
from fieldcast.nwp.decoding import Cutter
from fieldcast.nwp.geometry import Extent
from fieldcast.nwp.messages import FIELDS
from fieldcast.nwp.places import Places
from fieldcast.nwp.settings import DEFAULT_PREDICTORS
from fieldcast.region import Region
from fieldcast.variables import VARIABLES, Derived

OROGRAPHY = "orography"
WIND = ("wind_u", "wind_v")


@dataclass(frozen=True)
class Request:
    """A region's variables and area."""

    region: Region
    variables: list[str]
    extent: Extent
    places: Places

    @classmethod
    def of(cls, region: Region) -> Self:
        """Work out a region's request."""
        predictors = region.forecast.predictors
        variables = sorted({*region.targets, *(DEFAULT_PREDICTORS if predictors is None else predictors), OROGRAPHY})
        if absent := [name for name in variables if VARIABLES[name].grib is None]:
            raise InputError(f"{region.forecast.source} has no field for {absent[0]}; remove it from the region file.")
        places = Places.of(region)
        return cls(region, variables, places.extent(), places)

    def cutter(self, messages: int) -> Cutter:
        """Return the means to decode a run of so many messages."""
        return Cutter(self.places, self.extent, messages)

    @property
    def fields(self) -> set[str]:
        """The messages that are wanted at every lead."""
        return fields_of(self.variables) - {OROGRAPHY}

    def required_at(self, lead: int) -> set[str]:
        """Return the messages without which a lead is no use."""
        return {name for name in fields_of(self.region.targets) - {OROGRAPHY} if exists_at(name, lead)}


def exists_at(name: str, lead: int) -> bool:
    """Return whether a model should have a field at a lead. No window of time ends at lead 0."""
    return lead > 0 or FIELDS[name].window is None


def fields_of(variables: list[str]) -> set[str]:
    """Return the messages that variables are made from."""
    sources = ((name, VARIABLES[name].grib) for name in variables)
    fields = {field for name, grib in sources for field in (grib.inputs if isinstance(grib, Derived) else [name])}
    # Turning a wind to true north takes both of its components.
    return fields | set(WIND) if fields & set(WIND) else fields


def spelled(name: str) -> str:
    """Return a field's name with what to look for in an inventory."""
    return f"{name} ({next(iter(FIELDS[name].parameters.values()))}:{FIELDS[name].level.text})"
