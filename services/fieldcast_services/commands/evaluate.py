"""`fieldcast evaluate`."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from fieldcast.backbones.registry import BACKBONES
from fieldcast.common.times import as_utc
from fieldcast.errors import InputError
from fieldcast.features.history import History
from fieldcast.nwp.runs import ingest
from fieldcast.nwp.stored import StoredRun, stored_runs
from fieldcast.region import Region
from fieldcast.sections import suggestion
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store
from fieldcast.terrain.ground import load_terrain, stored_terrain
from fieldcast.verify.maps import Maps, draw_maps
from fieldcast.verify.report.files import check_folder, write_report
from fieldcast.verify.splits import FOLDS
from fieldcast.verify.study import Study, compare
from fieldcast.verify.trials import Trial
from fieldcast_services.commands.hindcast import whole_history
from fieldcast_services.commands.inputs import region_of

_EVER = datetime(1970, 1, 1, tzinfo=UTC)


def evaluate(
    region: str | Path | Region,
    *,
    start: str | datetime | None = None,
    output: str | Path | None = None,
    store: str | Path | Store | None = None,
    backbones: Sequence[str] = (),
    predict: str | None = None,
    folds: int | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Study:
    """Compare every method on a region's history. Nothing is published or promoted.

    Args:
        region: A region file, or a region.
        start: Models learn from before this and are judged after it. By default, the last third of the runs is after.
        output: A folder for `report.html` and the CSV files. The result's `tables` holds the same numbers.
        store: Where the history is. A region of local tables needs none.
        backbones: By default, all that can run here.
        predict: Overrides `[model] predict`.
        folds: How many fifths of the stations are held out in turn, from 1 to 5. By default, enough to
            score 50 stations, or one where the region has no map.
        say: Is given a line at each step.
    """
    region, start = region_of(region, predict=predict), as_utc(start) if start else None
    names = list(dict.fromkeys(word for each in backbones for word in each.lower().replace(",", " ").split()))
    if unknown := [name for name in names if name not in BACKBONES]:
        raise InputError(f"Unknown backbone '{unknown[0]}'; {suggestion(unknown[0], list(BACKBONES))}")
    if folds is not None and not 1 <= folds <= FOLDS:
        raise InputError(f"--folds takes 1 to {FOLDS}, not {folds}: each holds out one of {FOLDS} groups of stations.")
    if not region.observations:
        raise InputError(f"'{region.name}' has nothing to score against; add [stations] and [[observations]].")
    if output:
        check_folder(Path(output))
    # The LSTM reads all that the others do, and more.
    widest = region_of(region, backbone="lstm") if not names or "lstm" in names else region
    history = whole_history(widest, start or _EVER, store)
    study = compare(
        region,
        history,
        start=start,
        backbones=names or list(BACKBONES),
        folds=folds,
        maps=lambda trial: _maps(region, store, history, trial),
        say=say,
    )
    if output:
        write_report(study, Path(output))
    return study


def _maps(region: Region, location: str | Path | Store | None, history: History, trial: Trial) -> Maps | None:
    with TemporaryDirectory() as scratch:
        # A map is made from a stored run, and a region of tables must leave no store behind.
        tables = region.forecast.source == "table"
        store = open_store(scratch if tables else location)

        def run_at(time: datetime) -> StoredRun:
            if tables:
                ingest(region, store, time)
            return stored_runs(region, store, time, time)[0]

        terrain = stored_terrain(region, store)
        return draw_maps(region, store, history, trial, load_terrain(store, terrain), run_at) if terrain else None
