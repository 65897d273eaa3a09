"""Which alerts a forecast sends, given those that stand."""

from collections.abc import Iterable
from datetime import datetime

from fieldcast.alerts.settings import AlertSettings
from fieldcast.issuing.manifests import key_fields
from fieldcast_schemas.alerts import Alert, AlertLog, AlertState
from fieldcast_schemas.base import ForecastKey

CLEARS_AT = 2 / 3
"""Of the level that raises an alert. Without this margin, an outlook near the level would flap."""
PROBABILITY_CHANGE, MINIMUM_CHANGE_C = 0.25, 1.5


def next_alerts(
    settings: AlertSettings, forecast: ForecastKey, standing: list[Alert], states: Iterable[AlertState], now: datetime
) -> AlertLog:
    """Return the alerts that stand after a forecast, and those that it sends. One whose time is over just lapses."""
    active, sent = {each.subject(): each for each in standing if each.end > now}, []
    for state in states:
        before = active.get(state.subject())
        if state.end > now and (status := _status(settings, before, state)):
            alert = Alert(**key_fields(forecast), **dict(state), status=status, supersedes=before and before.id)
            sent.append(alert)
            active[state.subject()] = alert
    return AlertLog(standing=[each for each in active.values() if each.status == "active"], sent=sent)


def _status(settings: AlertSettings, before: Alert | None, state: AlertState) -> str | None:
    """Return what to send, if anything."""
    levels = _levels(settings, state)
    if before is None:
        return "active" if max(levels) >= 1 else None
    if state.kind == "frost" and not state.whole and state.value >= before.value:
        # The part of the night that this forecast lacks may be the cold one.
        return None
    if max(levels) < CLEARS_AT:
        return "cleared" if state.whole else None
    if state.kind == "model_error":
        moved = abs((state.raw - state.value) - (before.raw - before.value)) >= settings.model_error[state.variable]
        return "active" if moved else None
    if [each.below for each in state.probabilities] != [each.below for each in before.probabilities]:
        return "active"
    pairs = zip(levels, _levels(settings, before), strict=True)
    moved = abs(state.value - before.value) >= MINIMUM_CHANGE_C or any(
        old < 1 <= new or abs(new - old) * settings.frost_probability >= PROBABILITY_CHANGE for new, old in pairs
    )
    return "active" if moved else None


def _levels(settings: AlertSettings, state: AlertState) -> list[float]:
    """Return each measure of a state, as a multiple of the level that raises an alert."""
    if state.kind == "model_error":
        return [abs(state.raw - state.value) / settings.model_error[state.variable]]
    return [each.probability / settings.frost_probability for each in state.probabilities]
