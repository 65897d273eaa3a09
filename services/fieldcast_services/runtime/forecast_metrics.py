"""Each region's latest forecast as metrics: its age, what it lacked, and how good the ones before it were."""

from datetime import datetime
from typing import get_args

from prometheus_client import Gauge

from fieldcast_schemas.base import Message
from fieldcast_schemas.manifest import Degradation, Manifest

ISSUED = Gauge("fieldcast_forecast_issue_timestamp_seconds", "Issue time of the latest forecast", ["region"])
DEGRADED = Gauge("fieldcast_forecast_degraded", "1 if the latest forecast lacked this", ["region", "code"])
SKILL = {
    name: Gauge(f"fieldcast_live_{name}", f"{meaning}, over the last seven days' runs", ["region", "variable"])
    for name, meaning in {
        "mae": "Mean absolute error at the stations",
        "raw_mae": "The weather model's mean absolute error at the stations",
        "coverage": "Share of observations between q10 and q90",
    }.items()
}
_shown: dict[str, tuple[datetime, datetime]] = {}


def expose(message: Message | Manifest) -> None:
    """Show a message if it is a forecast, and no older than the last one shown for its region."""
    if not isinstance(message, Manifest):
        return
    region, times = message.region, (message.init_time, message.issue_time)
    if times < _shown.get(region, times):
        return
    _shown[region] = times
    ISSUED.labels(region).set(message.issue_time.timestamp())
    for code in get_args(Degradation.model_fields["code"].annotation):
        DEGRADED.labels(region, code).set(any(each.code == code for each in message.degraded))
    scored = {each.variable: each for each in message.skill}
    for variable in message.units:
        for name, gauge in SKILL.items():
            gauge.labels(region, variable).set(getattr(scored.get(variable), name, float("nan")))
