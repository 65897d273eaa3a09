"""What a forecast lacked, in words for its manifest and its map."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

import numpy as np

from fieldcast.common.seconds import HOUR_S
from fieldcast.features.history import WINDOW, History
from fieldcast.features.panel import Panel
from fieldcast.models.cards import ModelCard
from fieldcast.nwp.stored import StoredRun
from fieldcast_schemas.manifest import Degradation

STALE_HOURS = 3.0
"""Or two of the network's usual intervals, where that is longer."""
MOST_NAMED = 8


def newest_observation(panels: Mapping[str, Panel]) -> datetime | None:
    """Return the time of the newest observation behind a run's features."""
    times = [
        int(panel.moments.issue_time[0]) - round(float(hours) * 60) * 60
        for panel in panels.values()
        for hours in panel["observed_hours_ago"][0]
        if np.isfinite(hours)
    ]
    return datetime.fromtimestamp(max(times), UTC) if times else None


def shortfalls(
    run: StoredRun, card: ModelCard | None, history: History, panels: Mapping[str, Panel]
) -> list[Degradation]:
    """Return each way in which a forecast had less to go on than it should."""
    found = [each for name, panel in panels.items() for each in _of_stations(name, card, history, panel)]
    if run.missing_leads:
        found.append(Degradation(code="missing_leads", detail=f"The run lacks leads {_named(run.missing_leads)} h."))
    absent = {
        feature.rpartition(".")[2]
        for name, scores in (card.scores if card else {}).items()
        for feature in scores.features
        if feature.startswith("nwp.") and panels[name].shape[1] and np.isnan(panels[name][feature]).all()
    }
    if lacking := sorted(absent | {*run.missing_predictors, *run.blanked_cells}):
        found.append(Degradation(code="missing_predictors", detail=f"The run lacks values of {_named(lacking)}."))
    return found


def _of_stations(target: str, card: ModelCard | None, history: History, panel: Panel) -> Iterator[Degradation]:
    hours_ago, label = panel["observed_hours_ago"][0], target.replace("_", " ")
    if not np.isfinite(hours_ago).any():
        cause = f"None has an observation of a forecast of the last {WINDOW.days} days" if len(hours_ago) else ""
        detail = f"No stations corrected the {label}: it is the weather model's own, adjusted for height. {cause}"
        direct = card and target in card.scores and card.settings.superres == "direct"
        yield Degradation(
            code="no_stations",
            detail=f"No station has lately observed the {label}." if direct else detail.strip(" .") + ".",
        )
        return
    if card is None or target not in card.scores:
        detail = f"History is too short to train on: running biases alone corrected the {label}."
        yield Degradation(code="no_model", detail=detail)
    limit, newest = max(STALE_HOURS, 2 * _usual_interval_hours(history, target)), float(np.nanmin(hours_ago))
    if newest > limit:
        detail = f"The newest observation of the {label} is {newest:.0f} h older than the issue time."
        yield Degradation(code="stale_observations", detail=detail)
    if len(silent := history.sites.index[~(hours_ago <= newest + limit)]):
        detail = f"{len(silent)} of {len(hours_ago)} stations have no recent {label}: {_named(silent)}."
        yield Degradation(code="silent_stations", detail=detail)


def _usual_interval_hours(history: History, target: str) -> float:
    known = (history.known_at[target] <= history.issue_time[-1]).any(axis=1)[history.slot]
    times = np.unique((history.init_time[:, None] + history.leads)[known])
    return float(np.median(np.diff(times))) / HOUR_S if len(times) > 1 else 0


def _named(items: Iterable[object]) -> str:
    names = [str(item) for item in items]
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
