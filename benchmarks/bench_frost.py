"""Frost probabilities on real data, by their Brier score beside that of the weather model's yes or no."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import Row, real_data
from fieldcast.frost.settings import FrostSettings
from fieldcast.models.probability import probability_below
from fieldcast.region import load_region
from fieldcast_services import hindcast

FOLDS = 5
EVENING_UPDATE = "16h"
"""After the usual issue at 03:00 UTC, so at 20:00 or 21:00 in France."""


def measure():
    yield from _below_zero(real_data() / "cases/pnw")
    yield from _nights(real_data() / "cases/france")


def _below_zero(case):
    seen = pd.read_csv(case / "observations.csv.gz", dtype={"station": str}, parse_dates=["time"])
    order = pd.read_csv(case / "stations.csv", dtype={"station": str})["station"].sample(frac=1, random_state=0)

    def without(hidden):
        with TemporaryDirectory() as folder:
            copy = shutil.copytree(case, Path(folder, "case"), ignore=shutil.ignore_patterns("observations.*"))
            copy.chmod(0o700)
            seen[~seen["station"].isin(hidden)].to_csv(copy / "observations.csv.gz", index=False)
            return hindcast(copy / "region.toml", "2004-02-01").loc[lambda rows: rows["station"].isin(hidden)]

    unseen = pd.concat(without(order[fold::FOLDS]) for fold in range(FOLDS))
    for name, rows in {"seen": hindcast(case / "region.toml", "2004-02-01"), "unseen": unseen}.items():
        rows = rows.merge(seen.set_axis(["station", "valid_time", "observed"], axis=1))
        yield _brier(f"pnw, below 0 °C, {name} stations", rows, 0, at_least=60)


def _nights(case):
    frost = FrostSettings(night=("18:00", "07:00"), thresholds=[5])
    region = load_region(case / "region.toml").model_copy(update={"targets": ["temperature"], "frost": frost})
    usual, evening = (
        hindcast(region, "2015-08-01", nights=True, later=later)
        .query("whole and night_start > init_time")
        .dropna(subset="observed")
        for later in ("0h", EVENING_UPDATE)
    )
    yield _brier("france, a night below 5 °C", usual, 5, at_least=40)
    raw, first, update = (
        (rows[name] - rows["observed"]).abs().mean()
        for rows, name in ((usual, "raw"), (usual, "value"), (evening, "value"))
    )
    detail = f"MAE raw {raw:.3f}, first issue {first:.3f}, update {update:.3f} °C"
    yield Row(
        "france, the minimum's MAE lowered by an evening update", 100 * (1 - update / first), "%", 0, None, detail
    )


def _brier(name, rows, threshold, at_least):
    frost = rows["observed"] < threshold
    ours, raw = ((probability_below(rows, threshold) - frost) ** 2).mean(), ((rows["raw"] < threshold) != frost).mean()
    return Row(
        f"Brier score lowered: {name}", 100 * (1 - ours / raw), "%", at_least, None, f"{ours:.4f}, raw {raw:.4f}"
    )
