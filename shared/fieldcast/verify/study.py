"""The whole comparison of methods on one region."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from fieldcast.errors import InputError
from fieldcast.features.history import History
from fieldcast.region import Region
from fieldcast.verify import breakdowns, comparisons, probabilities, reliability
from fieldcast.verify.maps import Maps
from fieldcast.verify.splits import default_start
from fieldcast.verify.trials import Trial, run_trial
from fieldcast.verify.verdict import Verdict, judge


@dataclass(frozen=True)
class Findings:
    """Of one variable."""

    trial: Trial
    tables: dict[str, pd.DataFrame]
    maps: Maps | None


@dataclass(frozen=True)
class Study:
    """All that a report shows."""

    region: Region
    start: datetime
    verdict: Verdict
    findings: list[Findings]
    left_out: dict[str, str]
    """Why, by backbone or target."""

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every number, by the name of its CSV file."""
        parts: dict[str, dict[str, pd.DataFrame]] = {}
        for each in self.findings:
            for name, table in each.tables.items():
                parts.setdefault(name, {})[each.trial.variable.name] = table
        return {"ranking": self.verdict.ranking} | {
            name: pd.concat(tables, names=["variable"]).reset_index(level=0).reset_index(drop=True)
            for name, tables in parts.items()
        }


def compare(
    region: Region,
    history: History,
    *,
    start: datetime | None,
    backbones: Sequence[str],
    folds: int | None,
    maps: Callable[[Trial], Maps | None],
    say: Callable[[str], None],
) -> Study:
    """Run every backbone with every way of mapping, for each target that has the history for it."""
    if (start := start or default_start(history, region.targets)) is None:
        raise InputError(
            f"No forecast of '{region.name}' has an observation yet. `fieldcast backfill` fetches past runs, and "
            "`fieldcast check` shows what the stations report."
        )
    trials, left_out = [], {}
    for target in region.targets:
        try:
            trial, absent = run_trial(
                region.model_copy(update={"targets": [target]}), history, start, backbones, folds, say
            )
        except InputError as error:
            left_out[target] = str(error)
        else:
            trials.append(trial)
            left_out |= absent
    if not trials:
        raise InputError(" ".join(dict.fromkeys(left_out.values())))
    methods = [method for method in trials[0].methods if all(method in trial.methods for trial in trials)]
    trials = [_only(trial, methods) for trial in trials]
    say("Scoring, and drawing the report")
    verdict = judge(region, trials)
    findings = [_findings(region, history.sites, trial, verdict.method, maps(trial)) for trial in trials]
    return Study(region, start, verdict, findings, left_out)


def _only(trial: Trial, methods: list[str]) -> Trial:
    """A region has one backbone, so one that cannot forecast every target is no choice."""
    return replace(
        trial,
        values=trial.values.drop(columns=[name for name in trial.methods if name not in methods]),
        estimates={name: trial.estimates[name] for name in methods},
        models={name: trial.models[name] for name in methods},
        nights={name: each for name, each in trial.nights.items() if name in methods},
    )


def _findings(region: Region, sites: pd.DataFrame, trial: Trial, advised: str, maps: Maps | None) -> Findings:
    tables = {
        "splits": comparisons.split_scores(trial),
        "gains": comparisons.gains(trial),
        "silence": comparisons.silence_scores(trial),
        "series": comparisons.series(trial, advised),
        "breakdowns": breakdowns.breakdown_scores(trial, sites, region.timezone),
        "station_scores": breakdowns.station_scores(trial, sites),
        "error_predictions": breakdowns.error_predictions(trial),
        "intervals": reliability.interval_scores(trial),
        **probabilities.frost_tables(trial, region.frost),
    }
    if trial.variable.name == "precipitation":
        tables["rain_signs"] = breakdowns.sign_counts(trial)
    if maps:
        tables["maps"] = maps.structure
    return Findings(trial, tables, maps)
