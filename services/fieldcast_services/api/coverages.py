"""Time series as CoverageJSON."""

from typing import Any

from fieldcast.common.cf import UDUNITS
from fieldcast.errors import InputError
from fieldcast.sections import suggestion
from fieldcast.serving.forecast import Forecast, Quantity
from fieldcast.serving.reader import Place, Reader
from fieldcast.serving.timeline import Timeline
from fieldcast_services.api.models import DECIMALS, origin

CRS84 = "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
REFERENCING = [
    {"coordinates": ["x", "y"], "system": {"type": "GeographicCRS", "id": CRS84}},
    {"coordinates": ["t"], "system": {"type": "TemporalRS", "calendar": "Gregorian"}},
]


def parameters(forecast: Forecast, *, nightly: bool, names: str = "") -> list[Quantity]:
    """Return the quantities that a comma list names, or all."""
    offered = {each.name: each for each in forecast.quantities() if each.layer.nightly == nightly}
    asked = dict.fromkeys(filter(None, names.replace(" ", "").split(","))) or offered
    if unknown := [name[:60] for name in asked if name not in offered]:
        raise InputError(f"There is no parameter '{unknown[0]}'; {suggestion(unknown[0], list(offered))}")
    return [offered[name] for name in asked]


def described(quantities: list[Quantity]) -> dict[str, Any]:
    return {each.name: _parameter(each) for each in quantities}


def coverage(reader: Reader, place: Place, line: Timeline, chosen: list[Quantity], *, nightly: bool) -> dict[str, Any]:
    times = line.axis(nightly=nightly).times
    axes = {"x": {"values": [place.lon]}, "y": {"values": [place.lat]}, "t": {"values": times}}
    array = {"type": "NdArray", "dataType": "float", "axisNames": ["t"], "shape": [len(times)]}
    return {
        "type": "Coverage",
        "domain": {"type": "Domain", "domainType": "PointSeries", "axes": axes, "referencing": REFERENCING},
        "parameters": described(chosen),
        "ranges": {
            each.name: array | {"values": reader.series(place, line, each.layer, each.statistic).round(DECIMALS)}
            for each in chosen
        },
        "fieldcast:forecast": origin(place, line),
    }


def collected(coverages: list[dict[str, Any]]) -> dict[str, Any]:
    shared = {"domainType": "PointSeries", "parameters": coverages[0]["parameters"], "referencing": REFERENCING}
    return {"type": "CoverageCollection", **shared, "coverages": coverages}


def _parameter(quantity: Quantity) -> dict[str, Any]:
    variable = quantity.layer.variable
    known = {"id": f"http://vocab.nerc.ac.uk/standard_name/{variable.cf_name}/"} if variable.cf_name else {}
    return {
        "type": "Parameter",
        "observedProperty": known | {"label": {"en": quantity.label}},
        "unit": {"label": {"en": variable.unit}, "symbol": variable.unit.translate(UDUNITS)},
    }
