"""Whether a newly trained model takes over. Live operation and hindcasts share this."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from fieldcast.backbones.ridge import loss
from fieldcast.features.history import WINDOW, History
from fieldcast.models.target import Models
from fieldcast.models.training import examples, fit_models, verified
from fieldcast.region import Region
from fieldcast.variables import VARIABLES

TRIAL_SHARE, LONGEST_TRIAL = 1 / 3, timedelta(days=7)
"""The newest part of the time since the current model's cutoff is kept from the new one, to compare the two on."""


@dataclass(frozen=True)
class Challenge:
    """A new model, and how it compares."""

    models: Models
    loss_ratio: float | None
    """Its error over the current model's, as the mean of the targets. None with nothing to compare it with or on."""

    @property
    def won(self) -> bool:
        return bool(self.models.targets) and (self.loss_ratio is None or self.loss_ratio <= 1)


def challenge(
    region: Region, history: History, current: Models | None, time: datetime, *, nights: bool = True
) -> Challenge:
    """Train on what was known at a time, and compare with the current model on data that neither has seen."""
    if current is None or not current.scores:
        return Challenge(fit_models(region, history, time, nights=nights), None)
    # They are the region's own settings, or those that `train --tune` found for it.
    region = region.model_copy(update={"model": current.settings})
    cutoff = (time - min(TRIAL_SHARE * (time - current.cutoff), LONGEST_TRIAL)).replace(microsecond=0)
    recent = history.runs((cutoff - WINDOW).timestamp() - history.leads[-1], time.timestamp())
    trials = {
        name: examples(region.model, recent, name, rows)
        for name in region.targets
        if (rows := verified(recent, name, time) & ~verified(recent, name, cutoff)).any()
    }
    if not trials:
        return Challenge(fit_models(region, history, time, nights=nights), None)
    new, ratios = fit_models(region, history, cutoff, nights=nights), []
    for name, (panel, truth) in trials.items():
        rows = np.isfinite(truth)
        errors = [(each.of(name).at_stations.estimate(panel, rows).value - truth)[rows] for each in (new, current)]
        losses = loss(np.column_stack(errors), robust=VARIABLES[name].estimate == "median") + 1e-9
        ratios.append(losses[0] / losses[1])
    return Challenge(new, float(np.mean(ratios)))
