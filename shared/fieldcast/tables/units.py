"""Units as headers and loggers spell them."""

import re
import unicodedata
from typing import NamedTuple


class Unit(NamedTuple):
    """A value times `scale`, plus `offset`, is in Fieldcast's unit."""

    name: str
    spellings: str
    scale: float = 1.0
    offset: float = 0.0


UNITS = {
    "°C": (
        Unit("degC", "c celsius centigrade oc"),
        Unit("degF", "f fahrenheit", 5 / 9, -160 / 9),
        Unit("K", "k kelvin", 1, -273.15),
        Unit("0.1 degC", "01c", 0.1),
    ),
    "%": (Unit("%", "% percent pct %rh"), Unit("fraction", "fraction 01", 100), Unit("okta", "okta oktas", 12.5)),
    "m/s": (
        Unit("m/s", "ms ms1 mps msec meterssecond metressecond meterspersecond"),
        Unit("km/h", "kmh kmh1 kph kmph kmhr", 1 / 3.6),
        Unit("mph", "mph mileshour milesperhour mih", 0.44704),
        Unit("knots", "kt kts kn knot knots", 1852 / 3600),
    ),
    "mm": (
        Unit("mm", "mm millimeters millimetres kgm2 lm2"),
        Unit("in", "in inch inches", 25.4),
        Unit("cm", "cm", 10),
        Unit("m", "m", 1000),
    ),
    "hPa": (
        Unit("hPa", "hpa mb mbar millibar millibars"),
        Unit("Pa", "pa", 0.01),
        Unit("kPa", "kpa", 10),
        Unit("inHg", "inhg", 33.8639),
        Unit("mmHg", "mmhg", 1.33322),
    ),
    "W/m²": (Unit("W/m2", "wm2 wattsm2 wattsmeter2"), Unit("kW/m2", "kwm2", 1000)),
    "m": (Unit("m", "m meter meters metre metres masl mamsl"), Unit("ft", "ft feet foot", 0.3048)),
    "g/kg": (Unit("g/kg", "gkg gkg1"), Unit("kg/kg", "kgkg kgkg1", 1000)),
    "°N": (Unit("degrees north", "° n north decimal dd wgs84"), Unit("degrees south", "s south", -1)),
    "°E": (Unit("degrees east", "° e east decimal dd wgs84"), Unit("degrees west", "w west", -1)),
}
"""For each of Fieldcast's units, those that can be turned into it; the first is itself."""


def units_of(target: str) -> tuple[Unit, ...]:
    """Return the units that can be turned into one of Fieldcast's; the first is itself."""
    return UNITS.get(target) or (Unit(target, _spelling(target)),)


_SPELLINGS = {spelling for units in UNITS.values() for unit in units for spelling in unit.spellings.split()}


def is_unit(text: str) -> bool:
    """Return whether text spells a unit of anything."""
    return _spelling(text) in _SPELLINGS


def find_unit(text: str, target: str) -> Unit | None:
    """Return the unit that text spells, if it can be turned into the target."""
    spelling = _spelling(text)
    return next((u for u in units_of(target) if spelling in u.spellings.split() or text == u.name), None)


def _spelling(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold()
    return re.sub(r"deg(rees?)?|[^\w%]|_", "", plain) or ("°" if re.search("°|deg", plain) else "")
