"""Which method a region should use, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldcast.region import Region
from fieldcast.verify.metrics import RAW, power_of
from fieldcast.verify.significance import CHANCE, Contest, holm
from fieldcast.verify.splits import HELD_OUT, SEEN
from fieldcast.verify.trials import Trial, method_name, method_settings

MOST_NAMED = 4
MAPPED = {"direct": ", run directly in every cell", "knn": " with knn", "kriging": " with kriging"}


@dataclass(frozen=True)
class Verdict:
    """The advice, in words and numbers."""

    method: str
    headline: str
    reasons: list[str]
    ranking: pd.DataFrame
    """A row per method, best first: its gain over the raw model as a share, and whether it trails the best."""


def judge(region: Region, trials: Sequence[Trial]) -> Verdict:
    """Rank the methods on later time. The region's own stays unless another is ahead by more than chance."""
    parts = [(space, part) for trial in trials for space, part in trial.spaces().items()]
    # Without a map, only the stations that report are anyone's concern.
    counted = [(space, part) for space, part in parts if space == SEEN or region.grid]
    contest = Contest([part.errors() for _, part in counted], relative=True)
    current = method_name(region.model.backbone, region.model.superres)
    errors = contest.errors.drop(RAW)
    if not region.grid:
        errors = errors[[method_settings(name)[1] == region.model.superres for name in errors.index]]
    best, *others = errors.sort_values(kind="stable").index
    ranking = pd.DataFrame([contest.gain(name, RAW) for name in (best, *others)], [best, *others])
    ranking["p_value"] = holm(ranking["p_value"].to_numpy())
    ranking["p_behind_best"] = [np.nan, *holm(np.array([contest.gain(best, name).p_value for name in others]))]
    level = [name for name in others if not ranking.at[name, "p_behind_best"] < CHANCE]
    loses_alone = current in level and ranking.at[current, "gain"] <= 0 < ranking.at[best, "gain"]
    method = current if current in level and not loses_alone else best

    own = ranking.loc[method]
    reasons = [_against_raw(own, contest), *_against_rivals(method, level, ranking)]
    if held_out := [part for space, part in counted if space == HELD_OUT]:
        reasons.append(_by_station(method, held_out))
    if region.simulated:
        reasons.append("The data are SIMULATED, so none of this says how a method does on real weather.")
    return Verdict(method, _headline(method, current, own), reasons, ranking.rename_axis("method").reset_index())


def _headline(method: str, current: str, own: pd.Series) -> str:
    backbone, superres = method_settings(method)
    advice = f"{'keep' if method == current else 'use'} {backbone}{MAPPED[superres]}"
    if own["gain"] <= 0:
        return f"Fieldcast does not beat the raw model here yet. If you run it, {advice}."
    if own["p_value"] < CHANCE:
        return f"{advice.capitalize()}. It clearly beats the raw model."
    return f"{advice.capitalize()} for now. It is too early to be sure that it beats the raw model."


def _against_raw(own: pd.Series, contest: Contest) -> str:
    change = f"{abs(own['gain']):.0%} {'below' if own['gain'] > 0 else 'above'}"
    found = f"On {contest.days} day{'s' * (contest.days > 1)} after its training, its error is {change} the raw model's"
    if np.isnan(own["p_value"]):
        return f"{found}. That is too little to rule out chance."
    return f"{found} (95% interval of the gain {own['low']:.0%} to {own['high']:.0%}, {_p_text(own['p_value'])})."


def _against_rivals(method: str, level: list[str], ranking: pd.DataFrame) -> list[str]:
    gain, p_value = ranking["gain"], ranking["p_behind_best"]
    best, *others = ranking.index
    if not others:
        return []
    rival = others[0] if method == best else best
    lead = f"{abs(gain[method] - gain[rival]):.1%} of the raw model's error"
    if method != best:
        found = f"{best} scored better, by {lead}, but that may be chance ({_p_text(p_value[method])})"
        return [f"{found}, so it is no reason to change."]
    if not level:
        return [f"It is clearly ahead of every other method, and of {rival} by {lead} ({_p_text(p_value[rival])})."]
    named = ", ".join(level[:MOST_NAMED]) + f" and {len(level) - MOST_NAMED} more" * (len(level) > MOST_NAMED)
    return [f"It scored best, ahead of {rival} by {lead}. These data cannot tell it apart from {named}."]


def _by_station(method: str, held_out: list[Trial]) -> str:
    shares = []
    for part in held_out:
        losses = part.values[[method, RAW]].sub(part.cases["observed"], axis=0).abs() ** power_of(part.variable)
        errors = losses.groupby(part.cases["station"]).mean() ** (1 / power_of(part.variable))
        shares.append(errors / errors[RAW].mean())
    errors = pd.concat(shares).groupby(level=0).mean()
    return (
        f"At stations held out as if they were map cells, it beats the raw model at "
        f"{(errors[method] < errors[RAW]).sum()} of {len(errors)}."
    )


def _p_text(p_value: float) -> str:
    if np.isnan(p_value):
        return "too little to test"
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
